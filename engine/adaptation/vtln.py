"""Vocal tract length normalisation: finding the all-pass coefficient that makes a voice most like the model's."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.acoustics.gaussians import Gaussians
from engine.acoustics.statistics import Posteriors, responsibilities
from engine.acoustics.tying import SILENCE, Tying
from engine.arrays import Floats, Ints, brief_kernel
from engine.frontend.features import FrontEnd, delta_projection, project
from engine.frontend.spectrum import Spectrum

CANDIDATES = (-0.2, -0.16, -0.12, -0.08, -0.04, 0.0, 0.04, 0.08, 0.12)
NEUTRAL = CANDIDATES.index(0.0)
_GLIMPSE = 48  # frames
_SHARPNESS = 2.0  # neighbouring frames say much the same, so all of them count as this many
_SHRINKAGE = 0.8  # the slope of speakers' supervised warps on the raw estimates


@dataclass(frozen=True, eq=False)
class Glimpse:
    """A few loud frames from all over an utterance, at every candidate warp. It is all that routing looks at."""

    spectrum: Spectrum
    front_end: FrontEnd

    @cached_property
    def cepstra(self) -> Floats:
        """(frames, candidates, cepstra)."""
        few = Spectrum(*_loud_frames(self.spectrum.power, self.spectrum.speech), self.spectrum.level)
        return self.front_end.warped(few, CANDIDATES)

    def warp(self, neutral_voice: Gaussians) -> float:
        """The warp with no transcript: the posterior mean under one mixture of normalised speech."""
        return _rounded(_SHRINKAGE * _expected_warp(candidate_fits(self.cepstra, neutral_voice)))


@brief_kernel
def _loud_frames(power: Floats, speech: Floats) -> tuple[Floats, Floats]:
    """Their power, and weights that add up as the whole's do."""
    loud = np.flatnonzero(speech > 0.9 * speech.max())
    count = min((len(loud) + 1) // 2, _GLIMPSE)  # a frame says little that its neighbour has not
    return power[loud[np.arange(count) * len(loud) // count]], np.full(count, speech.sum() / count, np.float32)


@brief_kernel
def _expected_warp(fits: Floats) -> float:
    chances = np.exp(_SHARPNESS * (fits - fits.max()))
    return float((chances * np.array(CANDIDATES)).sum() / chances.sum())


def candidate_fits(cepstra: Floats, neutral_voice: Gaussians) -> Floats:
    """Each candidate's log-likelihood a frame. The mixture may leave out the higher cepstra, which follow the pitch."""
    width = neutral_voice.means.shape[1]
    scores = neutral_voice.score(cepstra[:, :, :width].reshape(-1, width))
    return scores.reshape(len(cepstra), -1).sum(axis=0) / len(cepstra)


@dataclass(frozen=True, eq=False)
class Warper:
    """What normalised speech sounds like. Both are models of plain cepstra, which a warp moves most clearly."""

    neutral_voice: Gaussians  # one mixture for all loud frames
    neutral_states: Gaussians  # one Gaussian for each tied state, over cepstra and their differences

    def supervised(self, spectrum: Spectrum, front_end: FrontEnd, states: Ints, tying: Tying) -> float:
        """The warp under which an alignment's speech is most likely."""
        cepstra = front_end.warped(spectrum, CANDIDATES)
        spoken = Posteriors.certain(states).where(tying.owners[states, 0] != SILENCE)
        deltas = delta_projection(cepstra.shape[2])
        each = (project(candidate, deltas) for candidate in cepstra.swapaxes(0, 1))
        return _peak(np.array([responsibilities(self.neutral_states, features, spoken)[1] for features in each]))


def _peak(likelihoods: Floats) -> float:
    """The top of a parabola through the best candidate and its neighbours."""
    middle = int(np.clip(likelihoods.argmax(), 1, len(CANDIDATES) - 2))
    below, at, above = likelihoods[middle - 1 : middle + 2]
    offset = np.clip((above - below) / max(2 * (2 * at - below - above), 1e-9), -1, 1)
    return _rounded(CANDIDATES[middle] + offset * (CANDIDATES[1] - CANDIDATES[0]))


def modal_warp(warps: Sequence[float]) -> float:
    """A speaker's warp: the mode of their utterances', smoothed since there may be only a few."""
    grid = np.arange(CANDIDATES[0], CANDIDATES[-1] + 0.005, 0.01)
    return _rounded(grid[np.exp(-0.5 * ((grid[:, None] - warps) / 0.025) ** 2).sum(axis=1).argmax()])


def _rounded(warp: float) -> float:
    """To a step that no one could hear, so that each filterbank is built once."""
    return round(float(warp), 2) + 0.0
