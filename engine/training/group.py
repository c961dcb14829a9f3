"""`allears adapt`: a model for a group of speakers, from one that was trained on others.

Each utterance is heard on its own route, and what that route got wrong is mended in the base Gaussians. Every variant
is a step from those, so all of them follow, and the group's children and adults are still told apart.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import chain
from operator import add
from pathlib import Path

import numpy as np

from engine.acoustics.gaussians import Gaussians
from engine.acoustics.hmms import Hmms
from engine.acoustics.statistics import Posteriors, Statistics, accumulate
from engine.adaptation.ages import AgeBands
from engine.adaptation.aids import Aids
from engine.adaptation.map import map_adapt
from engine.adaptation.speaker import Facts, Method, Recording
from engine.adaptation.vtln import CANDIDATES, Glimpse
from engine.enrolment.changes import changed, hmms_of
from engine.enrolment.methods import BEST, TAU, feature_statistics, feature_transform, move, statistics
from engine.enrolment.study import Labelled, Lesson
from engine.errors import CorpusError, InputError
from engine.model import Model, Parameters
from engine.recognizer import Recognizer
from engine.training.corpus import check_corpus, read_corpora
from engine.training.material import Material
from engine.training.shards import Waveforms
from engine.training.trainer import TrainingReport, durations
from engine.training.workshop import Progress, open_workshop
from model_store.files import write_model


@dataclass(frozen=True, eq=False)
class _Moments:
    base: Statistics
    free: Statistics

    def __add__(self, other: _Moments) -> _Moments:
        return _Moments(self.base + other.base, self.free + other.free)


@dataclass(frozen=True, eq=False)
class _Group:
    model: Model
    material: Material
    ages: AgeBands
    used: set[int]  # the rows that have been aligned so far

    def total[T](self, job: Callable[[Iterator[Lesson]], list[T]]) -> T:
        """One pass. `job` makes statistics, which add up, from the lessons of a shard."""
        found = self.material.shop.map("Listening to the group", lambda s: job(self._lessons(s)), self.material.audio)
        each = chain.from_iterable(found)
        if (first := next(each, None)) is None:
            raise CorpusError("No recording could be aligned with its text. Check that they match.")
        return reduce(add, each, first)

    def _lessons(self, shard: Path) -> Iterator[Lesson]:
        for take in Waveforms.read(shard).takes(self.model.rate):
            row = self.material.utterances[take.row]
            generation = self.ages.of(Facts(row.age, generation=row.generation))
            lesson = Lesson.of(self.model, Recording(take.audio, row.text, True, 0.0), generation, row.gender)
            if lesson.worded:
                self.used.add(take.row)
                yield lesson


def adapt_model(
    recognizer: Recognizer,
    model: str,
    corpora: Sequence[Path],
    out: Path,
    *,
    method: Method = "auto",
    progress: Progress = lambda *_: None,
) -> TrainingReport:
    """Rows with no text, or that do not align, are left out and reported."""
    source, steps = recognizer.models[model], BEST if method == "auto" else method
    if method == "vtln" and not source.parameters.router.warper:
        raise InputError(f"The model {model!r} was trained with no warping, so it has no vtln. Choose another method.")
    utterances = read_corpora(corpora, lexicon=source.lexicon)
    check_corpus(utterances, source.lexicon)
    with open_workshop(out, source.rate, utterances, None, progress) as shop:
        material = Material(shop, utterances, durations(utterances), source.parameters.front_end.analysis)
        group = _Group(source, material, recognizer.ages, set())
        adapt = _warping if method == "vtln" else _transforming if method == "fmllr" else partial(_moving, method=steps)
        parameters, names = adapt(group), ", ".join(dict.fromkeys(utterance.corpus for utterance in utterances))
        write_model(out, f"{source.description}. Adapted by {steps} to {names}", source.lexicon, parameters)
    unaligned = [utterance.origin for row, utterance in enumerate(utterances) if row not in group.used]
    return TrainingReport(unaligned, material.hours, parameters.hmms.tying.size, len(parameters.hmms.gaussians.weights))


def _moving(group: _Group, method: str) -> Parameters:
    parameters = group.model.parameters
    base, free = parameters.hmms, parameters.free

    def gather(lessons: Iterator[Lesson]) -> list[_Moments]:
        return [
            _Moments(
                _as_if_base(statistics(hmms, speech), hmms.gaussians, base.gaussians),
                statistics(free, speech.for_loop()),
            )
            for hmms, speech in _by_variant(group.model, lessons)
        ]

    stats = group.total(gather)
    return replace(
        parameters,
        hmms=replace(base, gaussians=changed(base, move(base, parameters.aids or Aids.of(base), stats.base, method))),
        free=replace(free, gaussians=changed(free, move(free, None, stats.free, method))),
    )


def _transforming(group: _Group) -> Parameters:
    """The matrix goes into the projection. That has no offset, so the means move the other way instead."""
    parameters = group.model.parameters
    stats = group.total(lambda lessons: [feature_statistics(*pair) for pair in _by_variant(group.model, lessons)])
    matrix = feature_transform(parameters.hmms.gaussians, stats)

    def through(hmms: Hmms) -> Hmms:
        gaussians = replace(hmms.gaussians, means=hmms.gaussians.means - matrix[-1])
        outputs = hmms.outputs and hmms.outputs.shifted(matrix[-1], hmms.gaussians, gaussians)
        return Hmms(hmms.projection @ matrix[:-1], hmms.tying, gaussians, outputs)

    return replace(parameters, hmms=through(parameters.hmms), free=through(parameters.free))


def _warping(group: _Group) -> Parameters:
    """Teach the estimate by ear the group's supervised warps, and make `auto` warp."""
    parameters, router = group.model.parameters, group.model.parameters.router
    assert router.warper
    voice = router.warper.neutral_voice

    def neutral(lesson: Lesson) -> Statistics:
        nearest = np.abs(np.subtract(CANDIDATES, lesson.warp() or 0.0)).argmin()
        cepstra = Glimpse(lesson.spectrum, parameters.front_end).cepstra[:, nearest, : voice.means.shape[1]]
        return accumulate(voice, cepstra, Posteriors.certain(np.zeros(len(cepstra), int)))

    stats = group.total(lambda lessons: list(map(neutral, lessons)))
    warper = replace(router.warper, neutral_voice=map_adapt(voice, stats, tau=TAU, variances=True, weights=True))
    auto = "+".join([*(step for step in router.steps("auto") if step not in ("none", "vtln")), "vtln"])
    return replace(parameters, router=replace(router, warper=warper, auto=auto, unwarped=()))


def _by_variant(model: Model, lessons: Iterator[Lesson]) -> Iterator[tuple[Hmms, Labelled]]:
    speech = defaultdict(list)
    for lesson in lessons:
        speech[lesson.hearing.choice.variant(lesson.group)].append(lesson.labelled(lesson.hearing.features))
    return ((hmms_of(model, variant), Labelled.joined(parts)) for variant, parts in speech.items())


def _as_if_base(stats: Statistics, variant: Gaussians, base: Gaussians) -> Statistics:
    """The moments of frames that lie about the base's Gaussians as these lie about the variant's."""
    scale = np.sqrt(base.variances / variant.variances, dtype=np.float64)
    shift, counts = base.means - scale * variant.means, stats.occupancy[:, None]
    second = scale**2 * stats.second + 2 * scale * shift * stats.first + counts * shift**2
    return replace(stats, first=scale * stats.first + counts * shift, second=second)
