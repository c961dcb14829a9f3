import numpy as np
import pytest
from numpy.testing import assert_allclose

from engine.acoustics.statistics import Posteriors, responsibilities
from engine.adaptation.fmllr import (
    FeatureStatistics,
    basis_fmllr,
    expected_statistics,
    fmllr,
    log_determinant,
    train_basis,
    transform,
)
from tests.acoustics.planted import densities, draw, random_affine, random_gaussians

MODEL = random_gaussians(np.random.default_rng(0), [4] * 20, 6)
EXPECTED = expected_statistics(MODEL, MODEL.weights)
IDENTITY = np.eye(7, 6)
HABITS = np.random.default_rng(1).normal(0, 0.06, (3, 7, 6))  # the only ways in which speakers differ
SHAPES = ["offset", "diagonal", "full"]


def speak(matrix, frames, rng):
    """Statistics of frames that `matrix` takes to the model."""
    features, sources = draw(MODEL, frames, rng)
    return FeatureStatistics.of(
        MODEL, (features - matrix[-1]) @ np.linalg.inv(matrix[:-1]), Posteriors.certain(sources)
    )


def habitual(rng):
    return IDENTITY + np.tensordot(rng.normal(size=3), HABITS, 1)


@pytest.fixture(scope="module")
def basis():
    rng = np.random.default_rng(2)
    return train_basis((speak(habitual(rng), 1000, rng) for _ in range(60)), EXPECTED, 42)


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


@pytest.mark.parametrize("shape", SHAPES)
def test_a_planted_transform_is_recovered(shape):
    rng = np.random.default_rng(5)
    offset = np.arange(7)[:, None] == 6
    free = {"offset": offset, "diagonal": offset | (IDENTITY > 0), "full": True}[shape]
    planted = np.where(free, random_affine(rng, 6), IDENTITY)
    found = fmllr(speak(planted, 30_000, rng), EXPECTED, prior_frames=0, shape=shape)
    assert_allclose(found, planted, atol=0.025)


def test_each_richer_shape_and_each_round_raises_the_likelihood():
    rng = np.random.default_rng(6)
    stats = speak(random_affine(rng, 6), 500, rng)
    by_shape = [stats.gain(fmllr(stats, EXPECTED, prior_frames=0, shape=shape)) for shape in SHAPES]
    by_round = [stats.gain(fmllr(stats, EXPECTED, prior_frames=0, rounds=rounds)) for rounds in range(4)]
    assert (np.diff([0, *by_shape]) > 0).all()
    assert (np.diff(by_round) > 0).all()


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("prior_frames", [0, 100])
def test_no_data_gives_the_identity(shape, prior_frames):
    stats = speak(IDENTITY, 0, np.random.default_rng(7))
    assert_allclose(fmllr(stats, EXPECTED, prior_frames=prior_frames, shape=shape), IDENTITY, atol=1e-5)


def test_the_prior_makes_a_few_frames_help_on_new_speech():
    rng = np.random.default_rng(8)
    planted = random_affine(rng, 6)
    few, unseen = speak(planted, 7, rng), speak(planted, 3000, rng)
    bare, shrunk = (unseen.gain(fmllr(few, EXPECTED, prior_frames=frames)) for frames in (0, 20))
    assert bare < 0 < shrunk


def test_the_basis_begins_with_the_ways_in_which_speakers_differ(basis):
    habits = HABITS.reshape(3, -1).T
    missed = np.linalg.lstsq(basis[:3].reshape(3, -1).T, habits)[1]
    assert (missed < 0.2 * (habits**2).sum(axis=0)).all()  # three random matrices would miss 0.93


def test_the_basis_is_orthonormal_in_the_expected_hessian(basis):
    mix = np.random.default_rng(9).normal(size=len(basis))
    change = 1e-3 * np.tensordot(mix, basis, 1)
    loss = -sum(EXPECTED.scaled(1).gain(IDENTITY + sign * change) for sign in (1, -1))
    assert loss == pytest.approx(1e-6 * mix @ mix, rel=0.01)


def test_a_basis_is_no_larger_than_its_speakers_can_span():
    rng = np.random.default_rng(10)
    assert train_basis([speak(habitual(rng), frames, rng) for frames in (0, 90, 90)], EXPECTED, 20).shape == (2, 7, 6)
    assert train_basis([], EXPECTED, 20).shape == (0, 7, 6)


def test_a_whole_basis_recovers_a_planted_transform(basis):
    rng = np.random.default_rng(11)
    planted = random_affine(rng, 6)
    assert_allclose(basis_fmllr(speak(planted, 30_000, rng), basis, rounds=30), planted, atol=0.025)


def test_on_a_few_frames_the_basis_beats_a_full_matrix_on_new_speech(basis):
    rng = np.random.default_rng(12)
    gains = np.zeros(2)
    for planted in [habitual(rng) for _ in range(10)]:
        few, unseen = speak(planted, 20, rng), speak(planted, 1000, rng)
        assert few.gain(basis_fmllr(few, basis)) > 0
        gains += [unseen.gain(fmllr(few, EXPECTED, prior_frames=20)), unseen.gain(basis_fmllr(few, basis))]
    assert 0 < gains[0] < gains[1]


@pytest.mark.parametrize("frames", [0, 4])
def test_frames_that_afford_no_basis_matrix_give_the_identity(basis, frames):
    assert_allclose(basis_fmllr(speak(IDENTITY, frames, np.random.default_rng(13)), basis), IDENTITY)
