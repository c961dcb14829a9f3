"""fMLLR (Gales): one affine matrix that moves a speaker's features to the model."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from engine.acoustics.gaussians import Gaussians
from engine.acoustics.statistics import Posteriors
from engine.adaptation.mllr import extended, identity, outer_sums, regular
from engine.arrays import Floats, Ints, vector_kernel


@dataclass(frozen=True, eq=False)
class FeatureStatistics:
    """All that the likelihood of transformed frames depends on, in float64. They add up.

    With w_i as column i of the matrix, it is frames · log det + Σ_i (w_i · linear[i] − w_i · quadratic[i] · w_i / 2).
    """

    frames: float
    linear: Floats  # (dimensions, dimensions + 1)
    quadratic: Floats  # (dimensions, dimensions + 1, dimensions + 1)

    @classmethod
    def of(cls, gaussians: Gaussians, features: Floats, shares: Posteriors) -> Self:
        """From `features` (frames, dimensions) and the Gaussians' `responsibilities` for them."""
        size, points = features.shape[1], extended(features)
        terms = _sum_rows(gaussians.matrix, shares.frames, shares.owners, shares.weights, len(features))
        linear = np.matmul(terms[:, size:-1].T, points, dtype=np.float64)
        return cls(float(shares.weights.sum(dtype=np.float64)), linear, outer_sums(points, -2 * terms[:, :size]))

    def __add__(self, other: FeatureStatistics) -> FeatureStatistics:
        return FeatureStatistics(
            self.frames + other.frames, self.linear + other.linear, self.quadratic + other.quadratic
        )

    def scaled(self, frames: float) -> FeatureStatistics:
        """The same statistics, weighted to count for `frames`."""
        return FeatureStatistics(frames, self.linear * (frames / self.frames), self.quadratic * (frames / self.frames))

    def gain(self, matrix: Floats) -> float:
        """The log-likelihood that `matrix` adds to these frames, Jacobian included, if they keep their Gaussians."""
        start = identity(len(self.linear)).T
        change, middle = matrix.T - start, (matrix.T + start) / 2
        return self.frames * log_determinant(matrix) + float(
            np.vdot(change, self.linear - np.matvec(self.quadratic, middle))
        )


def expected_statistics(gaussians: Gaussians, occupancy: Floats) -> FeatureStatistics:
    """Of frames drawn from the model itself, `occupancy` (gaussians,) from each. Their best matrix is the identity."""
    points, weights = extended(gaussians.means), occupancy[:, None] / gaussians.variances.astype(np.float64)
    quadratic, diagonal = outer_sums(points, weights), np.arange(weights.shape[1])
    quadratic[:, diagonal, diagonal] += weights.T @ gaussians.variances
    return FeatureStatistics(float(occupancy.sum()), (weights * gaussians.means).T @ points, quadratic)


def log_determinant(matrix: Floats) -> float:
    """What the transform adds to each frame's log-likelihood, by the volume that it stretches."""
    return float(np.linalg.slogdet(matrix[:-1].astype(np.float64))[1])


def fmllr(
    stats: FeatureStatistics, expected: FeatureStatistics, *, prior_frames: float = 200.0, rounds: int = 20
) -> Floats:
    """(dimensions + 1, dimensions) float32: the best matrix for `stats` plus `prior_frames` of `expected`."""
    stats += expected.scaled(float(regular(prior_frames, stats.frames)))
    columns = identity(len(stats.linear)).T.copy()
    _update_columns(columns, np.linalg.inv(stats.quadratic), stats.linear, stats.frames, rounds)
    return np.ascontiguousarray(columns.T, np.float32)


@vector_kernel
def _sum_rows(matrix: Floats, frames: Ints, owners: Ints, weights: Floats, count: int) -> Floats:
    sums = np.zeros((count, matrix.shape[1]), np.float32)
    for entry in range(len(frames)):
        frame, owner, weight = np.uint64(frames[entry]), np.uint64(owners[entry]), weights[entry]
        for term in range(matrix.shape[1]):
            sums[frame, term] += weight * matrix[owner, term]
    return sums


@vector_kernel
def _update_columns(columns: Floats, inverses: Floats, linear: Floats, frames: float, rounds: int) -> None:
    """From the identity, make each column in turn the best, given the rest: w_i = inverses[i] (α c_i + linear[i]).

    c_i is its cofactors over the determinant, and α the positive root of α (c_i · w_i) = frames, so nothing is
    mirrored. Sherman and Morrison's formula keeps all the cofactors up to date.
    """
    size, width = columns.shape
    cofactors, pull, rest = columns.copy(), np.empty(width), np.empty(width)
    for _ in range(rounds):
        for i in range(size):
            for j in range(width):
                pull[j], rest[j] = _dot(inverses[i, j], cofactors[i]), _dot(inverses[i, j], linear[i])
            a, b = _dot(cofactors[i], pull), _dot(cofactors[i], rest)
            alpha = (np.sqrt(b * b + 4 * a * frames) - b) / (2 * a)
            for j in range(width):
                columns[i, j] = alpha * pull[j] + rest[j]
                cofactors[i, j] /= alpha * a + b
            for other in range(size):
                if other != i:
                    overlap = _dot(cofactors[other], columns[i])
                    for j in range(size):
                        cofactors[other, j] -= overlap * cofactors[i, j]


@vector_kernel
def _dot(one: Floats, other: Floats) -> float:
    total = 0.0
    for i in range(len(one)):
        total += one[i] * other[i]
    return total
