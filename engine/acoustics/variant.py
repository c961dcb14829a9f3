"""A model's other sets of Gaussians, kept as small steps from its base. They share its states, and so its graphs."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from engine.acoustics.gaussians import Gaussians
from engine.arrays import Floats, Ints

_STEP = np.float32(1 / 24)  # of a standard deviation, or in the log of a variance


@dataclass(frozen=True, eq=False)
class Variant:
    means: Ints  # (gaussians, dimensions) int8 steps
    variances: Ints  # (gaussians, dimensions) int8 steps
    weights: Floats  # (gaussians,) float32

    @classmethod
    def between(cls, base: Gaussians, other: Gaussians) -> Self:
        moves = (other.means - base.means) / np.sqrt(base.variances), np.log(other.variances / base.variances)
        means, variances = (np.clip(np.rint(move / _STEP), -127, 127).astype(np.int8) for move in moves)
        return cls(means, variances, other.weights.astype(np.float32))

    def of(self, base: Gaussians) -> Gaussians:
        means = base.means + _STEP * self.means * np.sqrt(base.variances)
        return Gaussians(means, base.variances * np.exp(_STEP * self.variances), self.weights, base.starts)
