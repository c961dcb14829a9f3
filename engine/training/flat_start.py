"""The first models, from transcripts alone, and Baum-Welch re-estimation."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from engine.acoustics.gaussians import Gaussians
from engine.acoustics.hmms import Hmms
from engine.acoustics.statistics import Posteriors, Statistics, moments
from engine.acoustics.tying import SILENCE, Tying
from engine.arrays import Floats
from engine.errors import CorpusError
from engine.training import mixtures
from engine.training.passes import Size, towards
from engine.training.shards import Speech
from engine.training.transcripts import NOTHING_ALIGNS, Transcripts
from engine.training.workshop import Shards, Workshop

FROM_FLAT = (0, 0, 0, 0, 1 / 6, 2 / 6, 3 / 6, 4 / 6, 5 / 6, 1, 0, 0)
"""The splits for `baum_welch` after a flat start."""


def doubling(size: Size, rounds: int) -> list[float]:
    """The splits for `rounds` of `baum_welch` with one Gaussian a state, as many with two, with four, and so on."""
    steps = max(1, math.ceil(math.log2(size.per_state)))
    ways = [step / steps for step in range(1, steps + 1)] + [0]
    return [way * (done == rounds) for way in ways for done in range(1, rounds + 1)]


def flat_start(shop: Workshop, projection: Floats, tying: Tying, shards: Shards) -> Hmms:
    """Every state of speech is the same Gaussian. Silence has its own, from the quietest frames."""
    both = mixtures.single_gaussians(shop.total("flat start", partial(_quiet_and_loud, projection), shards))
    which = (tying.owners[:, 0] != SILENCE).astype(int)
    gaussians = Gaussians(both.means[which], both.variances[which], np.ones(tying.size), np.arange(tying.size + 1))
    return Hmms(projection, tying, gaussians)


def baum_welch(
    shop: Workshop,
    hmms: Hmms,
    transcripts: Transcripts,
    shards: Shards,
    size: Size,
    splits: Sequence[float],
    longest: float = math.inf,
) -> Hmms:
    """Embedded re-estimation. After each round the mixtures are split its share of the way to `size`, unless 0."""
    rng, first = np.random.default_rng(0), np.diff(hmms.gaussians.starts)
    for way in splits:
        stats = shop.total("Baum-Welch", partial(transcripts.baum_welch, hmms, longest), shards)
        if not stats.occupancy.any():
            raise CorpusError(NOTHING_ALIGNS)
        gaussians = mixtures.maximum_likelihood(hmms.gaussians, stats, size.pooling)
        hmms = replace(
            hmms, gaussians=towards(gaussians, stats, hmms.tying, size, first, way, rng) if way else gaussians
        )
    return hmms


def _quiet_and_loud(projection: Floats, shard: Path) -> Statistics:
    speech = Speech.read(shard)
    loud = [piece.cepstra[:, 0] >= np.quantile(piece.cepstra[:, 0], 0.2) for piece in speech.pieces()]
    return moments(speech.features(projection), Posteriors.certain(np.concatenate(loud)), 2)
