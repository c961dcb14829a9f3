"""The word graph: the one form that every kind of grammar takes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from engine.arrays import Flags, Floats, Ints
from engine.errors import GrammarError, LimitError
from engine.language.text import Readings

MAX_ARCS = 1_000_000

EPSILON = -1
"""The word of an arc on which nothing is said."""


@dataclass(frozen=True, eq=False)
class WordGraph:
    """A weighted acceptor over words that starts in state 0. Weights are natural logs of probabilities."""

    words: tuple[str, ...]
    source: Ints  # (arcs,) int32
    target: Ints  # (arcs,) int32
    word: Ints  # (arcs,) int32: an index into `words`, or EPSILON
    weight: Floats  # (arcs,) float32
    final: Floats  # (states,) float32: the weight of stopping there, -inf where one may not

    @classmethod
    def chain(cls, words: Sequence[str]) -> Self:
        """Exactly these words, in this order."""
        index = {word: number for number, word in enumerate(dict.fromkeys(words))}
        states = np.arange(len(words) + 1, dtype=np.int32)
        final = np.full(len(states), -np.inf, np.float32)
        final[-1] = 0
        said = np.array([index[word] for word in words], np.int32)
        return cls(tuple(index), states[:-1], states[1:], said, np.zeros(len(words), np.float32), final)

    @classmethod
    def loop(cls, words: tuple[str, ...], weights: Floats) -> Self:
        """Any number of these words in any order, each at its own float32 weight."""
        zeros, each = np.zeros(len(words), np.int32), np.arange(len(words), dtype=np.int32)
        return cls(words, zeros, zeros, each, weights, np.zeros(1, np.float32))

    def trimmed(self) -> Self:
        """The graph without the arcs, states and words that are on no path from the start to a stop."""
        possible = np.isfinite(self.weight)
        source, target, states = self.source[possible], self.target[possible], len(self.final)
        stops = np.flatnonzero(np.isfinite(self.final)).tolist()
        useful = _reached([0], source, target, states) & _reached(stops, target, source, states)
        arcs = possible & useful[self.source] & useful[self.target]
        word = self.word[arcs]
        used = np.unique(word[word != EPSILON])
        if not len(used):
            raise GrammarError(
                "The grammar allows nothing to be said. Give it words that lead from its start to an end."
            )
        renumbered = np.cumsum(useful, dtype=np.int32) - 1
        return type(self)(
            tuple(self.words[number] for number in used.tolist()),
            renumbered[self.source[arcs]],
            renumbered[self.target[arcs]],
            np.where(word == EPSILON, EPSILON, used.searchsorted(word)).astype(np.int32),
            self.weight[arcs],
            self.final[useful],
        )


def _reached(starts: Iterable[int], source: Ints, target: Ints, states: int) -> Flags:
    order = np.argsort(source)
    first, after = source[order].searchsorted(np.arange(states + 1)).tolist(), target[order].tolist()
    seen, waiting = [False] * states, list(starts)
    while waiting:
        if not seen[state := waiting.pop()]:
            seen[state] = True
            waiting += after[first[state] : first[state + 1]]
    return np.array(seen)


def check_arcs(count: int) -> None:
    """Refuse a graph of this many arcs, if it is too large."""
    if count > MAX_ARCS:
        raise LimitError(f"The grammar expands to more than {MAX_ARCS:,} arcs. Make it smaller, or split it.")


class GraphBuilder:
    """Gathers the states and arcs of a `WordGraph`. State 0 is there from the start."""

    def __init__(self) -> None:
        self._words: dict[str, int] = {}
        self._arcs: dict[tuple[int, int, int, float], None] = {}  # an ordered set
        self._branches: dict[tuple[int, Readings, float], int] = {}
        self._states = 1

    def state(self) -> int:
        """A new state."""
        self._states += 1
        return self._states - 1

    def arc(self, source: int, target: int, word: str | None = None, weight: float = 0.0) -> None:
        """An arc on which `word` is said, or nothing."""
        number = EPSILON if word is None else self._words.setdefault(word, len(self._words))
        self._arcs[source, target, number, weight] = None
        check_arcs(len(self._arcs))

    def say(self, source: int, target: int, tokens: Sequence[Readings], weight: float = 0.0) -> None:
        """Paths on which each token is said in any of its readings. Those that start alike share their states.

        The weight goes on the first arc, so that a beam never favours a path for not having paid yet.
        """
        for readings in tokens[:-1]:
            source, weight = self._branch(source, readings, weight), 0.0
        for words in tokens[-1]:
            state, due = source, weight
            for word in words[:-1]:
                state, due = self._branch(state, ((word,),), due), 0.0
            self.arc(state, target, words[-1], due)

    def build(self, finals: Mapping[int, float]) -> WordGraph:
        """The graph, given the weight of stopping in each state where one may."""
        arcs = np.array(list(self._arcs), np.float64).reshape(-1, 4)
        source, target, word = (arcs[:, column].astype(np.int32) for column in range(3))
        final = np.full(self._states, -np.inf, np.float32)
        final[list(finals)] = list(finals.values())
        return WordGraph(tuple(self._words), source, target, word, arcs[:, 3].astype(np.float32), final)

    def _branch(self, source: int, readings: Readings, weight: float) -> int:
        key = source, readings, weight
        if key not in self._branches:
            self._branches[key] = self.state()
            self.say(source, self._branches[key], [readings], weight)
        return self._branches[key]
