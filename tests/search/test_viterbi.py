"""The search against brute force: every word sequence, every pronunciation, every pause, every path."""

import itertools
from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import logsumexp

from engine.acoustics.tying import ALONE, FIRST, LAST, NEXT, PLACES, SILENCE, SILENCE_NAME, SKIP, STAY, Tying
from engine.language.graph import EPSILON, WordGraph
from engine.search.decode import contexts_of, word_starts
from engine.search.graph import Pace, Weights, compile_graph
from engine.search.viterbi import Beam, Search
from tests.acoustics.planted import draw, random_gaussians

UNITS = (SILENCE_NAME, "a", "b", "c")
SPELLINGS = {"a": [("a",)], "ab": [("a", "b"), ("c", "b")], "abc": [("a", "b", "c")], "eh": [("a",)]}
WEIGHTS = Weights(language=2.0, word_penalty=0.5, pause_penalty=1.0)
EVERYTHING = Beam(width=np.inf, most_active=10**6, lattice=1e6)


def random_tying(rng, *, skips=False):
    """Triphones, with each of a unit's states one of two tied states, chosen by context at random."""
    lengths = np.array([2, 2, 3 if skips else 2, 2], np.int32)
    base = Tying.independent(UNITS, lengths, skips=skips)
    first = np.broadcast_to(base.table, (4, PLACES, 4, 4, lengths.max()))
    table = np.where(first < 0, -1, 2 * first + rng.integers(2, size=first.shape)).astype(np.int32)
    table[SILENCE] = table[SILENCE, 0, 0, 0]
    transitions = np.repeat(base.transitions, 2, axis=0) - rng.random((2 * base.size, 3), np.float32)
    classes = np.arange(4, dtype=np.int32)
    return Tying(UNITS, lengths, classes, classes, table, transitions)


def random_words(rng):
    """Three states. No two arcs say the same word from one state, and one arc says nothing."""
    arcs = [(state, rng.integers(3), word) for state in range(3) for word in range(4) if rng.random() < 0.6]
    source, target, word = np.array([*arcs, (1, 2, EPSILON)], np.int32).T
    weight = -rng.random(len(word), np.float32)
    return WordGraph(tuple(SPELLINGS), source, target, word, weight, np.array([-0.3, -np.inf, -0.1], np.float32))


def sentences(graph, budget, state=0, may_pause=True):
    """(words, [(unit, place)], weight) for every way of saying at most `budget` units."""
    if graph.final[state] > -np.inf:
        yield (), [], WEIGHTS.language * graph.final[state]
    if budget and may_pause:
        for words, units, weight in sentences(graph, budget - 1, state):
            yield words, [(SILENCE, ALONE), *units], weight - WEIGHTS.pause_penalty
    for arc in np.flatnonzero(graph.source == state):
        cost = WEIGHTS.language * graph.weight[arc]
        if graph.word[arc] == EPSILON:
            for words, units, weight in sentences(graph, budget, graph.target[arc], may_pause=False):
                yield words, units, weight + cost
            continue
        word = graph.words[graph.word[arc]]
        for spelling in (spelling for spelling in SPELLINGS[word] if len(spelling) <= budget):
            own = [(UNITS.index(u), FIRST * (i == 0) + LAST * (i == len(spelling) - 1)) for i, u in enumerate(spelling)]
            for words, units, weight in sentences(graph, budget - len(own), graph.target[arc]):
                yield (word, *words), own + units, weight + cost - WEIGHTS.word_penalty


def every_path(graph, tying, scores, budget):
    """(words, states, score)."""
    for words, units, weight in sentences(graph, budget):
        names = [SILENCE, *(unit for unit, _ in units), SILENCE]
        chain = [
            tying.table[unit, place, names[i], names[i + 2], step]
            for i, (unit, place) in enumerate(units)
            for step in range(tying.lengths[unit])
        ]
        kinds = (STAY, NEXT, SKIP) if np.isfinite(tying.transitions[:, SKIP]).any() else (STAY, NEXT)
        for moves in itertools.product(kinds, repeat=len(scores)):
            if sum(moves) == len(chain) and moves[-1] != STAY:
                states = np.array(chain)[np.cumsum((0, *moves[:-1]))]
                total = weight + scores[np.arange(len(scores)), states].sum() + tying.transitions[states, moves].sum()
                if total > -np.inf:
                    yield words, states, total


