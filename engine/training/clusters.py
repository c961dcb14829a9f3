"""Clusters of children's speech, after Ogawa and Takahashi: utterances grouped by how each age's HMMs score them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from scipy.cluster.vq import kmeans, vq

from engine.acoustics.hmms import Hmms
from engine.arrays import Flags, Floats, Ints
from engine.frontend.features import project
from engine.training import mixtures, passes
from engine.training.shards import Speech
from engine.training.transcripts import Transcripts
from engine.training.workshop import Shards, Workshop

NO_CLUSTER = -1
_FEWEST_SPEAKERS = 6  # for an anchor; ages with fewer are pooled with the next


@dataclass(frozen=True, eq=False)
class Clusters:
    """Numbered from the least adult-like to the most."""

    of_row: Ints  # (rows,) the cluster of each row of the corpus, or NO_CLUSTER


def by_age(ages: Floats, children: Flags, divisions: Sequence[float]) -> Clusters:
    """A new cluster starts at each of the ages in `divisions`."""
    return Clusters(np.where(children & ~np.isnan(ages), np.searchsorted(sorted(divisions), ages, "right"), NO_CLUSTER))


def anchor_groups(ages: Floats, speakers: Sequence[str], children: Flags) -> list[Flags]:
    """The rows for each anchor: one for each year of age that has enough speakers, and the last for adults."""
    groups: list[Flags] = []
    pooled = np.zeros(len(ages), bool)
    for age in np.unique(np.floor(ages[children])):
        pooled = pooled | children & np.isclose(np.floor(ages), age, equal_nan=True)
        if len(np.unique(np.asarray(speakers)[pooled])) >= _FEWEST_SPEAKERS:
            groups.append(pooled)
            pooled = np.zeros(len(ages), bool)
    groups[-1:] = [np.any([*groups[-1:], pooled], axis=0)]
    return groups + [~children] * bool((~children).any())


def by_anchors(
    shop: Workshop,
    monophones: Hmms,
    transcripts: Transcripts,
    aligned: Shards,
    groups: list[Flags],
    children: Flags,
    count: int,
) -> Clusters:
    anchors = [_anchor(shop, monophones, aligned, rows) for rows in groups]
    scored = shop.total("anchor scores", partial(_anchor_scores, anchors, transcripts, children), aligned)
    of_row = np.full(len(children), NO_CLUSTER)
    if scored:
        rows, vectors = map(np.array, zip(*scored, strict=True))
        centres = kmeans(vectors, min(count, len(rows)), rng=0)[0]
        of_row[rows] = vq(vectors, centres[np.argsort(centres[:, -1] - centres[:, 0])])[0]
    return Clusters(of_row)


def _anchor(shop: Workshop, hmms: Hmms, aligned: Shards, rows: Flags) -> Hmms:
    for _ in range(3):
        stats = passes.statistics(shop, "anchors", hmms, aligned, rows)
        hmms = replace(hmms, gaussians=mixtures.maximum_likelihood(hmms.gaussians, stats))
    return hmms


def _anchor_scores(anchors: list[Hmms], transcripts: Transcripts, rows: Flags, shard: Path) -> list[tuple[int, Floats]]:
    """Each anchor's likelihood over the best one's, as a log for each frame, so that length and text cancel."""
    scored = []
    for piece in Speech.read(shard).only(rows).pieces():
        features = project(piece.cepstra, anchors[0].projection)
        lattices = [transcripts.lattice(anchor, piece.row, features) for anchor in anchors]
        if len(scores := np.array([lattice.score for lattice in lattices if lattice])) == len(anchors):
            scored.append((piece.row, (scores - scores.max()) / len(features)))
    return scored
