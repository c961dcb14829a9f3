"""`allears train`: from corpora and a recipe to a model's folder."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from engine.acoustics.gaussians import Gaussians
from engine.acoustics.tying import SILENCE, UNIT
from engine.acoustics.variant import Variant
from engine.adaptation.router import BASE, warped
from engine.adaptation.vtln import Warper
from engine.arrays import Floats
from engine.errors import CorpusError
from engine.frontend.audio import audio_duration
from engine.frontend.bands import RATE
from engine.frontend.bandwidth import is_narrowband
from engine.frontend.spectrum import Analysis
from engine.language.lexicon import Lexicon, read_lexicon
from engine.model import Model, Parameters
from engine.search.confidence import Calibration
from engine.training import routes, selectors
from engine.training.aids import prepare_aids
from engine.training.calibrating import calibrated
from engine.training.corpus import Utterance, check_corpus, read_corpora
from engine.training.cutting import cut_words, words_of
from engine.training.material import Material
from engine.training.network.building import build_network
from engine.training.network.settings import Network
from engine.training.recipe import Recipe, read_recipe, sized_recipe
from engine.training.seeding import SeededStages
from engine.training.shards import Speech
from engine.training.stages import Stages
from engine.training.units import default_lexicon, take_inventory
from engine.training.variants import Group, adapt_groups, sharpened
from engine.training.workshop import Progress, Shards, open_workshop
from model_store.files import read_model, shipped_folders, write_model


@dataclass(frozen=True)
class TrainingReport:
    unaligned: list[str]  # where each utterance that was left out is listed
    hours: float
    states: int
    gaussians: int
    unheard: list[str] = field(default_factory=list)  # phones or words that the aligned speech lacks

    @staticmethod
    def of(material: Material, aligned: Shards, gaussians: Gaussians) -> TrainingReport:
        used = {row for shard in aligned for row in Speech.read(shard).rows.tolist()}
        unaligned = [utterance.origin for row, utterance in enumerate(material.utterances) if row not in used]
        return TrainingReport(unaligned, material.hours, gaussians.states, len(gaussians.weights))


def train(
    corpora: Sequence[Path],
    out: Path,
    *,
    recipe: str | Recipe | None = None,
    lexicon: Path | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress = lambda *_: None,
) -> TrainingReport:
    """Run again with the same inputs after a kill, it goes on where it was."""
    plan = read_recipe(recipe) if isinstance(recipe, str) else recipe or Recipe()
    source = _model("start_from", plan.start_from) if plan.start_from else None
    cutter = _model("cut.model", plan.cut.model) if plan.cut else None
    if lexicon and (source or cutter):
        raise CorpusError("A recipe with `start_from` or `cut` uses that model's own lexicon. Leave the lexicon out.")
    aligner, start = _network_models(plan.network) if plan.network else (None, None)
    given = read_lexicon(lexicon) if lexicon else next((model.lexicon for model in (source, cutter) if model), None)

    def lexicon_for(utterances: Sequence[Utterance]) -> Lexicon:
        return given or default_lexicon(utterances, plan.units.english)

    utterances = read_corpora(corpora, lexicon=lexicon_for)
    check_corpus(utterances, words := lexicon_for(utterances))
    if not any(utterance.text for utterance in utterances):
        raise CorpusError("No row of the corpus has any text. Give the words of each recording.")
    seconds = durations(utterances)
    if recipe is None:
        plan = sized_recipe(float(seconds.sum()) / 3600)
    description = plan.description or f"Trained on {', '.join(dict.fromkeys(u.corpus for u in utterances))}"
    used = [model.fingerprint for model in (source, cutter, aligner, start) if model]
    settings = plan, lexicon and lexicon.read_bytes(), used
    with open_workshop(out, settings, utterances, jobs, progress, scheduler) as shop:
        uncut: list[str] = []
        seeded: list[str] = []
        if plan.cut and cutter:
            with shop.stage("Cutting out words"):
                utterances, uncut = cut_words(shop, utterances, plan.cut, cutter)
            seconds = durations(utterances)
            seeded = words_of(plan.cut, source) if source else []
        inventory = take_inventory(utterances, words, plan.units, seeded)
        aligner = aligner if aligner and aligner.lexicon is inventory.lexicon else None
        material = Material(shop, utterances, seconds, _analysis_for(plan, source or aligner, utterances))
        if not aligner:
            stages = SeededStages(plan, material, inventory, source) if source else Stages(plan, material, inventory)
            parameters, aligned = build(stages)
        if plan.network:
            aligner = aligner or Model(out.name, description, inventory.lexicon, parameters)
            parameters, aligned = build_network(plan, material, aligner, start)
        if parameters.decoding.calibration.coefficients == Calibration().coefficients:
            with shop.stage("Calibrating confidence"):
                parameters = calibrated(Model(out.name, description, inventory.lexicon, parameters), material)
        report = TrainingReport.of(material, aligned, parameters.hmms.gaussians)
        heard = {SILENCE}.union(*(np.unique(Speech.read(shard).contexts[:, UNIT]) for shard in aligned))
        inherited = start and start.parameters.hmms.tying is parameters.hmms.tying  # so it has heard them all before
        unheard = [name for unit, name in enumerate(parameters.hmms.tying.units) if unit not in heard and not inherited]
        write_model(out, description, inventory.lexicon, parameters)
    return replace(report, unaligned=list(dict.fromkeys(uncut + report.unaligned)), unheard=unheard)


def build(stages: Stages) -> tuple[Parameters, Shards]:
    """The model, and the corpus as it was aligned."""
    recipe, material, shop = stages.recipe, stages.material, stages.shop
    with shop.stage("Reading the audio", passes=2):
        front_end = stages.front_end()
        unaligned = stages.first_frames(front_end)
    monophones = stages.monophones(unaligned)
    if recipe.units.climb:
        stages = replace(stages, inventory=replace(stages.inventory, tying=monophones.tying))
    aligner, aligned = stages.alignments(monophones, unaligned)

    # The speech is seen in two views, as it is and warped, and every group has Gaussians for each.
    with shop.stage("Copying and warping", passes=4):
        audio = material.with_copies(aligned, stages.augmentation)
        jitter = recipe.augmentation.warp if recipe.augmentation.copies else 0.0
        cepstra = {BASE: material.cepstra("plain", audio, front_end, jitter=jitter)}
        if neutral_voice := stages.neutral_voice(front_end):
            cepstra[warped(BASE)] = material.cepstra("warped", audio, front_end, neutral_voice, jitter / 2)
    views = cepstra
    if bottleneck := stages.bottleneck([shard for shards in zip(*views.values(), strict=True) for shard in shards]):
        with shop.stage("Applying the bottleneck", passes=len(views)):
            views = {name: material.through(f"{name} features", bottleneck, shards) for name, shards in views.items()}
        front_end = replace(front_end, bottleneck=bottleneck)
    mixed = [each[number % len(each)] for number, each in enumerate(zip(*views.values(), strict=True))]
    trunk = stages.trunk(aligner, mixed)
    sharp = stages.boosted_mmi(trunk, mixed)

    seen = cache(partial(selectors.glimpses, shop, front_end, material.sample(audio, hours=12), warped=False))
    with shop.stage("Grouping voices", passes=15):
        groups = routes.find_groups(stages, monophones, aligned, seen)
    everyone = {BASE: Group(np.ones(len(material.utterances), bool))} | groups
    found: dict[str, Gaussians] = {}
    with shop.stage("Adapting to each group", passes=2 * len(views) * len(everyone)):
        for view, shards in views.items():
            for name, gaussians in adapt_groups(shop, view, trunk, shards, everyone, recipe.voices.tau).items():
                found[name if view == BASE else warped(name)] = sharpened(gaussians, trunk.gaussians, sharp.gaussians)
    base = found.pop(BASE).compact()

    with shop.stage("Preparing routes, rejection and enrolment", passes=14):
        warper = None
        if neutral_voice:
            warper = Warper(neutral_voice.compact(), stages.neutral_states(trunk, cepstra[warped(BASE)]).compact())
        free = stages.free_loop(trunk, mixed)
        parameters = Parameters(
            front_end,
            replace(trunk, gaussians=base),
            replace(free, gaussians=free.gaussians.compact()),
            {name: Variant.between(base, gaussians) for name, gaussians in found.items()},
            routes.make_router(stages, groups, warper, seen),
            stages.decoding,
            prepare_aids(shop, trunk, [*views.values()][-1], [utterance.speaker for utterance in material.utterances]),
        )
    return parameters, aligned


def _model(setting: str, name_or_folder: str) -> Model:
    shipped = shipped_folders()
    if not (folder := shipped.get(name_or_folder, Path(name_or_folder))).is_dir():
        raise CorpusError(
            f"The recipe's `{setting}` is {name_or_folder!r}. Give a model's folder, or one of: {', '.join(shipped)}."
        )
    return read_model(folder)


def _network_models(network: Network) -> tuple[Model, Model | None]:
    """The aligner, and the model to go on from, unless the pupil is one from Hugging Face."""
    if missing := [name for name in ("torch", "onnx") if not find_spec(name)]:
        raise CorpusError(
            f"Training a network needs {' and '.join(missing)}. Install allears with its `network` extra."
        )
    aligner, name = _model("network.aligner", network.aligner), network.pupil.encoder
    if aligner.rate != RATE:
        raise CorpusError(f"The recipe's `network.aligner` must be a model of {RATE:,} Hz, such as en-fast.")
    if "/" in name and not Path(name).is_dir():
        return aligner, None
    start = aligner if name == network.aligner else _model("network.pupil.encoder", name)
    if not start.parameters.front_end.encoder:
        raise CorpusError(f"The recipe's `network.pupil.encoder` is {name!r}, which has no network. Give `en`.")
    return aligner, start


def durations(utterances: Sequence[Utterance]) -> Floats:
    return np.array([(u.end or audio_duration(u.audio)) - (u.start or 0) for u in utterances])


def _analysis_for(plan: Recipe, source: Model | None, utterances: Sequence[Utterance]) -> Analysis:
    """Unless something settles it, 8 kHz where most of the speech has come through a telephone."""
    if source:
        return source.parameters.front_end.analysis
    if plan.analysis or plan.network:
        return plan.analysis or Analysis()
    sample = utterances[:: len(utterances) // 20 + 1]
    narrow = 2 * sum(is_narrowband(utterance.load()) for utterance in sample) > len(sample)
    return Analysis(rate=8000, filters=23) if narrow else Analysis()
