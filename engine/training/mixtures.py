"""Maximum-likelihood estimation of mixtures and transitions, and mixture splitting."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from engine.acoustics.gaussians import Gaussians
from engine.acoustics.statistics import Posteriors, Statistics, accumulate, moments
from engine.acoustics.tying import NEXT, SKIP, STAY, STEP, UNIT, Tying
from engine.arrays import Floats, Ints

FRAMES_PER_GAUSSIAN = 20
"""A Gaussian is not split off for less."""
_FEWEST_FRAMES = 3.0
_MOST_FRAMES = 80_000  # that one mixture is fitted to
_VARIANCE_FLOOR = 0.01  # of the variance of all the speech
POOLED_FRAMES = 5.0  # the weight of the mean variance within a Gaussian, as a prior


def single_gaussians(stats: Statistics) -> Gaussians:
    """One Gaussian for each owner in `stats`. An owner with no frames gets the mean and variance of them all."""
    mean, variance = _overall(stats)
    size = len(stats.occupancy)
    flat = Gaussians(np.tile(mean, (size, 1)), np.tile(variance, (size, 1)), np.ones(size), np.arange(size + 1))
    return maximum_likelihood(flat, stats)


def maximum_likelihood(gaussians: Gaussians, stats: Statistics, pooling: float = POOLED_FRAMES) -> Gaussians:
    """The M step. Variances are smoothed and floored, and a Gaussian with almost no frames keeps its shape."""
    seen = (stats.occupancy >= _FEWEST_FRAMES)[:, None]
    counts = np.maximum(stats.occupancy, 1e-9)[:, None]
    means = stats.first / counts
    scatter = stats.second - stats.first * means
    pooled = scatter.sum(axis=0) / counts.sum()
    variances = (scatter + pooling * pooled) / (counts + pooling)
    variances = np.maximum(variances, _VARIANCE_FLOOR * _overall(stats)[1] + 1e-10)
    return Gaussians(
        np.where(seen, means, gaussians.means),
        np.where(seen, variances, gaussians.variances),
        within_states(stats.occupancy + 0.1, gaussians),
        gaussians.starts,
    )


def within_states(masses: Floats, gaussians: Gaussians) -> Floats:
    """Scale one positive number for each Gaussian to sum to 1 in each state."""
    return masses / state_totals(masses, gaussians)[gaussians.owners]


def state_totals(masses: Floats, gaussians: Gaussians) -> Floats:
    return np.add.reduceat(masses, gaussians.starts[:-1])


def split(gaussians: Gaussians, sizes: Ints, rng: np.random.Generator) -> Gaussians:
    """Split each state's heaviest Gaussians until it has `sizes[state]` of them. None is ever taken away."""
    while (wanted := np.clip(sizes - np.diff(gaussians.starts), 0, np.diff(gaussians.starts))).any():
        owners = gaussians.owners
        rank = np.argsort(np.lexsort((-gaussians.weights, owners))) - gaussians.starts[owners]
        chosen = rank < wanted[owners]
        parents = np.repeat(np.arange(len(owners)), 1 + chosen)
        side = chosen[parents] * np.where(np.diff(parents, prepend=-1), 1, -1)
        nudge = 0.2 * np.sqrt(gaussians.variances) * rng.choice([-1, 1], gaussians.means.shape)
        gaussians = Gaussians(
            gaussians.means[parents] + side[:, None] * nudge[parents],
            gaussians.variances[parents],
            (gaussians.weights / (1 + chosen))[parents],
            gaussians.starts + np.append(0, np.cumsum(wanted)),
        )
    return gaussians


def fit_mixture(frames: Floats, size: int) -> Gaussians:
    """One mixture of up to `size` Gaussians."""
    rng = np.random.default_rng(0)
    frames = rng.permutation(frames)[:_MOST_FRAMES]
    size = min(size, 1 + len(frames) // (2 * FRAMES_PER_GAUSSIAN))
    everything = Posteriors.certain(np.zeros(len(frames), int))
    mixture = single_gaussians(moments(frames, everything, 1))
    for done in range(2 * size.bit_length() + 2):
        mixture = split(mixture, np.array([min(size, 2 << done // 2)]), rng)
        mixture = maximum_likelihood(mixture, accumulate(mixture, frames, everything))
    return mixture


def joined(mixtures: Sequence[Gaussians]) -> Gaussians:
    """One state for each of the mixtures."""
    return Gaussians(
        np.vstack([mixture.means for mixture in mixtures]),
        np.vstack([mixture.variances for mixture in mixtures]),
        np.hstack([mixture.weights for mixture in mixtures]),
        np.cumsum([0, *(len(mixture.weights) for mixture in mixtures)]),
    )


def of_states(gaussians: Gaussians, states: Ints) -> Gaussians:
    """Copies of the mixtures of these states, in this order."""
    rows = np.concatenate([np.arange(*gaussians.starts[state : state + 2]) for state in states])
    starts = np.cumsum([0, *np.diff(gaussians.starts)[states]])
    return Gaussians(gaussians.means[rows], gaussians.variances[rows], gaussians.weights[rows], starts)


def count_transitions(contexts: Ints, tying: Tying) -> Floats:
    """(states, 3): how often each state was followed by STAY, NEXT and SKIP."""
    states, steps = tying.states(contexts), contexts[:, STEP]
    same = states[:-1] == states[1:]
    moves = np.where(steps[1:] > 0, steps[1:], tying.lengths[contexts[:-1, UNIT]]) - steps[:-1]
    kinds = np.where(same, STAY, np.clip(moves, NEXT, SKIP))
    return np.bincount(3 * states[:-1] + kinds, minlength=3 * tying.size).reshape(-1, 3).astype(np.float64)


def with_transitions(tying: Tying, counts: Floats) -> Tying:
    """Estimate the transitions that the topology allows."""
    allowed = np.isfinite(tying.transitions)
    smoothed = np.where(allowed, counts + 2 + 0.01 * counts.sum(axis=1, keepdims=True), 0)
    chances = smoothed / smoothed.sum(axis=1, keepdims=True)
    return replace(tying, transitions=np.log(chances, where=allowed, out=np.full(chances.shape, -np.inf, np.float32)))


def _overall(stats: Statistics) -> tuple[Floats, Floats]:
    mean = stats.first.sum(axis=0) / stats.occupancy.sum()
    return mean, stats.second.sum(axis=0) / stats.occupancy.sum() - mean**2
