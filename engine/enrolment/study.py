"""A speaker's recordings as one model hears them: aligned, and then put on one route."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from engine.acoustics.hmms import Hmms
from engine.acoustics.statistics import Posteriors
from engine.acoustics.tying import SILENCE, UNIT
from engine.adaptation.router import Choice
from engine.adaptation.speaker import Recording
from engine.adaptation.vtln import Glimpse
from engine.arrays import Flags, Floats, Ints
from engine.errors import GrammarError
from engine.frontend.bandwidth import NARROW_BELOW, is_narrowband
from engine.frontend.spectrum import Spectrum, spectrum_of
from engine.hearing import Hearing
from engine.model import Model
from engine.results import Generation
from engine.search.decode import contexts_of

_PAUSE_WEIGHT = 0.1  # pauses tell of the room, and would outnumber any sound
_NO_CONTEXTS = np.empty((0, 5), np.int16)


@dataclass(frozen=True, eq=False)
class Labelled:
    """Frames, and what was said in each."""

    features: Floats  # (frames, dimensions)
    contexts: Ints  # (frames, 5)
    loop: Ints  # (frames, 5) in the free loop's units, which may be other ones

    @classmethod
    def joined(cls, parts: Sequence[Labelled]) -> Self:
        return cls(
            *map(np.concatenate, zip(*((part.features, part.contexts, part.loop) for part in parts), strict=True))
        )

    @property
    def spoken(self) -> Flags:
        return self.contexts[:, UNIT] != SILENCE

    def only(self, frames: Flags | Ints) -> Labelled:
        return Labelled(self.features[frames], self.contexts[frames], self.loop[frames])

    def for_loop(self) -> Labelled:
        return Labelled(self.features, self.loop, self.loop)

    def states(self, hmms: Hmms) -> Posteriors:
        states = Posteriors.certain(hmms.tying.states(self.contexts))
        states.weights[~self.spoken] = _PAUSE_WEIGHT
        return states


@dataclass(frozen=True, eq=False)
class Lesson:
    """One recording on its own route."""

    spectrum: Spectrum
    hearing: Hearing
    group: str  # of the hearing's, the one that fitted best
    contexts: Ints  # (frames, 5), or (0, 5) where the model cannot tell what was said
    worded: bool  # whether the contexts come from a text, and not from the free loop

    @classmethod
    def of(cls, model: Model, recording: Recording, generation: Generation | None, gender: str | None) -> Self:
        parameters = model.parameters
        spectrum = spectrum_of(recording.audio, parameters.front_end.analysis)
        hearing = Hearing.routed(model, spectrum, "auto", generation, gender)
        try:
            heard = hearing.align(words) if (words := model.lexicon.words(recording.text)) else None
        except GrammarError:
            heard = None
        if heard:
            return cls(spectrum, hearing, heard.group, contexts_of(heard.lattice.best, parameters.hmms.tying), True)
        # A loop of phones can follow any speech. A loop of whole words would force it into those words.
        units = parameters.hmms.tying.units[SILENCE + 1 :]
        whole_words = all(model.lexicon.lookup(unit) == ((unit,),) for unit in units)
        free = None if recording.text or whole_words or not _shares_units(model) else hearing.free
        contexts = contexts_of(free, parameters.free.tying) if free else _NO_CONTEXTS
        return cls(spectrum, hearing, hearing.choice.groups[0], contexts, False)

    def features(self, warp: float | None) -> Floats:
        hearing = self.hearing
        return hearing.features if warp == hearing.choice.warp else hearing.model.features(self.spectrum, warp)

    def labelled(self, features: Floats) -> Labelled:
        model, loop = self.hearing.model, self.contexts
        if not _shares_units(model):
            free = self.hearing.free
            loop = contexts_of(free, model.parameters.free.tying) if free else np.zeros_like(loop)
        return Labelled(features, self.contexts, loop)

    def warp(self) -> float | None:
        """Supervised where the words are known, and else by ear."""
        parameters = self.hearing.model.parameters
        front_end, tying = parameters.front_end, parameters.hmms.tying
        if not (warper := parameters.router.warper):
            return None
        if self.worded:
            return warper.supervised(self.spectrum, front_end, tying.states(self.contexts), tying)
        return Glimpse(self.spectrum, front_end).warp(warper.neutral_voice)


@dataclass(frozen=True, eq=False)
class Study:
    model: Model
    lessons: Sequence[Lesson]
    telephone: bool  # whether the model is wide-band, and all the speech came by telephone

    @classmethod
    def of(
        cls,
        model: Model,
        recordings: Sequence[Recording],
        generation: Generation | None = None,
        gender: str | None = None,
    ) -> Self:
        """A wide-band model passes over telephone speech, unless there is no other."""
        suited = [each for each in recordings if model.rate < NARROW_BELOW or not is_narrowband(each.audio)]
        return cls(model, [Lesson.of(model, each, generation, gender) for each in suited or recordings], not suited)

    @property
    def warps(self) -> list[float]:
        return [warp for lesson in self.lessons if (warp := lesson.warp()) is not None]

    @property
    def choice(self) -> Choice:
        """The usual route of the speech. Its warp is by ear, as the Gaussians' training speech had it."""
        seconds: Counter[str] = Counter()
        for lesson in self.lessons:
            seconds[lesson.group] += len(lesson.spectrum.power)
        group = seconds.most_common(1)[0][0]
        warps = [warp for lesson in self.lessons if (warp := lesson.hearing.choice.warp) is not None]
        if not warps or group in self.model.parameters.router.unwarped:
            return Choice("none", (group,))
        return Choice("none", (group,), round(float(np.mean(warps)), 2) + 0.0)

    def speech(self, *, worded: bool) -> list[Labelled]:
        """On the usual route: the lessons with words, or those with only the free loop's phones."""
        return [
            lesson.labelled(lesson.features(choice.warp))
            for choice in [self.choice]
            for lesson in self.lessons
            if lesson.worded == worded and (lesson.contexts[:, UNIT] != SILENCE).any()
        ]


def _shares_units(model: Model) -> bool:
    own, free = model.parameters.hmms.tying, model.parameters.free.tying
    return own.units == free.units and np.array_equal(own.lengths, free.lengths)
