"""More speech from the speech in hand: other rooms, microphones, lines and speeds, and words said alone.

A copy inherits the alignment of the clean recording, which is better than any that it could get for itself. Its
contexts also set its tempo: its cepstra are later stretched to their length.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import batched
from typing import Annotated

import numpy as np
from numpy.random import Generator
from pydantic import Field

from engine.acoustics.tying import SILENCE, UNIT
from engine.arrays import Floats
from engine.frontend.audio import Audio
from engine.frontend.spectrum import FRAMES_PER_SECOND
from engine.training import channels
from engine.training.recutting import listed, stretched, word_spans
from engine.training.shards import Take
from engine.training.stopping import check_stop

type _Chance = Annotated[float, Field(ge=0, le=1)]

_SHORTEST_WORD = 20  # frames: a word that is swallowed in a sentence is unlike any said alone
_WORDS_IN_A_LIST = 4


@dataclass(frozen=True)
class Augmentation:
    copies: Annotated[float, Field(ge=0, le=30)] = 0  # hours of copies for each hour of speech
    warp: Annotated[float, Field(ge=0, le=0.1)] = 0.02  # the spread of a random warp
    speed: _Chance = 0.5
    tempo: _Chance = 0.5
    noise: _Chance = 0.6
    reverberation: _Chance = 0.4
    microphone: _Chance = 0.7
    telephone: _Chance = 0.0
    lone_words: _Chance = 0.3  # that a word is also cut out of its sentence
    lists: _Chance = 0.0  # that such words are strung together in a new order, as a caller gives a PIN
    gate: _Chance = 0.0  # that the pauses are muted, as a phone's noise gate does


def copies_of(seconds: Floats, speakers: Sequence[str], copies: float) -> Floats:
    """How many copies to make of each utterance. Speakers who said little get more: variety counts for most."""
    which = np.unique(speakers, return_inverse=True)[1]
    spoken = np.bincount(which, seconds)[which]
    shares = np.minimum((spoken / np.average(spoken, weights=seconds)) ** -0.5, 2.0)
    return copies * shares / np.average(shares, weights=seconds)


def augmented(
    take: Take, copies: float, noises: Sequence[Audio], chances: Augmentation, rng: Generator
) -> Iterator[Take]:
    spans = word_spans(take.contexts)
    words = [(start, end) for start, end in spans if end - start >= _SHORTEST_WORD and len(spans) > 1]
    for _ in range(int(copies + rng.random())):
        yield _altered(take, (0.8, 1.25), noises, chances, rng)
        lone = [words[number] for number in rng.permutation(len(words)) if rng.random() < chances.lone_words]
        for some in batched(lone, _WORDS_IN_A_LIST if rng.random() < chances.lists else 1, strict=False):
            yield _altered(listed(take, some, rng), (1.0, 1.8), noises, chances, rng)


def _altered(
    take: Take, slower: tuple[float, float], noises: Sequence[Audio], chances: Augmentation, rng: Generator
) -> Take:
    check_stop()
    audio = take.audio
    if audio.duration < 0.1:
        return take
    if rng.random() < chances.speed:
        audio = channels.change_speed(audio, rng.uniform(0.88, 1.12))
    if rng.random() < chances.reverberation:
        audio = channels.reverberate(audio, rng)
    if rng.random() < chances.noise:
        recorded = noises and rng.random() < 0.5
        noise = noises[int(rng.integers(len(noises)))] if recorded else channels.coloured_noise(1, audio.rate, rng)
        audio = channels.add_noise(audio, noise, rng.uniform(7, 32), rng)
    if rng.random() < chances.microphone:
        audio = channels.microphone(audio, rng)
    if chances.gate and rng.random() < chances.gate:
        audio = channels.gate(audio, take.contexts[:, UNIT] != SILENCE, rng)
    if rng.random() < chances.telephone:
        audio = channels.telephone(audio, rng).resampled(audio.rate)
    frames = int(audio.duration * FRAMES_PER_SECOND * (rng.uniform(*slower) if rng.random() < chances.tempo else 1))
    return Take(take.row, audio, stretched(take.contexts, frames))
