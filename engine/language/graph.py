"""The word graph: the one form that every kind of grammar takes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from engine.arrays import Floats, Ints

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
