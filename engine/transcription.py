"""From a search's lattice to results: words with times and confidence, alternatives, and alignments."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from engine.acoustics.tying import SILENCE
from engine.arrays import Floats, Ints, Seconds
from engine.errors import AudioError
from engine.frontend.spectrum import FRAMES_PER_SECOND
from engine.hearing import Heard, Hearing
from engine.language.text import numerals
from engine.results import AlignedPhone, AlignedWord, Alignment, Alternative, Result, Word
from engine.search.confidence import EVIDENCE, gains_over, weigh_words
from engine.search.decode import ALIGNING, unit_starts, word_starts
from engine.search.lattice import Lattice
from engine.search.viterbi import Beam
from engine.task import Compiled

_FOR_RIVALS = Beam(width=1e5, most_active=500, lattice=1e5)
_LONGEST_FOR_RIVALS = 1500  # frames; that beam keeps every token that it sees
_ALIGNING_ODDS = 16  # the beam, in log odds


def evidence_of(hearing: Hearing, heard: Heard | None) -> Floats:
    """(words, len(EVIDENCE)) for the best path. It has no rows where nothing was heard."""
    parameters = hearing.model.parameters
    if not heard or not len(heard.lattice.best.words) or not (free := hearing.free_at(heard.lattice.pace)):
        return np.empty((0, len(EVIDENCE)))
    return weigh_words(heard.lattice, parameters.hmms.tying, free, parameters.free.tying, parameters.decoding.scale)


def transcribe(
    hearing: Hearing,
    compiled: Compiled,
    duration: Seconds,
    threshold: float,
    alternatives: int,
    heard: Heard | None = None,
) -> Result:
    """`heard` is the search's outcome, where it has been run already."""
    parameters = hearing.model.parameters
    heard = heard or hearing.search(compiled.graph, compiled.beam)
    evidence = evidence_of(hearing, heard)
    confidences = parameters.decoding.calibration.confidences(evidence, ngram=compiled.ngram).tolist()
    if not heard or not confidences:
        return Result(
            "", True, 0.0, (), (), duration, heard.route if heard else hearing.route(hearing.choice.groups[0])
        )

    lattice, path = heard.lattice, heard.lattice.best
    said = [lattice.words[word] for word in path.words]
    confidence = compiled.grammar.spec.confidence(confidences)
    rivals = [
        Alternative(" ".join(words), round(confidence * float(np.exp(-distance * parameters.decoding.scale)), 3))
        for words, distance in _rivals(hearing, compiled, lattice, said, alternatives)
    ]
    if confidence < threshold:
        return Result(
            "", True, confidence, (), (Alternative(" ".join(said), confidence), *rivals), duration, heard.route
        )
    times = _seconds(word_starts(path, parameters.hmms.tying)), _seconds(path.ends)
    words = tuple(map(Word, said, *times, [round(each, 3) for each in confidences], strict=True))
    grammar = compiled.grammar
    sense = {"phrase": grammar.as_typed(said), "numerals": numerals(said), **vars(grammar.meaning(said))}
    return Result(" ".join(said), False, confidence, words, tuple(rivals), duration, heard.route, **sense)


def _rivals(
    hearing: Hearing, compiled: Compiled, lattice: Lattice, said: list[str], count: int
) -> list[tuple[list[str], float]]:
    """Where the winner is so clear that the lattice has too few others, they come from a much wider search."""

    def others(source: Lattice) -> list[tuple[list[str], float]]:
        return [rival for rival in source.rivals(count + 2) if rival[0] not in ([], said)][:count]

    found = others(lattice) if count else []
    if len(found) < count and len(hearing.features) <= _LONGEST_FOR_RIVALS:
        wider = hearing.search(compiled.graph, _FOR_RIVALS)
        found = max(found, others(wider.lattice) if wider else [], key=len)
    return found


def align(hearing: Hearing, said: list[str], duration: Seconds) -> Alignment:
    scale = hearing.model.parameters.decoding.scale
    heard = hearing.align(said, replace(ALIGNING, width=_ALIGNING_ODDS / scale))
    if not heard or not hearing.free:
        raise AudioError(f"The audio lasts {duration:.2f} s, which is too short for this text. Check that they match.")
    path, tying = heard.lattice.best, hearing.model.parameters.hmms.tying
    gains = gains_over(hearing.free, path, scale)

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
    return [frame / FRAMES_PER_SECOND for frame in frames.tolist()]
