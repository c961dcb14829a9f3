import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from engine.acoustics.gaussians import Gaussians
from engine.adaptation.map import VARIANCE_FLOOR, map_adapt, shared_shifts
from tests.acoustics.planted import draw, likelihood, random_gaussians, statistics_of

PAIR = Gaussians(np.array([[0.0], [10.0]]), np.ones((2, 1)), np.array([0.5, 0.5]), np.array([0, 2]))


def heard(*values):
    return statistics_of(PAIR, np.array(values, np.float32).reshape(-1, 1), np.zeros(len(values), int))


def test_a_value_worked_out_on_paper():
    adapted = map_adapt(PAIR, heard(1, 3), tau=2, variances=True, weights=True)
    assert_allclose(adapted.means, [[1], [10]])  # (2·0 + 1 + 3) / 4
    assert_allclose(adapted.variances, [[2], [1]])  # (2·(1 + 1²) + 0² + 2²) / 4
    assert_allclose(adapted.weights, [4 / 6, 2 / 6])


def test_only_means_move_unless_asked_and_the_prior_is_left_alone():
    adapted = map_adapt(PAIR, heard(1, 3), tau=2)
    assert_array_equal(adapted.variances, [[1], [1]])
    assert_array_equal(adapted.weights, [0.5, 0.5])
    assert_array_equal(PAIR.means, [[0], [10]])


@pytest.mark.parametrize(("values", "tau"), [((), 5), ((1, 3), 1e12)])
def test_no_data_or_a_heavy_prior_changes_nothing(values, tau):
    adapted = map_adapt(PAIR, heard(*values), tau=tau, variances=True, weights=True)
    for name in ("means", "variances", "weights"):
        assert_allclose(getattr(adapted, name), getattr(PAIR, name), atol=1e-9)


def test_a_light_prior_gives_maximum_likelihood():
    adapted = map_adapt(PAIR, heard(1, 5), tau=1e-9, variances=True, weights=True)
    assert_allclose([adapted.means[0, 0], adapted.variances[0, 0], adapted.weights[0]], [3, 4, 1])


def test_variances_are_floored():
    assert_allclose(map_adapt(PAIR, heard(*[0] * 500), tau=1, variances=True).variances[0], VARIANCE_FLOOR)


def test_the_likelihood_rises_as_the_prior_lightens():
    rng = np.random.default_rng(0)
    prior = random_gaussians(rng, [3, 1, 4], 5)
    data = draw(random_gaussians(rng, [3, 1, 4], 5), 400, rng)
    stats = statistics_of(prior, *data)
    models = [prior, *(map_adapt(prior, stats, tau=tau, variances=True, weights=True) for tau in (100, 10, 1))]
    assert (np.diff([likelihood(model, *data) for model in models]) > 0).all()
    assert_allclose(np.bincount(prior.owners, models[-1].weights), 1)


def test_a_prior_with_no_weight_is_refused():
    with pytest.raises(ValueError, match="tau"):
        map_adapt(PAIR, heard(1), tau=0)


def test_a_shared_shift_reaches_the_unheard_steps_of_its_own_unit_only():
    shifts = shared_shifts(PAIR, heard(1, 3), np.array([0, 1]), np.array([0, 0, 1]), taus=(2, 2))
    assert_allclose(shifts, [[1.5], [1], [0]], atol=1e-6)  # the unit: 4 / (2 + 2); the step heard: (4 + 2·1) / (2 + 2)
