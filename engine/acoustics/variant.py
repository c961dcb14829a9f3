"""A model's other sets of Gaussians, kept as small steps from its base. They share its states, and so its graphs."""

from compression import zstd
from dataclasses import dataclass
from typing import Self

import numpy as np

from engine.acoustics.gaussians import Gaussians
from engine.arrays import Floats, Ints

_STEP = np.float32(1 / 24)  # of a standard deviation, or in the log of a variance


@dataclass(frozen=True, eq=False)
class Variant:
    """Compressed, since a model has a dozen of these and a server seldom uses more than two."""

    steps: Ints  # uint8: Zstandard of int8 (2, gaussians, dimensions), for the means and then the variances
    weights: Floats  # (gaussians,) float32

    @classmethod
    def between(cls, base: Gaussians, other: Gaussians) -> Self:
        moves = np.array(
            [(other.means - base.means) / np.sqrt(base.variances), np.log(other.variances / base.variances)]
        )
        steps = np.clip(np.rint(moves / _STEP), -127, 127).astype(np.int8)
        return cls(np.frombuffer(zstd.compress(steps.tobytes(), level=1), np.uint8), other.weights.astype(np.float32))

    def of(self, base: Gaussians) -> Gaussians:
        means, variances = _STEP * np.frombuffer(zstd.decompress(self.steps.data), np.int8).reshape(
            2, *base.means.shape
        )
        return Gaussians(
            base.means + means * np.sqrt(base.variances), base.variances * np.exp(variances), self.weights, base.starts
        )
