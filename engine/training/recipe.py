"""A recipe: the short declaration from which one training loop makes any of the models."""

import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from engine.adaptation.ages import AgeBands
from engine.errors import CorpusError
from engine.frontend.bands import RATE
from engine.frontend.features import ALL_TERMS, Term
from engine.frontend.spectrum import FRAMES_PER_SECOND, Analysis
from engine.model import Decoding
from engine.search.confidence import EVIDENCE, Calibration
from engine.training.augment import Augmentation
from engine.training.mixtures import POOLED_FRAMES
from engine.training.mmi import Mmi
from engine.training.network.settings import Network
from engine.training.perceptron import Perceptron

BUILT_IN = Path(__file__).with_name("recipes")
_SMALL_HOURS = 2

type _Count = Annotated[int, Field(ge=1)]
type _Length = Annotated[int, Field(ge=1, le=100)]

# The least and the most for settings whose classes belong to recognition.
_RANGES = {
    "analysis.rate": (8000, 48000),
    "analysis.window": (0.01, 0.1),
    "analysis.preemphasis": (0, 1),
    "analysis.filters": (4, 80),
    "analysis.cepstra": (2, 40),
    "analysis.low": (0, 1000),
    "analysis.floor_db": (10, 120),
    "analysis.prior_frames": (0, 10_000),
    "voices.ages.adult_from": (1, 120),
    "voices.ages.aged_from": (1, 150),
    "decoding.ngram.language": (0.1, 200),
    "decoding.rules.language": (0.1, 200),
    "decoding.beam.width": (1, 100_000),
    "decoding.beam.most_active": (10, 100_000),
    "decoding.beam.lattice": (0, 1000),
    "decoding.calibration.threshold": (0, 1),
}


@dataclass(frozen=True)
class Cut:
    """Train on these words alone, cut out of their sentences where `model` aligns them."""

    words: Annotated[tuple[str, ...], Field(min_length=1)]
    model: str = "en-fast"  # a shipped model's name, or a folder
    pause: Annotated[float, Field(ge=0, le=2)] = 0.3  # the most seconds of silence kept on each side
    shortest: Annotated[float, Field(ge=0, le=2)] = 0.15  # seconds for each word; a quicker run is left out


@dataclass(frozen=True)
class Units:
    kind: Literal["phones", "words"] = "phones"
    english: bool | None = None  # with no lexicon, whether the texts are English; by default, judged by their words
    context: bool = True  # whether phones become triphones, and words get heads and tails
    heads: Annotated[int, Field(ge=2)] = 6  # classes of what precedes a word, of which a pause is one
    tails: Annotated[int, Field(ge=2)] = 5  # classes of what follows it
    states_per_phone: Annotated[int, Field(ge=1, le=10)] = 3
    states: dict[str, _Length] = field(default_factory=dict)  # for the units that it names
    climb: Annotated[int, Field(ge=0, le=20)] = 0  # sweeps over the words, trying a state more and a state fewer
    pause_states: _Length = 3
    skips: bool = False


@dataclass(frozen=True)
class Features:
    terms: Annotated[tuple[Term, ...], Field(min_length=1)] = ALL_TERMS
    lda: Annotated[int, Field(ge=0, le=100)] = 40  # dimensions after LDA and MLLT; with 0, the features are `terms`


@dataclass(frozen=True)
class Mixtures:
    """Whatever is left out is sized to the corpus."""

    states: _Count | None = None
    gaussians: Annotated[float, Field(ge=1, le=128)] | None = None  # in a state, on average
    pause: Annotated[int, Field(ge=1, le=128)] | None = None  # Gaussians in each state of silence
    even: bool = False  # whether all states get as many, whatever their share of the speech
    pooling: Annotated[float, Field(ge=0)] = POOLED_FRAMES  # the pull of each variance towards the mean one
    baum_welch: Annotated[int, Field(ge=0, le=20)] = 0  # rounds at each size; with 0, alignments stay fixed
    tau: Annotated[float, Field(gt=0)] = 50.0  # with `start_from`, the weight of that model's Gaussians, in frames


@dataclass(frozen=True)
class Voices:
    """The routes to prepare. Those that need ages or genders are left out where the corpus has none."""

    vtln: bool = True
    generations: bool = True
    genders: bool = False
    clusters: Annotated[int, Field(ge=0, le=20)] = 3  # of children
    cluster_ages: tuple[float, ...] = ()  # the ages at which to divide the children, in place of clustering them
    from_adult: bool = False  # whether the most adult-like cluster starts from the adult model
    tau: Annotated[float, Field(gt=0)] = 20.0  # MAP's weight on the prior, in frames
    auto: Literal[
        "none", "vtln", "cluster", "cluster+vtln", "generation", "generation+vtln", "gender", "gender+vtln"
    ] = "vtln"
    high_adults: bool = False  # whether adults who sound like children get Gaussians of their own
    warp_adults: bool = True  # whether `auto` warps a voice that it hears as an ordinary adult's
    trust_aged: bool = False  # whether `auto` may choose the aged model
    ages: AgeBands = field(default_factory=AgeBands)


