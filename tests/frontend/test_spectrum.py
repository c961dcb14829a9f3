import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from engine.frontend.audio import Audio
from engine.frontend.spectrum import Analysis, spectrum_of

ANALYSIS = Analysis(rate=16000, window=0.025)


def analyse(samples):
    return spectrum_of(Audio(np.asarray(samples, np.float32), 16000), ANALYSIS)


def burst(before=8000, after=8000):
    """Half a second of noise in a quiet room."""
    rng = np.random.default_rng(0)
    samples = np.pad(rng.normal(0, 0.1, 8000), (before, after))
    return samples + rng.normal(0, 1e-4, len(samples))


@pytest.mark.parametrize(("samples", "frames"), [(0, 1), (1, 1), (159, 1), (320, 2), (16_100, 100)])
def test_even_digital_silence_has_a_finite_frame_every_10_ms(samples, frames):
    spectrum = analyse(np.zeros(samples))
    assert spectrum.power.shape == (frames, 257)
    assert np.isfinite(spectrum.power).all()
    assert spectrum.level > 0
    assert spectrum.speech.sum() > 0


def test_the_same_audio_gives_the_same_spectrum():
    assert_array_equal(analyse(burst()).power, analyse(burst()).power)


def test_a_tone_peaks_in_its_own_bin_with_the_same_power_throughout():
    power = analyse(0.5 * np.sin(2 * np.pi * 1000 * np.arange(96_000) / 16000)).power[2:-2]
    assert_array_equal(power.argmax(axis=1), 32)
    assert_allclose(power[:, 32], power[0, 32], rtol=1e-3)


@pytest.mark.parametrize("frame", [0, 37, 511, 512, 599])
def test_a_frame_is_centred_on_its_own_10_ms(frame):
    energy = analyse(np.arange(96_000) == frame * 160 + 80).power.sum(axis=1)
    assert energy.argmax() == frame
    if 0 < frame < 599:
        assert energy[frame - 1] == pytest.approx(energy[frame + 1], rel=0.2)  # to within two samples


def test_speech_is_the_loud_part():
    speech = analyse(burst()).speech
    assert (speech[51:99] == 1).all()
    assert not speech[:48].any()
    assert not speech[102:].any()


def test_the_level_follows_the_gain_but_not_pauses_or_a_click():
    level, clicked = analyse(burst()).level, burst()
    clicked[2000:2010] = [1, -1] * 5
    assert analyse(burst() / 10).level == pytest.approx(level / 100, rel=0.02)
    assert analyse(burst(1600, 80_000)).level == pytest.approx(level, rel=0.1)
    assert analyse(clicked).level == pytest.approx(level, rel=0.2)
