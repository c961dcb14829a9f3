"""A whole set of HMMs."""

from dataclasses import dataclass

from engine.acoustics.gaussians import Gaussians
from engine.acoustics.tying import Tying
from engine.arrays import Floats


@dataclass(frozen=True, eq=False)
class Hmms:
    projection: Floats  # (neighbourhood · cepstra, dimensions) float32: see `features.project`
    tying: Tying
    gaussians: Gaussians
