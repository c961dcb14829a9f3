"""From a spectrum to cepstra, through the all-pass warp. A warp is only another matrix."""

from functools import lru_cache

import numpy as np

from engine.arrays import Floats, kernel
from engine.frontend.spectrum import Analysis, Spectrum

_LPC_CEPSTRA = 48  # terms of the linear-frequency cepstrum that go into the warped one


def all_pass(omega: Floats, alpha: float) -> Floats:
    """Map [0, π] onto itself. A negative `alpha` lowers frequencies, which suits a short vocal tract."""
    return omega + 2 * np.arctan(alpha * np.sin(omega) / (1 - alpha * np.cos(omega)))


def cepstra_of(spectrum: Spectrum, analysis: Analysis, warp: float = 0.0) -> Floats:
    """(frames, analysis.cepstra) float32. A `warp` of 0 is neutral for either kind of analysis."""
    return warped_cepstra(spectrum, analysis, (warp,))[:, 0]


def warped_cepstra(spectrum: Spectrum, analysis: Analysis, warps: tuple[float, ...]) -> Floats:
    """(frames, len(warps), analysis.cepstra) float32."""
    floor = np.float32(spectrum.level * 10 ** (-analysis.floor_db / 10))
    if analysis.kind == "lpc":
        correlations = np.fft.irfft((spectrum.power + floor).astype(np.float64))[:, : analysis.filters + 1]
        mixed = (_linear_prediction(correlations, _LPC_CEPSTRA) @ _frequency_transforms(analysis, warps)).astype("f4")
    else:
        energies = spectrum.power @ _filterbanks(analysis, warps)
        energies += floor
        mixed = np.log(energies, out=energies).reshape(-1, analysis.filters) @ cosines(analysis)
    return mixed.reshape(len(spectrum.power), len(warps), analysis.cepstra)


def _mel(hertz: Floats | float) -> Floats:
    return 1127 * np.log1p(np.divide(hertz, 700))


@lru_cache(maxsize=256)
def _filterbanks(analysis: Analysis, warps: tuple[float, ...]) -> Floats:
    """(bins, warps · filters): triangles that are evenly spaced in mel after the warp, each summing to 1."""
    omega, nyquist = np.linspace(0, np.pi, analysis.fft_size // 2 + 1), analysis.rate / 2
    centres, width = np.linspace(_mel(analysis.low), _mel(0.95 * nyquist), analysis.filters + 2, retstep=True)
    mels = [_mel(all_pass(omega, warp) / np.pi * nyquist) for warp in warps]
    banks = np.hstack([np.maximum(0, 1 - np.abs(mel[:, None] - centres[1:-1]) / width) for mel in mels])
    return (banks / np.maximum(banks.sum(axis=0), 1e-6)).astype(np.float32)


@lru_cache(maxsize=16)
def cosines(analysis: Analysis) -> Floats:
    """(filters, cepstra): the discrete cosine transform."""
    angles = np.outer(np.arange(analysis.filters) + 0.5, np.arange(analysis.cepstra)) * np.pi / analysis.filters
    return (np.cos(angles) * np.sqrt(2 / analysis.filters)).astype(np.float32)


@lru_cache(maxsize=256)
def _frequency_transforms(analysis: Analysis, warps: tuple[float, ...]) -> Floats:
    """(_LPC_CEPSTRA, warps · cepstra): from a cepstrum to the cepstrum of the same spectrum on a warped axis.

    Here an all-pass is also the mel scale. Two in a row make one, whose coefficient is (a + b) / (1 + ab). The first
    term, the log power of the prediction's residual, is passed on as it is.
    """
    mel = float(np.interp(analysis.rate, (8000, 10000, 12000, 16000), (0.31, 0.35, 0.37, 0.42)))
    warped = (np.arange(512) + 0.5) * np.pi / 512
    analyse = np.cos(np.outer(warped, np.arange(analysis.cepstra))) * 2 / 512
    transforms = []
    for warp in warps:
        linear = all_pass(warped, -(mel + warp) / (1 + mel * warp))
        transform = np.cos(np.outer(np.arange(_LPC_CEPSTRA), linear)) @ analyse
        transform[:, 0] = np.eye(_LPC_CEPSTRA)[0]
        transforms.append(transform)
    return np.hstack(transforms)


@kernel
def _linear_prediction(correlations: Floats, terms: int) -> Floats:
    """The Levinson-Durbin recursion, and then the all-pole model's cepstrum: c[n] = a[n] + Σ (k / n) c[k] a[n − k]."""
    order = correlations.shape[1] - 1
    cepstra = np.zeros((len(correlations), terms))
    for frame, r in enumerate(correlations):
        a, residual = np.zeros(max(terms, order + 1)), r[0] * (1 + 1e-9)
        for n in range(1, order + 1):
            unexplained = r[n]
            for k in range(1, n):
                unexplained -= a[k] * r[n - k]
            earlier = a.copy()
            a[n] = unexplained / residual
            for k in range(1, n):
                a[k] -= a[n] * earlier[n - k]
            residual *= 1 - a[n] ** 2
        cepstra[frame, 0] = np.log(residual)
        for n in range(1, terms):
            cepstra[frame, n] = a[n]
            for k in range(max(1, n - order), n):
                cepstra[frame, n] += k / n * cepstra[frame, k] * a[n - k]
    return cepstra
