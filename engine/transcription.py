"""From a search's lattice to results: words with times and confidence, alternatives, and alignments."""

from itertools import pairwise

import numpy as np

from engine.acoustics.tying import SILENCE
from engine.arrays import Floats, Ints, Seconds
from engine.errors import AudioError
from engine.frontend.spectrum import FRAMES_PER_SECOND
from engine.hearing import Heard, Hearing
from engine.language.text import numerals
from engine.results import AlignedPhone, AlignedWord, Alignment, Alternative, Result, Word
from engine.search.confidence import EVIDENCE, weigh_words
from engine.search.decode import unit_starts, word_starts
from engine.task import Compiled


def evidence_of(hearing: Hearing, heard: Heard | None, compiled: Compiled) -> Floats:
    """(words, len(EVIDENCE)) for the best path. It has no rows where nothing was heard."""
    if not heard or not len(heard.lattice.best.words) or not hearing.free:
        return np.empty((0, len(EVIDENCE)))
    parameters = hearing.model.parameters
    return weigh_words(
        heard.lattice, parameters.hmms.tying, hearing.free, parameters.free.tying, compiled.language_weight
    )


def transcribe(hearing: Hearing, compiled: Compiled, duration: Seconds, threshold: float, alternatives: int) -> Result:
    """An utterance's confidence is the mean of its words': the share of them that are expected to be right."""
    parameters = hearing.model.parameters
    heard = hearing.search(compiled.graph, parameters.decoding.beam)
    confidences = parameters.decoding.calibration.confidences(evidence_of(hearing, heard, compiled))
    if not heard or not len(confidences):
        return Result(
            "", True, 0.0, (), (), duration, heard.route if heard else hearing.route(hearing.choice.groups[0])
        )

    lattice, path = heard.lattice, heard.lattice.best
    said, confidence = [lattice.words[word] for word in path.words], round(float(confidences.mean()), 3)
    rivals = [
        Alternative(" ".join(words), round(confidence * float(np.exp(-distance / compiled.language_weight)), 3))
        for words, distance in (lattice.rivals(alternatives + 2) if alternatives else ())
        if words and words != said
    ][:alternatives]
    if confidence < threshold:
        return Result(
            "", True, confidence, (), (Alternative(" ".join(said), confidence), *rivals), duration, heard.route
        )
    times = _seconds(word_starts(path, parameters.hmms.tying)), _seconds(path.ends)
    words = tuple(map(Word, said, *times, confidences.round(3).tolist(), strict=True))
    typed = compiled.grammar.as_typed(said)
    return Result(" ".join(said), False, confidence, words, tuple(rivals), duration, heard.route, typed, numerals(said))


def align(hearing: Hearing, said: list[str], duration: Seconds) -> Alignment:
    heard = hearing.align(said)
    if not heard or not hearing.free:
        raise AudioError(f"The audio lasts {duration:.2f} s, which is too short for this text. Check that they match.")
    path, tying = heard.lattice.best, hearing.model.parameters.hmms.tying
    gains = path.fits - hearing.free.fits

    def stretch(start: int, end: int) -> tuple[Seconds, Seconds, float]:
        return start / FRAMES_PER_SECOND, end / FRAMES_PER_SECOND, round(float(gains[start:end].mean()), 2)

    phones: list[list[AlignedPhone]] = [[] for _ in said]
    for start, end in pairwise([*unit_starts(path, tying).tolist(), len(gains)]):
        if (unit := tying.owners[path.states[start], 0]) != SILENCE:
            phones[np.searchsorted(path.ends, end)].append(AlignedPhone(tying.units[unit], *stretch(start, end)))
    spans = zip(said, word_starts(path, tying).tolist(), path.ends.tolist(), phones, strict=True)
    words = tuple(AlignedWord(word, *stretch(start, end), tuple(own)) for word, start, end, own in spans)
    return Alignment(" ".join(said), words, duration, heard.route)


def _seconds(frames: Ints) -> list[Seconds]:
    return (frames / FRAMES_PER_SECOND).tolist()
