"""A speaker: the facts given about them, their recordings, and what a model has learnt from those."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Self

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from engine.frontend.audio import Audio
from engine.results import Generation

type Method = Literal["auto", "vtln", "mllr", "fmllr", "map", "mllr+map"]
type Arrays = Mapping[str, NDArray[Any]]

TELEPHONE = "telephone"
"""Among a profile's arrays, it marks one that a wide-band model learnt from telephone speech, and keeps for that."""


@dataclass(frozen=True)
class Facts:
    age: float | None = None
    gender: Literal["m", "f"] | None = None
    generation: Generation | None = None
    height_cm: float | None = None


@dataclass(frozen=True, eq=False)
class Recording:
    """Enrolment speech. Where it is not `supervised`, `text` is what the recogniser heard, or is empty."""

    audio: Audio
    text: str
    supervised: bool
    speech_seconds: float


@dataclass(frozen=True, eq=False)
class Profile:
    """What one model has learnt of one speaker. It can always be estimated again from the recordings."""

    method: str  # the method in use, which `auto` resolves to
    warp: float | None
    variant: str  # the model's set of Gaussians that the arrays were estimated against
    arrays: Arrays = field(default_factory=dict)

    @property
    def transforms(self) -> bool:
        """Whether it is more than a warp."""
        return bool(self.arrays.keys() - {TELEPHONE})

    def pack_arrays(self) -> bytes:
        return safetensors.numpy.save({name: np.ascontiguousarray(array) for name, array in self.arrays.items()})

    @classmethod
    def unpack(cls, method: str, warp: float | None, variant: str, arrays: bytes) -> Self:
        return cls(method, warp, variant, safetensors.numpy.load(arrays))


@dataclass(frozen=True, eq=False)
class Speaker:
    """A speaker as one model hears them. With no `profile`, the facts alone steer the route."""

    name: str
    facts: Facts = Facts()
    profile: Profile | None = None
