"""Grammars that are lists: one of some phrases, or any sequence of some words."""

import math
from collections.abc import Collection, Mapping, Sequence

from engine.language.graph import GraphBuilder, WordGraph, check_arcs
from engine.language.text import Readings

type Entry = tuple[Readings, ...]


def phrases_graph(phrases: Collection[Entry]) -> WordGraph:
    """A trie whose branches all end in one state, with each phrase as likely as the next."""
    builder = GraphBuilder()
    end = builder.state()
    for phrase in phrases:
        builder.say(0, end, phrase, -math.log(len(phrases)))
    return builder.build({end: 0.0})


def words_graph(entries: Collection[Entry], least: int, most: int | None) -> WordGraph:
    """A chain whose state n follows n entries. With no `most`, its last link may be taken again and again."""
    links = most or max(least, 1)
    check_arcs(links * len(entries))
    builder = GraphBuilder()
    for source, target in enumerate([builder.state() for _ in range(links)]):
        for entry in entries:
            builder.say(source, target, entry, -math.log(len(entries)))
    if most is None:
        builder.arc(links, links - 1)
    return builder.build(dict.fromkeys(range(least, links + 1), 0.0))


class Phrasebook:
    """Finds the phrase that some words are a reading of, without listing every reading."""

    def __init__(self, typed: Mapping[Entry, str]) -> None:
        self._commonest: dict[str, str] = {}
        self._varied: dict[tuple[str, str], list[tuple[Entry, str]]] = {}  # by first and last word
        for phrase, text in typed.items():
            said = " ".join([word for readings in phrase for word in readings[0]])
            if all(len(readings) == 1 for readings in phrase):
                self._commonest[said] = text  # it has no other reading, so it has the better claim
                continue
            self._commonest.setdefault(said, text)
            for ends in {(first[0], last[-1]) for first in phrase[0] for last in phrase[-1]}:
                self._varied.setdefault(ends, []).append((phrase, text))

    def find(self, words: Sequence[str]) -> str | None:
        """The phrase as it was typed."""
        if (text := self._commonest.get(" ".join(words))) or not words:
            return text
        candidates = self._varied.get((words[0], words[-1]), ())
        return next((text for phrase, text in candidates if _reads_as(phrase, tuple(words))), None)


def _reads_as(phrase: Entry, words: tuple[str, ...]) -> bool:
    places = {0}
    for readings in phrase:
        places = {at + len(way) for at in places for way in readings if words[at : at + len(way)] == way}
    return len(words) in places
