"""Training letter-to-sound: find the phones that each letter of a dictionary stands for, then count in context."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from engine.arrays import Floats, Ints
from engine.language.dictionary import Entries, Pronunciation
from engine.language.letter_to_sound import LetterToSound
from engine.language.ngram import kneser_ney

type Pair = tuple[str, Pronunciation]

_SIZES = range(3)  # a letter stands for no phone, one or two
_ROUNDS = 8
_DISCOUNTS = (0.9, 1.3, 1.6)


def train_letter_to_sound(entries: Entries, *, order: int = 7, prune_from: int = 6, rare: int = 4) -> LetterToSound:
    """Words with a graphone that is seen `rare` times or fewer are abbreviations or slips, and are left out."""
    aligned = list(align([(word, way) for word, ways in entries.items() for way in ways]))
    counts = Counter(graphone for word in aligned for graphone in word)
    regular = (word[::-1] for word in aligned if min(counts[graphone] for graphone in word) > rare)
    return LetterToSound.from_ngrams(kneser_ney(regular, order, discounts=_DISCOUNTS, prune_from=prune_from))


def align(pairs: Sequence[Pair]) -> Iterator[list[str]]:
    """The graphones of each word that has at most two phones a letter, by expectation-maximisation."""
    letters = {letter: n for n, letter in enumerate(sorted({letter for word, _ in pairs for letter in word}))}
    phones = {phone: n for n, phone in enumerate(sorted({phone for _, way in pairs for phone in way}), 1)}
    base = len(phones) + 1
    shapes: dict[tuple[int, int], list[Pair]] = defaultdict(list)
    for word, way in pairs:
        if len(way) <= _SIZES[-1] * len(word):
            shapes[len(word), len(way)].append((word, way))

    def number(group: list[Pair]) -> list[Ints]:
        """For each size, the graphone of each letter with the phones from each place: (letters, places, words)."""
        spelt = np.array([[letters[letter] for letter in word] for word, _ in group], np.int32).T[:, None] * base**2
        said = np.array([[phones[phone] for phone in way] for _, way in group], np.int32).T
        return [spelt.repeat(len(said) + 1, axis=1), spelt + said, spelt + said[:-1] * base + said[1:]]

    batches = [number(group) for group in shapes.values()]
    chances = np.tile(np.r_[0.3, np.ones(base - 1), np.full(base**2 - base, 0.01)], len(letters))
    for _ in range(_ROUNDS):
        counts = sum((_expected_counts(batch, chances) for batch in batches), np.full(len(chances), 1e-6))
        chances = counts / counts.sum()
    scores = np.round(1000 * np.log(chances))  # whole numbers, so that a tie always falls the same way
    names: dict[str, str] = {}  # one string for each graphone, however often it is used
    for group, batch in zip(shapes.values(), batches, strict=True):
        for (word, way), cuts in zip(group, _best_cuts(batch, scores).tolist(), strict=True):
            graphones = (" ".join([letter, *way[cuts[n] : cuts[n + 1]]]) for n, letter in enumerate(word))
            yield [names.setdefault(graphone, graphone) for graphone in graphones]


def _expected_counts(batch: list[Ints], chances: Floats) -> Floats:
    """How often each graphone is used, by forward-backward over (letters read, phones said)."""
    length, places, words = batch[0].shape
    steps = [chances[graphones] for graphones in batch]
    forward, backward = np.zeros((2, length + 1, places, words))
    forward[0, 0] = backward[-1, -1] = 1
    for n in range(length):
        for size in _SIZES:
            forward[n + 1, size:] += forward[n, : places - size] * steps[size][n]
            backward[-n - 2, : places - size] += backward[-n - 1, size:] * steps[size][-n - 1]
    counts = np.zeros(len(chances))
    for size in _SIZES:
        shares = forward[:-1, : places - size] * steps[size] * backward[1:, size:] / forward[-1, -1]
        counts += np.bincount(batch[size].ravel(), shares.ravel(), len(chances))
    return counts


def _best_cuts(batch: list[Ints], scores: Floats) -> Ints:
    """How many phones come before each letter on the best alignment, and in all: (words, letters + 1)."""
    length, places, words = batch[0].shape
    best = np.full((length + 1, len(_SIZES), places, words), -np.inf)  # by the size of the last graphone
    best[0, 0, 0] = 0
    for n in range(length):
        for size in _SIZES:
            best[n + 1, size, size:] = best[n].max(0)[: places - size] + scores[batch[size][n]]
    cuts = np.full((words, length + 1), places - 1)
    for n in range(length, 0, -1):
        cuts[:, n - 1] = cuts[:, n] - best[n].argmax(0)[cuts[:, n], np.arange(words)]
    return cuts
