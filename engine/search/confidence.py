"""How far to trust each word: its margin over its rivals, its fit against a free phone loop, and its length."""

from dataclasses import dataclass

import numpy as np

from engine.acoustics.tying import SILENCE, Tying
from engine.arrays import Floats, Ints, brief_kernel
from engine.search.decode import find_unit_starts, find_word_starts
from engine.search.lattice import Lattice, StatePath

EVIDENCE = (
    *("bias", "margin", "fit", "worst_fit", "utterance_fit", "pause_fit", "silent", "pace", "length"),
    *("squeezed", "total_fit", "vocabulary"),  # a model may have no coefficients for these
)
_FRAMES_FOR_ODDS = 20


type Coefficients = tuple[tuple[float, ...], ...]


@dataclass(frozen=True)
class Calibration:
    """A product of logistic regressions on `EVIDENCE`: to be right, a word must both fit and beat its rivals.

    The defaults are not fitted. They are lenient, so that a model of one's own rejects little that it hears rightly.
    """

    coefficients: Coefficients = ((0.0, 0.4, 0.5, 0.1, 0.3, 0.3, -2.0, 0.0, 0.0),)
    threshold: float = 0.3  # an utterance with less confidence is rejected
    ngram: Coefficients = ()  # where an n-gram has its own: a swallowed word is usual in a sentence, but not in a PIN

    def confidences(self, evidence: Floats, *, ngram: bool = False) -> Floats:
        return _chances(evidence, np.array(self.ngram if ngram and self.ngram else self.coefficients, np.float64))


@brief_kernel
def _chances(evidence: Floats, coefficients: Floats) -> Floats:
    chances = np.ones(len(evidence))
    for word in range(len(evidence)):
        for row in coefficients:
            chances[word] /= 1 + np.exp(-(row * evidence[word, : len(row)]).sum())
    return chances


def gains_over(free: StatePath, path: StatePath, scale: float) -> Floats:
    """Each frame's score less the free loop's, in units that mean about the same for any model."""
    return (path.fits - free.fits) * np.float32(_FRAMES_FOR_ODDS * scale)


def weigh_words(lattice: Lattice, tying: Tying, free: StatePath, free_tying: Tying, scale: float) -> Floats:
    """(words, len(EVIDENCE)) for the best path, where `free` is the best path through a loop of all the units."""
    path, posteriors = lattice.best, lattice.word_posteriors(scale)
    gains, words = gains_over(free, path, scale), len(lattice.words)
    return _evidence(posteriors, gains, path.states, path.ends, tying.owners, free.states, free_tying.owners, words)


@brief_kernel
def _evidence(
    posteriors: Floats, gains: Floats, states: Ints, ends: Ints, owners: Ints, free: Ints, free_owners: Ints, words: int
) -> Floats:
    starts, silent = find_word_starts(states, ends, owners), free_owners[:, 0][free] == SILENCE
    bounds = np.append(find_unit_starts(states, ends, owners), len(states))
    evidence = np.empty((len(starts), len(EVIDENCE)))
    spoken, frames = 0.0, 0
    for word in range(len(starts)):
        spoken += float(gains[starts[word] : ends[word]].sum())
        frames += ends[word] - starts[word]
    # Speech that the path has passed off as a pause counts against every word.
    unheard, unit = 0.0, 0
    for word in range(len(starts) + 1):
        for frame in range(ends[word - 1] if word else 0, starts[word] if word < len(starts) else len(gains)):
            unheard += 0 if silent[frame] else gains[frame]
    for word, start in enumerate(starts):
        while bounds[unit] < start:
            unit += 1
        first, worst = unit, np.inf
        while bounds[unit] < ends[word]:
            worst = min(worst, float(gains[bounds[unit] : bounds[unit + 1]].mean()))
            unit += 1
        length = ends[word] - start
        fit = min(max(float(gains[start : ends[word]].mean()), -12.0), 4.0)
        evidence[word] = (
            1.0,
            np.log((posteriors[word] + 0.01) / (1.005 - posteriors[word])),
            fit,
            min(max(worst, -20.0), 3.0),
            min(max(spoken / frames, -12.0), 3.0),
            -np.log1p(max(-unheard / frames, 0.0)),
            silent[start : ends[word]].sum() / length,
            abs(np.log(length / (unit - first) / 11)),
            np.log(min(length, 60) / 30),
            max(np.log(15 / length), 0.0),
            -np.log1p(max(-fit * min(length, 60) / 10, 0.0)),
            np.log(min(max(words, 10), 3000) / 50),
        )
    return evidence
