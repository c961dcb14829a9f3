"""New utterances from the pieces of an aligned one, so that a model must learn sounds and cannot learn the texts."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from engine.acoustics.tying import ALONE, FIRST, LAST, LEFT, PLACE, RIGHT, SILENCE, STEP, UNIT
from engine.arrays import Floats, Ints
from engine.frontend.audio import Audio
from engine.frontend.spectrum import FRAMES_PER_SECOND
from engine.training.shards import Take

type Span = tuple[int, int]

_SHORTEST_WORD = 16  # frames
_CLIPPED = 0.12  # the chance of it, for a sound beside a pause
_FADE = 0.003  # seconds; a join with none would click


def word_spans(contexts: Ints) -> list[Span]:
    """Each word's first frame, and the frame after its last."""
    new_unit = np.ones(len(contexts), bool)
    new_unit[1:] = (contexts[1:, :STEP] != contexts[:-1, :STEP]).any(axis=1) | (np.diff(contexts[:, STEP]) < 0)
    bounds = np.append(np.flatnonzero(new_unit & (contexts[:, PLACE] & FIRST > 0)), len(contexts))
    spoken = contexts[bounds[:-1], UNIT] != SILENCE
    return list(zip(bounds[:-1][spoken].tolist(), bounds[1:][spoken].tolist(), strict=True))


def shuffled(take: Take, rng: Generator) -> Take:
    """Runs of a few words in a new order, with a pause between none, some or all of them."""
    words = word_spans(take.contexts)
    cuts = np.flatnonzero(rng.random(len(words) - 1) < rng.uniform(0.25, 1)) + 1
    runs = [(int(run[0, 0]), int(run[-1, 1])) for run in np.split(np.array(words), cuts)]
    order = [runs[number] for number in rng.permutation(len(runs))]
    between = rng.integers(3, 35, len(runs) - 1) * (rng.random(len(runs) - 1) < rng.choice([0, 0.3, 1]))
    return spliced(take, order, [_margin(rng), *between, _margin(rng)], rng)


def lone_word(take: Take, rng: Generator) -> Take | None:
    """One of the words that were not swallowed. Now and then it loses a sound, which makes a word that no one said."""
    words = [(start, end) for start, end in word_spans(take.contexts) if end - start >= _SHORTEST_WORD]
    if not words:
        return None
    start, end = words[rng.integers(len(words))]
    inner = start + 1 + np.flatnonzero(np.diff(take.contexts[start:end, UNIT]))
    if len(inner) > 1 and rng.random() < 0.25:
        start, end = (int(inner[0]), end) if rng.random() < 0.6 else (start, int(inner[-1]))
    return listed(take, [(start, end)], rng)


def listed(take: Take, words: Sequence[Span], rng: Generator) -> Take:
    """Each word on its own, as a caller gives a PIN."""
    return spliced(take, words, [_margin(rng), *rng.integers(3, 25, len(words) - 1), _margin(rng)], rng)


def spliced(take: Take, spans: Sequence[Span], pauses: Sequence[int], rng: Generator) -> Take:
    """The spans in order, with a pause of so many frames before each and after the last.

    The pauses are the recording's own, or digital silence. A span between two of them gets a level of its own. The
    units at each join take their new neighbours.
    """
    hop = take.audio.rate // FRAMES_PER_SECOND
    frames = take.audio.samples[: len(take.contexts) * hop].reshape(-1, hop)
    pausing = take.contexts[:, UNIT] == SILENCE
    room, pause_states = frames[pausing], 1 + int(take.contexts[pausing, STEP].max(initial=0))
    if len(room) < 10 or rng.random() < 0.25:
        room = np.zeros((1, hop), np.float32)
    pieces: list[tuple[Floats, Ints]] = []
    for pause, span, next_pause in zip(pauses, [*spans, None], [*pauses[1:], 0], strict=True):
        if pause:
            quiet = room.take(rng.integers(len(room)) + np.arange(pause), axis=0, mode="wrap")
            pieces.append((quiet, _pause_contexts(pause, pause_states)))
        if span:
            piece = frames[slice(*span)].copy(), take.contexts[slice(*span)].copy()
            for direction, gap in (1, pause), (-1, next_pause):
                piece = _clipped(*piece, direction, rng) if gap and rng.random() < _CLIPPED else piece
            gain = 10 ** (rng.uniform(-6, 0) / 20) if pause and next_pause else 1
            pieces.append((np.float32(gain) * piece[0], piece[1]))
    fade = np.linspace(0, 1, round(_FADE * take.audio.rate), dtype=np.float32)
    for number, (samples, contexts) in enumerate(pieces):
        samples[0, : len(fade)] *= fade
        samples[-1, -len(fade) :] *= fade[::-1]
        before = pieces[number - 1][1][-1, UNIT] if number else SILENCE
        after = pieces[number + 1][1][0, UNIT] if number + 1 < len(pieces) else SILENCE
        _mark_edge(contexts, LEFT, before, FIRST)
        _mark_edge(contexts[::-1], RIGHT, after, LAST)
    sound, labels = map(np.concatenate, zip(*pieces, strict=True))
    return Take(take.row, Audio(sound.ravel(), take.audio.rate), labels)


def silent(row: int, audio: Audio) -> Take:
    """Audio in which nothing is said."""
    return Take(row, audio, _pause_contexts(int(audio.duration * FRAMES_PER_SECOND)))


def stretched[A: (Floats, Ints)](rows: A, frames: int) -> A:
    """Repeat or drop frames, to change the tempo and nothing else."""
    return rows[((np.arange(frames) + 0.5) * len(rows) / frames).astype(int)]


def _pause_contexts(frames: int, states: int = 1) -> Ints:
    """The contexts of a gap. Its frames are dealt evenly to the states of silence."""
    contexts = np.full((frames, STEP + 1), SILENCE, np.int16)
    contexts[:, PLACE], contexts[:, STEP] = ALONE, np.arange(frames) * states // frames
    return contexts


def _margin(rng: Generator) -> int:
    return int(rng.integers([0, 2, 10], [2, 12, 50])[rng.choice(3, p=[0.25, 0.35, 0.4])])


def _first_unit(contexts: Ints) -> int:
    """Its length in frames."""
    return int(np.logical_and.accumulate((contexts[:, :STEP] == contexts[0, :STEP]).all(axis=1)).sum())


def _clipped(samples: Floats, contexts: Ints, direction: int, rng: Generator) -> tuple[Floats, Ints]:
    """Only the inner end of the first or last sound, as a voice switch leaves it. It keeps all of its states."""
    samples, contexts = samples[::direction], contexts[::direction]
    length = _first_unit(contexts)
    kept = min(length, int(rng.integers(3, 6)))
    states = np.unique(contexts[:length], axis=0)[::direction]
    labels = np.concatenate([stretched(states, kept), contexts[length:]])
    return samples[length - kept :][::direction], labels[::direction]


def _mark_edge(contexts: Ints, side: int, neighbour: int, place: int) -> None:
    """Make the first unit of `contexts` the edge of a word."""
    unit = contexts[: _first_unit(contexts)]
    unit[:, side] = neighbour
    unit[:, PLACE] |= place
