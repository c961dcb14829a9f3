"""A long recording, split at its pauses as a stream would be."""

from dataclasses import replace

from engine.frontend.audio import Audio
from engine.frontend.spectrum import FRAMES_PER_SECOND
from engine.language.text import numerals
from engine.model import Model
from engine.results import Final, Result, Route
from engine.streaming.listener import model_of
from engine.streaming.loudness import Gate
from engine.streaming.stream import Listening, Stream, moved
from engine.streaming.tape import BLOCKS_PER_SECOND, Tape
from engine.streaming.utterance import OPEN

_PIECE = 10  # seconds fed at a time, so that the recording is not copied whole


def transcribe_in_parts(audio: Audio, listening: Listening) -> Result:
    """Each utterance matches the grammar by itself. The text is that of the ones that were accepted."""
    model, duration = model_of(listening.ear, audio.rate), round(audio.duration, 3)
    finals = tuple(part for final in _finals(audio, listening) for part in _parted(final, audio, listening, model))
    if not finals:
        return Result("", True, 0.0, (), (), duration, Route(model.name))
    accepted = [final for final in finals if not final.rejected]
    if len(accepted) <= 1:  # with its meaning and its alternatives, as if the rest had been trimmed away
        best = vars(max(accepted or finals, key=lambda final: final.confidence))
        whole = Result(**{name: value for name, value in best.items() if name not in ("start", "end")})
        return replace(whole, duration=duration, utterances=finals)
    words = tuple(word for final in accepted for word in final.words)
    said, confidence = [word.word for word in words], listening.task.spec.confidence([w.confidence for w in words])
    route = max(accepted, key=lambda final: final.duration).route
    return Result(
        " ".join(said), False, confidence, words, (), duration, route, numerals=numerals(said), utterances=finals
    )


def _finals(audio: Audio, listening: Listening) -> list[Final]:
    stream, size = Stream(audio.rate, replace(listening, partials=False), live=False), _PIECE * audio.rate
    events = [
        event for at in range(0, len(audio.samples), size) for event in stream.feed(audio.samples[at : at + size])
    ]
    return [event for event in (*events, *stream.flush()) if isinstance(event, Final)]


def _parted(final: Final, whole: Audio, listening: Listening, model: Model) -> list[Final]:
    """An answer that seemed unfinished has been joined to the next. If the two match nothing, one alone still may."""
    audio = Audio(whole.samples[round(final.start * whole.rate) : round(final.end * whole.rate)], whole.rate)
    if final.confidence >= model.threshold or not _has_pause(audio):
        return [final]
    parts = _finals(audio, replace(listening, pause=OPEN))
    better = any(part.confidence > final.confidence for part in parts)
    return [moved(part, final.start) for part in parts] if better else [final]


def _has_pause(audio: Audio) -> bool:
    gate, blocks = Gate(), Tape(audio.rate, audio.rate - audio.rate % FRAMES_PER_SECOND).write(audio.samples)
    return any(gate.start is not None and gate.quiet >= OPEN * BLOCKS_PER_SECOND for _ in gate.take(blocks))
