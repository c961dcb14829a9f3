"""A binary tree that groups Gaussians by how alike they sound, so that a group can share a transform."""

from dataclasses import dataclass

import numpy as np

from engine.acoustics.gaussians import Gaussians
from engine.arrays import Flags, Floats, Ints

_ROUNDS = 15  # of 2-means


@dataclass(frozen=True, eq=False)
class RegressionTree:
    parents: Ints  # (nodes,) int32: the root is node 0, with parent -1, and a parent comes before its children
    leaves: Ints  # (gaussians,) int32: the node of each Gaussian

    def totals(self, values: Floats) -> Floats:
        """Add to each node's `values` (nodes, ...) those of all the nodes below it."""
        totals = values.copy()
        for node in range(len(self.parents) - 1, 0, -1):
            totals[self.parents[node]] += totals[node]
        return totals

    def pruned(self, occupancy: Floats, fewest_frames: float) -> RegressionTree:
        """The root and the nodes with enough frames. Each Gaussian goes to the deepest that is left above it."""
        frames = self.totals(np.bincount(self.leaves, occupancy, len(self.parents)))
        kept = (self.parents < 0) | ((frames >= fewest_frames) & (frames > 0))
        numbers = np.cumsum(kept, dtype=np.int32) - 1
        for node in np.flatnonzero(~kept):
            numbers[node] = numbers[self.parents[node]]
        return RegressionTree(np.where(self.parents < 0, -1, numbers[self.parents])[kept], numbers[self.leaves])


def regression_tree(gaussians: Gaussians, silent: Flags, *, leaves: int = 32, seed: int = 0) -> RegressionTree:
    """Make the `silent` (states,) ones a leaf under the root, then halve the most scattered leaf again and again."""
    rng = np.random.default_rng(seed)
    points = (gaussians.means / np.sqrt(gaussians.variances.mean(axis=0))).astype(np.float64)
    parents, nodes = [-1], np.zeros(len(points), np.int32)
    scatters = [_scatter(points)]

    def divide(node: int, second: Flags) -> None:
        members = np.flatnonzero(nodes == node)
        scatters[node] = 0
        for half in (members[~second], members[second]):
            nodes[half] = len(parents)
            parents.append(node)
            scatters.append(_scatter(points[half]))

    if leaves > 1 and silent.any() and not silent.all():
        divide(0, silent[gaussians.owners])
        scatters[-1] = 0
    while len(parents) < 2 * leaves - 1 and max(scatters) > 1e-9:
        widest = int(np.argmax(scatters))
        divide(widest, _two_means(points[nodes == widest], rng))
    return RegressionTree(np.array(parents, np.int32), nodes)


def _scatter(points: Floats) -> float:
    return float(points.var(axis=0).sum() * len(points))


def _two_means(points: Floats, rng: np.random.Generator) -> Flags:
    centred = points - points.mean(axis=0)
    second = centred @ (rng.standard_normal(len(centred)) @ centred) > 0
    for _ in range(_ROUNDS):
        one, other = (side @ centred / side.sum() for side in (~second, second))
        second = centred @ (other - one) > (other @ other - one @ one) / 2
    return second