class Recipe(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    description: str = ""
    start_from: str | None = None  # a model whose features are reused, and whose phones seed the words
    cut: Cut | None = None
    analysis: Analysis | None = None  # by default, MFCCs at the corpus's own bandwidth
    units: Units = Units()
    features: Features = Features()
    bottleneck: Perceptron = Perceptron()
    mixtures: Mixtures = Mixtures()
    augmentation: Augmentation = Augmentation()
    mmi: Mmi = Mmi()
    voices: Voices = Voices()
    network: Network | None = None  # with one, the Gaussians that the other settings give serve only to align
    decoding: Decoding | None = None  # by default, as suits the features


def sized_recipe(hours: float) -> Recipe:
    """The recipe where none is given. A small corpus needs steadier variances, and has the time for MMI."""
    if hours >= _SMALL_HOURS:
        return Recipe()
    return make_recipe(
        {
            "mixtures": {"states": 1 + int(580 * hours**0.5), "gaussians": 8, "pooling": 40},
            "mmi": {"rounds": 3, "scale": 0.05, "boost": 0.2},
            "decoding": {
                "rules": {"language": 10, "word_penalty": 10},
                "beam": {"width": 260},
                "calibration": {"threshold": 0.1},
            },
        }
    )


def read_recipe(name_or_file: str) -> Recipe:
    """A built-in recipe or a TOML file."""
    path = _built_in().get(name_or_file, Path(name_or_file))
    return make_recipe(_settings(path), str(path))


def make_recipe(settings: dict[str, Any], name: str = "given") -> Recipe:
    """The recipe for what a TOML file would hold. A CorpusError names each unknown key and bad value.

    The key `extends` names a built-in recipe, whose settings the others change.
    """
    if "extends" in settings:
        if not (base := _built_in().get(str(settings["extends"]))):
            raise _refusal(name, [f"extends: Input should be one of {', '.join(_built_in())}"])
        settings = _merged(_settings(base), {key: value for key, value in settings.items() if key != "extends"})
    try:
        recipe = Recipe.model_validate(settings)
    except ValidationError as error:
        unknown = {"extra_forbidden", "unexpected_keyword_argument"}
        raise _refusal(
            name,
            [
                f"{'.'.join(map(str, fault['loc']))}: {'no such setting' if fault['type'] in unknown else fault['msg']}"
                for fault in error.errors()
            ],
        ) from error
    if faults := [*_out_of_range(recipe), *_conflicts(recipe)]:
        raise _refusal(name, faults)
    return recipe


def _built_in() -> dict[str, Path]:
    return {path.stem: path for path in sorted(BUILT_IN.glob("*.toml"))}


def _settings(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise CorpusError(f"There is no recipe '{path}'. Give a file, or one of: {', '.join(_built_in())}.") from error
    except ValueError as error:
        raise CorpusError(f"The recipe {path} is not TOML in UTF-8: {error}.") from error


def _merged(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    return base | {
        key: _merged(base[key], value) if isinstance(value, dict) and isinstance(base.get(key), dict) else value
        for key, value in changes.items()
    }


def _refusal(name: str, faults: list[str]) -> CorpusError:
    return CorpusError("\n  ".join([f"Mend these settings of the recipe {name} (see docs/training.md):", *faults]))


def _out_of_range(recipe: Recipe) -> Iterator[str]:
    for name, (least, most) in _RANGES.items():
        if getattr(recipe, name.partition(".")[0]) and not least <= attrgetter(name)(recipe) <= most:
            yield f"{name}: Input should be from {least:,} to {most:,}"


def _conflicts(recipe: Recipe) -> Iterator[str]:
    analysis, units, voices = recipe.analysis or Analysis(), recipe.units, recipe.voices
    calibration = (recipe.decoding or Decoding()).calibration
    widths = {len(row) for row in calibration.coefficients + calibration.ngram}
    rules = {
        f"analysis.rate: Input should be a multiple of {FRAMES_PER_SECOND}": analysis.rate % FRAMES_PER_SECOND,
        "analysis.cepstra: Input should be at most `filters`": analysis.kind == "mfcc"
        and analysis.cepstra > analysis.filters,
        "features.terms: Give each term once": len(set(recipe.features.terms)) < len(recipe.features.terms),
        "features.lda: A bottleneck needs at least 1": recipe.bottleneck.epochs and not recipe.features.lda,
        'units.climb: It needs `kind = "words"`': units.climb and units.kind != "words",
        'start_from: It needs `units.kind = "words"`': recipe.start_from and units.kind != "words",
        'network: It needs `units.kind = "phones"`': recipe.network and units.kind != "phones",
        f"analysis.rate: A network needs {RATE:,}": recipe.network and analysis.rate != RATE,
        "voices.auto: `gender` needs `genders = true`": "gender" in voices.auto and not voices.genders,
        "voices.ages.aged_from: Input should be over `adult_from`": voices.ages.aged_from <= voices.ages.adult_from,
        f"decoding.calibration.coefficients: Give rows of {len(EVIDENCE)}": not calibration.coefficients
        or widths not in ({len(EVIDENCE)}, {len(Calibration().coefficients[0])}),
    }
    yield from (fault for fault, broken in rules.items() if broken)
    if recipe.start_from:
        inherited = sorted(recipe.model_fields_set & {"analysis", "features", "bottleneck"})
        unused = ["units.climb"] * bool(units.climb) + ["mixtures.baum_welch"] * bool(recipe.mixtures.baum_welch)
        yield from (f"{name}: Leave it out where there is a `start_from`" for name in inherited + unused)
