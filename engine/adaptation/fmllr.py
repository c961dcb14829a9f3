"""fMLLR (Gales): one affine matrix that moves a speaker's features to the model, whole or from a basis."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from engine.acoustics.gaussians import Gaussians
from engine.acoustics.statistics import Posteriors
from engine.adaptation.mllr import extended, identity, outer_sums, regular, transform
from engine.arrays import Floats, Ints, vector_kernel

__all__ = [
    "FeatureStatistics",
    "Shape",
    "basis_fmllr",
    "expected_statistics",
    "fmllr",
    "log_determinant",
    "train_basis",
    "transform",
]

type Shape = Literal["full", "diagonal", "offset"]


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
        return self.frames * log_determinant(matrix) + float(np.vdot(change, self.linear - _times(self, middle)))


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
    stats: FeatureStatistics,
    expected: FeatureStatistics,
    *,
    prior_frames: float = 200.0,
    shape: Shape = "full",
    rounds: int = 20,
) -> Floats:
    """(dimensions + 1, dimensions) float32: the best matrix for `stats` plus `prior_frames` of `expected`."""
    stats += expected.scaled(float(regular(prior_frames, stats.frames)))
    columns = identity(len(stats.linear)).T.copy()
    if shape == "full":
        _update_columns(columns, np.linalg.inv(stats.quadratic), stats.linear, stats.frames, rounds)
    else:
        i = np.arange(len(columns))
        own, cross, constant = stats.quadratic[i, i, i], stats.quadratic[i, i, -1], stats.quadratic[:, -1, -1]
        if shape == "diagonal":  # with the best offset put in, a scale s solves a s² − b s = frames
            a, b = own - cross**2 / constant, stats.linear[i, i] - cross * stats.linear[:, -1] / constant
            columns[i, i] = (b + np.sqrt(b**2 + 4 * a * stats.frames)) / (2 * a)
        columns[:, -1] = (stats.linear[:, -1] - columns[i, i] * cross) / constant
    return np.ascontiguousarray(columns.T, np.float32)


def train_basis(speakers: Iterable[FeatureStatistics], expected: FeatureStatistics, size: int = 200) -> Floats:
    """(size, dimensions + 1, dimensions) float32: the changes to the identity that speakers gain most from, best first.

    After Povey and Yao, they are the principal directions of the speakers' gradients, in the metric of the expected
    Hessian. There can be no more of them than speakers, so where those are few, give each utterance as a speaker.
    """
    start = identity(len(expected.linear)).T
    gradients = [_gradient(stats, start).ravel() / np.sqrt(stats.frames) for stats in speakers if stats.frames > 0]
    whiten = np.linalg.inv(np.linalg.cholesky(_hessian(expected.scaled(1))))
    whitened = np.reshape(gradients, (-1, start.size)) @ whiten.T
    gains, directions = np.linalg.eigh(whitened.T @ whitened)
    count = min(size, int((gains > 1e-9 * gains[-1]).sum()))
    basis = directions[:, ::-1][:, :count].T @ whiten
    return np.ascontiguousarray(basis.reshape(count, *start.shape).mT, np.float32)


def basis_fmllr(stats: FeatureStatistics, basis: Floats, *, per_frame: float = 0.2, rounds: int = 10) -> Floats:
    """(dimensions + 1, dimensions) float32: the identity plus the best sum of `per_frame` · frames basis matrices."""
    matrix, gain = identity(len(stats.linear)), 0.0
    flat = basis[: int(per_frame * stats.frames)].reshape(-1, matrix.size)
    for _ in range(rounds):
        slopes = flat @ _gradient(stats, matrix.T).T.ravel().astype(flat.dtype)
        if not slopes.any():
            break
        direction = (slopes @ flat).reshape(matrix.shape).astype(np.float64)
        relative = np.linalg.solve(matrix[:-1], direction[:-1])
        bend = np.vdot(direction.T, _times(stats, direction.T))
        curvature = bend + max(stats.frames * np.vdot(relative, relative.T), -0.9 * bend)
        for step in slopes @ slopes / curvature * 0.5 ** np.arange(10):  # Newton's, halved until it helps
            trial = matrix + step * direction
            if (better := stats.gain(trial)) > gain and np.linalg.det(trial[:-1]) > 0:
                matrix, gain = trial, better
                break
        else:
            break
    return matrix.astype(np.float32)


def _times(stats: FeatureStatistics, columns: Floats) -> Floats:
    return np.matvec(stats.quadratic, columns)


def _gradient(stats: FeatureStatistics, columns: Floats) -> Floats:
    gradient = stats.linear - _times(stats, columns)
    gradient[:, :-1] += stats.frames * np.linalg.inv(columns[:, :-1]).T
    return gradient


def _hessian(stats: FeatureStatistics) -> Floats:
    """Negated, at the identity, over the columns laid end to end."""
    size, width = stats.linear.shape
    hessian, i = np.zeros((size, width, size, width)), np.arange(size)
    hessian[i, :, i, :] = stats.quadratic * (1 + 1e-4)  # a model of one Gaussian would not feel a rotation
    hessian[i[:, None], i, i, i[:, None]] += stats.frames
    return hessian.reshape(size * width, -1)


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
