"""Sounds that are not the speaker's, and codecs: what the network must hear through, beyond `channels`."""

import io
from collections.abc import Sequence

import numpy as np
import soundfile
from numpy.random import Generator

from engine.arrays import Hertz, Seconds
from engine.frontend.audio import Audio
from engine.training import channels


def any_noise(recorded: Sequence[Audio], talk: Sequence[Audio], rate: Hertz, rng: Generator) -> Audio:
    """A recording, a tune, the babble of several voices, or noise that is steady or comes and goes.

    There are few recordings, so each gets another pitch and tone, and may run backwards.
    """
    kind = rng.random()
    if kind < 0.5 and recorded:
        samples = recorded[int(rng.integers(len(recorded)))].samples[:: rng.choice([1, 1, -1])]
        pitched = Audio(np.ascontiguousarray(samples), round(rate * 2 ** rng.uniform(-0.8, 0.6)))
        return channels.microphone(pitched.resampled(rate), rng)
    if kind < 0.65 and talk:
        voices = (talk[number].samples for number in rng.integers(len(talk), size=6))
        loops = [np.resize(np.roll(v, rng.integers(len(v))), 2 * rate) / (v.std() + 1e-6) for v in voices]
        return Audio(np.sum(loops, axis=0), rate)
    if kind > 0.9:
        return tune(2, rate, rng)
    noise = channels.microphone(channels.coloured_noise(2, rate, rng), rng).samples
    decibels = rng.normal(0, rng.choice([0, 4, 10]), rng.integers(3, 60))
    gains = np.interp(np.linspace(0, len(decibels) - 1, len(noise)), np.arange(len(decibels)), 10 ** (decibels / 20))
    return Audio(noise * (gains / gains.max()).astype(np.float32), rate)


def tune(seconds: Seconds, rate: Hertz, rng: Generator) -> Audio:
    """Overlapping notes of one made-up instrument."""
    samples = np.zeros(round(seconds * rate), np.float32)
    harmonics, period = np.arange(1, 9), np.linspace(0, 2 * np.pi, 1024, endpoint=False)
    wave = rng.random(8) / harmonics ** rng.uniform(0.5, 3) @ np.sin(np.outer(harmonics, period))
    decay = rng.uniform(0, 8)
    for start in rng.integers(len(samples), size=round(seconds * rng.uniform(2, 6))):
        time = np.arange(min(len(samples) - start, round(rng.uniform(0.1, 0.8) * rate)), dtype=np.float32) / rate
        phases = (110 * 2 ** (rng.integers(38) / 12) * 1024 * time).astype(int) % 1024
        samples[start : start + len(time)] += 0.1 * wave[phases] * np.exp(-decay * time) * np.minimum(100 * time, 1)
    return Audio(samples, rate)


def through_codec(audio: Audio, rng: Generator) -> Audio:
    """GSM or ADPCM, the codecs of mobile calls and voice mail. Neither delays the signal."""
    coded, gain = io.BytesIO(), 0.7 / max(float(np.abs(audio.samples).max()), 1e-4)
    soundfile.write(coded, audio.samples * gain, audio.rate, rng.choice(["GSM610", "IMA_ADPCM"]), format="WAV")
    coded.seek(0)
    return Audio(soundfile.read(coded, len(audio.samples), dtype="float32")[0] / np.float32(gain), audio.rate)
