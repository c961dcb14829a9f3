from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from engine.frontend.audio import Audio
from engine.frontend.features import REACH, FrontEnd, delta_projection, project
from engine.frontend.spectrum import Analysis, spectrum_of
from tests.synthetic import ENGLISH_DIGITS, MAN, say_text

SPEECH, _ = say_text("seven three nine", ENGLISH_DIGITS, MAN, np.random.default_rng(0))


@pytest.fixture(params=["mfcc", "lpc"])
def front(request):
    return FrontEnd(Analysis(request.param, rate=16000, filters=24, cepstra=13), np.zeros(13, np.float32))


def hear(front, audio):
    return front.cepstra(spectrum_of(audio, front.analysis))


def difference(one, other):
    """As a share of how much the cepstra vary."""
    return np.linalg.norm(one - other) / np.linalg.norm(one - one.mean(axis=0))


def test_the_same_audio_gives_the_same_features(front):
    assert_array_equal(hear(front, SPEECH), hear(front, Audio(SPEECH.samples.copy(), SPEECH.rate)))


@pytest.mark.parametrize(("gain", "offset", "limit"), [(2, 0, 0.03), (0.25, 0, 0.1), (1, 0.2, 0.001)])
def test_gain_and_a_constant_offset_change_almost_nothing(front, gain, offset, limit):
    changed = Audio(SPEECH.samples * gain + offset, SPEECH.rate)
    assert difference(hear(front, SPEECH), hear(front, changed)) < limit


@pytest.mark.parametrize("rate", [11025, 22050, 44100, 48000])
def test_any_rate_gives_nearly_the_same_features(front, rate):
    front = replace(front, analysis=replace(front.analysis, rate=8000))
    one, other = hear(front, SPEECH)[:100], hear(front, SPEECH.resampled(rate))[:100]
    assert difference(one, other) < 0.01


def test_long_pauses_do_not_change_the_speech(front):
    room = np.random.default_rng(1).normal(0, 2e-4, 32_000).astype(np.float32)
    padded = Audio(np.concatenate([room, SPEECH.samples, room]), SPEECH.rate)
    assert difference(hear(front, SPEECH)[20:-20], hear(front, padded)[220:-220]) < 0.05


def test_a_short_word_leans_on_the_prior_more_than_a_long_utterance(front):
    front = replace(front, analysis=replace(front.analysis, prior_frames=30))
    word, _ = say_text("two", ENGLISH_DIGITS, MAN, np.random.default_rng(2))
    leanings = []
    for audio in (word, Audio(np.tile(SPEECH.samples, 6), SPEECH.rate)):
        moved = hear(front, audio) - hear(replace(front, prior=front.prior + 1), audio)
        assert_allclose(moved[:, 0], 0, atol=1e-5)  # the level has no prior
        leanings.append(moved[:, 1:].mean())
    assert leanings[0] > 0.5
    assert 0 < leanings[1] < 0.1


def test_with_no_prior_the_speech_has_a_mean_of_zero(front):
    front = replace(front, analysis=replace(front.analysis, prior_frames=0))
    spectrum = spectrum_of(SPEECH, front.analysis)
    assert_allclose(np.average(front.warped(spectrum, (0.0, -0.1)), 0, spectrum.speech), 0, atol=1e-4)


@pytest.mark.parametrize("samples", [0, 1, 8000])
def test_digital_silence_gives_finite_features(front, samples):
    assert np.isfinite(hear(front, Audio(np.zeros(samples, np.float32), 16000))).all()


def test_deltas_equal_the_regression_formula():
    def slope(x):
        return (x[3:-1] - x[1:-3] + 2 * (x[4:] - x[:-4])) / 10

    cepstra = np.random.default_rng(3).normal(size=(30, 4))
    padded = np.pad(cepstra, ((REACH, REACH), (0, 0)), "edge")
    wanted = np.hstack([cepstra, slope(padded)[2:-2], slope(slope(padded))])
    assert_allclose(project(cepstra, delta_projection(4)), wanted, atol=1e-6)
    assert_allclose(project(cepstra, delta_projection(4, ("cepstra", "d-level"))), wanted[:, 1:5], atol=1e-6)


def test_utterances_projected_together_stay_apart():
    rng = np.random.default_rng(4)
    parts = [rng.normal(size=(frames, 3)) for frames in (1, 7, 0, 2040, 2100, 3)]
    projection = rng.normal(size=((2 * REACH + 1) * 3, 5)).astype(np.float32)
    together = project(np.vstack(parts), projection, np.cumsum([0, *map(len, parts)]))
    assert_allclose(together, np.vstack([project(part, projection) for part in parts]), atol=1e-4)
