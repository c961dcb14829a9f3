"""State tying by decision trees. The questions come from clustering the units, so any phone set will do."""

import heapq
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from engine.acoustics.statistics import Posteriors, moments
from engine.acoustics.tying import LEFT, PLACE, PLACES, RIGHT, SILENCE, STEP, UNIT, Tying
from engine.arrays import Flags, Floats, Ints

_PLACE_QUESTIONS = np.array([[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1], [0, 1, 0, 1], [0, 0, 1, 1]], bool)


@dataclass(frozen=True, eq=False)
class ContextStatistics:
    """One Gaussian's statistics for each context that was seen. They add up."""

    contexts: Ints  # (seen, 5)
    sums: Floats  # (seen, 1 + 2 · dimensions): frames, first moments, second moments

    @staticmethod
    def of(features: Floats, contexts: Ints) -> ContextStatistics:
        seen, owners = _distinct(contexts)
        stats = moments(features, Posteriors.certain(owners), len(seen))
        return ContextStatistics(seen, np.column_stack([stats.occupancy, stats.first, stats.second]))

    @property
    def floor(self) -> Floats:
        """The least variance that any group of frames is taken to have."""
        return 0.01 * _variances(self.sums.sum(axis=0))

    def __add__(self, other: ContextStatistics) -> ContextStatistics:
        seen, owners = _distinct(np.vstack([self.contexts, other.contexts]))
        sums = np.zeros((len(seen), self.sums.shape[1]))
        sums[owners[: len(self.sums)]] = self.sums
        sums[owners[len(self.sums) :]] += other.sums
        return ContextStatistics(seen, sums)


@dataclass(frozen=True, eq=False)
class _Leaf:
    unit: int
    step: int
    rows: Ints  # of the statistics
    allowed: dict[int, Flags]  # for PLACE, LEFT and RIGHT, the values that lead here


def tie_states(stats: ContextStatistics, base: Tying, *, states: int, fewest_frames: float) -> Tying:
    """Split the states of `base` by context, the greatest gain in likelihood first, until there are `states`."""
    size, floor = len(base.units), stats.floor
    questions = {
        PLACE: _PLACE_QUESTIONS,
        LEFT: _questions(stats, base.lengths - 1, floor),
        RIGHT: _questions(stats, np.zeros(size, int), floor),
    }
    everything = {column: np.ones(asked.shape[1], bool) for column, asked in questions.items()}
    queue: list[tuple[float, int, _Leaf, int, Flags]] = []
    order = count()

    def consider(leaf: _Leaf) -> None:
        gain, column, answer = _best_question(stats, leaf, questions, floor, fewest_frames)
        heapq.heappush(queue, (0.0 if leaf.unit == SILENCE else -gain, next(order), leaf, column, answer))

    for unit, length in enumerate(base.lengths):
        for step in range(length):
            rows = np.flatnonzero((stats.contexts[:, UNIT] == unit) & (stats.contexts[:, STEP] == step))
            consider(_Leaf(unit, step, rows, everything))
    while len(queue) < states and queue[0][0] < 0:
        _, _, leaf, column, answer = heapq.heappop(queue)
        for side in (answer, ~answer):
            rows = leaf.rows[side[stats.contexts[leaf.rows, column]]]
            consider(replace(leaf, rows=rows, allowed=leaf.allowed | {column: leaf.allowed[column] & side}))

    leaves = sorted((entry[2] for entry in queue), key=lambda leaf: (leaf.unit, leaf.step))
    table = np.full((size, PLACES, size, size, base.table.shape[-1]), -1, np.int32)
    for state, leaf in enumerate(leaves):
        table[leaf.unit, ..., leaf.step][np.ix_(leaf.allowed[PLACE], leaf.allowed[LEFT], leaf.allowed[RIGHT])] = state
    transitions = base.transitions[[base.table[leaf.unit, 0, 0, 0, leaf.step] for leaf in leaves]]
    classes = np.arange(size, dtype=np.int32)
    return Tying(base.units, base.lengths, classes, classes, table, transitions)


def cluster_units(stats: ContextStatistics, steps: Ints, floor: Floats) -> list[list[list[int]]]:
    """Merge the units two groups at a time, by how alike their state `steps[unit]` is. Gives each stage's groups."""
    chosen = stats.contexts[:, STEP] == steps[stats.contexts[:, UNIT]]
    sums = _totals(stats.sums[chosen], stats.contexts[chosen, UNIT], len(steps))
    sums /= np.maximum(sums[:, :1], 1)  # a rare unit is no more like the others for being rare
    stages = [[[unit] for unit in range(len(steps))]]
    while len(groups := stages[-1]) > 1:
        apart = _likelihood(sums, floor)
        loss = apart[:, None] + apart - _likelihood(sums[:, None] + sums, floor)
        np.fill_diagonal(loss, np.inf)
        one, other = divmod(int(loss.argmin()), len(groups))
        rest = [group for group in range(len(groups)) if group not in (one, other)]
        stages.append([*(groups[group] for group in rest), groups[one] + groups[other]])
        sums = np.vstack([sums[rest], sums[one] + sums[other]])
    return stages


def _questions(stats: ContextStatistics, edge: Ints, floor: Floats) -> Flags:
    """(questions, units): every group formed in clustering the units by their near edge, or by their middle."""
    middle = np.zeros_like(edge)
    np.maximum.at(middle, stats.contexts[:, UNIT], stats.contexts[:, STEP] // 2)
    stages = [stage for steps in (edge, middle) for stage in cluster_units(stats, steps, floor)[:-1]]
    groups = sorted({tuple(sorted(group)) for stage in stages for group in stage})
    return np.array([np.isin(np.arange(len(edge)), group) for group in groups])


def _best_question(
    stats: ContextStatistics, leaf: _Leaf, questions: dict[int, Flags], floor: Floats, fewest_frames: float
) -> tuple[float, int, Flags]:
    sums = stats.sums[leaf.rows]
    whole = sums.sum(axis=0)
    best = 0.0, PLACE, questions[PLACE][0]
    for column, asked in questions.items():
        yes = asked @ _totals(sums, stats.contexts[leaf.rows, column], asked.shape[1])
        fair = np.flatnonzero(np.minimum(yes[:, 0], whole[0] - yes[:, 0]) >= fewest_frames)
        if len(fair):
            gains = _likelihood(yes[fair], floor) + _likelihood(whole - yes[fair], floor) - _likelihood(whole, floor)
            if gains.max() > best[0]:
                best = float(gains.max()), column, asked[fair[gains.argmax()]]
    return best


def _totals(sums: Floats, groups: Ints, size: int) -> Floats:
    return (groups == np.arange(size)[:, None]) @ sums


def _variances(sums: Floats) -> Floats:
    first, second = np.split(sums[..., 1:] / np.maximum(sums[..., :1], 1e-9), 2, axis=-1)
    return second - first**2


def _likelihood(sums: Floats, floor: Floats) -> Floats:
    """Of some frames under their own Gaussian, less a constant for each frame."""
    return -0.5 * sums[..., 0] * np.log(np.maximum(_variances(sums), floor)).sum(axis=-1)


def _distinct(contexts: Ints) -> tuple[Ints, Ints]:
    keys = np.ravel_multi_index(tuple(contexts.T), contexts.max(axis=0, initial=0) + 1)
    _, first, owners = np.unique(keys, return_index=True, return_inverse=True)
    return contexts[first], owners
