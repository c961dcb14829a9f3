"""The search graph: a word graph compiled down to tied states."""

from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from engine.acoustics.tying import NEXT, SKIP, STAY, Tying
from engine.arrays import Flags, Floats, Ints
from engine.errors import LimitError
from engine.language.graph import WordGraph
from engine.search.contexts import JUNCTION, STOP, expand_contexts
from engine.search.phones import NO_WORD, Spellings, spell_out

MAX_ARCS = 20_000_000


@dataclass(frozen=True)
class Weights:
    """How the grammar counts against the acoustics. Penalties are in the units of acoustic log-likelihood."""

    language: float = 12.0
    word_penalty: float = 0.0
    pause_penalty: float = 5.0


@dataclass(frozen=True)
class Pace:
    """Neighbouring frames say much the same, so a search may let one stand for several."""

    stride: Annotated[int, Field(ge=1, le=4)] = 1  # frames to a step
    skip_penalty: Annotated[float, Field(ge=0)] = 0.0  # for passing over a unit's inner state, as quick sounds must

    def transitions(self, tying: Tying) -> Floats:
        if self.stride == 1:
            return tying.transitions
        (units, steps), chances = tying.owners.T, self.stride * tying.transitions
        inner = np.where(steps < tying.lengths[units] - 2, chances[:, NEXT] - self.skip_penalty, -np.inf)
        chances[:, SKIP] = np.maximum(chances[:, SKIP], inner)
        return chances


EVERY_FRAME = Pace()


class Links(NamedTuple):
    """The arcs at each node, as rows `starts[node]` to `starts[node + 1]`."""

    starts: Ints  # (nodes + 1,) uint32
    node: Ints  # (arcs,) uint32: the node at the other end
    weight: Floats  # (arcs,) float32


@dataclass(frozen=True, eq=False)
class SearchGraph:
    """A path takes one step of its `pace` at each node that is not a junction. No arc joins two junctions."""

    words: tuple[str, ...]
    states: Ints  # the tied states that the graph uses: the columns of its score matrices
    column: Ints  # (nodes,) int32: an index into `states`, or JUNCTION
    leaving: Links  # best first
    entering: Links
    ended: Ints  # (arcs,) int32: the word that ends on each arc of `entering`, or NO_WORD
    pace: Pace

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in (self.states, self.column, self.ended, *self.leaving, *self.entering))


class _Arcs(NamedTuple):
    source: Ints
    target: Ints
    weight: Floats
    word: Ints

    def where(self, chosen: Flags | Ints) -> _Arcs:
        return _Arcs(self.source[chosen], self.target[chosen], self.weight[chosen], self.word[chosen])

    def then(self, others: _Arcs, nodes: int) -> _Arcs:
        """Every way of following one of these arcs with one of `others`. At most one of the two may end a word."""
        order, starts = _grouped(others.source, nodes)
        counts = np.diff(starts)[self.target]
        first = self.where(np.repeat(np.arange(len(counts)), counts))
        offsets = np.repeat(starts[self.target] - (np.cumsum(counts) - counts), counts)
        second = others.where(order[offsets + np.arange(len(offsets))])
        return _Arcs(first.source, second.target, first.weight + second.weight, np.maximum(first.word, second.word))


def compile_graph(
    graph: WordGraph, spellings: Spellings, tying: Tying, weights: Weights, pace: Pace = EVERY_FRAME
) -> SearchGraph:
    units = spell_out(
        graph,
        spellings,
        tying,
        scale=weights.language,
        word_penalty=weights.word_penalty,
        pause_penalty=weights.pause_penalty,
    )
    state, source, target, weight, word = expand_contexts(
        units, tying.table, tying.lengths, tying.left, tying.right, MAX_ARCS
    )
    if len(source) > MAX_ARCS:
        raise LimitError(f"the grammar compiles to more than {MAX_ARCS:,} arcs; use fewer words or a lower max_words")
    arcs = _with_transitions(
        _bypass_junctions(_Arcs(source, target, weight, word), state), state, pace.transitions(tying)
    )

    used = np.bincount(arcs.source, minlength=len(state)) > 0
    used[: STOP + 1] = True
    number = np.cumsum(used) - 1
    state, source, target = state[used], number[arcs.source], number[arcs.target]
    states = np.flatnonzero(np.bincount(state[state != JUNCTION]))
    column = np.where(state == JUNCTION, JUNCTION, np.searchsorted(states, state)).astype(np.int32)
    best_first = np.argsort(-arcs.weight)
    order, starts = _grouped(source[best_first], len(state))
    order = best_first[order]
    leaving = Links(starts.astype(np.uint32), target[order].astype(np.uint32), arcs.weight[order])
    order, starts = _grouped(target, len(state))
    entering = Links(starts.astype(np.uint32), source[order].astype(np.uint32), arcs.weight[order])
    return SearchGraph(graph.words, states, column, leaving, entering, arcs.word[order], pace)


def _bypass_junctions(arcs: _Arcs, state: Ints) -> _Arcs:
    """Join straight across each junction where that adds few arcs, since the search pays more for a node."""
    entering, leaving = (np.bincount(end, minlength=len(state)) for end in (arcs.target, arcs.source))
    needless = (state == JUNCTION) & (entering * leaving <= 2 * (entering + leaving))
    needless[: STOP + 1] = False
    before, after = needless[arcs.target], needless[arcs.source]
    return _together(arcs.where(~before & ~after), arcs.where(before).then(arcs.where(after), len(state)))


def _with_transitions(arcs: _Arcs, state: Ints, transitions: Floats) -> _Arcs:
    """Add the HMMs' own probabilities, their self-loops and their skips."""
    timed = np.flatnonzero(state != JUNCTION).astype(np.int32)
    chances = np.tile(np.array([-np.inf, 0, -np.inf], np.float32), (len(state), 1))
    chances[timed] = transitions[state[timed]]
    loops = _Arcs(timed, timed, chances[timed, STAY], np.full(len(timed), NO_WORD, np.int32))
    parts = [loops, arcs._replace(weight=arcs.weight + chances[arcs.source, NEXT])]
    if (skipping := chances[:, SKIP] > -np.inf).any():
        skips = arcs.where(skipping[arcs.source]).then(arcs, len(state))
        parts.append(skips._replace(weight=skips.weight + chances[skips.source, SKIP]))
    return _together(*parts)


def _together(*parts: _Arcs) -> _Arcs:
    return _Arcs(*map(np.concatenate, zip(*parts, strict=True)))


def _grouped(nodes: Ints, count: int) -> tuple[Ints, Ints]:
    """The stable order that groups arcs by node, and where each node's group starts."""
    starts = np.zeros(count + 1, np.int64)
    np.cumsum(np.bincount(nodes, minlength=count), out=starts[1:])
    return np.argsort(nodes, kind="stable"), starts
