"""Training the small mixtures that route by ear: the neutral voice, and one for each group of voices."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

import numpy as np

from engine.acoustics.gaussians import Gaussians
from engine.adaptation.router import Selector
from engine.adaptation.vtln import NEUTRAL, Glimpse, candidate_fits
from engine.arrays import Flags, Floats
from engine.frontend.features import FrontEnd
from engine.frontend.spectrum import spectrum_of
from engine.training import mixtures
from engine.training.shards import Waveforms
from engine.training.workshop import Shards, Workshop

type Glimpses = list[tuple[int, Floats]]
"""Rows of the corpus, each with the cepstra of its glimpse."""

_COMPONENTS = 64
_NEUTRAL_COMPONENTS = 128
_NEUTRAL_CEPSTRA = 13
_EVIDENCE_FRAMES = 8  # what a glimpse counts for, against a group's share of the corpus


def glimpses(shop: Workshop, front_end: FrontEnd, audio: Shards, *, warped: bool) -> Glimpses:
    """At every candidate warp, or unwarped."""
    return shop.total("voices", partial(_glimpses, front_end, warped), audio)


def neutral_voice(seen: Glimpses) -> Gaussians:
    """Fit a mixture, warp each utterance towards it, and repeat."""
    chosen = [NEUTRAL] * len(seen)
    for size in (16, 16, 32, _NEUTRAL_COMPONENTS):
        frames = [
            cepstra[:, candidate, :_NEUTRAL_CEPSTRA] for (_, cepstra), candidate in zip(seen, chosen, strict=True)
        ]
        voice = mixtures.fit_mixture(np.vstack(frames), size)
        chosen = [int(candidate_fits(cepstra, voice).argmax()) for _, cepstra in seen]
    return voice


def selector(seen: Glimpses, groups: Mapping[str, Flags]) -> Selector:
    """A maximum-likelihood mixture for each group, from its speech alone. `groups` flags rows of the corpus."""
    frames = {name: own for name, rows in groups.items() if (own := [c for row, c in seen if rows[row]])}
    joined = mixtures.joined([mixtures.fit_mixture(np.vstack(own), _COMPONENTS) for own in frames.values()])
    counts = np.array([len(own) for own in frames.values()])
    return Selector(tuple(frames), joined, np.log(counts.max() / counts) / _EVIDENCE_FRAMES)


def _glimpses(front_end: FrontEnd, warped: bool, shard: Path) -> Glimpses:
    takes = Waveforms.read(shard).takes(front_end.analysis.rate)
    each = ((take.row, Glimpse(spectrum_of(take.audio, front_end.analysis), front_end).cepstra) for take in takes)
    return [(row, cepstra if warped else cepstra[:, NEUTRAL].copy()) for row, cepstra in each]
