"""How far a rate might move with other speakers.

One speaker's errors go together, so whole speakers are resampled, never words. The interval is
the estimate ± Student's t times the bootstrap's standard error, since bare percentiles are too narrow on small groups.
A few speakers can agree by luck, so that error is never taken as less than independent words would give.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtr, stdtrit

from engine.arrays import Floats

LEVEL = 0.95
MIN_SPEAKERS = 5  # fewer say next to nothing of how speakers differ
RESAMPLES = 2000


@dataclass(frozen=True)
class Estimate:
    """A rate and its 95% interval. With fewer than `MIN_SPEAKERS` speakers there is no interval."""

    value: float
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Difference(Estimate):
    """One rate less another. `p` is two-sided, and None where there is no interval."""

    p: float | None = None

    @property
    def significant(self) -> bool:
        return self.p is not None and self.p < 1 - LEVEL


def rate(events: ArrayLike, trials: ArrayLike, *, ceiling: float = np.inf) -> Estimate:
    """Estimate sum(events) / sum(trials) from one count of each for each speaker. Every speaker has some trials."""
    events, trials = np.asarray(events, float), np.asarray(trials, float)
    value = float(events.sum() / trials.sum())
    if len(trials) < MIN_SPEAKERS:
        return Estimate(value)
    error = max(_standard_error(events, trials), float(np.sqrt(value * max(1 - value, 0) / trials.sum())))
    # Resampling a perfect score only ever gives a perfect score. Allow for the events that so few trials could miss.
    unseen = float(1 - ((1 - LEVEL) / 2) ** (1 / trials.sum()))
    margin = unseen if value in (0, ceiling) else _student(len(trials)) * error
    return Estimate(value, max(value - margin, 0.0), min(value + margin, ceiling))


def paired_difference(before: ArrayLike, after: ArrayLike, trials: ArrayLike) -> Difference:
    """Estimate the rate `after` less the rate `before`, from two systems' errors on the same speakers' trials."""
    change, trials = np.subtract(after, before, dtype=float), np.asarray(trials, float)
    value = float(change.sum() / trials.sum())
    if len(trials) < MIN_SPEAKERS:
        return Difference(value)
    error = max(_standard_error(change, trials), float(np.sqrt(np.abs(change).sum()) / trials.sum()))
    margin = _student(len(trials)) * error
    p = float(2 * stdtr(len(trials) - 1, -abs(value) / error)) if error else 1.0
    return Difference(value, value - margin, value + margin, p)


def _standard_error(events: Floats, trials: Floats) -> float:
    """Seeded, so a report can be repeated. The factor undoes the bootstrap's narrowing by √((n − 1) / n)."""
    n, random = len(trials), np.random.default_rng(0)
    batches = (random.integers(n, size=(100, n)) for _ in range(RESAMPLES // 100))
    rates = [events[draws].sum(axis=1) / trials[draws].sum(axis=1) for draws in batches]
    return float(np.std(rates) * np.sqrt(n / (n - 1)))


def _student(speakers: int) -> float:
    return float(stdtrit(speakers - 1, (1 + LEVEL) / 2))
