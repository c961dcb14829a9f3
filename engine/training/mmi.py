"""Boosted MMI (Povey et al., 2008): make each utterance's own alignment outscore whatever else it could be."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field

from engine.acoustics.gaussians import Gaussians
from engine.acoustics.hmms import Hmms
from engine.acoustics.statistics import Posteriors, Statistics, accumulate
from engine.arrays import Floats
from engine.search.decode import CHUNK
from engine.search.graph import SearchGraph, Weights
from engine.search.viterbi import Beam, Search
from engine.training.mixtures import within_states
from engine.training.shards import Speech
from engine.training.transcripts import Transcripts


@dataclass(frozen=True)
class Mmi:
    rounds: Annotated[int, Field(ge=0, le=50)] = 0
    scale: Annotated[float, Field(ge=0.005, le=1)] = 0.07  # of the acoustic scores
    boost: Annotated[float, Field(ge=0, le=1)] = 0.1  # for each frame in the wrong unit
    smoothing: Annotated[float, Field(gt=0)] = 50.0  # frames' worth of pull towards the last round's Gaussian
    caution: Annotated[float, Field(gt=0)] = 2.0  # Povey's E: more is a shorter step


@dataclass(frozen=True, eq=False)
class Contest:
    """Statistics for the right states and for their rivals, less what the two have in common."""

    right: Statistics
    rivals: Statistics

    def __add__(self, other: Contest) -> Contest:
        return Contest(self.right + other.right, self.rivals + other.rivals)


def rival_graph(transcripts: Transcripts, hmms: Hmms, settings: Mmi) -> SearchGraph:
    """A loop of the corpus's words. It is kept weak, so that the model learns the sounds and not the texts."""
    return transcripts.loop(hmms.tying, Weights(language=0.8 / settings.scale), power=0.7)


def contest(hmms: Hmms, graph: SearchGraph, settings: Mmi, shard: Path) -> Contest:
    speech = Speech.read(shard)
    features, right = speech.aligned(hmms)
    units = hmms.tying.owners[:, 0]
    bonus = np.float32(settings.boost / settings.scale) * (
        np.arange(len(hmms.tying.units))[:, None] != units[graph.states]
    )
    beam, found = Beam(width=11 / settings.scale, most_active=1000, lattice=5 / settings.scale), []
    for _, span in speech.spans():
        search = Search(graph, beam)
        for first in range(span.start, span.stop, CHUNK):
            chunk = slice(first, min(first + CHUNK, span.stop))
            scores = hmms.gaussians.score(features[chunk], graph.states)
            scores += bonus[units[right.owners[chunk]]]
            search.advance(scores)
        if lattice := search.finish():
            found.append((span.start, lattice.state_posteriors(settings.scale)))
    rivals = Posteriors.joined(found)
    agreed = rivals.owners == right.owners[rivals.frames]
    # A frame whose right state is not in the lattice at all is more likely mislabelled than misheard.
    counted = np.zeros(len(features), bool)
    counted[rivals.frames[agreed]] = True
    owed = right.weights.copy()
    owed[rivals.frames[agreed]] -= rivals.weights[agreed]
    return Contest(
        accumulate(hmms.gaussians, features, replace(right, weights=owed).where(counted & (owed > 0.01))),
        accumulate(hmms.gaussians, features, rivals.where(counted[rivals.frames] & ~agreed & (rivals.weights > 0.005))),
    )


def extended_baum_welch(gaussians: Gaussians, stats: Contest, settings: Mmi) -> Gaussians:
    """Move each Gaussian towards the right frames and away from the rivals', held back by D frames of its old self."""
    means, variances = gaussians.means, gaussians.variances
    count = (stats.right.occupancy - stats.rivals.occupancy)[:, None]
    first, second = stats.right.first - stats.rivals.first, stats.right.second - stats.rivals.second
    # About the old mean, the new variance is (second + D · variance) / (count + D) − (first / (count + D))².
    first, second = first - count * means, second - 2 * first * means + count * means**2
    least = _larger_root(variances, second + count * variances, count * second - first**2).max(axis=1)
    held = (np.maximum(settings.caution * stats.rivals.occupancy, 2 * least) + settings.smoothing)[:, None]
    step = first / (count + held)
    odds = (stats.right.occupancy + settings.smoothing) / (stats.rivals.occupancy + settings.smoothing)
    return Gaussians(
        means + step,
        (second + held * variances) / (count + held) - step**2,
        within_states(gaussians.weights * odds, gaussians),
        gaussians.starts,
    )


def _larger_root(a: Floats, b: Floats, c: Floats) -> Floats:
    return (np.sqrt(np.maximum(b**2 - 4 * a * c, 0)) - b) / (2 * a)
