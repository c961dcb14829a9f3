"""One utterance as one model hears it: routed, turned into features, and ready to be searched."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from engine.acoustics.gaussians import Scorer
from engine.adaptation.ages import GENERATIONS
from engine.adaptation.mllr import transform
from engine.adaptation.router import BASE, Choice, generation_of, warped
from engine.adaptation.speaker import Profile
from engine.adaptation.vtln import Glimpse
from engine.arrays import Floats
from engine.enrolment.changes import scorers_for
from engine.errors import LimitError
from engine.frontend.spectrum import Spectrum
from engine.model import Model
from engine.results import Generation, Route, Routing
from engine.search.decode import ALIGNING, decode, transcript_graph
from engine.search.graph import EVERY_FRAME, Pace, SearchGraph
from engine.search.lattice import Lattice, StatePath
from engine.search.viterbi import Beam

MAX_ALIGNED_WORDS = 10_000
_FREE_BEAM = Beam(width=40.0, lattice=0.0)


@dataclass(frozen=True, eq=False)
class Heard:
    lattice: Lattice
    route: Route
    group: str = BASE


@dataclass(frozen=True, eq=False)
class Hearing:
    model: Model
    choice: Choice
    features: Floats  # (frames, dimensions)
    scorers: Mapping[str, Scorer]  # for each of the choice's groups
    speaker: str | None = None
    free_scorer: Scorer | None = None  # where a speaker has their own
    feature_transform: Floats | None = None  # a speaker's fMLLR

    @classmethod
    def routed(
        cls,
        model: Model,
        spectrum: Spectrum,
        routing: Routing = "auto",
        generation: Generation | None = None,
        gender: str | None = None,
        warp: float | None = None,
    ) -> Self:
        glimpse = Glimpse(spectrum, model.parameters.front_end)
        return cls.chosen(model, spectrum, model.parameters.router.choose(routing, glimpse, generation, gender, warp))

    @classmethod
    def chosen(cls, model: Model, spectrum: Spectrum, choice: Choice) -> Self:
        scorers = {group: model.scorer(choice.variant(group)) for group in choice.groups}
        return cls(model, choice, model.features(spectrum, choice.warp), scorers)

    @classmethod
    def adapted(cls, model: Model, spectrum: Spectrum, profile: Profile) -> Self:
        """By the route that the profile's transforms were estimated on."""
        choice = Choice(profile.method, (profile.variant.removesuffix(warped("")),), profile.warp)
        scorers, matrix = scorers_for(model, profile), profile.arrays.get("features")
        features = _transformed(model.features(spectrum, choice.warp), matrix)
        return cls(model, choice, features, {choice.groups[0]: scorers.states}, None, scorers.free, matrix)

    def features_of(self, spectrum: Spectrum, stretch: slice) -> Floats:
        """A stretch of more audio, by the same route."""
        return _transformed(self.model.features(spectrum, self.choice.warp, stretch), self.feature_transform)

    def search(self, graph: SearchGraph, beam: Beam) -> Heard | None:
        """The lattice of the group that fits best, so that one utterance keeps one set of Gaussians."""
        lattices = {group: decode(graph, scorer, self.features, beam) for group, scorer in self.scorers.items()}
        found = [Heard(lattice, self.route(group), group) for group, lattice in lattices.items() if lattice]
        return max(found, key=lambda heard: heard.lattice.score, default=None)

    def align(self, words: Sequence[str], beam: Beam = ALIGNING) -> Heard | None:
        if len(words) > MAX_ALIGNED_WORDS:
            raise LimitError(f"The text has over {MAX_ALIGNED_WORDS:,} words. Align it in parts.")
        spellings = {word: self.model.lexicon.pronounce(word) for word in set(words)}
        return self.search(transcript_graph(words, spellings, self.model.parameters.hmms.tying), beam)

    @cached_property
    def free(self) -> StatePath | None:
        """The best path through the free phone loop. There is none for a few frames of audio."""
        return self.free_at(EVERY_FRAME)

    def free_at(self, pace: Pace) -> StatePath | None:
        scorer = self.free_scorer or self.model.free_scorer
        lattice = decode(self.model.free_loop(pace), scorer, self.features, _FREE_BEAM)
        return lattice.best if lattice else None

    def route(self, group: str = BASE) -> Route:
        method, warp = self.choice.method, self.choice.warp
        clustered = "cluster" in method or group not in (BASE, *GENERATIONS)
        return Route(self.model.name, method, group if clustered else None, generation_of(group), warp, self.speaker)


def _transformed(features: Floats, matrix: Floats | None) -> Floats:
    return features if matrix is None else transform(features, matrix)
