"""What the network is trained on: altered and recut speech as bands, packed into rows of one length."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.random import Generator

from engine.acoustics.tying import SILENCE, UNIT, Tying
from engine.arrays import Floats, Ints
from engine.frontend.audio import Audio
from engine.frontend.bands import BANDS, STRIDE, bands_of
from engine.frontend.spectrum import FRAMES_PER_SECOND, Analysis, spectrum_of
from engine.training import channels
from engine.training.augment import copies_of
from engine.training.network.sounds import any_noise, through_codec
from engine.training.recutting import lone_word, shuffled, silent, stretched, word_spans
from engine.training.shards import Shard, Take, Waveforms

ROW = 1024
"""Frames. No example is longer, and the one that ends a row is cut short, as a window on long audio is."""
GAP = -1
"""The state of the `STRIDE` frames that keep examples apart."""
STEPS = 85
"""Bands are stored as bytes, with this many steps to a unit."""

_SHORTEST = 16  # frames
_LONE_WORDS = 0.3  # for each second of speech
_USUAL_REPEATS = 20  # of one text
_PRIOR_SHARE = 0.5


@dataclass(frozen=True, eq=False)
class Examples(Shard):
    """`starts` counts frames through all the rows."""

    bands: Ints  # (rows, ROW, BANDS) uint8
    states: Ints  # (rows, ROW) int16

    @classmethod
    def packed(cls, examples: Sequence[tuple[int, Floats, Ints]]) -> Self:
        """From each one's row of the corpus, bands and states. All begin on a multiple of `STRIDE`."""
        room = (sum(len(states) + STRIDE + _SHORTEST for *_, states in examples) // ROW + 1) * ROW
        all_bands, all_states, starts = np.zeros((room, BANDS), np.uint8), np.full(room, GAP, np.int16), [0]
        for _, bands, states in examples:
            at = starts[-1]
            length = min(len(states) // STRIDE * STRIDE, ROW - at % ROW)
            all_bands[at : at + length] = np.clip(np.rint((bands[:length] + 1) * STEPS), 0, 255)
            all_states[at : at + length] = states[:length]
            left = -(at + length) % ROW
            starts.append(at + length + (left if left < _SHORTEST else STRIDE))
        used = -(-starts[-1] // ROW) * ROW
        rows = np.array([row for row, *_ in examples], np.int64)
        return cls(rows, np.array(starts), all_bands[:used].reshape(-1, ROW, BANDS), all_states[:used].reshape(-1, ROW))


def classes_of(tying: Tying) -> Ints:
    """(states,) the state whose output each one uses. That is its own, but all of a pause's states sound alike."""
    pause = tying.owners[:, 0] == SILENCE
    return np.where(pause, pause.argmax(), np.arange(tying.size))


def state_counts(labels: Iterable[Ints], states: int) -> Floats:
    """The frames of each state in the examples, and a few more, so that none has no prior."""
    return 5.0 + np.sum([np.bincount(each[each != GAP], minlength=states) for each in labels], axis=0)


def discounts_of(counts: Floats) -> Floats:
    """What is taken off each state's logit, for its prior."""
    return _PRIOR_SHARE * np.log(counts / counts.sum())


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
    tying: Tying
    shares: Floats  # for each row of the corpus
    noises: Sequence[Audio]

    def examples(self, order: tuple[Path, int]) -> Examples:
        """One epoch's worth from a shard of aligned audio. The number is the epoch, and seeds every choice."""
        audio = Waveforms.read(order[0])
        rng, takes = np.random.default_rng([order[1], *audio.rows]), list(audio.takes(self.analysis.rate))
        talk = [take.audio for take in takes if take.audio.duration > 2]
        backgrounds = [any_noise(self.noises, talk, self.analysis.rate, rng) for _ in range(40)]
        examples = [
            self._heard(_altered(cut, backgrounds, rng), tempo, rng)
            for take in takes
            for _ in range(int(self.shares[take.row] + rng.random()))
            for cut, tempo in self._cuts(take, rng)
            if len(cut.contexts) >= _SHORTEST
        ]
        return Examples.packed([examples[number] for number in rng.permutation(len(examples))])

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

    def _heard(self, take: Take, slowest: float, rng: Generator) -> tuple[int, Floats, Ints]:
        warp = round(float(np.clip(rng.normal(0, 0.04), -0.1, 0.1)), 2) if rng.random() < 0.7 else 0.0
        bands = bands_of(spectrum_of(take.audio, self.analysis), self.analysis, warp)
        bands += np.float32(rng.normal(0, 0.05)) * (bands > -0.9)  # a gain, as if the level had been misjudged
        frames = int(len(bands) * (rng.uniform(0.8, slowest) if rng.random() < 0.6 else 1))
        states = classes_of(self.tying)[self.tying.states(stretched(take.contexts, frames))]
        return take.row, _interpolated(bands, frames), states


def _excerpt(take: Take, rng: Generator) -> Take:
    """All of it if that fits a row, and now and then only a window, as a stream has."""
    frames, hop = len(take.contexts), take.audio.rate // FRAMES_PER_SECOND
    length = min(frames, int(rng.integers(100, 400)) if rng.random() < 0.2 else ROW)
    first = int(rng.integers(frames - length + 1))
    samples = take.audio.samples[first * hop : (first + length) * hop]
    return Take(take.row, Audio(samples, take.audio.rate), take.contexts[first : first + length])


def _altered(take: Take, backgrounds: Sequence[Audio], rng: Generator) -> Take:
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
    if rng.random() < 0.3:
        audio = channels.telephone(audio, rng)
        audio = through_codec(audio, rng) if rng.random() < 0.25 else audio
    return Take(take.row, audio, take.contexts)


def _interpolated(bands: Floats, frames: int) -> Floats:
    if frames == len(bands):
        return bands
    places = np.clip((np.arange(frames) + 0.5) * len(bands) / frames - 0.5, 0, len(bands) - 1.001)
    before = places.astype(int)
    return bands[before] + (places - before).astype(np.float32)[:, None] * (bands[before + 1] - bands[before])