def searched(graph, scores, beam=EVERYTHING, chunk=1000, room=10**6):
    search = Search(graph, beam, room)
    for first in range(0, len(scores), chunk):
        search.advance(scores[first : first + chunk, graph.states])
    return search.finish()


def problem(seed, frames, *, skips=False):
    rng = np.random.default_rng(seed)
    tying, words = random_tying(rng, skips=skips), random_words(rng)
    scores = 2 * rng.standard_normal((frames, tying.size), np.float32)
    return words, tying, compile_graph(words, SPELLINGS, tying, WEIGHTS), scores


@pytest.mark.parametrize("seed", range(12))
def test_best_path_rivals_and_posteriors_equal_brute_force(seed):
    skips = seed % 4 == 3
    words, tying, graph, scores = problem(seed, 4 if skips else 8, skips=skips)
    paths = list(every_path(words, tying, scores, budget=4))
    lattice = searched(graph, scores)

    _, states, top = max(paths, key=lambda path: path[2])
    assert lattice.score == pytest.approx(top, abs=1e-2)
    assert lattice.best.states.tolist() == states.tolist()
    assert lattice.best.fits == pytest.approx(scores[np.arange(len(scores)), states])

    distances = defaultdict(lambda: np.inf)
    for said, _, total in paths:
        distances[said] = min(distances[said], top - total)
    rivals = lattice.rivals(4)
    assert [distance for _, distance in rivals] == pytest.approx(sorted(distances.values())[:4], abs=1e-2)
    assert all(distances[tuple(said)] == pytest.approx(distance, abs=1e-2) for said, distance in rivals)

    expected, mass = np.zeros(scores.shape), logsumexp([0.5 * total for *_, total in paths])
    for _, states, total in paths:
        expected[np.arange(len(scores)), states] += np.exp(0.5 * total - mass)
    found, posteriors = np.zeros(scores.shape), lattice.state_posteriors(0.5)
    np.add.at(found, (posteriors.frames, posteriors.owners), posteriors.weights)
    assert found == pytest.approx(expected, abs=5e-3)


@pytest.mark.parametrize("chunk", [1, 7])
def test_chunks_and_thinning_change_nothing(chunk):
    *_, graph, scores = problem(0, 300)
    beam = Beam(width=15, most_active=20, lattice=4)
    whole = searched(graph, scores, beam)
    pieces = searched(graph, scores, beam, chunk, room=200)
    assert pieces.score == pytest.approx(whole.score)
    assert pieces.best.states.tolist() == whole.best.states.tolist()
    assert pieces.word_posteriors(0.5) == pytest.approx(whole.word_posteriors(0.5))


@pytest.mark.parametrize("chunk", [1, 21, 1000])
@pytest.mark.parametrize("beam", [Beam(width=25, most_active=12, lattice=8), EVERYTHING], ids=["narrow", "wide"])
def test_scoring_only_the_states_reached_changes_nothing(chunk, beam):
    _, tying, graph, _ = problem(2, 0)
    rng = np.random.default_rng(0)
    gaussians = random_gaussians(rng, [300, *rng.integers(1, 9, tying.size - 1)], 5, spread=0.5)
    features, _ = draw(gaussians, 300, rng)
    search, whole = Search(graph, beam), searched(graph, gaussians.score(features), beam)
    for first in range(0, len(features), chunk):
        search.hear(gaussians.scorer, features[first : first + chunk])
    heard = search.finish()
    assert heard.score == pytest.approx(whole.score)
    assert all(np.array_equal(getattr(heard, part), getattr(whole, part)) for part in ("states", "fits", "slack"))


