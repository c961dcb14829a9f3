"""The first models, from transcripts alone."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from engine.acoustics.gaussians import Gaussians
from engine.acoustics.hmms import Hmms
from engine.acoustics.statistics import Posteriors, Statistics, moments
from engine.acoustics.tying import SILENCE, Tying
from engine.arrays import Floats
from engine.training import mixtures
from engine.training.passes import Size, towards
from engine.training.shards import Speech
from engine.training.transcripts import Transcripts
from engine.training.workshop import Shards, Workshop


def flat_start(shop: Workshop, projection: Floats, tying: Tying, shards: Shards) -> Hmms:
    """Every state of speech is the same Gaussian. Silence has its own, from the quietest frames."""
    both = mixtures.single_gaussians(shop.total("flat start", partial(_quiet_and_loud, projection), shards))
    which = (tying.owners[:, 0] != SILENCE).astype(int)
    gaussians = Gaussians(both.means[which], both.variances[which], np.ones(tying.size), np.arange(tying.size + 1))
    return Hmms(projection, tying, gaussians)


def baum_welch(
    shop: Workshop, hmms: Hmms, transcripts: Transcripts, shards: Shards, size: Size, longest: int, rounds: int = 12
) -> Hmms:
    """Embedded re-estimation. The mixtures are split from a third of the rounds until two before the end."""
    rng, first = np.random.default_rng(0), np.diff(hmms.gaussians.starts)
    for done in range(1, rounds + 1):
        stats = shop.total(f"Baum-Welch {done}/{rounds}", partial(transcripts.baum_welch, hmms, longest), shards)
        gaussians = mixtures.maximum_likelihood(hmms.gaussians, stats)
        if 0 < (way := (done - rounds // 3) / max(1, rounds - 2 - rounds // 3)) <= 1:
            gaussians = towards(gaussians, stats, hmms.tying, size, first, way, rng)
        hmms = replace(hmms, gaussians=gaussians)
    return hmms


def _quiet_and_loud(projection: Floats, shard: Path) -> Statistics:
    speech = Speech.read(shard)
    loud = [piece.cepstra[:, 0] >= np.quantile(piece.cepstra[:, 0], 0.2) for piece in speech.pieces()]
    return moments(speech.features(projection), Posteriors.certain(np.concatenate(loud)), 2)
