"""Random mixtures, frames drawn from them, and their scores worked out the plain way."""

import numpy as np
from scipy.special import logsumexp

from engine.acoustics.gaussians import Gaussians
from engine.acoustics.statistics import Posteriors, moments


def random_gaussians(rng, sizes, dimensions, spread=2.0):
    count = sum(sizes)
    return Gaussians(
        rng.normal(0, spread, (count, dimensions)),
        rng.uniform(0.5, 1.5, (count, dimensions)),
        np.concatenate([rng.dirichlet(np.full(size, 5)) for size in sizes]),
        np.append(0, np.cumsum(sizes)),
    )


def draw(gaussians, frames, rng):
    """Features, and the Gaussian that each frame came from."""
    sources = rng.choice(len(gaussians.weights), frames, p=gaussians.weights / gaussians.weights.sum(dtype=float))
    features = rng.normal(gaussians.means[sources], np.sqrt(gaussians.variances[sources]))
    return features.astype(np.float32), sources


def statistics_of(gaussians, features, sources):
    return moments(features, Posteriors.certain(sources), len(gaussians.weights))


def densities(gaussians, features):
    """(frames, gaussians) log weighted densities."""
    terms = (features[:, None] - gaussians.means) ** 2 / gaussians.variances + np.log(2 * np.pi * gaussians.variances)
    return np.log(gaussians.weights) - terms.sum(axis=2) / 2


def plain_scores(gaussians, features):
    parts = np.split(densities(gaussians, features), gaussians.starts[1:-1], axis=1)
    return np.column_stack([logsumexp(part, axis=1) for part in parts])


def likelihood(gaussians, features, sources):
    """The mean for a frame, under the Gaussian that it came from."""
    return densities(gaussians, features)[np.arange(len(sources)), sources].mean()


def random_affine(rng, dimensions, size=0.15):
    return np.eye(dimensions + 1, dimensions) + rng.normal(0, size, (dimensions + 1, dimensions))
