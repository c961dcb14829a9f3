"""The near-best paths of a search, and what is read from them: the best path, its rivals, and posteriors."""

import heapq
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.acoustics.statistics import Posteriors
from engine.arrays import Floats, Ints, brief_kernel, kernel, widen
from engine.search.contexts import JUNCTION
from engine.search.graph import Pace
from engine.search.phones import NO_WORD


@dataclass(frozen=True, eq=False)
class StatePath:
    states: Ints  # (frames,) tied states
    fits: Floats  # (frames,) each frame's score in its state
    words: Ints  # indices into the graph's words
    ends: Ints  # the frame after each word's last


@dataclass(frozen=True, eq=False)
class Lattice:
    """Tokens and edges. Token 0 is the end. Edges run from the end backwards, grouped by their target.

    An edge's *slack* is how much worse it is than the best way into its target, so a path's slacks add up to its
    distance below `score`.
    """

    words: tuple[str, ...]
    score: float
    steps: Ints  # (tokens,) steps taken so far, this token's included
    states: Ints  # (tokens,) tied state, or JUNCTION
    fits: Floats  # (tokens,)
    source: Ints  # (edges,)
    target: Ints  # (edges,)
    slack: Floats  # (edges,)
    word: Ints  # (edges,) the word that ends as the edge leaves its source, or NO_WORD
    pace: Pace
    frames: int  # that were searched, so the last step may be short

    @cached_property
    def best(self) -> StatePath:
        edges = self.source, self.target, self.slack, self.word
        return StatePath(*_best_path(self.steps, self.states, self.fits, *edges, self.pace.stride, self.frames))

    def rivals(self, count: int) -> list[tuple[list[str], float]]:
        """Up to `count` different word sequences, best first, each with its distance below the best."""
        found = _rivals(self.source, self.target, self.slack, self.word, len(self.steps), count)
        return [([self.words[word] for word in words], distance) for distance, words in found]

    def edge_posteriors(self, scale: float) -> Floats:
        """Forward-backward, with every score multiplied by `scale`."""
        return _forward_backward(self.source, self.target, self.slack, len(self.steps), scale)

    def state_posteriors(self, scale: float) -> Posteriors:
        """At each step."""
        mass = np.bincount(self.target, self.edge_posteriors(scale), len(self.steps))
        return Posteriors(*_merge_tokens(self.steps, self.states, mass))

    def word_posteriors(self, scale: float) -> Floats:
        """For each word of the best path, the mass of the paths on which that word ends at about the same time."""
        edges = self.source, self.word, self.edge_posteriors(scale)
        return _word_mass(self.best.words, self.best.ends, self.pace.stride, self.steps, *edges)


@brief_kernel
def _best_path(
    steps: Ints,
    states: Ints,
    fits: Floats,
    source: Ints,
    target: Ints,
    slack: Floats,
    word: Ints,
    stride: int,
    frames: int,
) -> tuple[Ints, Floats, Ints, Ints]:
    token, path = 0, [0 for _ in range(0)]
    for edge in range(len(source)):
        if target[edge] == token and slack[edge] == 0:
            path.append(edge)
            token = source[edge]
    path.reverse()
    timed = [source[edge] for edge in path if states[source[edge]] != JUNCTION for _ in range(stride)][:frames]
    ending = [edge for edge in path if word[edge] != NO_WORD]
    return (
        np.array([states[token] for token in timed]),
        np.array([fits[token] for token in timed]),
        np.array([word[edge] for edge in ending]),
        np.array([min(stride * steps[source[edge]], frames) for edge in ending]),
    )


