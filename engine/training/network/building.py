"""From a model that can align the corpus to one whose states a network scores."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from engine.acoustics.gaussians import Gaussians
from engine.acoustics.hmms import Hmms
from engine.acoustics.outputs import Outputs
from engine.acoustics.statistics import Statistics
from engine.acoustics.tying import Tying
from engine.acoustics.variant import Variant
from engine.adaptation.aids import Aids
from engine.adaptation.map import map_adapt
from engine.adaptation.router import BASE, warped
from engine.adaptation.speaker import Facts
from engine.adaptation.vtln import Glimpse
from engine.arrays import Flags, Floats, Ints
from engine.enrolment.changes import places_of
from engine.errors import CorpusError
from engine.frontend.encoder import Encoder
from engine.frontend.features import FrontEnd
from engine.frontend.spectrum import spectrum_of
from engine.hearing import Hearing
from engine.model import Decoding, Model, Parameters
from engine.search.confidence import Calibration
from engine.search.decode import ALIGNING, contexts_of
from engine.search.graph import Pace, Weights
from engine.search.viterbi import Beam
from engine.training import passes
from engine.training.material import Material
from engine.training.network.examples import Examples, Studio, classes_of, discounts_of, shares_of, state_counts
from engine.training.projection import lda
from engine.training.recipe import Recipe
from engine.training.shards import Piece, Speech, Waveforms
from engine.training.transcripts import NOTHING_ALIGNS
from engine.training.workshop import Shards, Workshop

DECODING = Decoding(
    ngram=Weights(language=25.0, word_penalty=-6.0, pause_penalty=3.0),
    rules=Weights(language=8.0, word_penalty=12.0, pause_penalty=3.0),
    beam=Beam(width=150.0, most_active=1500, lattice=110.0),
    ngram_beam=Beam(width=280.0, most_active=2500, lattice=110.0),
    calibration=Calibration(threshold=0.5),
    ngram_pace=Pace(stride=2, skip_penalty=3.0),
    ngram_discount=0.6,
)

_ALIGNING_ODDS = 16
_HOURS_FOR_GAUSSIANS = 2
_BLEND = 0.04  # from about 0.1, a moved Gaussian wins frames that are far from every one
_POOLED_FRAMES = 10  # the pull of a state's mean towards its context-free state's


@dataclass(frozen=True, eq=False)
class Trained:
    encoder: Encoder
    tied: Floats  # (states, features + 1): a row times `[x, 1]` is a logit
    free: Floats  # the same for the context-free states


def build_network(recipe: Recipe, material: Material, aligner: Model, start: Model | None) -> tuple[Parameters, Shards]:
    """The model, and the alignments. It has the aligner's states and routes. `start` is a network to go on from."""
    from engine.training.network.teaching import teach  # PyTorch takes seconds to import, and a Dask worker needs none

    assert recipe.network
    shop, tying = material.shop, aligner.parameters.hmms.tying
    texts = [utterance.text for utterance in material.utterances]
    aligned = shop.shards("Aligning", partial(align, aligner, texts), material.audio)
    if not any(len(Waveforms.read(shard).rows) for shard in aligned):
        raise CorpusError(NOTHING_ALIGNS)
    shares = shares_of(material.seconds, [utterance.speaker for utterance in material.utterances], texts)
    studio = Studio(material.analysis, tying, shares, material.noises())
    orders = [(shard, copy) for copy in range(recipe.network.copies) for shard in aligned]
    examples = shop.shards("Altering the speech", studio.examples, orders)
    trained = shop.keep("network", Trained, partial(teach, shop, recipe.network, tying, examples, start))
    parameters = assemble(recipe, material, aligner, trained, aligned, examples)
    decoding = recipe.decoding or (start.parameters.decoding if start else DECODING)
    return replace(parameters, decoding=decoding), shop.shards("Counting what aligned", _labels, aligned)


def align(aligner: Model, texts: Sequence[str], shard: Path) -> Waveforms:
    parameters, takes = aligner.parameters, []
    beam = replace(ALIGNING, width=_ALIGNING_ODDS / parameters.decoding.scale)
    for take in Waveforms.read(shard).takes(aligner.rate):
        hearing = Hearing.routed(aligner, spectrum_of(take.audio, parameters.front_end.analysis))
        if heard := hearing.align(aligner.lexicon.words(texts[take.row]), beam):
            takes.append(replace(take, contexts=contexts_of(heard.lattice.best, parameters.hmms.tying)))
    return Waveforms.of(takes)


