"""The ways through a passage that a reader may take, as one graph for the one search."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from engine.acoustics.gaussians import Scorer
from engine.arrays import Floats
from engine.language.graph import GraphBuilder
from engine.language.lexicon import Pronunciation
from engine.model import Model
from engine.reading.other import OTHER_WORD, OtherScorer, with_other
from engine.reading.passage import Passage
from engine.reading.rule import rule_for
from engine.reading.suspects import Suspects
from engine.search.decode import CHUNK
from engine.search.graph import SearchGraph, Weights, compile_graph
from engine.search.viterbi import Beam, Search

# What each departure from the passage costs, in log odds.
MOVES = {0: 0.0, -1: 3.0, -2: 3.8, -3: 4.2, 1: 3.5, 2: 5.0}  # by the words gone back or passed over
RESTART = 5.0  # of the sentence or line
LEAP = 9.0  # to the start of any sentence or line: more than a word or two of chatter could gain by it
WILD_LEAP = 13.0  # to any other word
STOP = 3.0
SWAP = 2.0
PAUSE = 0.1
BEAM = 24.0

_ROOM = 200_000  # tokens that a stream holds


class Step(NamedTuple):
    """What a word of the graph means."""

    place: int  # the index of the printed word; for extra speech, of the one that it comes before
    ways: tuple[Pronunciation, ...]  # how it ought to sound: none for extra speech
    completes: bool  # whether the printed word ends with it
    suspect: Pronunciation = ()  # the common word that is said in its stead, or as the extra speech


@dataclass(frozen=True, eq=False)
class Course:
    graph: SearchGraph
    steps: tuple[Step, ...]  # for each of the graph's words
    beam: Beam


class Follower:
    """Keeps a reader's place as they read. Feed it the features in as many chunks as suits."""

    def __init__(self, passage: Passage, model: Model) -> None:
        self._model, self._course = model, course_through(passage, model)
        self._search = Search(self._course.graph, self._course.beam, _ROOM)
        self.place = 0
        """The index of the next word to read."""

    def advance(self, features: Floats, scorer: Scorer) -> None:
        graph, either = self._course.graph, OtherScorer(self._model, scorer, rule_for(self._model).handicap)
        for first in range(0, len(features), CHUNK):
            self._search.advance(either.score(features[first : first + CHUNK], graph.states))
            if len(words := self._search.so_far(2 * CHUNK).path.words):
                last = self._course.steps[words[-1]]
                self.place = last.place + last.completes


def course_through(
    passage: Passage, model: Model, suspects: Mapping[int, Suspects] = {}, route: Sequence[int] = ()
) -> Course:
    """State i is reached when word i is next. From there a silent arc picks the word that is really tried.

    Near moves have arcs of their own and far ones share a hub, so the graph grows as the passage does. With the
    `route` of the places that were tried, the hub leads only where that leapt to, which makes room for the `suspects`.
    """
    builder, count = GraphBuilder(), len(passage.words)
    due = [0, *(builder.state() for _ in range(count))]
    tried, hub = [builder.state() for _ in range(count)], builder.state()
    landings = {place for last, place in pairwise([-1, *route]) if place - last - 1 not in MOVES}
    steps: dict[str, Step] = {}
    spellings: dict[str, tuple[Pronunciation, ...]] = {}

    def label(step: Step, sounds: tuple[Pronunciation, ...]) -> str:
        name = str(len(steps))
        steps[name], spellings[name] = step, sounds
        return name

    def labels(place: int, words: tuple[str, ...], last: bool) -> tuple[str, ...]:
        each = [passage.pronunciations[word] for word in words]
        return tuple(label(Step(place, ways, last and at == len(each)), ways) for at, ways in enumerate(each, 1))

    for place, word in enumerate(passage.words):
        tokens = [
            tuple(labels(place, words, at == len(word.tokens)) for words in readings)
            for at, readings in enumerate(word.tokens, 1)
        ]
        builder.say(tried[place], due[place + 1], tokens)
        if not route:
            builder.say(hub, due[place + 1], tokens, -LEAP if word.opens else -WILD_LEAP)
        elif place in landings:  # at its full cost, the crowd of suspects would push it off the beam
            builder.say(hub, due[place + 1], tokens, -RESTART)
        said = [passage.pronunciations[each] for readings in word.tokens for each in readings[0]]
        whole = said[0] if len(said) == 1 else (tuple(phone for ways in said for phone in ways[0]),)
        builder.arc(due[place], due[place + 1], label(Step(place, whole, True), (OTHER_WORD,)), -SWAP)
        for way, share in suspects.get(place, {}).items():
            if way not in whole:
                builder.arc(due[place], due[place + 1], label(Step(place, whole, True, way), (way,)), -_swapping(share))
    openings = [place for place, word in enumerate(passage.words) if word.opens]
    extra = rule_for(model).extra
    for place, state in enumerate(due):
        builder.arc(state, state, label(Step(place, (), False), (OTHER_WORD,)), -extra)
        for way, share in {**suspects.get(place - 1, {}), **suspects.get(place, {})}.items():
            builder.arc(state, state, label(Step(place, (), False, way), (way,)), -_putting_in(share, extra))
        builder.arc(state, hub)
        costs = {openings[max(bisect_left(openings, place) - 1, 0)]: RESTART}
        costs |= {place + move: cost for move, cost in MOVES.items() if 0 <= place + move < count}
        for chosen, cost in costs.items():
            builder.arc(state, tried[chosen], weight=-cost)

    words = builder.build(dict.fromkeys(due, -STOP) | {due[-1]: 0.0})
    odds = 1 / model.parameters.decoding.scale
    tying = with_other(model.parameters.hmms.tying)
    graph = compile_graph(words, spellings, tying, Weights(language=odds, pause_penalty=PAUSE * odds))
    return Course(graph, tuple(steps[name] for name in graph.words), Beam(BEAM * odds, most_active=1000, lattice=0.0))


def _swapping(share: float) -> float:
    """The cost of saying a word with this log share of all speech in place of the printed one."""
    return 3.5 - 0.5 * share


def _putting_in(share: float, extra: float) -> float:
    """Or before it. That costs more than going back a word, so a word said twice is a repeat."""
    return max(extra + 1 - 0.4 * share, MOVES[-1] + 0.1)
