import numpy as np
import pytest

from engine.acoustics.tying import ALONE, SILENCE, STEP, UNIT
from engine.frontend.audio import Audio
from engine.training.augment import Augmentation, augmented
from engine.training.channels import gate
from engine.training.recutting import word_spans
from engine.training.shards import Take

HOP = 80
UNALTERED = dict.fromkeys(("speed", "tempo", "noise", "reverberation", "microphone"), 0.0)


def sentence(pause_states):
    """Six words of one unit between two pauses. Each word is a tone of 400 Hz times its unit."""
    pause = [(SILENCE, ALONE, 0, 0, frame * pause_states // 12) for frame in range(12)]
    words = [(unit, ALONE, unit - 1, (unit + 1) % 7, frame // 10) for unit in range(1, 7) for frame in range(30)]
    contexts = np.array(pause + words + pause, np.int16)
    hertz = 400.0 * contexts[:, UNIT].repeat(HOP)
    return Take(0, Audio(np.sin(2 * np.pi * hertz * np.arange(len(hertz)) / 8000).astype("f4") / 2, 8000), contexts)


@pytest.mark.parametrize("pause_states", [1, 3])
def test_a_list_has_each_word_once_and_its_frames_keep_their_labels(pause_states):
    chances = Augmentation(lone_words=1, lists=1, **UNALTERED)
    _, *lists = augmented(sentence(pause_states), 1, [], chances, np.random.default_rng(0))
    order = [[take.contexts[start, UNIT] for start, _ in word_spans(take.contexts)] for take in lists]
    assert [len(words) for words in order] == [4, 2]
    assert sorted(order[0] + order[1]) == [1, 2, 3, 4, 5, 6] != order[0] + order[1]
    for take in lists:
        peaks = np.abs(np.fft.rfft(take.audio.samples.reshape(-1, HOP))).argmax(axis=1)
        assert np.array_equal(peaks, 4 * take.contexts[: len(peaks), UNIT])
        assert take.contexts[take.contexts[:, UNIT] == SILENCE, STEP].max() == pause_states - 1


def test_a_gate_mutes_pauses_and_at_most_the_edges_of_speech():
    spoken = np.repeat([False, True, False], 30)
    steady = Audio(np.ones(90 * HOP, np.float32), 8000)
    gains = np.array([gate(steady, spoken, np.random.default_rng(seed)).samples[HOP // 2 :: HOP] for seed in range(30)])
    assert (gains[:, 35:55] == 1).all()
    assert (gains[:, np.r_[:20, 70:90]] < 0.32).all()
    assert gains[:, 31].min() < 0.32
    assert gains[:, 27].max() == 1
