"""A model: everything that training makes, and what is derived from it once for recognition."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from engine.acoustics.gaussians import Gaussians, Scorer
from engine.acoustics.hmms import Hmms
from engine.acoustics.tying import SILENCE, Tying
from engine.acoustics.variant import Variant
from engine.adaptation.aids import Aids
from engine.adaptation.router import BASE, Router, warped
from engine.arrays import Floats, Hertz
from engine.frontend.features import FrontEnd, project
from engine.frontend.spectrum import Spectrum
from engine.language.graph import WordGraph
from engine.language.lexicon import Lexicon
from engine.results import Routing
from engine.search.confidence import Calibration
from engine.search.graph import EVERY_FRAME, Pace, SearchGraph, Weights, compile_graph
from engine.search.viterbi import Beam

_FREE = Weights(language=0.0, word_penalty=8.0, pause_penalty=0.0)


@dataclass(frozen=True)
class Decoding:
    """The settings that are tuned on held-back speech."""

    ngram: Weights = Weights(language=18.0, word_penalty=12.0)  # for `arpa` and `sentences`
    rules: Weights = Weights(language=12.0, word_penalty=10.0)  # for `phrases`, `words` and `jsgf`
    beam: Beam = Beam()
    ngram_beam: Beam | None = None  # where an n-gram's heavier weights need a wider one
    calibration: Calibration = Calibration()
    pace: Pace = EVERY_FRAME  # of recognition. Alignment takes every frame
    ngram_pace: Pace | None = None  # where an n-gram's dearer search should take longer steps
    ngram_discount: float = 0.0  # how many more times an n-gram's search takes a network's priors off its scores

    @property
    def scale(self) -> float:
        """What turns a difference in score into log odds. An n-gram's best weight shows how overconfident they are."""
        return 1 / self.ngram.language


@dataclass(frozen=True, eq=False)
class Parameters:
    """What is stored. The names of these fields, and of their own, are the stored format."""

    front_end: FrontEnd
    hmms: Hmms
    free: Hmms  # small context-free HMMs on the same features, for the free phone loop
    variants: Mapping[str, Variant] = field(default_factory=dict)
    router: Router = field(default_factory=Router)
    decoding: Decoding = Decoding()
    aids: Aids | None = None


@dataclass(frozen=True, eq=False)
class Model:
    name: str
    description: str
    lexicon: Lexicon
    parameters: Parameters
    fingerprint: str = ""  # changes when the model's files do
    _scorers: dict[str, Scorer] = field(default_factory=dict, init=False, repr=False)
    _loops: dict[Pace, SearchGraph] = field(default_factory=dict, init=False, repr=False)

    @property
    def rate(self) -> Hertz:
        return self.parameters.front_end.analysis.rate

    @property
    def threshold(self) -> float:
        return self.parameters.decoding.calibration.threshold

    @property
    def routings(self) -> tuple[Routing, ...]:
        return self.parameters.router.routings

    def features(self, spectrum: Spectrum, warp: float | None, stretch: slice = slice(None)) -> Floats:
        frames = self.parameters.front_end.frames(spectrum, warp or 0.0, stretch)
        return project(frames, self.parameters.hmms.projection)

    def gaussians(self, variant: str) -> Gaussians:
        base = self.parameters.hmms.gaussians
        if self.parameters.hmms.outputs:  # a network has heard every warp, so a group needs no twin
            variant = variant.removesuffix(warped(""))
        return base if variant == BASE else self.parameters.variants[variant].of(base)

    def scorer(self, variant: str) -> Scorer:
        if variant not in self._scorers:
            self._scorers[variant] = self.parameters.hmms.scorer(self.gaussians(variant))
        return self._scorers[variant]

    @cached_property
    def ngram_tying(self) -> Tying:
        """A frame takes one transition, so that is where the `ngram_discount` of its state is charged."""
        hmms, share = self.parameters.hmms, self.parameters.decoding.ngram_discount
        if not hmms.outputs:
            return hmms.tying
        return replace(hmms.tying, transitions=hmms.tying.transitions - share * hmms.outputs.discounts[:, None])

    @cached_property
    def free_scorer(self) -> Scorer:
        return self.parameters.free.scorer(self.parameters.free.gaussians)

    def free_loop(self, pace: Pace) -> SearchGraph:
        """Any unit after any other: the best that audio can score with no grammar to obey."""
        if pace not in self._loops:
            tying = self.parameters.free.tying
            units = tying.units[SILENCE + 1 :]
            loop = WordGraph.loop(units, np.zeros(len(units), np.float32))
            self._loops[pace] = compile_graph(loop, {unit: [(unit,)] for unit in units}, tying, _FREE, pace)
        return self._loops[pace]
