"""A recipe: the short declaration from which one training loop makes any of the models."""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from engine.adaptation.ages import AgeBands
from engine.errors import CorpusError
from engine.frontend.features import ALL_TERMS, Term
from engine.frontend.spectrum import Analysis
from engine.model import Decoding
from engine.training.augment import Augmentation
from engine.training.mmi import Mmi

BUILT_IN = Path(__file__).with_name("recipes")

type _Count = Annotated[int, Field(ge=1)]


@dataclass(frozen=True)
class Units:
    kind: Literal["phones", "words"] = "phones"
    context: Literal["none", "triphones"] = "triphones"
    states_per_phone: _Count = 3
    pause_states: _Count = 3
    skips: bool = False


@dataclass(frozen=True)
class Features:
    terms: Annotated[tuple[Term, ...], Field(min_length=1)] = ALL_TERMS
    lda: Annotated[int, Field(ge=0)] = 40  # dimensions after LDA and MLLT; with 0, the features stay as `terms`


@dataclass(frozen=True)
class Perceptron:
    """The bottleneck. With no epochs there is none."""

    epochs: Annotated[float, Field(ge=0)] = 0
    width: _Count = 256
    layers: _Count = 3
    outputs: _Count = 40


@dataclass(frozen=True)
class Mixtures:
    """Whatever is left out is sized to the corpus."""

    states: _Count | None = None
    gaussians: Annotated[float, Field(ge=1, le=128)] | None = None  # in a state, on average
    pause: Annotated[int, Field(ge=1, le=128)] | None = None  # Gaussians in each state of silence
    even: bool = False  # whether all states get as many, whatever their share of the speech


@dataclass(frozen=True)
class Voices:
    """The routes to prepare. Those that need ages or genders are left out where the corpus has none."""

    vtln: bool = True
    generations: bool = True
    genders: bool = False
    clusters: Annotated[int, Field(ge=0)] = 3  # of children
    cluster_ages: tuple[float, ...] = ()  # the ages at which to divide the children, in place of clustering them
    from_adult: bool = False  # whether the most adult-like cluster starts from the adult model
    tau: Annotated[float, Field(gt=0)] = 20.0  # MAP's weight on the prior, in frames
    auto: Literal["none", "vtln", "cluster", "cluster+vtln", "generation", "generation+vtln", "gender"] = "vtln"
    trust_aged: bool = False  # whether `auto` may choose the aged model
    ages: AgeBands = AgeBands()


class Recipe(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    description: str = ""
    analysis: Analysis | None = None  # by default, MFCCs at the corpus's own bandwidth
    units: Units = Units()
    features: Features = Features()
    bottleneck: Perceptron = Perceptron()
    mixtures: Mixtures = Mixtures()
    augmentation: Augmentation = Augmentation()
    mmi: Mmi = Mmi()
    voices: Voices = Voices()
    decoding: Decoding = Decoding()


def read_recipe(name_or_file: str | None) -> Recipe:
    if name_or_file is None:
        return Recipe()
    built_in = {path.stem: path for path in sorted(BUILT_IN.glob("*.toml"))}
    path = built_in.get(name_or_file, Path(name_or_file))
    try:
        return Recipe.model_validate(tomllib.loads(path.read_text("utf-8-sig")))
    except OSError as error:
        raise CorpusError(
            f"There is no recipe {name_or_file!r}. Give a file, or one of: {', '.join(built_in)}."
        ) from error
    except ValidationError as error:
        faults = [f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors()]
        raise CorpusError("\n  ".join([f"The recipe {path} has faults:", *faults])) from error
    except ValueError as error:
        raise CorpusError(f"The recipe {path} is not TOML in UTF-8: {error}.") from error
