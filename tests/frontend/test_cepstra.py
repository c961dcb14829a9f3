import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.signal import lfilter

from engine.frontend.audio import Audio
from engine.frontend.cepstra import all_pass, cepstra_of, warped_cepstra
from engine.frontend.spectrum import Analysis, Spectrum, spectrum_of

OMEGA = np.linspace(0, np.pi, 257)
KINDS = [Analysis(kind, rate=16000, window=0.025, filters=24, cepstra=13) for kind in ("mfcc", "lpc")]
each_kind = pytest.mark.parametrize("analysis", KINDS, ids=["mfcc", "lpc"])


def formant(omega):
    """One frame with one peak."""
    power = 0.01 + 1 / (1 + ((OMEGA - omega) / 0.06) ** 2)
    return Spectrum(power[None].astype(np.float32), np.ones(1, np.float32), float(power.mean()))


def peak(cepstra):
    return (np.cos(np.outer(OMEGA, np.arange(1, cepstra.shape[1]))) @ cepstra[0, 1:]).argmax()


@pytest.mark.parametrize("alpha", [-0.2, 0.05, 0.42])
def test_the_all_pass_maps_the_band_onto_itself_and_its_negative_undoes_it(alpha):
    warped = all_pass(OMEGA, alpha)
    assert_allclose(warped[[0, -1]], [0, np.pi], atol=1e-12)
    assert (np.diff(warped) > 0).all()
    assert (np.sign(warped - OMEGA)[1:-1] == np.sign(alpha)).all()
    assert_allclose(all_pass(warped, -alpha), OMEGA, atol=1e-12)


@each_kind
def test_a_negative_warp_moves_a_formant_down(analysis):
    lower, neutral, higher = (peak(cepstra_of(formant(0.7), analysis, warp)) for warp in (-0.1, 0, 0.1))
    assert lower < neutral < higher


@each_kind
def test_a_planted_warp_is_recovered(analysis):
    warps = tuple(np.linspace(-0.2, 0.2, 21))
    candidates = warped_cepstra(formant(all_pass(0.7, 0.12)), analysis, warps)[0]
    distances = np.linalg.norm((candidates - cepstra_of(formant(0.7), analysis))[:, 1:], axis=1)
    assert warps[distances.argmin()] == pytest.approx(-0.12)


@each_kind
def test_many_warps_at_once_equal_one_at_a_time(analysis):
    spectrum = spectrum_of(Audio(np.random.default_rng(0).normal(0, 0.1, 2000).astype(np.float32), 16000), analysis)
    together = warped_cepstra(spectrum, analysis, (-0.1, 0.0, 0.04))
    for number, warp in enumerate((-0.1, 0.0, 0.04)):
        assert_allclose(together[:, number], cepstra_of(spectrum, analysis, warp), atol=1e-4)


@each_kind
def test_a_flat_spectrum_has_only_a_level(analysis):
    flat = Spectrum(np.full((1, 257), 5, np.float32), np.ones(1, np.float32), 5.0)
    assert_allclose(cepstra_of(flat, analysis, -0.1)[0, 1:], 0, atol=1e-4)


def test_linear_prediction_recovers_a_planted_process():
    poles = np.array([0.9 * np.exp(0.6j), 0.8 * np.exp(1.9j)])
    poles = np.append(poles, poles.conj())
    samples = lfilter([1], np.poly(poles).real, np.random.default_rng(1).normal(0, 0.02, 32_000))
    analysis = Analysis("lpc", rate=16000, window=0.025, preemphasis=0, filters=4, cepstra=13, floor_db=80)
    spectrum = spectrum_of(Audio(samples.astype(np.float32), 16000), analysis)
    linear = cepstra_of(spectrum, analysis, -0.42)  # the warp that cancels the mel scale at this rate
    n = np.arange(1, 13)
    assert_allclose(linear[:, 1:].mean(axis=0), (poles[:, None] ** n).sum(axis=0).real / n, atol=0.02)
