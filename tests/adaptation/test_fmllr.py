import numpy as np
import pytest
from numpy.testing import assert_allclose

from engine.acoustics.statistics import Posteriors, responsibilities
from engine.adaptation.fmllr import FeatureStatistics, expected_statistics, fmllr, log_determinant
from engine.adaptation.mllr import transform
from tests.acoustics.planted import densities, draw, random_affine, random_gaussians

MODEL = random_gaussians(np.random.default_rng(0), [4] * 20, 6)
EXPECTED = expected_statistics(MODEL, MODEL.weights)
IDENTITY = np.eye(7, 6)


def speak(matrix, frames, rng):
    """Statistics of frames that `matrix` takes to the model."""
    features, sources = draw(MODEL, frames, rng)
    return FeatureStatistics.of(
        MODEL, (features - matrix[-1]) @ np.linalg.inv(matrix[:-1]), Posteriors.certain(sources)
    )


def test_the_gain_is_the_change_in_likelihood_and_statistics_add():
    rng = np.random.default_rng(3)
    matrix, stats, change = random_affine(rng, 6), [], 0
    for frames in (50, 301):
        features, sources = draw(MODEL, frames, rng)
        shares, _ = responsibilities(MODEL, features, Posteriors.certain(MODEL.owners[sources]))
        changes = densities(MODEL, transform(features, matrix)) + log_determinant(matrix) - densities(MODEL, features)
        change += shares.weights @ changes[shares.frames, shares.owners]
        stats.append(FeatureStatistics.of(MODEL, features, shares))
    assert (stats[0] + stats[1]).gain(matrix) == pytest.approx(change, rel=1e-4)


def test_expected_statistics_are_those_of_the_models_own_frames():
    drawn, expected = speak(IDENTITY, 100_000, np.random.default_rng(4)).scaled(1), EXPECTED.scaled(1)
    assert_allclose(drawn.linear, expected.linear, atol=0.15)
    assert_allclose(drawn.quadratic, expected.quadratic, atol=0.15)


def test_a_planted_transform_is_recovered():
    rng = np.random.default_rng(5)
    planted = random_affine(rng, 6)
    found = fmllr(speak(planted, 30_000, rng), EXPECTED, prior_frames=0)
    assert_allclose(found, planted, atol=0.025)


def test_each_round_raises_the_likelihood():
    rng = np.random.default_rng(6)
    stats = speak(random_affine(rng, 6), 500, rng)
    by_round = [stats.gain(fmllr(stats, EXPECTED, prior_frames=0, rounds=rounds)) for rounds in range(4)]
    assert (np.diff(by_round) > 0).all()


@pytest.mark.parametrize("prior_frames", [0, 100])
def test_no_data_gives_the_identity(prior_frames):
    stats = speak(IDENTITY, 0, np.random.default_rng(7))
    assert_allclose(fmllr(stats, EXPECTED, prior_frames=prior_frames), IDENTITY, atol=1e-5)


def test_the_prior_makes_a_few_frames_help_on_new_speech():
    rng = np.random.default_rng(8)
    planted = random_affine(rng, 6)
    few, unseen = speak(planted, 7, rng), speak(planted, 3000, rng)
    bare, shrunk = (unseen.gain(fmllr(few, EXPECTED, prior_frames=frames)) for frames in (0, 20))
    assert bare < 0 < shrunk
