"""Search over features: scoring in chunks, a second try with a wider beam, and the units along a path."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from engine.acoustics.gaussians import Scorer
from engine.acoustics.tying import ALONE, FIRST, LAST, SILENCE, Tying
from engine.arrays import Floats, Ints, brief_kernel
from engine.language.graph import WordGraph
from engine.search.graph import SearchGraph, Weights, compile_graph
from engine.search.lattice import Lattice, StatePath
from engine.search.phones import Spellings
from engine.search.viterbi import Beam, Search

CHUNK = 128
"""Frames scored at a time."""
ALIGNING = Beam(width=250.0, most_active=2000, lattice=0.0)


class StateScorer(Protocol):
    def score(self, features: Floats, states: Ints) -> Floats:
        """Log-likelihoods (frames, len(states))."""


def decode(
    graph: SearchGraph, scorer: StateScorer, features: Floats, beam: Beam, tries: Sequence[int] = (1, 3, 30)
) -> Lattice | None:
    """The lattice, or None where no path fits, as when the audio is too short for the grammar.

    The beam is widened by each factor of `tries` in turn, until a path reaches the end.
    """
    for factor in tries:
        search = Search(graph, Beam(factor * beam.width, min(factor, 3) * beam.most_active, beam.lattice))
        if isinstance(scorer, Scorer):
            search.hear(scorer, features)
        else:
            for first in range(0, len(features), CHUNK):
                search.advance(scorer.score(features[first : first + CHUNK], graph.states))
        if lattice := search.finish():
            return lattice
    return None


def transcript_graph(words: Sequence[str], spellings: Spellings, tying: Tying) -> SearchGraph:
    """The graph for forced alignment: these words, in any of their pronunciations, with optional pauses."""
    return compile_graph(WordGraph.chain(words), spellings, tying, Weights(pause_penalty=3.0))


def unit_starts(path: StatePath, tying: Tying) -> Ints:
    """The frame at which each unit of the path begins."""
    return find_unit_starts(path.states, path.ends, tying.owners)


def word_starts(path: StatePath, tying: Tying) -> Ints:
    """The frame at which each word of the path begins."""
    return find_word_starts(path.states, path.ends, tying.owners)


@brief_kernel
def find_unit_starts(states: Ints, ends: Ints, owners: Ints) -> Ints:
    begins = np.zeros(len(states) + 1, np.bool_)
    for frame, state in enumerate(states):
        begins[frame] = owners[state, 1] == 0 and (frame == 0 or state != states[frame - 1])
    for end in ends:
        begins[end] = True
    return np.flatnonzero(begins[:-1])


@brief_kernel
def find_word_starts(states: Ints, ends: Ints, owners: Ints) -> Ints:
    starts, frame = np.empty(len(ends), np.int64), 0
    for word, end in enumerate(ends):
        while frame < end and owners[states[frame], 0] == SILENCE:
            frame += 1
        starts[word], frame = frame, end
    return starts


def contexts_of(path: StatePath, tying: Tying) -> Ints:
    """(frames, 5) int16: each frame's unit, place, neighbours and step, which hold under any tying."""
    starts = unit_starts(path, tying)
    ends = np.append(starts[1:], len(path.states))
    units = tying.owners[path.states[starts], 0]
    places = FIRST * np.isin(starts, word_starts(path, tying)) + LAST * np.isin(ends, path.ends)
    places[units == SILENCE] = ALONE
    columns = units, places, np.append(SILENCE, units[:-1]), np.append(units[1:], SILENCE)
    each_frame = np.repeat(np.column_stack(columns), ends - starts, axis=0)
    return np.column_stack([each_frame, tying.owners[path.states, 1]]).astype(np.int16)
