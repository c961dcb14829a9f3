"""From cepstra to feature vectors: mean normalisation, and one matrix over each frame's neighbourhood."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from engine.arrays import Floats, Ints, brief_kernel, kernel
from engine.frontend.bottleneck import TAPS, Bottleneck
from engine.frontend.cepstra import warped_cepstra
from engine.frontend.encoder import CONTEXT, Encoder
from engine.frontend.neighbours import lay_neighbourhoods
from engine.frontend.spectrum import Analysis, Spectrum
from engine.simd import LANES, ROWS, from_lanes, multiply, new_block

REACH = 4
"""Frames on each side that a feature vector draws on."""

type Term = Literal["level", "cepstra", "d-level", "d-cepstra", "dd-level", "dd-cepstra"]
ALL_TERMS: tuple[Term, ...] = ("level", "cepstra", "d-level", "d-cepstra", "dd-level", "dd-cepstra")

_TAPS = np.arange(-REACH, REACH + 1)


@dataclass(frozen=True, eq=False)
class FrontEnd:
    analysis: Analysis
    prior: Floats  # (cepstra,) the mean of speech in training
    bottleneck: Bottleneck | None = None
    encoder: Encoder | None = None  # with one, the cepstra serve only for routing

    def frames(self, spectrum: Spectrum, warp: float = 0.0, stretch: slice = slice(None)) -> Floats:
        """What `project` takes: the normalised cepstra, or a network's features.

        Only `stretch` is encoded, though the mean and the level are those of the whole spectrum.
        """
        if self.encoder:
            return self.encoder.features(spectrum, self.analysis, warp, stretch)
        cepstra = self.cepstra(spectrum, warp)[stretch]
        return self.bottleneck.features(cepstra) if self.bottleneck else cepstra

    @property
    def context(self) -> tuple[int, int]:
        """The frames before and after it that a feature vector needs."""
        reach = REACH + (int(TAPS[-1]) if self.bottleneck else 0)
        return CONTEXT if self.encoder else (reach, reach)

    def cepstra(self, spectrum: Spectrum, warp: float = 0.0) -> Floats:
        """Normalised cepstra (frames, cepstra)."""
        return self.warped(spectrum, (warp,))[:, 0]

    def warped(self, spectrum: Spectrum, warps: tuple[float, ...]) -> Floats:
        """Normalised cepstra (frames, len(warps), cepstra).

        The mean of half a second says more about the word than about the microphone, so it is drawn towards the prior.
        The level has no prior: a recording's gain tells nothing.
        """
        cepstra = warped_cepstra(spectrum, self.analysis, warps)
        _normalise(cepstra, spectrum.speech, self.prior, float(self.analysis.prior_frames))
        return cepstra


@brief_kernel
def _normalise(cepstra: Floats, speech: Floats, prior: Floats, prior_frames: float) -> None:
    frames, warps, count = cepstra.shape
    doubt, rows = prior_frames / (prior_frames + speech.sum()), cepstra.reshape(frames, warps * count)
    mean = speech_mean(rows, speech)
    for i in range(len(mean)):
        mean[i] += doubt * (prior[i % count] - mean[i]) if i % count else 0
    for frame in range(frames):
        for i in range(len(mean)):
            rows[frame, i] -= mean[i]


@kernel
def speech_mean(cepstra: Floats, speech: Floats) -> Floats:
    """The mean of `cepstra` (frames, terms) over the loud frames."""
    total = np.zeros(cepstra.shape[1], np.float32)
    for frame in range(len(cepstra)):
        for i in range(len(total)):
            total[i] += speech[frame] * cepstra[frame, i]
    return total / speech.sum()


def project(cepstra: Floats, projection: Floats, starts: Ints | None = None) -> Floats:
    """Feature vectors (frames, dimensions): each frame's neighbourhood, laid end to end, times `projection`."""
    if len(projection) == cepstra.shape[1]:  # an encoder has heard the neighbours already
        return cepstra @ projection
    if len(projection) != len(_TAPS) * cepstra.shape[1]:
        raise ValueError(f"the projection does not take frames of {cepstra.shape[1]} terms")
    cepstra, projection = np.ascontiguousarray(cepstra, np.float32), np.ascontiguousarray(projection, np.float32)
    return _project(cepstra, np.array([0, len(cepstra)]) if starts is None else starts, _TAPS, projection)


@kernel
def _project(cepstra: Floats, starts: Ints, taps: Ints, projection: Floats) -> Floats:
    by_rows, (size, dimensions) = projection.T.copy(), projection.shape
    terms, own = new_block(size), new_block(dimensions + ROWS)
    features = np.empty((len(cepstra), dimensions), np.float32)
    for first in range(0, len(cepstra), LANES):
        lay_neighbourhoods(cepstra, starts, first, 1, taps, terms)
        multiply(by_rows, terms, own)
        from_lanes(own, dimensions, features, first, 0)
    return features


def delta_projection(cepstra: int, terms: tuple[Term, ...] = ALL_TERMS) -> Floats:
    """The projection to cepstra and their first (`d-`) and second (`dd-`) differences in time."""
    slope = np.arange(-2, 3) / 10
    filters = {"": np.eye(2 * REACH + 1)[REACH], "d": np.pad(slope, 2), "dd": np.convolve(slope, slope)}
    columns = {"level": np.eye(cepstra)[:, :1], "cepstra": np.eye(cepstra)[:, 1:]}
    parts = (term.rpartition("-") for term in terms)
    return np.hstack([np.kron(filters[order][:, None], columns[part]) for order, _, part in parts], dtype=np.float32)
