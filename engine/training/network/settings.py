"""A recipe's `[network]`."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field


@dataclass(frozen=True)
class Course:
    """How one network is trained."""

    encoder: str = "en"  # a Whisper model on Hugging Face; for the pupil, also a shipped model or a folder
    epochs: Annotated[float, Field(gt=0, le=1000)] = 4
    rate: Annotated[float, Field(gt=0, le=0.01)] = 1e-4  # the highest learning rate
    rows: Annotated[int, Field(ge=1, le=256)] = 2  # of ten seconds, in a step
    frozen: Annotated[int, Field(ge=0, le=40)] = 3  # the first layers, which are left as they are
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.1
    masks: Annotated[int, Field(ge=0, le=8)] = 2  # of bands in each row, and of frames in each two seconds
    anchor: Annotated[float, Field(ge=0, le=100)] = 0  # times the rate: how far each step goes back to the start
    paired: Annotated[int, Field(ge=0, le=40)] | None = None  # the layer from which a step is 40 ms, and not 20
    sequence: Annotated[float, Field(ge=0, le=1)] = 0  # the last share of the run, which adds MMI to cross-entropy


@dataclass(frozen=True)
class Network:
    aligner: str = "en"  # whose states and routes are taken over, where the corpus uses that model's lexicon
    copies: Annotated[int, Field(ge=1, le=200)] = 4  # altered ones of the corpus. An epoch goes through one
    pupil: Course = Course()
    teacher: Course | None = None
