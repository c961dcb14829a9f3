import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from engine.acoustics.gaussians import Gaussians
from engine.acoustics.statistics import Posteriors, accumulate, moments
from engine.acoustics.tying import Tying
from engine.training.mixtures import count_transitions, maximum_likelihood, single_gaussians, split, with_transitions
from tests.acoustics.planted import draw, random_gaussians, statistics_of


def test_every_em_step_raises_the_likelihood():
    rng = np.random.default_rng(0)
    planted = random_gaussians(rng, [3, 4], 4)
    features, sources = draw(planted, 4000, rng)
    states = Posteriors.certain(planted.owners[sources])
    gaussians, history = split(single_gaussians(moments(features, states, 2)), np.array([3, 4]), rng), []
    for _ in range(10):
        stats = accumulate(gaussians, features, states)
        history.append(stats.log_likelihood)
        gaussians = maximum_likelihood(gaussians, stats)
    assert (np.diff(history) > 0).all()


def test_a_planted_mixture_is_recovered():
    rng = np.random.default_rng(1)
    planted, start = (random_gaussians(rng, [2, 3], 4) for _ in range(2))
    found = maximum_likelihood(start, statistics_of(planted, *draw(planted, 50_000, rng)))
    assert_allclose(found.means, planted.means, atol=0.05)
    assert_allclose(found.variances, planted.variances, rtol=0.07)
    assert_allclose(found.weights, planted.weights, atol=0.01)


def test_frames_that_never_vary_get_a_floored_variance():
    features, owners = np.repeat([[-1.0], [1.0]], 5000, axis=0), np.repeat([0, 1], 5000)
    variances = single_gaussians(moments(features, Posteriors.certain(owners), 2)).variances
    assert_allclose(variances, 0.01 * features.var(), rtol=1e-6)


def test_a_state_with_no_frames_gets_the_moments_of_them_all():
    features = np.random.default_rng(2).normal(3, 2, (100, 2))
    gaussians = single_gaussians(moments(features, Posteriors.certain(np.arange(100) % 2), 3))
    assert_allclose(gaussians.means[2], features.mean(axis=0), rtol=1e-5)
    assert_allclose(gaussians.variances[2], features.var(axis=0), rtol=1e-5)
    assert_allclose(gaussians.weights, 1)


def test_splitting_keeps_each_states_weight_and_mean():
    rng = np.random.default_rng(3)
    before = random_gaussians(rng, [1, 3, 5, 2], 4)
    after = split(before, np.array([7, 4, 2, 2]), rng)
    assert_array_equal(np.diff(after.starts), [7, 4, 5, 2])
    assert_allclose(np.bincount(after.owners, after.weights), 1)
    assert_allclose(*(np.add.reduceat(g.weights[:, None] * g.means, g.starts[:-1]) for g in (before, after)))


def test_the_heaviest_gaussian_is_split_first():
    before = Gaussians(np.array([[0.0], [5], [10]]), np.ones((3, 1)), np.array([0.1, 0.6, 0.3]), np.array([0, 3]))
    after = split(before, np.array([4]), np.random.default_rng(4))
    assert_allclose(after.weights, [0.1, 0.3, 0.3, 0.3])
    assert after.means[1] != after.means[2]


def test_transitions_are_counted_along_a_path():
    tying = Tying.independent(["<sil>", "a"], [1, 3], skips=True)
    path = [(0, 0), (0, 0), (1, 0), (1, 2), (1, 2), (1, 0), (1, 1), (0, 0)]
    contexts = np.array([(unit, 0, 0, 0, step) for unit, step in path])
    assert_array_equal(count_transitions(contexts, tying), [[1, 1, 0], [0, 1, 1], [0, 0, 1], [1, 1, 0]])


def test_transitions_follow_the_counts_within_the_topology():
    tying = with_transitions(Tying.independent(["<sil>"], [2]), np.array([[9000.0, 1000, 0], [0, 0, 0]]))
    chances = np.exp(tying.transitions)
    assert chances == pytest.approx(np.array([[0.9, 0.1, 0], [0.5, 0.5, 0]]), abs=0.01)
    assert not chances[:, 2].any()
