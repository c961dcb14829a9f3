import numpy as np
import pytest
import scipy.signal

from engine.frontend.audio import Audio
from engine.training.channels import add_noise, change_speed, coloured_noise, microphone, reverberate, telephone

EFFECTS = {
    "noise": lambda audio, rng: add_noise(audio, coloured_noise(0.3, 44100, rng), 10, rng),
    "room": reverberate,
    "microphone": microphone,
    "telephone": telephone,
}


def white(seconds=1.0, rate=16000, level=0.1):
    return Audio(np.random.default_rng(99).normal(0, level, round(seconds * rate)).clip(-1, 1).astype("f4"), rate)


def decibels(samples):
    return 10 * np.log10(np.mean(samples**2))


@pytest.mark.parametrize("effect", EFFECTS)
@pytest.mark.parametrize("rate", [8000, 16000, 22050])
def test_effect_adds_no_delay(effect, rate):
    for seed in range(5):
        heard = EFFECTS[effect](white(rate=rate), np.random.default_rng(seed))
        clean = white(rate=rate).resampled(heard.rate).samples
        assert len(heard.samples) == len(clean)
        assert scipy.signal.correlate(heard.samples, clean).argmax() == len(clean) - 1
        assert not np.allclose(heard.samples, clean, atol=1e-3)


@pytest.mark.parametrize("effect", EFFECTS)
@pytest.mark.parametrize("audio", [white(level=0), white(level=1), white(0.002)], ids=["silent", "loud", "tiny"])
def test_effect_is_seeded_and_stays_in_range(effect, audio):
    first, second = (EFFECTS[effect](audio, np.random.default_rng(0)) for _ in range(2))
    assert np.array_equal(first.samples, second.samples)
    assert first.samples.dtype == np.float32
    assert first.duration == audio.duration
    assert np.abs(first.samples).max() <= 1


@pytest.mark.parametrize("snr", [0, 20])
def test_noise_is_set_against_the_speech_and_not_its_pauses(snr):
    speech = Audio(np.pad(white().samples, 32000), 16000)
    bark = Audio(np.pad(white(0.2, 8000, level=0.3).samples, (0, 40000)), 8000)
    added = add_noise(speech, bark, snr, np.random.default_rng(0)).samples - speech.samples
    for second in added.reshape(5, -1):
        assert decibels(white().samples) - decibels(second) == pytest.approx(snr, abs=0.3)


def test_silent_noise_adds_nothing():
    assert np.array_equal(add_noise(white(), white(level=0), 0, np.random.default_rng(0)).samples, white().samples)


def test_noise_colours_run_from_white_to_brown():
    tilts = []
    for seed in range(20):
        _, power = scipy.signal.welch(coloured_noise(1, 16000, np.random.default_rng(seed)).samples)
        tilts.append(10 * np.log10(power[8:12].mean() / power[80:120].mean()))
    assert -2 < min(tilts) < 5 and 15 < max(tilts) < 22


def test_room_adds_a_tail_and_nothing_before_the_sound():
    click = np.zeros(16000, np.float32)
    click[4000] = 0.5
    heard = reverberate(Audio(click, 16000), np.random.default_rng(0)).samples
    assert np.abs(heard[:4000]).max() < 1e-6
    assert decibels(heard[4100:4900]) > decibels(heard[4900:5700]) > -100


def test_telephone_is_eight_bits_at_8_khz_with_varied_edges():
    edges = []
    for seed in range(20):
        line = telephone(white(2), np.random.default_rng(seed))
        assert line.rate == 8000
        assert len(np.unique(line.samples)) <= 256
        _, power = scipy.signal.welch(line.samples, nperseg=160, detrend=False)
        edges.append(10 * np.log10(power[[3, 73]] / power[10:60].mean()))  # 150 and 3650 Hz
    assert np.all(np.min(edges, axis=0) < -10) and np.all(np.max(edges, axis=0) > -3)


@pytest.mark.parametrize("factor", [0.9, 1, 1.1])
def test_speed_changes_length_and_pitch(factor):
    fast = change_speed(Audio(0.5 * np.sin(np.arange(16000, dtype="f4") * np.pi / 8), 16000), factor)
    assert fast.duration == pytest.approx(1 / factor, abs=1e-3)
    assert np.abs(np.fft.rfft(fast.samples, 16000)).argmax() == pytest.approx(1000 * factor, abs=1)
