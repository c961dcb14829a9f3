"""LDA and MLLT: the projection that best tells the states apart, turned to suit diagonal Gaussians."""

from dataclasses import dataclass

import numpy as np
import scipy.linalg

from engine.acoustics.statistics import Posteriors, moments
from engine.arrays import Floats, Ints, vector_kernel


@dataclass(frozen=True, eq=False)
class Scatter:
    """Each class's frames and first moments, and full second moments for each class or for all. They add up."""

    occupancy: Floats  # (classes,)
    first: Floats  # (classes, dimensions)
    second: Floats  # (classes or 1, dimensions, dimensions)

    @staticmethod
    def of(features: Floats, classes: Ints, size: int, *, pooled: bool) -> Scatter:
        stats = moments(features, Posteriors.certain(classes), size)
        second = (features.T @ features)[None] if pooled else _outer_sums(features, classes, size)
        return Scatter(stats.occupancy, stats.first, second.astype(np.float64))

    def __add__(self, other: Scatter) -> Scatter:
        return Scatter(self.occupancy + other.occupancy, self.first + other.first, self.second + other.second)


def lda(scatter: Scatter, dimensions: int) -> Floats:
    """(inputs, dimensions): the directions of most variance between the classes, with unit variance within them."""
    frames = scatter.occupancy.sum()
    explained = scatter.first.T @ (scatter.first / np.maximum(scatter.occupancy, 1)[:, None]) / frames
    mean = scatter.first.sum(axis=0) / frames
    within = scatter.second.sum(axis=0) / frames - explained
    within += 1e-5 * np.diag(np.diag(within))
    return scipy.linalg.eigh(explained - np.outer(mean, mean), within)[1][:, ::-1][:, :dimensions]


def mllt(scatter: Scatter, *, rounds: int = 40) -> Floats:
    """(dimensions, dimensions): the transform under which diagonal covariances lose the least likelihood.

    Gales's semi-tied covariances: estimate the variances, then each row in turn, and repeat.
    """
    size = scatter.first.shape[1]
    enough = scatter.occupancy > size
    counts = scatter.occupancy[enough]
    means = scatter.first[enough] / counts[:, None]
    covariances = scatter.second[enough] / counts[:, None, None] - means[:, :, None] * means[:, None, :]
    flat = (covariances + 1e-4 * np.eye(size)).reshape(-1, size * size)
    rows = np.eye(size)
    for _ in range(rounds if len(counts) else 0):
        variances = flat @ (rows[:, :, None] * rows[:, None, :]).reshape(size, -1).T
        inverses = np.linalg.inv(((counts[:, None] / variances).T @ flat).reshape(size, size, size))
        for row in [*range(size)] * 3:
            cofactors = np.linalg.inv(rows)[:, row]
            direction = inverses[row] @ cofactors
            rows[row] = direction * np.sqrt(counts.sum() / (cofactors @ direction))
    return rows.T


@vector_kernel
def _outer_sums(features: Floats, classes: Ints, size: int) -> Floats:
    dimensions = features.shape[1]
    sums = np.zeros((size, dimensions, dimensions), np.float32)
    for frame, row in enumerate(features):
        total = sums[classes[frame]]
        for i in range(dimensions):
            for j in range(dimensions):
                total[i, j] += row[i] * row[j]
    return sums
