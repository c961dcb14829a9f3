"""The word graph: the one form that every kind of grammar takes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from engine.arrays import Floats, Ints
from engine.errors import LimitError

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


class GraphBuilder:
    """Gathers the states and arcs of a `WordGraph`. State 0 is there from the start."""

    def __init__(self) -> None:
        self._words: dict[str, int] = {}
        self._arcs: list[tuple[int, int, int, float]] = []
        self._states = 1

    def state(self) -> int:
        """A new state."""
        self._states += 1
        return self._states - 1

    def arc(self, source: int, target: int, word: str | None = None, weight: float = 0.0) -> None:
        """An arc on which `word` is said, or nothing."""
        if len(self._arcs) >= MAX_ARCS:
            raise LimitError(f"The grammar expands to more than {MAX_ARCS:,} arcs. Make it smaller, or split it.")
        number = EPSILON if word is None else self._words.setdefault(word, len(self._words))
        self._arcs.append((source, target, number, weight))

    def build(self, finals: Mapping[int, float]) -> WordGraph:
        """The graph, given the weight of stopping in each state where one may."""
        arcs = np.array(self._arcs, np.float64).reshape(-1, 4)
        source, target, word = (arcs[:, column].astype(np.int32) for column in range(3))
        final = np.full(self._states, -np.inf, np.float32)
        final[list(finals)] = list(finals.values())
        return WordGraph(tuple(self._words), source, target, word, arcs[:, 3].astype(np.float32), final)
