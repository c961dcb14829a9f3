"""Slow and plain ways to ask a word graph what it accepts."""

import math

from engine.language.grammar import GrammarSpec, build_grammar
from engine.language.graph import EPSILON
from model_store.english import english_lexicon


def build(**body):
    return build_grammar(GrammarSpec(**body), english_lexicon())


def score(grammar, text):
    """The weight of the best path that says the text."""
    graph = grammar.graph
    said = [None if word == EPSILON else graph.words[word] for word in graph.word]
    arcs = list(zip(graph.source.tolist(), graph.target.tolist(), said, graph.weight.tolist(), strict=True))

    def step(states, word, reached):
        for source, target, label, weight in arcs:
            if label == word and source in states:
                reached[target] = max(reached.get(target, -math.inf), states[source] + weight)
        return reached

    def close(states):
        while (wider := step(states, None, dict(states))) != states:
            states = wider
        return states

    states = close({0: 0.0})
    for word in text.split():
        states = close(step(states, word, {}))
    return max((weight + float(graph.final[state]) for state, weight in states.items()), default=-math.inf)


def accepts(grammar, text):
    return score(grammar, text) > -math.inf
