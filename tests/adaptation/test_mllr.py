from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from engine.adaptation.mllr import Mllr, extended, identity, mllr, outer_sums
from engine.adaptation.regression_tree import RegressionTree, regression_tree
from tests.acoustics.planted import draw, likelihood, random_affine, random_gaussians, statistics_of

MODEL = random_gaussians(np.random.default_rng(0), [4] * 40, 5)
SILENT = np.arange(40) < 3
TREE = regression_tree(MODEL, SILENT, leaves=8)
HALVES = RegressionTree(np.array([-1, 0, 0]), np.repeat([1, 2], 80))


def speaker(rng, classes):
    count = classes.max() + 1
    matrices = np.array([random_affine(rng, 5) for _ in range(count)])
    return Mllr(matrices, rng.uniform(0.5, 2, (count, 5)), classes)


def test_the_tree_is_binary_and_splits_silence_off_at_the_root():
    leaves = np.unique(TREE.leaves)
    children = np.bincount(TREE.parents[1:], minlength=15)
    assert len(leaves) == 8
    assert_array_equal(children, np.where(np.isin(np.arange(15), leaves), 0, 2))
    assert (TREE.parents < np.arange(15)).all()
    assert TREE.parents[TREE.leaves[0]] == 0
    assert_array_equal(TREE.leaves == TREE.leaves[0], SILENT[MODEL.owners])
    assert_array_equal(regression_tree(MODEL, SILENT, leaves=8).leaves, TREE.leaves)


def test_the_tree_finds_planted_groups():
    groups = np.arange(160) % 4
    apart = replace(MODEL, means=MODEL.means + np.array([-90, -60, 60, 90])[groups, None])
    leaves = regression_tree(apart, np.zeros(40, bool), leaves=4).leaves
    assert len(set(leaves)) == len(set(zip(groups, leaves, strict=True))) == 4


def test_the_tree_stops_where_nothing_is_left_to_split():
    tiny = random_gaussians(np.random.default_rng(1), [1, 2], 5)
    assert len(set(regression_tree(tiny, np.array([True, False])).leaves)) == 3
    assert len(regression_tree(replace(MODEL, means=np.full((160, 5), 0.3)), SILENT).parents) == 3


def test_each_gaussian_goes_to_the_deepest_node_with_enough_frames():
    tree = RegressionTree(np.array([-1, 0, 0, 2, 2, 4, 4]), np.array([1, 3, 5, 6]))
    pruned = tree.pruned(np.array([5.0, 2, 4, 10]), 10)
    assert_array_equal(pruned.parents, [-1, 0, 1, 2])
    assert_array_equal(pruned.leaves, [0, 1, 2, 3])


def test_outer_sums_equal_their_definition():
    rng = np.random.default_rng(2)
    points, weights = extended(rng.normal(size=(501, 6))), rng.random((501, 6))
    assert_allclose(outer_sums(points, weights), np.einsum("ni,nj,nk->ijk", weights, points, points), atol=1e-3)


def test_planted_transforms_of_means_and_variances_are_recovered():
    rng = np.random.default_rng(3)
    planted = speaker(rng, HALVES.leaves)
    stats = statistics_of(MODEL, *draw(planted.apply(MODEL), 60_000, rng))
    found = mllr(MODEL, stats, HALVES, prior_frames=10, variances=True)
    assert_allclose(found.matrices[1:], planted.matrices[1:], atol=0.03)
    assert_allclose(found.scales[1:], planted.scales[1:], rtol=0.04)


def test_variances_and_more_classes_each_raise_the_likelihood():
    rng = np.random.default_rng(4)
    data = draw(speaker(rng, TREE.leaves).apply(MODEL), 2000, rng)
    stats = statistics_of(MODEL, *data)
    options = [{"fewest_frames": 1e9}, {"fewest_frames": 50}, {"fewest_frames": 50, "variances": True}]
    models = [MODEL, *(mllr(MODEL, stats, TREE, **option).apply(MODEL) for option in options)]
    assert (np.diff([likelihood(model, *data) for model in models]) > 0).all()


@pytest.mark.parametrize("prior_frames", [0, 100])
def test_no_data_gives_the_identity(prior_frames):
    stats = statistics_of(MODEL, *draw(MODEL, 0, np.random.default_rng(5)))
    found = mllr(MODEL, stats, TREE, prior_frames=prior_frames, fewest_frames=0, variances=True)
    assert_array_equal(found.matrices, [identity(5)])
    assert_allclose(found.apply(MODEL).means, MODEL.means)
    assert_allclose(found.apply(MODEL).variances, MODEL.variances)


def test_a_node_with_few_frames_stays_near_its_parent():
    rng = np.random.default_rng(6)
    features, sources = draw(speaker(rng, np.zeros(160, int)).apply(MODEL), 8000, rng)
    kept = (sources < 80) | (np.arange(8000) < 6)
    stats = statistics_of(MODEL, features[kept], sources[kept])
    root, _, starved = mllr(MODEL, stats, HALVES, prior_frames=100, fewest_frames=1).matrices
    assert np.abs(starved - root).max() < 0.2 * np.abs(root - identity(5)).max()


def test_the_prior_makes_a_few_frames_help_on_new_speech():
    rng = np.random.default_rng(7)
    voice = speaker(rng, np.zeros(160, int)).apply(MODEL)
    stats, unseen = statistics_of(MODEL, *draw(voice, 7, rng)), draw(voice, 2000, rng)
    bare, shrunk = (mllr(MODEL, stats, TREE, prior_frames=frames).apply(MODEL) for frames in (0, 20))
    assert likelihood(bare, *unseen) < likelihood(MODEL, *unseen) < likelihood(shrunk, *unseen)