@pytest.mark.parametrize("chunk", [1, 7, 1000])
@pytest.mark.parametrize("frames", [119, 120])
def test_a_step_of_two_frames_counts_the_first_one_twice(frames, chunk):
    words, tying, _, scores = problem(3, frames)
    doubled = compile_graph(words, SPELLINGS, replace(tying, transitions=2 * tying.transitions), WEIGHTS)
    expected = searched(doubled, 2 * scores[::2])
    found = searched(compile_graph(words, SPELLINGS, tying, WEIGHTS, Pace(2)), scores, chunk=chunk)
    assert found.score == pytest.approx(expected.score)
    assert found.best.states.tolist() == expected.best.states.repeat(2)[:frames].tolist()
    assert found.best.fits == pytest.approx(expected.best.fits.repeat(2)[:frames] / 2)
    assert found.best.ends.tolist() == np.minimum(2 * expected.best.ends, frames).tolist()
    assert found.word_posteriors(0.5) == pytest.approx(expected.word_posteriors(0.5))


def test_a_quick_sound_loses_only_its_middle_state():
    tying = Tying.independent(UNITS, [3] * 4)
    free, dear = (compile_graph(WordGraph.chain(["abc"]), SPELLINGS, tying, WEIGHTS, Pace(2, cost)) for cost in (0, 5))
    scores = np.zeros((12, tying.size), np.float32)
    assert searched(dear, scores[:10]) is None
    assert searched(dear, scores).best.states.tolist() == np.repeat([3, 5, 6, 8, 9, 11], 2).tolist()
    assert searched(dear, scores).score == pytest.approx(searched(free, scores).score - 15)


def test_the_path_so_far_follows_the_words_and_tells_when_the_grammar_may_end():
    tying = Tying.independent(UNITS, [2] * 4)
    graph = compile_graph(WordGraph.chain(["ab", "abc"]), SPELLINGS, tying, WEIGHTS)
    search = Search(graph, Beam(width=50.0))

    def say(*units):
        states = np.concatenate([tying.table[UNITS.index(unit), 0, 0, 0] for unit in units])
        search.advance(np.where(graph.states == states[:, None], 0, -100))
        return search.so_far()

    first = say("a", "b", SILENCE_NAME)
    assert (first.path.words.tolist(), first.path.ends.tolist(), first.ending) == ([0], [4], -np.inf)
    assert tying.owners[graph.states[graph.column[first.node]], 0] == SILENCE
    second = say("a", "b", "c", SILENCE_NAME)
    assert second.path.words.tolist() == [0, 1]
    assert second.score + second.ending == pytest.approx(search.finish().score)
    assert search.so_far(5).path.words.tolist() == [1]


def test_a_path_gives_back_the_contexts_that_made_it():
    _, tying, graph, scores = problem(1, 200)
    path = searched(graph, scores, replace(EVERYTHING, lattice=0)).best
    assert tying.states(contexts_of(path, tying)).tolist() == path.states.tolist()
    assert (word_starts(path, tying) < path.ends).all()


def test_audio_too_short_for_the_grammar_has_no_path():
    tying = Tying.independent(UNITS, [2] * 4)
    graph = compile_graph(WordGraph.chain(["abc"]), SPELLINGS, tying, WEIGHTS)
    assert searched(graph, np.zeros((5, tying.size), np.float32)) is None
    assert searched(graph, np.zeros((6, tying.size), np.float32)).best.ends.tolist() == [6]


def test_homophones_share_the_posterior():
    tying = Tying.independent(UNITS, [2] * 4)
    ends, final = np.array([[0, 0], [1, 1], [0, 1]], np.int32), np.array([-np.inf, 0], np.float32)
    either = WordGraph(("a", "eh"), *ends, np.log([0.75, 0.25], dtype=np.float32), final)
    lattice = searched(compile_graph(either, SPELLINGS, tying, WEIGHTS), np.zeros((2, tying.size), np.float32))
    assert lattice.word_posteriors(1 / WEIGHTS.language) == pytest.approx([0.75], abs=1e-3)