@brief_kernel
def _word_mass(
    words: Ints, ends: Ints, stride: int, steps: Ints, source: Ints, word: Ints, posteriors: Floats
) -> Floats:
    """The edges run back in time, so the nearest of the `ends` to each does too."""
    mass, nearest, ends = np.zeros(len(words)), len(words) - 1, -(-ends // stride)
    for edge in range(len(word) if len(words) else 0):
        if word[edge] != NO_WORD:
            while nearest and ends[nearest - 1] + ends[nearest] >= 2 * steps[source[edge]]:
                nearest -= 1
            if word[edge] == words[nearest]:
                mass[nearest] = min(mass[nearest] + posteriors[edge], 1)
    return mass


@kernel
def _forward_backward(source: Ints, target: Ints, slack: Floats, tokens: int, scale: float) -> Floats:
    """α[v] = Σ α[u] · exp(−scale · slack); then each token hands its posterior back in proportion to those terms."""
    alpha = np.full(tokens, -np.inf)
    alpha[source[-1]] = 0
    shares = np.empty(len(source))
    last = len(source)
    while last:
        first, token, top = last, target[last - 1], -np.inf
        while first and target[first - 1] == token:
            first -= 1
            shares[first] = alpha[source[first]] - scale * slack[first]
            top = max(top, shares[first])
        if last - first == 1:
            alpha[token], shares[first] = top, 1
        else:
            total = 0.0
            for edge in range(first, last):
                shares[edge] = np.exp(shares[edge] - top)
                total += shares[edge]
            for edge in range(first, last):
                shares[edge] /= total
            alpha[token] = top + np.log(total)
        last = first
    mass = np.zeros(tokens)
    mass[0] = 1
    for edge in range(len(source)):
        shares[edge] *= mass[target[edge]]
        mass[source[edge]] += shares[edge]
    return shares


@kernel
def _merge_tokens(frames: Ints, states: Ints, mass: Floats) -> tuple[Ints, Ints, Floats]:
    """Add up the tokens of each frame that share a state. A frame's tokens lie together."""
    merged_frames, merged_states = np.empty(len(mass), np.int32), np.empty(len(mass), np.int32)
    weights, entry_of = np.zeros(len(mass), np.float32), np.full(states.max() + 1, -1)
    count = 0
    for token, state in enumerate(states):
        if state == JUNCTION or mass[token] < 1e-4:
            continue
        if entry_of[state] < 0 or merged_frames[entry_of[state]] != frames[token] - 1:
            entry_of[state], merged_frames[count], merged_states[count] = count, frames[token] - 1, state
            count += 1
        weights[entry_of[state]] += mass[token]
    return merged_frames[:count].copy(), merged_states[:count].copy(), weights[:count].copy()


@kernel
def _rivals(
    source: Ints, target: Ints, slack: Floats, word: Ints, tokens: int, count: int
) -> list[tuple[float, list[int]]]:
    """Best-first search back from the end. A token is passed once with each ending, and `count` times at most."""
    first_edge = np.full(tokens, -1)
    for edge in range(len(target) - 1, -1, -1):
        first_edge[target[edge]] = edge
    endings, ending_ids = [(NO_WORD, 0)], {(NO_WORD, 0): 0}  # a word, and the ending that follows it
    passed, passes = {(-1, -1)}, np.zeros(tokens, np.int32)
    found = [(0.0, [0]) for _ in range(0)]
    queue = [(0.0, 0, 0)]
    while queue and len(found) < count:
        distance, token, ending = heapq.heappop(queue)
        if passes[token] == count or (token, ending) in passed:
            continue
        passes[token] += 1
        passed.add((token, ending))
        edge = first_edge[token]
        if edge < 0:
            words = [0 for _ in range(0)]
            while ending:
                words.append(endings[ending][0])
                ending = endings[ending][1]
            found.append((distance, words))
        while 0 <= edge < len(target) and target[edge] == token:
            longer = ending
            if word[edge] != NO_WORD:
                key = widen(word[edge]), ending
                longer = ending_ids.setdefault(key, len(endings))
                if longer == len(endings):
                    endings.append(key)
            heapq.heappush(queue, (distance + slack[edge], widen(source[edge]), longer))
            edge += 1
    return found
