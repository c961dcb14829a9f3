"""What the network hears: log energies in the 80 bands that its encoder was pretrained on, through the warp."""

from functools import lru_cache

import numpy as np

from engine.arrays import Flags, Floats
from engine.frontend.cepstra import all_pass
from engine.frontend.spectrum import Analysis, Spectrum

BANDS = 80
RATE = 16000
STRIDE = 4
"""The network takes frames in groups of this many."""
_LEVEL = 2.5e-3  # brings any recording to the level of speech at about -23 dBFS
_FLOOR = 1e-8
_DECIBELS = 40  # in a unit of the bands
_UNITS = np.float32(10 / np.log(10) / _DECIBELS)  # in a unit of the natural logarithm, which NumPy takes faster
_ABOVE_BACKGROUND, _BELOW_SPEECH = 10 / _DECIBELS, 45 / _DECIBELS
_MARGIN = 8  # frames


def bands_of(spectrum: Spectrum, analysis: Analysis, warp: float = 0.0, frames: slice = slice(None)) -> Floats:
    """(frames, BANDS) float32, from -1 for silence to about 1.5."""
    energies = spectrum.power[frames] @ _filterbank(analysis, warp)
    energies *= np.float32(_LEVEL / spectrum.level)
    energies += np.float32(_FLOOR)
    return np.log(energies, out=energies) * _UNITS + 1


def near_sound(bands: Floats, loud: Flags) -> Flags:
    """(frames,) those near a `loud` frame, or near one that stands out from the background at any pitch."""
    parts = bands.reshape(len(bands), 8, -1).mean(axis=2)
    ranked = np.sort(parts, axis=0)
    bar = np.maximum(ranked[len(ranked) // 10] + _ABOVE_BACKGROUND, ranked[-1].mean() - _BELOW_SPEECH)
    sound = loud | (parts > bar).any(axis=1)
    sound[0] |= not sound.any()
    return np.convolve(sound, np.ones(2 * _MARGIN + 1, bool))[_MARGIN:-_MARGIN]


def _mel(hertz: Floats) -> Floats:
    """Slaney's scale: linear up to 1 kHz, and logarithmic above."""
    return np.minimum(hertz, 1000) * 0.015 + np.log(np.maximum(hertz, 1000) / 1000) * 27 / np.log(6.4)


@lru_cache(maxsize=64)
def _filterbank(analysis: Analysis, warp: float) -> Floats:
    """(bins, BANDS): triangles that each sum to 1, and that also undo the spectrum's pre-emphasis."""
    omega = np.linspace(0, np.pi, analysis.fft_size // 2 + 1)
    mel = _mel(all_pass(omega, warp) / np.pi * analysis.rate / 2)
    centres, width = np.linspace(0, mel[-1], BANDS + 2, retstep=True)
    bank = np.maximum(0, 1 - np.abs(mel[:, None] - centres[1:-1]) / width)
    emphasis = np.abs(1 - analysis.preemphasis * np.exp(-1j * omega)) ** 2
    return (bank / np.maximum(bank.sum(axis=0), 1e-6) / emphasis[:, None]).astype(np.float32)
