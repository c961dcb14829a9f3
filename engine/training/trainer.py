"""`allears train`: from corpora and a recipe to a model's folder."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from engine.acoustics.gaussians import Gaussians
from engine.acoustics.variant import Variant
from engine.adaptation.router import BASE, warped
from engine.adaptation.vtln import Warper
from engine.arrays import Floats
from engine.errors import CorpusError
from engine.frontend.audio import audio_duration
from engine.frontend.bandwidth import is_narrowband
from engine.frontend.features import FrontEnd, delta_projection
from engine.frontend.spectrum import Analysis
from engine.language.lexicon import read_lexicon
from engine.model import Parameters
from engine.training import passes, routes
from engine.training.aids import prepare_aids
from engine.training.corpus import Utterance, check_corpus, read_corpora
from engine.training.material import Material
from engine.training.recipe import read_recipe
from engine.training.shards import Speech
from engine.training.stages import Stages
from engine.training.units import take_inventory
from engine.training.variants import Group, adapt_groups, sharpened
from engine.training.workshop import Progress, Shards, open_workshop
from model_store.english import english_lexicon
from model_store.files import write_model


@dataclass(frozen=True)
class TrainingReport:
    unaligned: list[str]  # where each utterance that was left out is listed
    hours: float
    states: int
    gaussians: int

    @staticmethod
    def of(material: Material, aligned: Shards, gaussians: Gaussians) -> TrainingReport:
        used = {row for shard in aligned for row in Speech.read(shard).rows.tolist()}
        unaligned = [utterance.origin for row, utterance in enumerate(material.utterances) if row not in used]
        return TrainingReport(unaligned, material.hours, gaussians.states, len(gaussians.weights))


def train(
    corpora: Sequence[Path],
    out: Path,
    *,
    recipe: str | None = None,
    lexicon: Path | None = None,
    jobs: int | None = None,
    progress: Progress = lambda *_: None,
) -> TrainingReport:
    """Run again with the same inputs after a kill, it goes on where it was."""
    plan, words = read_recipe(recipe), read_lexicon(lexicon) if lexicon else english_lexicon()
    utterances = read_corpora(corpora, lexicon=words)
    check_corpus(utterances, words)
    inventory = take_inventory(utterances, words, plan.units)
    if not inventory.transcripts.spellings:
        raise CorpusError("No row of the corpus has any text. Give the words of each recording.")
    with open_workshop(out, (plan, inventory.transcripts.spellings), utterances, jobs, progress) as shop:
        material = Material(shop, utterances, durations(utterances), plan.analysis or _analysis_for(utterances))
        parameters, aligned = build(Stages(plan, material, inventory))
        report = TrainingReport.of(material, aligned, parameters.hmms.gaussians)
        description = plan.description or f"Trained on {', '.join(dict.fromkeys(u.corpus for u in utterances))}"
        write_model(out, description, inventory.lexicon, parameters)
    return report


def build(stages: Stages) -> tuple[Parameters, Shards]:
    """The model, and the corpus as it was aligned."""
    recipe, material, shop = stages.recipe, stages.material, stages.shop
    front_end = shop.keep("front end", FrontEnd, material.front_end)
    unaligned = material.cepstra("cepstra", material.audio, front_end)
    monophones = stages.monophones(unaligned)
    aligner, aligned = stages.alignments(monophones, unaligned)

    # The speech is seen in two views, as it is and warped, and every group has Gaussians for each.
    audio = material.with_copies(aligned, recipe.augmentation)
    jitter = recipe.augmentation.warp if recipe.augmentation.copies else 0.0
    views = {BASE: material.cepstra("plain", audio, front_end, jitter=jitter)}
    neutral_voice = routes.find_neutral_voice(stages, front_end) if recipe.voices.vtln else None
    if neutral_voice:
        views[warped(BASE)] = material.cepstra("warped", audio, front_end, neutral_voice, jitter / 2)
    cepstra = dict(views)
    if recipe.bottleneck.epochs:
        bottleneck = stages.bottleneck([shard for shards in zip(*views.values(), strict=True) for shard in shards])
        views = {name: material.through(f"{name} features", bottleneck, shards) for name, shards in views.items()}
        front_end = replace(front_end, bottleneck=bottleneck)
    mixed = [each[number % len(each)] for number, each in enumerate(zip(*views.values(), strict=True))]
    trunk = stages.trunk(aligner, mixed)
    sharp = stages.boosted_mmi(trunk, mixed)

    groups = routes.find_groups(stages, monophones, aligned)
    everyone = {BASE: Group(np.ones(len(material.utterances), bool))}
    found: dict[str, Gaussians] = {}
    for view, shards in views.items():
        for name, gaussians in adapt_groups(shop, view, trunk, shards, everyone | groups, recipe.voices.tau).items():
            found[name if view == BASE else warped(name)] = sharpened(gaussians, trunk.gaussians, sharp.gaussians)
    base = found.pop(BASE).compact()

    warper = None
    if neutral_voice:
        deltas, sample = delta_projection(material.analysis.cepstra), material.sample(cepstra[warped(BASE)], hours=12)
        states = passes.first_gaussians(shop, "neutral states", deltas, trunk.tying, sample).gaussians
        warper = Warper(neutral_voice.compact(), states.compact())
    free = stages.free_loop(trunk, mixed)
    parameters = Parameters(
        front_end,
        replace(trunk, gaussians=base),
        replace(free, gaussians=free.gaussians.compact()),
        {name: Variant.between(base, gaussians) for name, gaussians in found.items()},
        routes.make_router(stages, groups, warper, front_end, audio),
        recipe.decoding,
        prepare_aids(shop, trunk, [*views.values()][-1], [utterance.speaker for utterance in material.utterances]),
    )
    return parameters, aligned


def durations(utterances: Sequence[Utterance]) -> Floats:
    return np.array([(u.end or audio_duration(u.audio)) - (u.start or 0) for u in utterances])


def _analysis_for(utterances: Sequence[Utterance]) -> Analysis:
    """8 kHz where most of the speech has come through a telephone."""
    sample = utterances[:: len(utterances) // 20 + 1]
    narrow = 2 * sum(is_narrowband(utterance.load()) for utterance in sample) > len(sample)
    return Analysis(rate=8000, filters=23) if narrow else Analysis()
