"""Word alignment and error counts, as NIST's sclite makes them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from engine.arrays import Ints, kernel

type Pair = tuple[str | None, str | None]  # (said, heard); None marks an insertion or a deletion

# sclite's weights. Plain edit distance splits the errors differently, and sometimes finds fewer.
SUBSTITUTION, GAP = 4, 3
_BOTH, _INSERT, _DELETE = 0, 1, 2


@dataclass(frozen=True)
class Counts:
    """Errors over any number of utterances. Counts add: `sum(counts, Counts())`."""

    hits: int = 0
    substitutions: int = 0
    deletions: int = 0
    insertions: int = 0
    strings: int = 0
    wrong_strings: int = 0

    @classmethod
    def of(cls, pairs: Iterable[Pair]) -> Self:
        """Count one utterance's alignment."""
        pairs = list(pairs)
        hits = sum(said == heard for said, heard in pairs)
        deletions = sum(heard is None for _, heard in pairs)
        insertions = sum(said is None for said, _ in pairs)
        return cls(hits, len(pairs) - hits - deletions - insertions, deletions, insertions, 1, int(hits < len(pairs)))

    def __add__(self, other: Self) -> Self:
        return type(self)(**{name: count + getattr(other, name) for name, count in vars(self).items()})

    @property
    def words(self) -> int:
        """The number of words that were said."""
        return self.hits + self.substitutions + self.deletions

    @property
    def errors(self) -> int:
        return self.substitutions + self.deletions + self.insertions

    @property
    def word_error_rate(self) -> float:
        """Errors for each word said, which insertions can take above 1. Some word must have been said."""
        return self.errors / self.words


def count_errors(reference: Sequence[str], hypothesis: Sequence[str]) -> Counts:
    return Counts.of(align_words(reference, hypothesis))


def align_words(reference: Sequence[str], hypothesis: Sequence[str]) -> list[Pair]:
    """Pair the words that were said with those that were heard, at the least cost."""
    numbers = {word: number for number, word in enumerate({*reference, *hypothesis})}
    moves = _best_moves(*(np.array([numbers[word] for word in words], np.int64) for words in (reference, hypothesis)))
    said, heard = list(reference), list(hypothesis)
    pairs: list[Pair] = []
    while said or heard:
        move = moves[len(said), len(heard)]
        pairs.append((None if move == _INSERT else said.pop(), None if move == _DELETE else heard.pop()))
    return pairs[::-1]


@kernel
def _best_moves(said: Ints, heard: Ints) -> Ints:
    """The last move of the best alignment of each two prefixes, (said + 1, heard + 1).

    A tie goes to the diagonal, then to the insertion: sclite's order, which decides the counts.
    """
    moves = np.full((len(said) + 1, len(heard) + 1), _INSERT, np.int8)
    moves[1:, 0] = _DELETE
    cost = GAP * np.arange(len(heard) + 1)
    for i in range(1, len(said) + 1):
        above = cost.copy()
        cost[0] = GAP * i
        for j in range(1, len(heard) + 1):
            both = above[j - 1] + SUBSTITUTION * (said[i - 1] != heard[j - 1])
            insert, delete = cost[j - 1] + GAP, above[j] + GAP
            cost[j] = min(both, insert, delete)
            moves[i, j] = _BOTH if both == cost[j] else _INSERT if insert == cost[j] else _DELETE
    return moves
