"""The first half of compilation: a word graph spelled out in units, with no regard yet to context.

The words that leave a state share their beginnings in a prefix tree, and a word that enters a state shares its tail
with every other way of getting there. Weights are pushed towards the roots, so the beam sees them early.
"""

import heapq
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from engine.acoustics.tying import ALONE, FIRST, LAST, PLACES, SILENCE, Tying
from engine.arrays import Floats, Ints
from engine.errors import LimitError
from engine.language.graph import EPSILON, WordGraph

type Spellings = Mapping[str, Sequence[Sequence[str]]]
"""The ways to say each word, as names of units."""

NO_WORD = -1
END = 0
"""The node at which an utterance may stop."""
_TIE = 0.004
MAX_REACH = 5_000_000
"""Pairs of states joined by arcs on which nothing is said. A run of n optional items makes n² / 2."""


class UnitGraph(NamedTuple):
    """Arcs are grouped by source. An arc leads to every node in its target's *reach*, at that node's further weight."""

    start: int
    arc_starts: Ints  # (nodes + 1,)
    sound: Ints  # (arcs,) unit · PLACES + place
    target: Ints  # (arcs,)
    weight: Floats  # (arcs,)
    word: Ints  # (arcs,) the word that this arc ends, or NO_WORD
    reach_starts: Ints  # (nodes + 1,)
    reach: Ints
    reach_weight: Floats


type _Entry = tuple[tuple[int, ...], int, int, float]  # sounds, word, target node, weight
type _Arc = tuple[int, int, float, int]  # sound, target node, weight, word


def spell_out(
    graph: WordGraph, spellings: Spellings, tying: Tying, *, scale: float, word_penalty: float, pause_penalty: float
) -> UnitGraph:
    """Scale the graph's weights, charge the penalties, and allow pauses before, between and after the words."""
    sounds = [[_sounds(spelling, tying) for spelling in spellings[word]] for word in graph.words]
    states = len(graph.final)
    entries: dict[int, list[_Entry]] = defaultdict(list)
    silent: dict[int, list[tuple[int, float]]] = defaultdict(list)
    columns = graph.source, graph.target, graph.word, graph.weight * scale
    for source, target, word, weight in zip(*(column.tolist() for column in columns), strict=True):
        if word == EPSILON:
            silent[source].append((target, weight))
        else:
            entries[source] += [(spelled, word, 1 + target, weight - word_penalty) for spelled in sounds[word]]

    trees = _Trees(reserved=1 + states)  # END, and then a node for arriving in each state
    roots = {state: trees.grow(sorted(leaving), 0) for state, leaving in entries.items()}
    final = (graph.final * scale).tolist()
    reaches, pairs = {}, 0
    for state in {0, *graph.target[graph.word != EPSILON].tolist()}:
        near = _closure(state, silent)
        if (pairs := pairs + len(near)) > MAX_REACH:
            raise LimitError("the grammar has too long a run of optional items; group them or make some required")
        reach = [(roots[other][0], weight + roots[other][1]) for other, weight in near.items() if other in roots]
        if (stop := max(weight + final[other] for other, weight in near.items())) > -np.inf:
            reach.append((END, stop))
        reach.append((trees.add([(SILENCE * PLACES + ALONE, 1 + state, 0.0, NO_WORD)]), -pause_penalty))
        reaches[1 + state] = reach

    arc_starts, (sound, target, weight, word) = _packed(trees.nodes, 4)
    reach_starts, (near_node, near_weight) = _packed([reaches.get(n) or [(n, 0.0)] for n in range(len(trees.nodes))], 2)
    sound, target, word, near_node = (column.astype(np.int64) for column in (sound, target, word, near_node))
    return UnitGraph(1, arc_starts, sound, target, weight, word, reach_starts, near_node, near_weight)


def _sounds(spelling: Sequence[str], tying: Tying) -> tuple[int, ...]:
    sounds = [tying.index[name] * PLACES for name in spelling]
    sounds[0] |= FIRST
    sounds[-1] |= LAST
    return tuple(sounds)


class _Trees:
    def __init__(self, reserved: int) -> None:
        self.nodes: list[list[_Arc]] = [[] for _ in range(reserved)]
        self._tails: dict[tuple[tuple[int, ...], int, int], int] = {}

    def add(self, arcs: list[_Arc]) -> int:
        self.nodes.append(arcs)
        return len(self.nodes) - 1

    def grow(self, entries: list[_Entry], depth: int) -> tuple[int, float]:
        """The node under which sorted `entries` go on from `depth`, and the best of their weights."""
        if len(entries) == 1:
            sounds, word, target, weight = entries[0]
            return self._tail(sounds[depth:], word, target), weight
        best = max(entry[3] for entry in entries)
        arcs = []
        for sound, group in groupby(entries, lambda entry: entry[0][depth]):
            if sound & LAST:
                alike = enumerate(group)  # of words that sound the same and are as likely, the first listed wins
                arcs += [(sound, to, weight - best - _TIE * (rank > 0), word) for rank, (_, word, to, weight) in alike]
            else:
                node, weight = self.grow(list(group), depth + 1)
                arcs.append((sound, node, weight - best, NO_WORD))
        return self.add(arcs), best

    def _tail(self, sounds: tuple[int, ...], word: int, target: int) -> int:
        key = sounds, word, target
        if key not in self._tails:
            rest = (self._tail(sounds[1:], word, target), 0.0, NO_WORD) if len(sounds) > 1 else (target, 0.0, word)
            self._tails[key] = self.add([(sounds[0], *rest)])
        return self._tails[key]


def _closure(state: int, silent: Mapping[int, list[tuple[int, float]]]) -> dict[int, float]:
    """The states that can be reached with nothing said, and the best weight of getting to each."""
    found: dict[int, float] = {}
    queue = [(0.0, state)]
    while queue:
        cost, state = heapq.heappop(queue)
        if state not in found:
            found[state] = -cost
            for target, weight in silent.get(state, ()):
                heapq.heappush(queue, (cost - weight, target))
    return found


def _packed(groups: Sequence[Sequence[tuple[float, ...]]], width: int) -> tuple[Ints, Floats]:
    """Where each group starts, and the columns of all their rows."""
    starts = np.cumsum([0, *map(len, groups)])
    return starts, np.array([row for group in groups for row in group], np.float64).reshape(-1, width).T.copy()
