"""HMM units, and which tied state each of their states uses in each context.

A unit is a phone or a whole word. Monophones, triphones, whole words, and words with context-dependent heads and
tails differ only in the table.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from engine.arrays import Floats, Ints

SILENCE = 0
"""The unit of silence and noise. It is also the context at either end of an utterance."""
SILENCE_NAME = "<sil>"

INSIDE, FIRST, LAST, ALONE = range(4)
"""A unit's place in its word. The bits say whether it begins the word, and whether it ends it."""
PLACES = 4

STAY, NEXT, SKIP = range(3)
"""The columns of `Tying.transitions`."""

UNIT, PLACE, LEFT, RIGHT, STEP = range(5)
"""The columns of a context: all that is known of a frame's state before tying."""


@dataclass(frozen=True, eq=False)
class Tying:
    units: tuple[str, ...]
    lengths: Ints  # (units,) states in each unit, left to right
    left: Ints  # (units,) each unit's class as a left neighbour
    right: Ints  # (units,) each unit's class as a right neighbour
    table: Ints  # (units, PLACES, left classes, right classes, longest unit) tied state, -1 past the unit's end
    transitions: Floats  # (states, 3) log probabilities of STAY, NEXT and SKIP

    @classmethod
    def independent(cls, units: Sequence[str], lengths: Sequence[int], *, skips: bool = False) -> Self:
        """Units that ignore their neighbours. The first must be silence."""
        sizes = np.array(lengths, np.int32)
        steps = np.arange(sizes.max())
        states = np.where(steps < sizes[:, None], (np.cumsum(sizes) - sizes)[:, None] + steps, -1)
        table = np.repeat(states[:, None, None, None, :], PLACES, axis=1).astype(np.int32)
        transitions = np.tile(np.array([np.log(0.6), np.log(0.4), -np.inf], np.float32), (sum(lengths), 1))
        if skips:
            transitions[states[steps < sizes[:, None] - 1], NEXT:] = np.log(0.2)
        classes = np.zeros(len(sizes), np.int32)
        return cls(tuple(units), sizes, classes, classes, table, transitions)

    @property
    def size(self) -> int:
        return len(self.transitions)

    @cached_property
    def index(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.units)}

    @cached_property
    def owners(self) -> Ints:
        """(states, 2): the unit that each tied state belongs to, and its step within that unit."""
        owners = np.zeros((self.size, 2), np.int32)
        for unit, length in enumerate(self.lengths):
            for step in range(length):
                owners[self.table[unit, ..., step]] = unit, step
        return owners

    def states(self, contexts: Ints) -> Ints:
        """The tied state of each row of `contexts` (frames, 5)."""
        unit, place, left, right, step = contexts.T
        return self.table[unit, place, self.left[left], self.right[right], step]
