"""The one search: beam Viterbi over a graph and a matrix of state scores.

The forward pass keeps only the score of each surviving node at each frame: the *trellis*. A backward pass then walks
from the end to whatever came within a margin of the best path, which is far less, and that is the lattice.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from engine.acoustics.gaussians import Scorer, lay_terms, new_scratch, score_block
from engine.arrays import Floats, Ints, brief_kernel, kernel, widen
from engine.search.columns import arc_columns
from engine.search.contexts import JUNCTION, START, STOP
from engine.search.graph import Links, SearchGraph
from engine.search.lattice import Lattice, StatePath
from engine.simd import LANES, new_block, to_lanes

_NONE = np.float32(-np.inf)
_UNLESS = np.array([-np.inf, 0], np.float32)  # added to a score, by whether it counts
_BINS = 64
_ROOM = 1_500_000  # tokens
_FIRST_ROOM = 100_000
_ALREADY_SCORED = Scorer(np.empty((0, 0), np.float32), np.empty(0, np.int64))


@dataclass(frozen=True)
class Beam:
    """Margins below the best path, in log-likelihood."""

    width: float = 160.0
    most_active: int = 3000
    lattice: float = 60.0


class Progress(NamedTuple):
    """The best path so far, wherever in the grammar it has got to."""

    path: StatePath  # it stops one step short of the last
    score: float
    node: int  # where it took the last step
    ending: float  # the score, against it, of the best path that the grammar lets end here, or -inf


class _Trellis(NamedTuple):
    """Tokens. Layer t holds the nodes that took step t − 1, and then the junctions that they lead to."""

    node: Ints  # uint32
    score: Floats  # float32, against the best of its layer
    fit: Floats  # float32: the state's score for that frame


type _LatticeArrays = tuple[Ints, Ints, Floats, Ints, Ints, Floats, Ints]


class Search:
    """One utterance's search. Feed it scores in as many chunks as suits: the result is the same.

    Past `room` tokens the trellis is thinned, which trades time for memory.
    """

    def __init__(self, graph: SearchGraph, beam: Beam, room: int = _ROOM) -> None:
        self._graph, self._beam, self._room = graph, beam, room
        nodes = len(graph.column)
        self._trellis = _empty(nodes + 1 + min(64 * nodes, _FIRST_ROOM))
        self._trellis.node[0], self._trellis.score[0], self._trellis.fit[0] = START, 0, 0
        self._layers = np.array([0, 1])  # where each layer starts, and where the last one ends
        self._arrivals, self._reached = np.full(nodes, _NONE), np.empty(nodes + 1, np.uint32)
        self._thin_past = self._room
        self._offset, self._frames = 0.0, 0

    def advance(self, scores: Floats) -> None:
        """Take `scores` (frames, len(graph.states)) as the next frames."""
        if scores.shape[1] != len(self._graph.states):
            raise ValueError(f"the graph has {len(self._graph.states)} states, and the scores {scores.shape[1]}")
        self._advance(_ALREADY_SCORED, np.ascontiguousarray(self._steps(scores), np.float32))

    def hear(self, scorer: Scorer, features: Floats) -> None:
        """As `advance` with the scores of `features`, but only the states that the beam reaches are scored."""
        self._advance(scorer, scorer.checked(self._steps(features)))

    def _steps(self, frames: Floats) -> Floats:
        """Each step is scored on its first frame."""
        first, self._frames = -self._frames % self._graph.pace.stride, self._frames + len(frames)
        return frames[first :: self._graph.pace.stride]

    def _advance(self, scorer: Scorer, frames: Floats) -> None:
        graph, beam = self._graph, self._beam
        while len(frames):
            limit = min(self._thin_past, len(self._trellis.node) - len(graph.column) - 1)
            ends, offset = _advance(
                graph.leaving,
                graph.column,
                graph.states,
                scorer.matrix,
                scorer.starts,
                frames,
                np.float32(graph.pace.stride),
                np.float32(beam.width),
                beam.most_active,
                self._trellis,
                self._layers[-2],
                self._layers[-1],
                limit,
                self._arrivals,
                self._reached,
            )
            self._layers, frames = np.concatenate([self._layers, ends]), frames[len(ends) :]
            self._offset += offset
            if self._layers[-1] > self._thin_past:
                self._thin()
            elif self._layers[-1] > limit:
                self._enlarge()

    def finish(self) -> Lattice | None:
        """The paths that end where the grammar may, or None if the beam or the length of the audio leaves none."""
        stops = _stops(self._trellis.node, self._layers)
        return self._lattice(stops, self._layers, self._beam.lattice) if len(stops) else None

    def so_far(self, steps: int | None = None) -> Progress:
        """After at least one frame. With `steps`, the path is traced only that far back, and counts from there."""
        last = slice(self._layers[-2], self._layers[-1])
        nodes, scores = self._trellis.node[last], self._trellis.score[last]
        best = np.where(self._graph.column[nodes] == JUNCTION, _NONE, scores).argmax()
        layers = self._layers if steps is None else self._layers[-2 - steps :]
        lattice = self._lattice(np.array([last.start + best]), layers, 0.0)
        return Progress(lattice.best, lattice.score, int(nodes[best]), float(scores[nodes == STOP].max(initial=_NONE)))

    def _lattice(self, seed: Ints, layers: Ints, margin: float) -> Lattice:
        score = self._offset + float(self._trellis.score[seed[0]])
        arrays = self._backtrack(seed, layers, margin, with_edges=True)[1]
        return Lattice(self._graph.words, score, *arrays, self._graph.pace, self._frames)

    def _backtrack(self, seeds: Ints, layers: Ints, margin: float, *, with_edges: bool) -> tuple[Ints, _LatticeArrays]:
        graph, trellis = self._graph, self._trellis
        return _backtrack(
            graph.entering, graph.ended, graph.column, graph.states, trellis, layers, seeds, margin, with_edges
        )

    def _enlarge(self) -> None:
        used, earlier = self._layers[-1], self._trellis
        self._trellis = _empty(len(self._graph.column) + 1 + min(8 * used, 2 * self._thin_past))
        for new, old in zip(self._trellis, earlier, strict=True):
            new[:used] = old[:used]

    def _thin(self) -> None:
        """Drop the tokens that no lattice could use, whatever comes next, so long audio needs little memory."""
        last = np.arange(self._layers[-2], self._layers[-1])
        kept = np.sort(self._backtrack(last, self._layers, self._beam.lattice, with_edges=False)[0])
        for column in self._trellis:
            column[: len(kept)] = column[kept]
        self._layers = np.searchsorted(kept, self._layers)
        self._thin_past = self._room + 2 * len(kept)


def _empty(size: int) -> _Trellis:
    """In one piece and from NumPy, which asks for huge pages: small ones' faults are a fifth of an n-gram's search."""
    memory = np.empty((3, size), np.float32)
    return _Trellis(memory[0].view(np.uint32), memory[1], memory[2])


@brief_kernel
def _stops(nodes: Ints, layers: Ints) -> Ints:
    return layers[-2] + np.flatnonzero(nodes[layers[-2] : layers[-1]] == STOP)


@kernel
def _advance(
    leaving: Links,
    column: Ints,
    states: Ints,
    matrix: Floats,
    starts: Ints,
    frames: Floats,
    stride: np.float32,
    width: np.float32,
    most: int,
    trellis: _Trellis,
    first: int,
    end: int,
    limit: int,
    arrivals: Floats,
    reached: Ints,
) -> tuple[Ints, float]:
    """score[t, v] = stride · fit[t, column[v]] + max over arcs u → v of (score[t − 1, u] + weight).

    `frames` holds the fits, or else features for a scorer's `matrix` and `starts`. Then a state is scored when a path
    first reaches it in a block of frames, for the whole block. It stops once the trellis has over `limit` tokens, past
    which there must be room for a layer. Gives where each new layer ends, and the sum of their best scores.
    """
    ends, offset = np.empty(len(frames), np.int64), 0.0
    totals, fits, histogram = (
        np.empty(len(reached), np.float32),
        np.empty(len(reached), np.float32),
        np.empty(_BINS + 1, np.int64),
    )
    spare, wanted = np.empty(len(reached), np.uint32), np.empty(len(states) + 1, np.int32)
    scores, unscored, terms = new_block(len(states)), np.empty(len(states), np.uint8), new_block(matrix.shape[1])
    scratch = new_scratch(starts, states[: len(states) if len(matrix) else 0])
    # Between chunks the last layer keeps its junctions, for `finish`. Its arcs are followed again here.
    count = _spread(leaving, trellis, first, end, -width, arrivals, reached, 0, spare)
    count = _take_junctions(column, trellis, end, end, arrivals, reached, count)[0]
    for frame in range(len(frames)):
        if end > limit:
            ends = ends[:frame]
            break
        lane = np.uint64(frame % LANES)
        if lane == 0:
            unscored[:] = len(matrix) > 0
            if len(matrix):
                lay_terms(frames, frame, terms)
            else:
                to_lanes(frames, frame, scores, 0)
        fresh = 0
        for i in range(count):
            own = spare[i] = np.uint32(column[reached[i]])
            wanted[np.uint64(fresh)] = own
            fresh += unscored[own]
            unscored[own] = 0
        if fresh:
            score_block(matrix, starts, states, wanted[:fresh], terms, scratch, scores)

        best = _NONE
        for i in range(count):
            fits[i] = scores[spare[i], lane]
            totals[i] = arrivals[reached[i]] + stride * fits[i]
            arrivals[reached[i]] = _NONE
            best = max(best, totals[i])
        floor = -width
        if count > most:
            floor = _tighter_floor(totals[:count], best, width, most, histogram)
        first = end
        for i in range(count):
            at = np.uint64(end)
            trellis.node[at], trellis.score[at], trellis.fit[at] = reached[i], totals[i] - best, fits[i]
            end += totals[i] - best >= floor
        offset += float(best)

        count = _spread(leaving, trellis, first, end, -width, arrivals, reached, 0, spare)
        count, past_junctions = _take_junctions(column, trellis, end, end + count, arrivals, reached, count)
        if past_junctions > end:
            count = _spread(leaving, trellis, end, past_junctions, -width, arrivals, reached, count, spare)
        end = ends[frame] = past_junctions
    for i in range(count):
        arrivals[reached[i]] = _NONE
    return ends, offset


@kernel
def _spread(
    leaving: Links,
    trellis: _Trellis,
    first: int,
    end: int,
    floor: np.float32,
    arrivals: Floats,
    reached: Ints,
    count: int,
    forks: Ints,
) -> int:
    """Follow the arcs out of some tokens, keeping the best arrival at each node and a list of the nodes reached.

    Most nodes have two arcs, so the best two are taken with no branch for the CPU to guess, and the others afterwards.
    """
    starts, targets, weights = leaving
    nodes, scores = trellis.node[first:end], trellis.score[first:end]
    last, one, forked = np.uint32(len(targets) - 1), np.uint32(1), 0
    for token in range(len(nodes)):
        start, stop = starts[nodes[token]], starts[nodes[token] + one]
        for arc in (start + np.uint32(0), start + one):
            target, arrival = targets[min(arc, last)], scores[token] + weights[min(arc, last)]
            earlier, taken = arrivals[target], (arc < stop) & (arrival >= floor)
            reached[np.uint64(count)] = target
            count += taken & (earlier == _NONE)
            arrivals[target] = max(earlier, arrival + _UNLESS[np.uint8(taken)])
        third = start + np.uint32(2)
        forks[np.uint64(forked)] = token
        forked += (third < stop) & (scores[token] + weights[min(third, last)] >= floor)
    for token in forks[:forked]:
        node, score = nodes[token], scores[token]
        for arc in range(np.uint64(starts[node] + np.uint32(2)), np.uint64(starts[node + one])):
            arrival = score + weights[arc]
            if arrival < floor:
                break
            target = targets[arc]
            earlier = arrivals[target]
            reached[np.uint64(count)] = target
            count += earlier == _NONE
            arrivals[target] = max(earlier, arrival)
    return count


@kernel
def _take_junctions(
    column: Ints, trellis: _Trellis, end: int, limit: int, arrivals: Floats, reached: Ints, count: int
) -> tuple[int, int]:
    """Move the junctions among the nodes reached into the trellis, up to `limit`. Gives the new `count` and `end`."""
    kept = 0
    for i in range(count):
        node = reached[i]
        if column[node] == JUNCTION:
            if end < limit:
                trellis.node[end], trellis.score[end], trellis.fit[end] = node, arrivals[node], 0
                end += 1
            arrivals[node] = _NONE
        else:
            reached[np.uint64(kept)] = node
            kept += 1
    return kept, end


@kernel
def _tighter_floor(totals: Floats, best: np.float32, width: np.float32, most: int, histogram: Ints) -> np.float32:
    """The score, against the best, above which about `most` tokens lie."""
    step = min(width, best - totals.min() + np.float32(1)) / np.float32(_BINS)
    histogram[:] = 0
    for total in totals:
        histogram[np.uint32(min((best - total) / step, np.float32(_BINS)))] += 1
    seen = 0
    for slot in range(_BINS):
        seen += histogram[slot]
        if seen >= most:
            return -step * np.float32(slot + 1)
    return -width


@kernel
def _backtrack(
    entering: Links,
    ended: Ints,
    column: Ints,
    states: Ints,
    trellis: _Trellis,
    layers: Ints,
    seeds: Ints,
    loss: float,
    with_edges: bool,
) -> tuple[Ints, _LatticeArrays]:
    """The tokens on paths to a seed that lose at most `loss` to the best such path, and the edges between them.

    Gives each kept token's place in the trellis, and the tokens and edges as `Lattice` holds them.
    """
    (starts, origins, weights), margin = entering, np.float32(loss)
    place = np.full(len(column), layers[-1], np.uint32)  # each node's earliest token in the layers passed
    kept_as = np.full(np.diff(layers).max(), -1, np.int32)
    tokens, layer_of = [widen(seed) for seed in seeds], [len(layers) - 2 for _ in seeds]
    losses = [np.float32(0) for _ in seeds]
    edges = [(0, 0, np.float32(0), 0) for _ in range(0)]
    for number, seed in enumerate(seeds):
        kept_as[seed - layers[-2]] = number

    above = 0  # the first kept token of the layer above
    for layer in range(len(layers) - 2, -1, -1):
        base, size = layers[layer], layers[layer + 1] - layers[layer]
        for token in range(np.uint64(base), np.uint64(base + size)):
            place[trellis.node[token]] = token
        own = len(tokens) if layer < len(layers) - 2 else 0
        # First the timed nodes of the layer above, and then this layer's junctions, which they may have just added.
        for junctions in (False, True):
            for kept in range(own, len(tokens)) if junctions else range(above, own):
                node = trellis.node[tokens[kept]]
                if (column[node] == JUNCTION) != junctions:
                    continue
                best = _NONE
                for arc in range(starts[node], starts[node + 1]):
                    if place[origins[arc]] < base + size:
                        best = max(best, trellis.score[place[origins[arc]]] + weights[arc])
                for arc in range(starts[node], starts[node + 1]):
                    at = place[origins[arc]] - base
                    if at >= size:
                        continue
                    slack = best - (trellis.score[base + at] + weights[arc])
                    if losses[kept] + slack > margin:
                        continue
                    if kept_as[at] < 0:
                        kept_as[at] = len(tokens)
                        tokens.append(base + at)
                        layer_of.append(layer)
                        losses.append(margin)
                    losses[kept_as[at]] = min(losses[kept_as[at]], losses[kept] + slack)
                    if with_edges:
                        edges.append((widen(kept_as[at]), kept, slack, widen(ended[arc])))
        for kept in range(own, len(tokens)):
            kept_as[tokens[kept] - base] = -1
        above = own

    source, target, slacks, word = arc_columns(edges)
    tied, fits = np.empty(len(tokens), np.int64), np.empty(len(tokens), np.float32)
    for kept, token in enumerate(tokens):
        index = column[trellis.node[token]]
        tied[kept], fits[kept] = JUNCTION if index == JUNCTION else states[index], trellis.fit[token]
    return np.array(tokens), (np.array(layer_of, np.int32), tied, fits, source, target, slacks, word)
