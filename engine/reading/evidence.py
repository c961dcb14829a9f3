"""What the sound says of each try at a word: how it fits against near misses, and against any speech at all."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

from engine.acoustics.tying import SILENCE, Tying
from engine.arrays import Floats, Ints
from engine.reading.following import Step
from engine.reading.other import OTHER, OTHER_WORD, OtherScorer, with_other
from engine.reading.rivals import NOTHING, best_fits, near_misses
from engine.reading.suspects import Suspects
from engine.search.decode import unit_starts, word_starts
from engine.search.lattice import StatePath

_MOST_PHONES, _MOST_EDITS = 16, 4  # near misses grow with the square of a word's length
_CLIP = 30.0
_PHONE_COST, _EDIT_COST = 1.0, 0.3
_MARGIN = 25  # frames of a neighbouring sound that a rival may take over
_STRAY = 20  # frames of other speech, beyond which it is a word of its own
_KEPT = 4  # frames of such a word that a window has
_LONGEST = 500  # frames; other speech that stands in for a word may go on for minutes


@dataclass(frozen=True, eq=False)
class Attempt:
    """A word of the best path. `window` has the sound on each side too, and `around` names two units on each side."""

    step: Step
    turn: int  # how many printed words were finished before it, so the words of one number share a turn
    start: int
    end: int
    window: slice
    around: Ints
    fits: Floats  # the path's score at each of its frames
    phones: Ints  # where each begins among those
    replaced: bool
    trailed: bool


def attempts_of(path: StatePath, steps: Sequence[Step], tying: Tying) -> Iterator[Attempt]:
    starts, frames = unit_starts(path, tying), len(path.states)
    units = np.pad(tying.owners[path.states[starts], 0], 2, constant_values=SILENCE)
    bounds = np.concatenate([[0], starts, [frames, frames]])
    turn, earlier, other = 0, 0, tying.index[OTHER]
    spans = zip(path.words, word_starts(path, tying).tolist(), path.ends.tolist(), strict=True)
    for (word, start, end), following in pairwise([*spans, (0, frames, frames)]):
        first, after = starts.searchsorted([start, end])
        around = units[[first, first + 1, after + 2, after + 3]]
        opening = max(start - _MARGIN, earlier if around[1] == SILENCE else bounds[first])
        closing = min(end + _MARGIN, following[1] if around[2] == SILENCE else bounds[after + 2], start + _LONGEST)
        # A rival would always gain by taking over the edge of a whole word of other speech.
        if around[1] == other and start - bounds[max(first - 2, 0)] > _STRAY:
            opening = start - _KEPT
        if around[2] == other and following[2] - end > _STRAY:
            closing = min(closing, end + _KEPT)
        yield Attempt(
            steps[word],
            turn,
            start,
            end,
            window=slice(opening, closing),
            around=around,
            fits=path.fits[start : min(end, closing)],
            phones=starts[first:after][starts[first:after] < closing] - start,
            replaced=units[first + 2] == other,
            trailed=around[2] == other and not steps[following[0]].ways and following[2] - end <= _STRAY,
        )
        turn, earlier = turn + steps[word].completes, end


class Stretch:
    """The scores of an attempt's window, against which any run of units can be tried."""

    def __init__(self, attempt: Attempt, features: Floats, scorer: OtherScorer) -> None:
        parameters = scorer.model.parameters
        self._attempt, self._scale = attempt, parameters.decoding.scale
        self._tying, self._phones = with_other(parameters.hmms.tying), len(parameters.hmms.tying.units) - 1
        self._scores = scorer.score(features[attempt.window], np.arange(self._tying.size))

    def evidence(self, suspects: Suspects) -> Floats:
        """`rule.EVIDENCE` but for the last four, for the pronunciation that fits best."""
        attempt, ways = self._attempt, self._rows(self._attempt.step.ways)
        fits = self._odds(ways)
        own, way = fits.max(), ways[fits.argmax()]
        way = way[way != NOTHING]
        other, *absent = self._odds(self._rows([OTHER_WORD, (), (self._tying.units[SILENCE],)])) - own
        gains = np.arcsinh(
            np.clip(
                [*self._rivalry(way, fits), other, max(absent), *self._suspicion(suspects, float(own))], -_CLIP, _CLIP
            )
        )
        best = self._scores[attempt.start - attempt.window.start :][: len(attempt.fits)].max(axis=1)
        shortfalls = np.add.reduceat(best - attempt.fits, attempt.phones) / np.diff([*attempt.phones, len(best)])
        worst = np.log(0.01 + self._scale * max(shortfalls.max(), 0))
        pace = np.log(min(len(best) / self._tying.lengths[way].sum(), 10))
        flags = attempt.replaced, bool(attempt.step.suspect), attempt.trailed
        return np.array([1, *gains, worst, *flags, pace, np.log(min(len(way), 10))])

    def _rivalry(self, way: Ints, fits: Floats) -> tuple[float, ...]:
        """The gains of its near misses over `way`. Those that are among the word's own `fits` are no misses."""
        if len(way) > _MOST_PHONES:
            return (0,) * 7
        odds = self._odds(near_misses(way, self._phones)).reshape(-1, self._phones + 1)
        odds = np.where(np.isin(odds, fits), -_CLIP, np.maximum(odds - fits.max(), -_CLIP))
        changed = np.logaddexp.reduce(odds[1::2, 1:], axis=None) - np.log(self._phones / 2)
        dropped, added, everywhere = odds[1::2, 0].max(), odds[::2].max(), odds[1::2].max(axis=1).mean()
        ends = odds[:2].max(), odds[-1].max()
        return tuple(map(float, (changed, dropped, added, *ends, odds.max(initial=0), everywhere)))

    def _suspicion(self, suspects: Suspects, own: float) -> tuple[float, float]:
        """The best gain of any of them, and of one that is more than a phone away, where a rare word's is less."""
        ways = self._attempt.step.ways
        if not (others := [way for way in suspects if way not in ways]):
            return 0, 0
        gains = self._odds(self._rows(others)) - own
        tempered = gains + 0.3 * np.array([suspects[way] for way in others]) + 1
        far = cdist(others, ways, scorer=Levenshtein.distance, score_cutoff=1).min(axis=1) > 1
        return float(gains.max()), float(tempered[far].max(initial=-_CLIP))

    def heard(self, guess: Sequence[str]) -> list[str]:
        """The phones that fit best: the word's own, a suspect's or `guess`, bettered by one edit at a time."""
        if len(guess) > _MOST_PHONES:
            return list(guess)
        step = self._attempt.step
        rows = self._rows([guess, *(way for way in (*step.ways, step.suspect) if 0 < len(way) <= _MOST_PHONES)])
        best = -np.inf
        for _ in range(_MOST_EDITS + 1):
            odds = self._odds(rows) - _PHONE_COST * (rows != NOTHING).sum(axis=1)
            if odds.max() < best + _EDIT_COST:
                break
            best, way = odds.max(), rows[odds.argmax()]
            way = way[way != NOTHING]
            rows = near_misses(way, self._phones)
        return [self._tying.units[unit] for unit in way]

    def _rows(self, ways: Sequence[Sequence[str]]) -> Ints:
        rows = np.full((len(ways), max(map(len, ways))), NOTHING)
        for row, way in zip(rows, ways, strict=True):
            row[: len(way)] = [self._tying.index[name] for name in way]
        return rows

    def _odds(self, rows: Ints) -> Floats:
        """In log odds. A row that is too long for the window gets a very low figure."""
        return np.maximum(best_fits(rows, self._attempt.around, self._scores, self._tying) * self._scale, -1e4)
