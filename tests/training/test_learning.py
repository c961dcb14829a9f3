from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np
import pytest
from scipy.special import logsumexp

from engine.acoustics.statistics import Posteriors, accumulate
from engine.frontend.bottleneck import TAPS
from engine.frontend.features import delta_projection
from engine.frontend.spectrum import Analysis
from engine.training.corpus import read_corpora
from engine.training.flat_start import baum_welch, doubling, flat_start
from engine.training.material import Material
from engine.training.mixtures import fit_mixture, joined
from engine.training.mmi import Contest, Mmi, extended_baum_welch
from engine.training.passes import Size
from engine.training.perceptron import Learner, Perceptron, draws_of, orthogonal
from engine.training.recipe import Units
from engine.training.trainer import durations
from engine.training.units import take_inventory
from engine.training.workshop import Workshop
from model_store.english import english_lexicon


@pytest.mark.parametrize("units", [Units(), Units(kind="words", states_per_phone=2, skips=True)])
def test_each_round_of_baum_welch_raises_the_likelihood(digits, tmp_path, units):
    utterances = read_corpora([digits])[:28]
    inventory, size, likelihoods = take_inventory(utterances, english_lexicon(), units), Size(1, 1), []
    with ThreadPoolExecutor(1) as executor:
        shop = Workshop(tmp_path, executor, lambda *_: None)
        material = Material(shop, utterances, durations(utterances), Analysis())
        shards = material.cepstra("cepstra", material.audio, material.front_end())
        hmms = flat_start(shop, delta_projection(13), inventory.tying, shards)
        for _ in range(6):
            stats = shop.total("", partial(inventory.transcripts.baum_welch, hmms, np.inf), shards)
            likelihoods.append(stats.log_likelihood / stats.occupancy.sum())
            hmms = baum_welch(shop, hmms, inventory.transcripts, shards, size, [0])
    assert all(later > earlier for earlier, later in pairwise(likelihoods))


def test_mixtures_double_with_as_many_rounds_at_each_size():
    assert [round(32**way) for way in doubling(Size(32, 32), 2)] == [1, 2, 1, 4, 1, 8, 1, 16, 1, 32, 1, 1]
    assert doubling(Size(32, 32), 0) == []


@pytest.mark.parametrize("stride", [1, 2])
def test_the_perceptrons_gradient_agrees_with_finite_differences(stride):
    rng = np.random.default_rng(0)
    learner = Learner.start(Perceptron(1, 8, 3, 4, stride), 5, np.ones(2, np.float32))
    learner.weights[:] += 0.1 * rng.standard_normal(len(learner.weights))
    inputs, states = rng.standard_normal((32, 2 * len(TAPS)), np.float32), rng.integers(5, size=32 * stride)
    slopes = np.empty_like(learner.weights)

    def loss(weights):
        network, classifier, priors = learner.parts(weights)
        logits = (network.layers(inputs)[-1][0] @ network.exit).reshape(-1, 4) @ classifier + priors
        return np.mean(logsumexp(logits, axis=1) - logits[np.arange(len(states)), states])

    weights = learner.weights.astype(np.float64)
    assert learner.gradient(inputs, states, slopes) == pytest.approx(loss(weights), rel=1e-3)
    measured = [(loss(weights + nudge) - loss(weights - nudge)) / 2e-6 for nudge in 1e-6 * np.eye(len(weights))]
    assert slopes == pytest.approx(measured, abs=1e-3)


def test_an_epoch_draws_each_utterance_once_and_a_round_mixes_many_shards():
    draws = draws_of(list(range(48)), 1)
    drawn = [(shard, piece) for draw in draws for shard, part in draw for piece in range(10)[part]]
    assert sorted(drawn) == [(shard, piece) for shard in range(48) for piece in range(10)]
    assert all(len({shard for shard, _ in draw}) == 24 for draw in draws)


def test_each_mmi_update_raises_the_posterior_of_the_right_states():
    rng, right = np.random.default_rng(0), np.repeat(np.arange(3), 400)
    features = (rng.exponential(size=(len(right), 4)) + 0.5 * right[:, None]).astype(np.float32)
    gaussians, objectives = joined([fit_mixture(features[right == state], 2) for state in range(3)]), []
    every = Posteriors.certain(np.tile(np.arange(3), len(right)))
    for _ in range(5):
        scores = gaussians.score(features)
        scores -= logsumexp(scores, axis=1, keepdims=True)
        objectives.append(scores[np.arange(len(right)), right].mean())
        rivals = replace(every, frames=every.frames // 3, weights=np.exp(scores).ravel())
        stats = Contest(*(accumulate(gaussians, features, own) for own in (Posteriors.certain(right), rivals)))
        gaussians = extended_baum_welch(gaussians, stats, Mmi())
        assert (gaussians.variances > 0).all()
    assert all(later > earlier for earlier, later in pairwise(objectives))


@pytest.mark.parametrize("shape", [(20, 40), (40, 20)])
def test_an_orthogonal_step_keeps_the_gradients_directions_and_evens_their_sizes(shape):
    left, _, right = np.linalg.svd(np.random.default_rng(0).standard_normal(shape), full_matrices=False)
    step = left.T @ orthogonal(left * np.geomspace(1e-3, 5e-5, 20) @ right) @ right.T
    assert step == pytest.approx(np.diag(np.diag(step)), abs=1e-6)
    assert np.diag(step) == pytest.approx(1, abs=0.35)
