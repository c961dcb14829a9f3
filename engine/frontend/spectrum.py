"""From samples to a power spectrum every 10 ms. It is computed once, whatever warps are then tried."""

from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np

from engine.arrays import Floats, Hertz, Seconds, kernel, vector_kernel
from engine.frontend.audio import Audio
from engine.frontend.fourier import Plan, plan_for, transform
from engine.simd import LANES, from_lanes, new_block, to_lanes

FRAMES_PER_SECOND = 100
_DITHER = (np.random.default_rng(0).standard_normal(1 << 14) / 32768).astype(np.float32)
"""About one step of 16-bit audio. It is fixed, so the same audio always gives the same answer."""


@dataclass(frozen=True)
class Analysis:
    """How audio becomes cepstra."""

    kind: Literal["mfcc", "lpc"] = "mfcc"
    rate: Hertz = 16000
    window: Seconds = 0.025
    preemphasis: float = 0.97
    filters: int = 30  # mel filters, or the order of linear prediction
    cepstra: int = 13  # the first is the frame's level
    low: Hertz = 60
    floor_db: float = 40.0  # anything further below the speech than this counts as silence
    prior_frames: float = 30.0  # the weight of the model's mean against the utterance's own

    @property
    def hop(self) -> int:
        return self.rate // FRAMES_PER_SECOND

    @property
    def fft_size(self) -> int:
        return 1 << (round(self.window * self.rate) - 1).bit_length()


@dataclass(frozen=True, eq=False)
class Spectrum:
    power: Floats  # (frames, fft_size / 2 + 1) float32
    speech: Floats  # (frames,) from 0 to 1: how far each frame is among the loud ones
    level: float  # the mean power in a bin of a typical loud frame


def spectrum_of(audio: Audio, analysis: Analysis) -> Spectrum:
    """Frame t is centred on the middle of the t-th 10 ms. There is always at least one."""
    samples = np.ascontiguousarray(audio.resampled(analysis.rate).samples)
    window, plan = _hamming(round(analysis.window * analysis.rate)), plan_for(analysis.fft_size)
    preemphasis = np.float32(analysis.preemphasis)
    return Spectrum(*_analyse(samples, _DITHER, analysis.hop, preemphasis, window, plan, analysis.rate))


def weighed(power: Floats, analysis: Analysis) -> Spectrum:
    """The spectrum of these frames, with the loud ones found."""
    return Spectrum(power, *_find_speech(power, analysis.rate))


@cache
def _hamming(size: int) -> Floats:
    return np.hamming(size).astype(np.float32)


@kernel
def _analyse(
    samples: Floats, dither: Floats, hop: int, preemphasis: np.float32, window: Floats, plan: Plan, rate: Hertz
) -> tuple[Floats, Floats, float]:
    bins = len(plan[1])
    power, cut = np.empty((max(1, len(samples) // hop), bins), np.float32), np.empty((LANES, len(window)), np.float32)
    block, squares = new_block(2 * bins - 2), new_block(bins)
    for first in range(0, len(power), LANES):
        frames = cut[: len(power) - first]
        _cut_frames(samples, dither, first, hop, preemphasis, window, frames)
        to_lanes(frames, 0, block, 0)
        block[len(window) :] = 0
        transform(block, plan, squares)
        from_lanes(squares, bins, power, first, 0)
    speech, level = _find_speech(power, rate)
    return power, speech, level


@vector_kernel
def _cut_frames(
    samples: Floats, dither: Floats, first: int, hop: int, preemphasis: np.float32, window: Floats, out: Floats
) -> None:
    size = len(window)
    stretch = np.empty((len(out) - 1) * hop + size + 1, np.float32)
    offset = first * hop + (hop - size) // 2 - 1
    done = 0
    while done < len(stretch):  # in runs that neither wrap round the dither nor pass an end of the samples
        at = offset + done
        noise, run = dither[at % len(dither) :], stretch[done:]
        inside = samples[at:] if at >= 0 else samples[:0]
        count = min(len(run), len(noise), len(inside))
        for i in range(count):
            run[i] = noise[i] + inside[i]
        if not count:
            run[0] = noise[0] + (samples[0 if at < 0 else -1] if len(samples) else np.float32(0))
        done += max(count, 1)
    for frame in range(len(out)):
        before, now = stretch[frame * hop : frame * hop + size], stretch[frame * hop + 1 : frame * hop + size + 1]
        total = np.float32(0)
        for i in range(size):
            total += now[i]
        direct = (np.float32(1) - preemphasis) * total / np.float32(size)
        for i in range(size):
            out[frame, i] = (now[i] - preemphasis * before[i] - direct) * window[i]


@vector_kernel
def _find_speech(power: Floats, rate: Hertz) -> tuple[Floats, float]:
    """Weigh frames by loudness, so that neither the length of the pauses nor a click changes the speech's mean."""
    decibels, size = np.empty(len(power)), 2 * power.shape[1] - 2
    low, high = size * 150 // rate, size * 3800 // rate
    for frame in range(len(power)):
        band, total = power[frame, low:high], np.float32(0)
        for i in range(len(band)):
            total += band[i]
        decibels[frame] = 10 * np.log10(total / len(band) + 1e-20)
    ranked = np.sort(decibels)
    loud = ranked[-1 - max(min(7, len(ranked) // 5), min(25, len(ranked) // 50))]
    quiet = ranked[len(ranked) // 10]
    threshold = max(loud - 22, min(quiet + 6, loud - 10))
    speech = np.minimum(np.maximum((decibels - threshold) / 8 + 0.5, 0), 1)
    return speech.astype(np.float32), 10 ** ((speech * decibels).sum() / speech.sum() / 10)