def assemble(
    recipe: Recipe, material: Material, aligner: Model, trained: Trained, aligned: Shards, examples: Shards
) -> Parameters:
    """Put Gaussians on the network's features: one in each state, for all voices and for each group of them."""
    shop, source = material.shop, aligner.parameters
    tying, front_end = source.hmms.tying, replace(source.front_end, bottleneck=None, encoder=trained.encoder)
    loop, parents = Tying.independent(tying.units, tying.lengths.tolist()), places_of(tying)
    sample = material.sample(aligned, _HOURS_FOR_GAUSSIANS)
    with shop.stage("Preparing routes and enrolment", passes=4 + len(source.variants) // 2):
        speech = shop.shards("network features", partial(_encode, front_end), sample)
        whole = np.eye(trained.tied.shape[1] - 1, dtype=np.float32)
        projection = lda(shop.total("LDA", partial(passes.scatter, whole, tying, True), speech), len(whole)).astype(
            "f4"
        )
        stats = shop.total("means", partial(passes.state_statistics, projection, tying), speech)
        sums = _by_parent(stats.first, parents)
        free_means = sums / np.maximum(_by_parent(stats.occupancy[:, None], parents), 1)
        means = (stats.first + _POOLED_FRAMES * free_means[parents]) / (stats.occupancy[:, None] + _POOLED_FRAMES)
        counts = state_counts((Examples.read(shard).states for shard in examples[: len(aligned)]), tying.size)
        hmms = _scored(tying, projection, means, trained.tied, counts)
        free = _scored(loop, projection, free_means, trained.free, _by_parent(counts[:, None], parents)[:, 0])
        variants = _variants(shop, hmms, speech, _groups(recipe, material, aligner, sample), recipe.voices.tau)
    router = replace(source.router, auto=recipe.voices.auto if recipe.voices.auto in source.router.routings else "none")
    return Parameters(front_end, hmms, free, variants, router, DECODING, Aids.of(hmms))


def _labels(shard: Path) -> Speech:
    audio = Waveforms.read(shard)
    return Speech(audio.rows, audio.context_starts, np.empty((len(audio.contexts), 0), np.float32), audio.contexts)


def _encode(front_end: FrontEnd, shard: Path) -> Speech:
    takes = Waveforms.read(shard).takes(front_end.analysis.rate)
    pieces = [Piece(t.row, front_end.frames(spectrum_of(t.audio, front_end.analysis)), t.contexts) for t in takes]
    return Speech.of(pieces, pieces[0].cepstra.shape[1])


def _by_parent(rows: Floats, parents: Ints) -> Floats:
    return (np.arange(parents.max() + 1)[:, None] == parents) @ rows


def _scored(tying: Tying, projection: Floats, means: Floats, logits: Floats, counts: Floats) -> Hmms:
    classes, size = classes_of(tying), tying.size
    gaussians = Gaussians(means[classes], np.ones_like(means), np.ones(size), np.arange(size + 1)).compact()
    rows = np.hstack([np.linalg.solve(projection.astype(np.float64), logits[:, :-1].T).T, logits[:, -1:]])
    discounts = discounts_of(counts)
    return Hmms(projection, tying, gaussians, Outputs.of(rows[classes], discounts[classes], gaussians, _BLEND))


def _groups(recipe: Recipe, material: Material, aligner: Model, shards: Shards) -> dict[str, Flags]:
    """The rows that any routing sends to each of the aligner's groups, given what the corpus says of the speaker."""
    router, front_end = aligner.parameters.router, aligner.parameters.front_end
    names = {name.removesuffix(warped("")) for name in aligner.parameters.variants} - {BASE}
    groups = {name: np.zeros(len(material.utterances), bool) for name in sorted(names)}
    for take in (take for shard in shards for take in Waveforms.read(shard).takes(aligner.rate)):
        row, glimpse = material.utterances[take.row], Glimpse(spectrum_of(take.audio, front_end.analysis), front_end)
        generation = recipe.voices.ages.of(Facts(row.age, generation=row.generation))
        for routing in router.routings:
            for name in set(router.choose(routing, glimpse, generation, row.gender).groups) - {BASE}:
                groups[name][take.row] = True
    return groups


def _variants(shop: Workshop, hmms: Hmms, speech: Shards, groups: dict[str, Flags], tau: float) -> dict[str, Variant]:
    variants: dict[str, Variant] = {}
    for name, rows in groups.items():
        stats: Statistics = passes.statistics(shop, f"Gaussians for {name}", hmms, speech, rows)
        variants[name] = Variant.between(hmms.gaussians, map_adapt(hmms.gaussians, stats, tau=tau))
    return variants
