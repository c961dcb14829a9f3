"""The stages that lead from audio to the Gaussians of all voices. Each is kept once it is done."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from engine.acoustics.gaussians import Gaussians
from engine.acoustics.hmms import Hmms
from engine.acoustics.tying import Tying
from engine.arrays import Floats
from engine.errors import CorpusError
from engine.frontend.bottleneck import Bottleneck
from engine.frontend.features import FrontEnd, delta_projection
from engine.model import Decoding
from engine.search.graph import Weights
from engine.search.viterbi import Beam
from engine.training import climbing, flat_start, mmi, passes, selectors
from engine.training.augment import Augmentation
from engine.training.edges import tie_edges
from engine.training.material import Material
from engine.training.passes import Size
from engine.training.perceptron import Learner, band_masks, draws_of
from engine.training.recipe import Recipe
from engine.training.shards import Speech
from engine.training.transcripts import NOTHING_ALIGNS
from engine.training.tree import tie_states
from engine.training.units import Inventory
from engine.training.workshop import Shards, Workshop

_FEWEST_FRAMES = 100  # in a tied state
_MOST_HOURS = 16  # past which a model that is sized to its corpus stops growing, and so does memory
_BOTTLENECK_CLASSES = 1000
_SHARP = Decoding(ngram=Weights(40.0, 20.0), rules=Weights(18.0, 20.0), beam=Beam(width=420.0, lattice=150.0))
"""For the scores behind a bottleneck, which are about twice as far apart as those of cepstra."""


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
        return self.recipe.mixtures.states or round(700 * min(self.material.hours, _MOST_HOURS) ** 0.5)

    @property
    def size(self) -> Size:
        asked, scale = self.recipe.mixtures, min(max(self.material.hours, 0.05), _MOST_HOURS) ** 0.25
        gaussians = asked.gaussians or 4 * scale
        return Size(gaussians, asked.pause or round(4 * gaussians), 0.0 if asked.even else 0.25, asked.pooling)

    @property
    def deltas(self) -> Floats:
        return delta_projection(self.material.analysis.cepstra, self.recipe.features.terms)

    @property
    def augmentation(self) -> Augmentation:
        """Baum-Welch goes by each row's whole text, so it cannot use a word that was cut out of it."""
        asked = self.recipe.augmentation
        return replace(asked, lone_words=0.0) if self.recipe.mixtures.baum_welch else asked

    @property
    def decoding(self) -> Decoding:
        return self.recipe.decoding or (_SHARP if self.recipe.bottleneck.epochs else Decoding())

    def front_end(self) -> FrontEnd:
        """With no bottleneck yet."""
        return self.shop.keep("front end", FrontEnd, self.material.front_end)

    def first_frames(self, front_end: FrontEnd) -> Shards:
        """The corpus as the first HMMs hear it."""
        return self.material.cepstra("cepstra", self.material.audio, front_end)

    def monophones(self, unaligned: Shards) -> Hmms:
        """Units with no context, by Baum-Welch from a flat start. Short utterances give it less room to go wrong."""
        size = Size(min(8, 2 * self.size.per_state), 16, 0.0)

        def train() -> Hmms:
            sample = self.material.sample(unaligned, hours=2.5)
            longest = round(100 * max(6, float(np.quantile(self.material.seconds, 0.6))))
            flat = flat_start.flat_start(self.shop, self.deltas, self.inventory.tying, sample)
            splits = flat_start.FROM_FLAT
            return flat_start.baum_welch(self.shop, flat, self.inventory.transcripts, sample, size, splits, longest)

        with self.shop.stage("Starting from flat", passes=1 + len(flat_start.FROM_FLAT)):
            hmms = self.shop.keep("monophones", Hmms, train)
        if not (sweeps := self.recipe.units.climb):
            return hmms
        with self.shop.stage("Choosing state counts", passes=2 * sweeps * len(hmms.tying.units)):
            return self.shop.keep("state counts", Hmms, partial(self._climb, hmms, unaligned, size))

    def alignments(self, monophones: Hmms, unaligned: Shards) -> tuple[Hmms, Shards]:
        """Better HMMs and better alignments in turn. Gives the last of each."""
        size, states, lda = self.size, self.states, self.recipe.features.lda
        with self.shop.stage("Tying states", passes=11):
            aligned = self.align("first alignment", monophones, self.material.sample(unaligned, hours=4))
            small = replace(size, per_state=min(5, size.per_state))
            hmms = self.shop.keep("deltas", Hmms, partial(self._fit, self.deltas, aligned, states // 2, small))

        def train() -> Hmms:
            return self._fit(self._discriminant(hmms.tying, aligned) if lda else self.deltas, aligned, states, size)

        with self.shop.stage("Aligning", passes=15):
            aligned = self.align("second alignment", hmms, unaligned)
            hmms = self.shop.keep("tied states", Hmms, train)
            return hmms, self.align("last alignment", hmms, unaligned)

    def neutral_voice(self, front_end: FrontEnd) -> Gaussians | None:
        def train() -> Gaussians:
            sample = self.material.sample(self.material.audio, hours=3)
            return selectors.neutral_voice(selectors.glimpses(self.shop, front_end, sample, warped=True))

        return self.shop.keep("neutral voice", Gaussians, train) if self.recipe.voices.vtln else None

    def neutral_states(self, trunk: Hmms, cepstra: Shards) -> Gaussians:
        deltas, sample = delta_projection(self.material.analysis.cepstra), self.material.sample(cepstra, hours=12)
        return passes.first_gaussians(self.shop, "neutral states", deltas, trunk.tying, sample).gaussians

    def bottleneck(self, shards: Shards) -> Bottleneck | None:
        if not (settings := self.recipe.bottleneck).epochs:
            return None
        draws, masks = draws_of(shards, settings.epochs), band_masks(self.material.analysis)
        rounds = len(draws)

        def learn(done: int) -> Learner:
            width = len(learner.spread)
            parts = (Speech.of(Speech.read(shard).pieces()[part], width) for shard, part in draws[done])
            speech = Speech.of([piece for part in parts for piece in part.pieces()], width)
            learner.learn(speech, tying, (done / rounds, (done + 1) / rounds), masks, np.random.default_rng(done))
            return learner

        with self.shop.stage("Training the bottleneck", passes=1 + rounds) as stage:
            tying = self.shop.keep("classes", Tying, partial(self.tie, self.deltas, shards[:16], _BOTTLENECK_CLASSES))
            spoken = next(speech for speech in map(Speech.read, shards) if len(speech.rows))
            learner = Learner.start(settings, tying.size, spoken.cepstra.std(axis=0))
            for done in range(rounds):
                learner = self.shop.keep(f"bottleneck-{done}", Learner, partial(learn, done))
                stage.advance(1, 1)
        return learner.bottleneck()

    def trunk(self, aligner: Hmms, shards: Shards) -> Hmms:
        """The final states and Gaussians. They start afresh where there is more to do than to refine them."""
        recipe = self.recipe
        splits = flat_start.doubling(self.size, recipe.mixtures.baum_welch)

        def train() -> Hmms:
            if not (recipe.augmentation.copies or recipe.bottleneck.epochs or recipe.mmi.rounds or splits):
                return passes.grow(self.shop, "mixtures", aligner, shards, self.size, rounds=3)
            projection = self._discriminant(aligner.tying, shards) if recipe.features.lda else self.deltas
            if not splits:
                return self._fit(projection, shards, self.states, self.size)
            first = self._first(projection, self.material.sample(shards, hours=12), self.states)
            return flat_start.baum_welch(self.shop, first, self.inventory.transcripts, shards, self.size, splits)

        with self.shop.stage("Growing mixtures", passes=5 + (len(splits) or 8)):
            return self.shop.keep("mixtures", Hmms, train)

    def free_loop(self, trunk: Hmms, shards: Shards) -> Hmms:
        def train() -> Hmms:
            sample, size = self.material.sample(shards, hours=4), Size(min(8, 2 * self.size.per_state), 24)
            first = passes.first_gaussians(self.shop, "free loop", trunk.projection, self.inventory.tying, sample)
            return passes.grow(self.shop, "free loop", first, sample, size, rounds=6)

        return self.shop.keep("phone loop", Hmms, train)

    def boosted_mmi(self, hmms: Hmms, shards: Shards) -> Hmms:
        """Each round hears another part of the speech, where there is enough."""
        if not (settings := self.recipe.mmi).rounds:
            return hmms
        part = len(self.material.sample(shards, hours=3))

        def improve(done: int) -> Hmms:
            job = partial(mmi.contest, hmms, mmi.rival_graph(self.inventory.transcripts, hmms, settings), settings)
            heard = [shards[(done * part + number) % len(shards)] for number in range(part)]
            stats = self.shop.total("boosted MMI", job, heard)
            return replace(hmms, gaussians=mmi.extended_baum_welch(hmms.gaussians, stats, settings))

        with self.shop.stage("Boosted MMI", passes=settings.rounds):
            for done in range(settings.rounds):
                hmms = self.shop.keep(f"boosted MMI-{done}", Hmms, partial(improve, done))
        return hmms

    def align(self, name: str, hmms: Hmms, shards: Shards) -> Shards:
        transcripts = self.inventory.transcripts
        aligned = self.shop.shards(name, partial(transcripts.align, hmms), shards)
        if not any(transcripts.words[row] for shard in aligned for row in Speech.read(shard).rows):
            raise CorpusError(NOTHING_ALIGNS)
        return aligned

    def tie(self, projection: Floats, shards: Shards, states: int) -> Tying:
        units, base = self.recipe.units, self.inventory.tying
        if not units.context:
            return base
        stats = passes.context_statistics(self.shop, "contexts", projection, shards)
        if units.kind == "words":
            return tie_edges(stats, base, heads=units.heads, tails=units.tails, fewest_frames=_FEWEST_FRAMES)
        return tie_states(stats, base, states=states, fewest_frames=_FEWEST_FRAMES)

    def _climb(self, hmms: Hmms, unaligned: Shards, size: Size) -> Hmms:
        aligned = self.align("trial alignment", hmms, self.material.sample(unaligned, hours=1))
        held = climbing.held_back([utterance.speaker for utterance in self.material.utterances])
        transcripts, sweeps = self.inventory.transcripts, self.recipe.units.climb
        lengths = climbing.climb(self.shop, hmms, transcripts, aligned, held, self.decoding, sweeps)
        dealt = self.shop.shards("trial states", partial(climbing.redeal, hmms.tying.lengths, lengths), aligned)
        first = passes.first_gaussians(self.shop, "trials", self.deltas, climbing.resized(hmms.tying, lengths), dealt)
        return passes.grow(self.shop, "trials", first, dealt, size, rounds=6)

    def _discriminant(self, tying: Tying, shards: Shards) -> Floats:
        sample = self.material.sample(shards, hours=4)
        return passes.discriminant_projection(self.shop, "LDA and MLLT", tying, sample, self.recipe.features.lda)

    def _first(self, projection: Floats, shards: Shards, states: int) -> Hmms:
        tying, shared = self.tie(projection, shards, states), self.recipe.units.kind == "words"
        return passes.first_gaussians(self.shop, "mixtures", projection, tying, shards, shared=shared)

    def _fit(self, projection: Floats, shards: Shards, states: int, size: Size) -> Hmms:
        sample = self.material.sample(shards, hours=12)
        first = self._first(projection, sample, states)
        grown = passes.grow(self.shop, "mixtures", first, sample, size, rounds=4 + round(1.5 * np.log2(size.per_state)))
        return grown if sample == shards else passes.grow(self.shop, "mixtures", grown, shards, size, rounds=2)
