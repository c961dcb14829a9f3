"""Grammars: what may be said, and how each word of it sounds."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from engine.language.graph import GraphBuilder, WordGraph
from engine.language.lexicon import Lexicon, Pronunciation
from engine.language.text import DIGIT_WORDS, DIGITS


class GrammarSpec(BaseModel, extra="forbid", frozen=True):
    phrases: list[str] | None = None
    words: list[str] | None = None
    min_words: int | None = None
    max_words: int | None = None
    jsgf: str | None = None
    sentences: list[str] | None = None
    arpa: str | None = None
    pronunciations: dict[str, list[str]] | None = None


BUILT_IN: Mapping[str, GrammarSpec] = {"digits": GrammarSpec(words=[*DIGITS, "oh"])}


@dataclass(frozen=True, eq=False)
class Grammar:
    spec: GrammarSpec
    kind: str
    graph: WordGraph
    pronunciations: dict[str, tuple[Pronunciation, ...]]
    guessed: dict[str, list[str]]
    typed: dict[tuple[str, ...], str]

    def as_typed(self, words: Sequence[str]) -> str | None:
        return self.typed.get(tuple(words))

    @property
    def digits_only(self) -> bool:
        return DIGIT_WORDS.issuperset(self.graph.words)


def read_grammar(path: Path) -> GrammarSpec:
    return GrammarSpec.model_validate_json(path.read_text("utf-8-sig"))


def build_grammar(spec: GrammarSpec, lexicon: Lexicon) -> Grammar:
    builder, typed, finals = GraphBuilder(), {}, {}
    if spec.phrases:
        kind, end = "phrases", builder.state()
        typed = {tuple(lexicon.words(phrase)): phrase for phrase in spec.phrases}
        nodes: dict[tuple[str, ...], int] = {(): 0}
        for words in typed:
            for n in range(1, len(words)):
                if words[:n] not in nodes:
                    nodes[words[:n]] = builder.state()
                    builder.arc(nodes[words[: n - 1]], nodes[words[:n]], words[n - 1])
            builder.arc(nodes[words[:-1]], end, words[-1], -math.log(len(typed)))
        finals[end] = 0.0
    elif spec.words:
        kind, least = "words", spec.min_words or 1
        last = spec.max_words or least
        hops = [(n, builder.state()) for n in range(last)] + ([] if spec.max_words else [(last, last)])
        for source, target in hops:
            for word in spec.words:
                builder.arc(source, target, word, -math.log(len(spec.words)))
        finals = dict.fromkeys(range(least, last + 1), 0.0)
    else:
        kind, order, grams = "arpa", 0, {}
        for line in (spec.arpa or "").splitlines():
            if line.endswith("-grams:"):
                order = int(line[1])
            elif order and len(fields := line.split()) > order:
                backoff = float(fields[-1]) if len(fields) > order + 1 else 0.0
                grams[tuple(fields[1 : order + 1])] = (float(fields[0]) * math.log(10), backoff * math.log(10))
        nodes = {("<s>",): 0}
        for gram in grams:
            if gram[:-1] not in nodes:
                nodes[gram[:-1]] = builder.state()

        def state(history: tuple[str, ...]) -> int:
            return nodes[history] if history in nodes else state(history[1:])

        for gram, (weight, backoff) in grams.items():
            if gram[-1] == "</s>":
                finals[nodes[gram[:-1]]] = weight
            elif gram[-1] != "<s>":
                builder.arc(nodes[gram[:-1]], state(gram), gram[-1], weight)
            if gram in nodes:
                builder.arc(nodes[gram], state(gram[1:]), None, backoff)
    graph = builder.build(finals)
    said = {word: lexicon.pronounce(word) for word in graph.words}
    guessed = {word: [" ".join(way) for way in ways] for word, ways in said.items() if not lexicon.lookup(word)}
    return Grammar(spec, kind, graph, said, guessed, typed)
