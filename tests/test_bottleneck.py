from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from engine.frontend.bottleneck import TAPS, Bottleneck
from engine.frontend.neighbours import neighbourhoods
from engine.training.perceptron import layers_of


def made_up(frames, width=24, layers=3, outputs=7, stride=2):
    rng, hidden = np.random.default_rng(0), layers - 1
    shapes = (frames, 3), (len(TAPS) * 3, width), (hidden, width, width), (layers, width), (width, stride * outputs)
    cepstra, *weights, memory = (rng.standard_normal(shape, np.float32) / 3 for shape in (*shapes, (hidden, 5, width)))
    return cepstra, Bottleneck(*weights, stride, memory)


def as_in_training(network, cepstra, starts):
    steps = np.arange(0, len(cepstra), network.stride)
    inputs, runs = neighbourhoods(cepstra, np.array(starts), steps, TAPS), np.searchsorted(starts, steps, "right")
    return (layers_of(network, inputs, runs)[-1].passed @ network.exit).reshape(-1, network.outputs)[: len(cepstra)]


@pytest.mark.parametrize("shape", [(1, 5, 1, 30), (16, 32, 2, 16), (37, 50, 3, 7), (4101, 20, 4, 3)])
@pytest.mark.parametrize("stride", [1, 2, 3])
def test_it_gives_what_it_was_trained_to(shape, stride):
    cepstra, network = made_up(*shape, stride)
    assert_allclose(network.features(cepstra), as_in_training(network, cepstra, [0, len(cepstra)]), atol=2e-4)


def test_utterances_that_are_trained_together_do_not_hear_each_other():
    cepstra, network = made_up(50)
    apart = np.concatenate([network.features(cepstra[:20]), network.features(cepstra[20:])])
    assert_allclose(as_in_training(network, cepstra, [0, 20, 50]), apart, atol=1e-4)


def test_a_step_draws_on_the_frames_within_its_reach_and_no_others():
    cepstra, network = made_up(101)

    def moves(frame):
        changed = cepstra.copy()
        changed[frame] += 1
        return bool((network.features(changed)[50] != network.features(cepstra)[50]).any())

    heard = [frame - 50 for frame in range(101) if moves(frame)]
    assert (heard[0], heard[-1]) == (-network.reach, network.reach) == (-17, 17)


def test_one_that_was_stored_with_no_memory_hears_each_step_alone():
    cepstra, network = made_up(30)
    alone = np.zeros_like(network.memory)
    alone[:, 2] = 1
    assert_array_equal(
        replace(network, memory=None).features(cepstra), replace(network, memory=alone).features(cepstra)
    )
