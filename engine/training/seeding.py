"""Whole words that start from another model: its features as they are, and its triphones laid end to end."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from engine.acoustics.gaussians import Gaussians
from engine.acoustics.hmms import Hmms
from engine.acoustics.tying import ALONE, FIRST, LAST, SILENCE, Tying
from engine.adaptation.map import map_adapt
from engine.arrays import Ints
from engine.frontend.bottleneck import Bottleneck
from engine.frontend.features import FrontEnd
from engine.model import Decoding, Model
from engine.training import mixtures, passes
from engine.training.stages import Stages
from engine.training.workshop import Shards

_ROUNDS = 4


def seed_states(words: Tying, source: Model) -> Ints:
    """(states,): the tied state of `source` that each state of `words` starts as."""
    phones = source.parameters.hmms.tying
    spelled = [[SILENCE], *([phones.index[p] for p in source.lexicon.pronounce(w)[0]] for w in words.units[1:])]
    contexts = []
    for state, (unit, step) in enumerate(words.owners):
        left, right = np.argwhere(words.table[unit, ALONE, ..., step] == state)[0]
        said = [spelled[(words.left == left).argmax()][-1], *spelled[unit], spelled[(words.right == right).argmax()][0]]
        last = len(said) - 2
        chain = [
            (said[at], FIRST * (at == 1) + LAST * (at == last), said[at - 1], said[at + 1], own_step)
            for at in range(1, last + 1)
            for own_step in range(phones.lengths[said[at]])
        ]
        contexts.append(chain[int((step + 0.5) * len(chain) / words.lengths[unit])])
    return phones.states(np.array(contexts))


@dataclass(frozen=True, eq=False)
class SeededStages(Stages):
    """A word that the corpus lacks keeps the states that it was seeded with."""

    source: Model

    @property
    def decoding(self) -> Decoding:
        return self.recipe.decoding or self.source.parameters.decoding

    def front_end(self) -> FrontEnd:
        return replace(self.source.parameters.front_end, bottleneck=None)

    def first_frames(self, front_end: FrontEnd) -> Shards:
        cepstra, bottleneck = super().first_frames(front_end), self.source.parameters.front_end.bottleneck
        return self.material.through("features", bottleneck, cepstra) if bottleneck else cepstra

    def monophones(self, unaligned: Shards) -> Hmms:
        return self._seeded(self.inventory.tying)

    def alignments(self, monophones: Hmms, unaligned: Shards) -> tuple[Hmms, Shards]:
        with self.shop.stage("Aligning"):
            return monophones, self.align("alignment", monophones, unaligned)

    def neutral_voice(self, front_end: FrontEnd) -> Gaussians | None:
        warper = self.source.parameters.router.warper
        return warper.neutral_voice if warper and self.recipe.voices.vtln else None

    def neutral_states(self, trunk: Hmms, cepstra: Shards) -> Gaussians:
        warper = self.source.parameters.router.warper
        assert warper, "there is no neutral voice without one"
        return mixtures.of_states(warper.neutral_states, seed_states(trunk.tying, self.source))

    def bottleneck(self, shards: Shards) -> Bottleneck | None:
        return self.source.parameters.front_end.bottleneck

    def trunk(self, aligner: Hmms, shards: Shards) -> Hmms:
        with self.shop.stage("Growing mixtures", passes=_ROUNDS + 3):
            return self.shop.keep("mixtures", Hmms, partial(self._adapted, aligner, shards))

    def free_loop(self, trunk: Hmms, shards: Shards) -> Hmms:
        return self.source.parameters.free

    def _seeded(self, tying: Tying) -> Hmms:
        hmms = self.source.parameters.hmms
        return Hmms(hmms.projection, tying, mixtures.of_states(hmms.gaussians, seed_states(tying, self.source)))

    def _adapted(self, aligner: Hmms, shards: Shards) -> Hmms:
        tying = self.tie(aligner.projection, shards, self.states)
        hmms = self._seeded(passes.transitions(self.shop, "mixtures", tying, shards, shared=True))
        stats, sizes = passes.statistics(self.shop, "mixtures", hmms, shards), np.diff(hmms.gaussians.starts)
        prior = passes.towards(hmms.gaussians, stats, tying, self.size, sizes, 1.0, np.random.default_rng(0))
        hmms = replace(hmms, gaussians=prior)
        for _ in range(_ROUNDS):
            stats = passes.statistics(self.shop, "mixtures", hmms, shards)
            gaussians = map_adapt(prior, stats, tau=self.recipe.mixtures.tau, variances=True, weights=True)
            hmms = replace(hmms, gaussians=gaussians)
        return hmms
