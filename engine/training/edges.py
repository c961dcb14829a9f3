"""Context-dependent words, after Kawai and Higuchi: one body, with a head and a tail for each class of neighbour."""

import numpy as np

from engine.acoustics.tying import LEFT, PLACES, RIGHT, SILENCE, STEP, UNIT, Tying
from engine.arrays import Floats, Ints
from engine.training.tree import ContextStatistics, cluster_units

EDGE = 2  # states in a head, and in a tail


def tie_edges(stats: ContextStatistics, base: Tying, *, heads: int, tails: int, fewest_frames: float) -> Tying:
    """Give each word of `base` a head for each of `heads` classes of what precedes it, and tails likewise."""
    left, right = _classes(stats, base.lengths - 1, heads), _classes(stats, np.zeros_like(base.lengths), tails)
    table = np.full((len(base.units), PLACES, left.max() + 1, right.max() + 1, base.table.shape[-1]), -1, np.int32)
    origins: list[int] = []  # the state of `base` that each new one comes from
    for unit, length in enumerate(base.lengths):
        edge = 0 if unit == SILENCE else min(EDGE, length // 2)
        own = stats.contexts[:, UNIT] == unit
        steps, frames = stats.contexts[own, STEP], stats.sums[own, 0]
        before = np.bincount(left[stats.contexts[own, LEFT]], frames * (steps < edge), left.max() + 1)
        after = np.bincount(right[stats.contexts[own, RIGHT]], frames * (steps >= length - edge), right.max() + 1)
        head, tail = _backed_off(before, edge * fewest_frames)[:, None], _backed_off(after, edge * fewest_frames)
        for step in range(length):
            kinds = head if step < edge else tail if step >= length - edge else np.zeros(1, int)
            table[unit, ..., step] = len(origins) + kinds
            origins += [base.table[unit, 0, 0, 0, step]] * (kinds.max() + 1)
    return Tying(base.units, base.lengths, left, right, table, base.transitions[origins])


def _classes(stats: ContextStatistics, steps: Ints, most: int) -> Ints:
    """(units,): each one's class by how its state `steps[unit]` sounds. A pause is alone in class 0."""
    merged = cluster_units(stats, steps, stats.floor)
    stages = ([own for group in stage if (own := set(group) - {SILENCE})] for stage in merged)
    classes = np.zeros(len(steps), np.int32)
    for number, group in enumerate(next(groups for groups in stages if len(groups) < most), 1):
        classes[list(group)] = number
    return classes


def _backed_off(frames: Floats, fewest: float) -> Ints:
    """Number the classes from 0. The rare ones share a number, which is the commonest's if they are rare even so."""
    rare = frames < fewest
    shared = -1 if frames[rare].sum() >= fewest else frames.argmax()
    return np.unique(np.where(rare, shared, np.arange(len(frames))), return_inverse=True)[1]
