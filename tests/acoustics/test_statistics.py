import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from engine.acoustics.statistics import Posteriors, accumulate, moments, responsibilities
from tests.acoustics.planted import densities, draw, plain_scores, random_gaussians

MODEL = random_gaussians(np.random.default_rng(0), [1, 6, 3], 4, spread=1)


def test_moments_worked_out_on_paper():
    posteriors = Posteriors(np.int32([0, 1, 1]), np.int32([0, 0, 2]), np.float32([1, 0.25, 0.75]))
    stats = moments(np.array([[2.0], [4.0]]), posteriors, 3)
    assert_array_equal(stats.occupancy, [1.25, 0, 0.75])
    assert_array_equal(stats.first, [[3], [0], [3]])
    assert_array_equal(stats.second, [[8], [0], [12]])


def test_responsibilities_follow_bayes_rule():
    rng = np.random.default_rng(1)
    features, _ = draw(MODEL, 41, rng)
    chances = rng.dirichlet(np.ones(3), 41).astype(np.float32)
    states = Posteriors(*np.indices((41, 3), np.int32).reshape(2, -1), chances.ravel())
    shares, total = responsibilities(MODEL, features, states)
    found, scores = np.zeros((41, 10)), plain_scores(MODEL, features)
    found[shares.frames, shares.owners] = shares.weights
    within = np.exp(densities(MODEL, features) - scores[:, MODEL.owners])
    assert_allclose(found, within * chances[:, MODEL.owners], atol=1.2e-3)
    assert total == pytest.approx((chances * scores).sum(), rel=1e-4)


def test_statistics_add_up_to_those_of_the_joined_utterances():
    features, sources = draw(MODEL, 90, np.random.default_rng(2))
    one, other = (Posteriors.certain(MODEL.owners[part]) for part in (sources[:25], sources[25:]))
    added = accumulate(MODEL, features[:25], one) + accumulate(MODEL, features[25:], other)
    whole = accumulate(MODEL, features, Posteriors.joined([(0, one), (25, other)]))
    for name in ("occupancy", "first", "second", "log_likelihood"):
        assert_allclose(getattr(added, name), getattr(whole, name))
    assert whole.occupancy.sum() == pytest.approx(90, rel=1e-3)


def test_no_frames_give_empty_statistics():
    stats = accumulate(MODEL, np.zeros((0, 4)), Posteriors.joined([]))
    assert_array_equal(stats.occupancy, np.zeros(10))
    assert stats.log_likelihood == 0
