import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from engine.training.projection import Scatter, lda, mllt

CLASSES = np.arange(20_000) % 10


def mixed(means, deviations, rng):
    """Classes with diagonal covariances, seen through a random matrix; and that matrix."""
    mixing = np.eye(5) + rng.normal(0, 0.3, (5, 5))
    return (rng.normal(means[CLASSES], deviations[CLASSES]) @ mixing).astype(np.float32), mixing


@pytest.mark.parametrize("pooled", [False, True])
def test_scatter_adds(pooled):
    features = np.random.default_rng(0).normal(size=(200, 3)).astype(np.float32)
    one, other, whole = (
        Scatter.of(features[part], CLASSES[part], 10, pooled=pooled) for part in np.s_[:70, 70:200, :200]
    )
    for name in ("occupancy", "first", "second"):
        assert_allclose(getattr(one + other, name), getattr(whole, name), atol=1e-3)
    assert_allclose(whole.second.sum(axis=0), features.T @ features, atol=1e-3)


def test_lda_finds_the_directions_that_tell_classes_apart_and_whitens_them():
    rng = np.random.default_rng(1)
    means = np.zeros((10, 5))
    means[:, 3], means[:, 1] = 4 * np.cos(np.arange(10) * np.pi / 5), 2 * np.sin(np.arange(10) * np.pi / 5)
    features, mixing = mixed(means + 1, np.tile([5, 1, 5, 1, 5], (10, 1)), rng)  # most variance is noise
    projection = lda(Scatter.of(features, CLASSES, 11, pooled=True), 2)
    assert_allclose(np.abs(mixing @ projection), np.eye(5)[:, [3, 1]], atol=0.04)


def test_mllt_undoes_a_planted_mixing_and_each_round_helps():
    rng = np.random.default_rng(2)
    features, mixing = mixed(rng.normal(size=(10, 5)), rng.uniform(0.3, 3, (10, 5)), rng)
    scatter = Scatter.of(features, CLASSES, 11, pooled=False)

    def likelihood(matrix):
        variances = (features @ matrix).reshape(-1, 10, 5).var(axis=0)
        return np.linalg.slogdet(matrix)[1] - np.log(variances).sum(axis=1).mean() / 2

    assert (np.diff([likelihood(mllt(scatter, rounds=rounds)) for rounds in range(5)]) > 0).all()
    undone = np.abs(mixing @ mllt(scatter))
    undone /= undone.max(axis=0)
    assert_allclose(undone[:, undone.argmax(axis=1)], np.eye(5), atol=0.04)


def test_mllt_of_too_few_frames_is_the_identity():
    features = np.random.default_rng(3).normal(size=(20, 5)).astype(np.float32)
    assert_array_equal(mllt(Scatter.of(features, CLASSES[:20], 10, pooled=False)), np.eye(5))
