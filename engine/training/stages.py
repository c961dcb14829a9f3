"""The stages that lead from audio to the Gaussians of all voices. Each is kept once it is done."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from engine.acoustics.hmms import Hmms
from engine.acoustics.tying import Tying
from engine.arrays import Floats
from engine.frontend.bottleneck import Bottleneck
from engine.frontend.features import delta_projection
from engine.training import flat_start, mmi, passes
from engine.training.material import Material
from engine.training.passes import Size
from engine.training.perceptron import Learner, band_masks
from engine.training.recipe import Recipe
from engine.training.shards import Speech
from engine.training.tree import tie_states
from engine.training.units import Inventory
from engine.training.workshop import Shards, Workshop

_FEWEST_FRAMES = 100  # in a tied state
_SHUFFLED_SHARDS = 4
_BOTTLENECK_CLASSES = 1000


@dataclass(frozen=True, eq=False)
class Stages:
    recipe: Recipe
    material: Material
    inventory: Inventory

    @property
    def shop(self) -> Workshop:
        return self.material.shop

    @property
    def states(self) -> int:
        return self.recipe.mixtures.states or round(700 * self.material.hours**0.5)

    @property
    def size(self) -> Size:
        asked, scale = self.recipe.mixtures, max(self.material.hours, 0.05) ** 0.25
        gaussians = asked.gaussians or 4 * scale
        return Size(gaussians, asked.pause or round(4 * gaussians), 0.0 if asked.even else 0.25)

    @property
    def deltas(self) -> Floats:
        return delta_projection(self.material.analysis.cepstra, self.recipe.features.terms)

    def monophones(self, unaligned: Shards) -> Hmms:
        """Baum-Welch from a flat start. Short utterances give it less room to go wrong."""

        def train() -> Hmms:
            sample = self.material.sample(unaligned, hours=2.5)
            longest = round(100 * max(6, np.quantile(self.material.seconds, 0.6)))
            flat = flat_start.flat_start(self.shop, self.deltas, self.inventory.tying, sample)
            size = Size(min(8, 2 * self.size.per_state), 16, 0.0)
            return flat_start.baum_welch(self.shop, flat, self.inventory.transcripts, sample, size, longest)

        return self.shop.keep("monophones", Hmms, train)

    def alignments(self, monophones: Hmms, unaligned: Shards) -> tuple[Hmms, Shards]:
        """Better HMMs and better alignments in turn. Gives the last of each."""
        size, states, lda = self.size, self.states, self.recipe.features.lda
        aligned = self._align("first alignment", monophones, self.material.sample(unaligned, hours=4))
        small = replace(size, per_state=min(5, size.per_state))
        hmms = self.shop.keep("deltas", Hmms, lambda: self._fit("deltas", self.deltas, aligned, states // 2, small))
        aligned = self._align("second alignment", hmms, unaligned)

        def train() -> Hmms:
            projection = self.discriminant(hmms.tying, aligned) if lda else self.deltas
            return self._fit("tied states", projection, aligned, states, size)

        hmms = self.shop.keep("tied states", Hmms, train)
        return hmms, self._align("last alignment", hmms, unaligned)

    def discriminant(self, tying: Tying, shards: Shards) -> Floats:
        sample = self.material.sample(shards, hours=4)
        return passes.discriminant_projection(self.shop, "LDA and MLLT", tying, sample, self.recipe.features.lda)

    def bottleneck(self, shards: Shards) -> Bottleneck:
        settings = self.recipe.bottleneck
        tying = self.shop.keep("classes", Tying, lambda: self._tie(self.deltas, shards[:16], _BOTTLENECK_CLASSES))
        shape = settings.width, settings.layers, settings.outputs, tying.size
        learner = Learner.start(shape, Speech.read(shards[0]).cepstra.std(axis=0))
        rounds = max(1, round(settings.epochs * len(shards) / _SHUFFLED_SHARDS))
        order = np.concatenate([np.random.default_rng(n).permutation(shards) for n in range(int(settings.epochs) + 5)])

        masks = band_masks(self.material.analysis)

        def learn(done: int) -> Learner:
            drawn = order[done * _SHUFFLED_SHARDS :][:_SHUFFLED_SHARDS]
            speech = Speech.of([piece for shard in drawn for piece in Speech.read(shard).pieces()], len(learner.spread))
            learner.learn(speech, tying, (done / rounds, (done + 1) / rounds), masks, np.random.default_rng(done))
            return learner

        for done in range(rounds):
            self.shop.progress("bottleneck", done, rounds)
            learner = self.shop.keep(f"bottleneck-{done}", Learner, partial(learn, done))
        self.shop.progress("bottleneck", rounds, rounds)
        return learner.bottleneck()

    def trunk(self, aligner: Hmms, shards: Shards) -> Hmms:
        """The final states and Gaussians. With new speech or new features they start afresh."""

        def train() -> Hmms:
            if not (self.recipe.augmentation.copies or self.recipe.bottleneck.epochs):
                return passes.grow(self.shop, "mixtures", aligner, shards, self.size, rounds=3)
            learnt = self.recipe.features.lda or self.recipe.bottleneck.epochs
            projection = self.discriminant(aligner.tying, shards) if learnt else self.deltas
            return self._fit("mixtures", projection, shards, self.states, self.size)

        return self.shop.keep("mixtures", Hmms, train)

    def free_loop(self, trunk: Hmms, shards: Shards) -> Hmms:
        def train() -> Hmms:
            sample = self.material.sample(shards, hours=4)
            first = passes.first_gaussians(self.shop, "phone loop", trunk.projection, self.inventory.tying, sample)
            return passes.grow(
                self.shop, "phone loop", first, sample, Size(min(8, 2 * self.size.per_state), 24), rounds=6
            )

        return self.shop.keep("phone loop", Hmms, train)

    def boosted_mmi(self, hmms: Hmms, shards: Shards) -> Hmms:
        """Each round hears another part of the speech, where there is enough."""
        settings = self.recipe.mmi
        part = len(self.material.sample(shards, hours=3))

        def improve(done: int) -> Hmms:
            job = partial(mmi.contest, hmms, mmi.rival_graph(self.inventory.transcripts, hmms, settings), settings)
            heard = [shards[(done * part + number) % len(shards)] for number in range(part)]
            stats = self.shop.total(f"boosted MMI {done + 1}", job, heard)
            return replace(hmms, gaussians=mmi.extended_baum_welch(hmms.gaussians, stats, settings))

        for done in range(settings.rounds):
            hmms = self.shop.keep(f"boosted MMI-{done}", Hmms, partial(improve, done))
        return hmms

    def _align(self, stage: str, hmms: Hmms, shards: Shards) -> Shards:
        return self.shop.shards(stage, partial(self.inventory.transcripts.align, hmms), shards)

    def _tie(self, projection: Floats, shards: Shards, states: int) -> Tying:
        if self.recipe.units.context == "none":
            return self.inventory.tying
        stats = passes.context_statistics(self.shop, "decision trees", projection, shards)
        return tie_states(stats, self.inventory.tying, states=states, fewest_frames=_FEWEST_FRAMES)

    def _fit(self, stage: str, projection: Floats, shards: Shards, states: int, size: Size) -> Hmms:
        sample = self.material.sample(shards, hours=12)
        first = passes.first_gaussians(self.shop, stage, projection, self._tie(projection, sample, states), sample)
        grown = passes.grow(self.shop, stage, first, sample, size, rounds=4 + round(1.5 * np.log2(size.per_state)))
        return grown if sample == shards else passes.grow(self.shop, stage, grown, shards, size, rounds=2)
