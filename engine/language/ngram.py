"""Back-off n-grams: estimating one, and laying one out as a word graph."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

from engine.language.graph import GraphBuilder, WordGraph
from engine.language.text import Readings

type Gram = tuple[str, ...]
type NGrams = dict[Gram, tuple[float, float]]
"""Each n-gram's log probability given its history, and its log back-off weight as a history itself."""

START, END = "<s>", "</s>"


def kneser_ney(
    sentences: Iterable[Sequence[str]],
    order: int,
    *,
    discounts: tuple[float, ...] = (0.5, 1.0, 1.5),
    prune_from: float = math.inf,
) -> NGrams:
    """An interpolated Kneser-Ney model. Counts of 1, 2 and so on lose `discounts`, the last of which serves the rest.

    N-grams of `prune_from` tokens or more are left out if they were seen only once.
    """
    padded = [(START, *sentence, END) for sentence in sentences]

    def count(size: int) -> Counter[Gram]:
        return Counter(tokens[at : at + size] for tokens in padded for at in range(len(tokens) - size + 1))

    grams: NGrams = {(START,): (-math.inf, 0.0)}
    seen = count(1)
    del seen[START,]
    for size in range(1, order + 1):
        longer = count(size + 1) if size < order else Counter()
        contexts = Counter(gram[1:] for gram in longer)  # a short n-gram counts once for each token seen before it
        totals: dict[Gram, float] = defaultdict(float)
        held_back: dict[Gram, float] = defaultdict(float)
        kept: dict[Gram, float] = {}
        for gram, times in seen.items():
            weight = contexts.get(gram, times)
            if times > 1 or size < prune_from:
                kept[gram] = weight - discounts[min(weight, len(discounts)) - 1]
            totals[gram[:-1]] += weight
            held_back[gram[:-1]] += weight - kept.get(gram, 0)
        for gram, mass in kept.items():
            history = gram[:-1]
            shorter = math.exp(grams[gram[1:]][0]) if history else 1 / len(kept)
            grams[gram] = math.log((mass + held_back[history] * shorter) / totals[history]), 0.0
            if history:
                grams[history] = grams[history][0], math.log(held_back[history] / totals[history])
        seen = longer
    return grams


def ngram_graph(grams: NGrams, spoken: Mapping[str, Readings]) -> WordGraph:
    """A state for each history, with an epsilon arc to back off. Tokens that are not in `spoken` cannot be said."""
    builder = GraphBuilder()
    states: dict[Gram, int] = {(START,): 0, (): builder.state()}
    for gram in grams:
        if gram[:-1] not in states:
            states[gram[:-1]] = builder.state()

    def settle(history: Gram, weight: float) -> tuple[int, float]:
        """The state of the longest end of `history` that has one, and `weight` after backing off to it."""
        while history not in states:
            history, weight = history[1:], weight + grams.get(history, (0.0, 0.0))[1]
        return states[history], weight

    finals = {}
    for gram, (weight, _) in grams.items():
        if gram[-1] == END:
            finals[states[gram[:-1]]] = weight
        elif gram[-1] in spoken:
            target, weight = settle(gram, weight)
            builder.say(states[gram[:-1]], target, [spoken[gram[-1]]], weight)
    for history, state in states.items():
        if history:
            target, weight = settle(history[1:], grams.get(history, (0.0, 0.0))[1])
            builder.arc(state, target, None, weight)
    return builder.build(finals or {states[()]: 0.0}).trimmed()


def sentences_graph(sentences: Iterable[Sequence[Readings]]) -> WordGraph:
    """A trigram of the sentences. A numeral is one token, however it is read."""
    tokens: dict[Readings, str] = {}
    texts = [[tokens.setdefault(readings, str(len(tokens))) for readings in sentence] for sentence in sentences]
    return ngram_graph(kneser_ney(texts, 3), {token: readings for readings, token in tokens.items()})
