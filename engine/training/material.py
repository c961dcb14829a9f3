"""The corpus as training sees it: audio in shards, the copies made of it, and their cepstra."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from engine.acoustics.gaussians import Gaussians
from engine.adaptation.vtln import Glimpse
from engine.arrays import Floats, Hertz
from engine.frontend.audio import Audio
from engine.frontend.bottleneck import Bottleneck
from engine.frontend.cepstra import cepstra_of
from engine.frontend.features import FrontEnd, speech_mean
from engine.frontend.spectrum import Analysis, spectrum_of
from engine.training.augment import Augmentation, augmented, copies_of
from engine.training.corpus import Utterance
from engine.training.recutting import stretched
from engine.training.shards import Piece, Speech, Take, Waveforms
from engine.training.stopping import check_stop
from engine.training.workshop import Shards, Workshop

_SHARD_SECONDS = 900
_FEWEST_SHARDS = 4
_MOST_NOISES = 200


@dataclass(frozen=True, eq=False)
class Material:
    """Each shard is a random draw from the whole corpus, so the first few are a fair sample of it."""

    shop: Workshop
    utterances: Sequence[Utterance]
    seconds: Floats  # of each utterance
    analysis: Analysis

    @property
    def hours(self) -> float:
        return float(self.seconds.sum()) / 3600

    @cached_property
    def audio(self) -> Shards:
        count = min(len(self.utterances), max(_FEWEST_SHARDS, round(self.seconds.sum() / _SHARD_SECONDS)))
        order = np.random.default_rng(0).permutation(len(self.utterances))
        draws = [{row: self.utterances[row] for row in rows.tolist()} for rows in np.array_split(order, count)]
        return self.shop.shards("audio", partial(_decode, self.analysis.rate), draws)

    def sample(self, shards: Shards, hours: float) -> Shards:
        """Enough shards to come from that many hours of the corpus."""
        return shards[: max(1, round(len(self.audio) * hours / self.hours))]

    def front_end(self) -> FrontEnd:
        spectra = (
            spectrum_of(take.audio, self.analysis) for take in Waveforms.read(self.audio[0]).takes(self.analysis.rate)
        )
        means = [speech_mean(cepstra_of(each, self.analysis), each.speech) for each in spectra]
        return FrontEnd(self.analysis, np.mean(means, axis=0))

    def noises(self) -> list[Audio]:
        """The start of each recording in which nothing is said."""
        silent = [utterance for utterance in self.utterances if not utterance.text.strip()][:_MOST_NOISES]
        rate = self.analysis.rate
        return [Audio(noise.load().resampled(rate).samples[: 20 * rate].copy(), rate) for noise in silent]

    def with_copies(self, aligned: Shards, chances: Augmentation) -> Shards:
        """The audio that aligned, with its contexts and its altered copies."""
        rate, noises = self.analysis.rate, self.noises() if chances.copies else []
        copies = copies_of(self.seconds, [utterance.speaker for utterance in self.utterances], chances.copies)
        pairs = list(zip(self.audio, aligned, strict=True))
        return self.shop.shards("copies", partial(_copy, rate, copies, noises, chances), pairs)

    def cepstra(
        self, name: str, audio: Shards, front_end: FrontEnd, neutral_voice: Gaussians | None = None, jitter: float = 0.0
    ) -> Shards:
        """Warped as recognition would warp them, given a `neutral_voice`, and then at random by about `jitter`."""
        return self.shop.shards(name, partial(_analyse, front_end, neutral_voice, jitter), audio)

    def through(self, name: str, bottleneck: Bottleneck, shards: Shards) -> Shards:
        return self.shop.shards(name, partial(_narrow, bottleneck), shards)


def _decode(rate: Hertz, draw: dict[int, Utterance]) -> Waveforms:
    takes = []
    for row, utterance in draw.items():
        check_stop()
        takes.append(Take(row, utterance.load().resampled(rate)))
    return Waveforms.of(takes)


def _copy(
    rate: Hertz, copies: Floats, noises: list[Audio], chances: Augmentation, pair: tuple[Path, Path]
) -> Waveforms:
    audio, contexts = Waveforms.read(pair[0]), {piece.row: piece.contexts for piece in Speech.read(pair[1]).pieces()}
    rng = np.random.default_rng(audio.rows)
    clean = [Take(take.row, take.audio, contexts[take.row]) for take in audio.takes(rate) if take.row in contexts]
    return Waveforms.of(
        [*clean, *(c for take in clean for c in augmented(take, copies[take.row], noises, chances, rng))]
    )


def _analyse(front_end: FrontEnd, neutral_voice: Gaussians | None, jitter: float, shard: Path) -> Speech:
    audio, pieces = Waveforms.read(shard), []
    rng = np.random.default_rng(audio.rows)
    for take in audio.takes(front_end.analysis.rate):
        spectrum = spectrum_of(take.audio, front_end.analysis)
        warp = Glimpse(spectrum, front_end).warp(neutral_voice) if neutral_voice else 0.0
        cepstra = front_end.cepstra(spectrum, round(rng.normal(warp, jitter), 2))
        pieces.append(Piece(take.row, stretched(cepstra, len(take.contexts) or len(cepstra)), take.contexts))
    return Speech.of(pieces, front_end.analysis.cepstra)


def _narrow(bottleneck: Bottleneck, shard: Path) -> Speech:
    speech = Speech.read(shard)
    pieces = [replace(piece, cepstra=bottleneck.features(piece.cepstra)) for piece in speech.pieces()]
    return Speech.of(pieces, bottleneck.outputs)
