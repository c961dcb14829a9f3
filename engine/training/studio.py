"""Speech for a network to learn from: recut, so that it cannot learn the texts, and altered in many ways."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.random import Generator

from engine.acoustics.tying import SILENCE, UNIT
from engine.arrays import Floats
from engine.frontend.audio import Audio
from engine.frontend.spectrum import FRAMES_PER_SECOND, Analysis, Spectrum, spectrum_of
from engine.training import channels
from engine.training.augment import copies_of
from engine.training.recutting import lone_word, shuffled, silent, stretched, word_spans
from engine.training.shards import Piece, Take, Waveforms
from engine.training.sounds import any_noise, through_codec
from engine.training.stopping import check_stop

SHORTEST, LONGEST = 16, 1024
"""Frames of an example, before its tempo is changed."""

_LONE_WORDS = 0.3  # for each second of speech
_USUAL_REPEATS = 20  # of one text

type Order = tuple[Path, int]
"""A shard of aligned audio, and the number of a copy of it, which seeds every choice."""

type Analyse = Callable[[Spectrum, float, Generator], Floats]
"""Gives the frames of a spectrum at a warp."""


def shares_of(seconds: Floats, speakers: Sequence[str], texts: Sequence[str]) -> Floats:
    """How often to use each utterance in an epoch: more for a speaker who said little, less for a common text.

    A network that often hears `up` alone, and never `off`, learns to hear `off` as `up`.
    """
    repeats = Counter(texts)
    shares = copies_of(seconds, speakers, 1) * [min(1, (_USUAL_REPEATS / repeats[text]) ** 0.6) for text in texts]
    return shares / np.average(shares, weights=seconds)


@dataclass(frozen=True, eq=False)
class Studio:
    analysis: Analysis
    shares: Floats  # for each row of the corpus
    noises: Sequence[Audio]
    telephone: float = 0.3  # the chance of a line

    def pieces(self, order: Order, analyse: Analyse) -> list[Piece]:
        """One copy of a shard, in a random order."""
        audio = Waveforms.read(order[0])
        rng, takes = np.random.default_rng([order[1], *audio.rows]), list(audio.takes(self.analysis.rate))
        talk = [take.audio for take in takes if take.audio.duration > 2]
        backgrounds = [any_noise(self.noises, talk, self.analysis.rate, rng) for _ in range(40)]
        pieces = [
            self._heard(_altered(cut, backgrounds, self.telephone, rng), tempo, analyse, rng)
            for take in takes
            for _ in range(int(self.shares[take.row] + rng.random()))
            for cut, tempo in self._cuts(take, rng)
            if len(cut.contexts) >= SHORTEST
        ]
        return [pieces[number] for number in rng.permutation(len(pieces))]

    def _cuts(self, take: Take, rng: Generator) -> Iterator[tuple[Take, float]]:
        """Each with the most that it may be slowed. A word said alone is much slower than one in a sentence."""
        words = len(word_spans(take.contexts))
        if words == 1 and rng.random() < 0.4:
            yield lone_word(take, rng) or take, 1.25
        else:
            yield _excerpt(shuffled(take, rng) if words > 1 and rng.random() < 0.4 else take, rng), 1.25
        spoken = (take.contexts[:, UNIT] != SILENCE).sum() / FRAMES_PER_SECOND
        for _ in range(rng.poisson(_LONE_WORDS * spoken) if words > 1 else 0):
            if word := lone_word(take, rng):
                yield word, 1.9
        if rng.random() < 0.04:
            noise = any_noise(self.noises, (), take.audio.rate, rng)
            yield silent(take.row, Audio(noise.samples[: round(rng.uniform(0.5, 5) * noise.rate)], noise.rate)), 1.25

    def _heard(self, take: Take, slowest: float, analyse: Analyse, rng: Generator) -> Piece:
        check_stop()
        warp = round(float(np.clip(rng.normal(0, 0.04), -0.1, 0.1)), 2) if rng.random() < 0.7 else 0.0
        heard = analyse(spectrum_of(take.audio, self.analysis), warp, rng)
        frames = int(len(heard) * (rng.uniform(0.8, slowest) if rng.random() < 0.6 else 1))
        return Piece(take.row, _interpolated(heard, frames), stretched(take.contexts, frames))


def _excerpt(take: Take, rng: Generator) -> Take:
    """All of it if that is short enough, and now and then only a window, as a stream has."""
    frames, hop = len(take.contexts), take.audio.rate // FRAMES_PER_SECOND
    length = min(frames, int(rng.integers(100, 400)) if rng.random() < 0.2 else LONGEST)
    first = int(rng.integers(frames - length + 1))
    samples = take.audio.samples[first * hop : (first + length) * hop]
    return Take(take.row, Audio(samples, take.audio.rate), take.contexts[first : first + length])


def _altered(take: Take, backgrounds: Sequence[Audio], telephone: float, rng: Generator) -> Take:
    audio = take.audio
    if rng.random() < 0.5:
        audio = channels.change_speed(audio, rng.uniform(0.87, 1.15))
    if rng.random() < 0.35:
        audio = channels.reverberate(audio, rng)
    if rng.random() < 0.6:
        audio = channels.add_noise(audio, backgrounds[int(rng.integers(len(backgrounds)))], rng.uniform(0, 30), rng)
    if rng.random() < 0.6:
        audio = channels.microphone(audio, rng)
    if rng.random() < 0.05:
        top = np.abs(audio.samples).max() * np.float32(rng.uniform(0.1, 0.6))
        audio = Audio(np.clip(audio.samples, -top, top), audio.rate)
    if rng.random() < 0.12 and (spoken := take.contexts[:, UNIT] != SILENCE).any():
        audio = channels.gate(audio, spoken, rng)
    if rng.random() < telephone:
        audio = channels.telephone(audio, rng)
        audio = through_codec(audio, rng) if rng.random() < 0.25 else audio
    return Take(take.row, audio, take.contexts)


def _interpolated(heard: Floats, frames: int) -> Floats:
    if frames == len(heard):
        return heard
    places = np.clip((np.arange(frames) + 0.5) * len(heard) / frames - 0.5, 0, len(heard) - 1.001)
    before = places.astype(int)
    return heard[before] + (places - before).astype(np.float32)[:, None] * (heard[before + 1] - heard[before])
