"""How a language's words are written and said."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from engine.errors import GrammarError
from engine.language.dictionary import Entries, Pronunciation
from engine.language.text import normalise

__all__ = ["Lexicon", "Pronunciation", "read_lexicon", "write_lexicon"]


@dataclass(frozen=True, eq=False)
class Lexicon:
    phones: tuple[str, ...]
    entries: Entries
    english: bool = False
    guess: Callable[[str], tuple[Pronunciation, ...]] | None = None

    @classmethod
    def from_entries(cls, entries: Mapping[str, Iterable[Sequence[str]]], *, english: bool = False) -> Self:
        table = {word: tuple(map(tuple, ways)) for word, ways in entries.items()}
        return cls(tuple(sorted({phone for ways in table.values() for way in ways for phone in way})), table, english)

    def lookup(self, word: str) -> tuple[Pronunciation, ...]:
        return self.entries.get(word, ())

    def pronounce(self, word: str) -> tuple[Pronunciation, ...]:
        if ways := self.lookup(word) or (self.guess and self.guess(word)):
            return ways
        raise GrammarError(f"There is no pronunciation for {word!r}. Give one in `pronunciations`.")

    def words(self, text: str) -> list[str]:
        return normalise(text)


def read_lexicon(path: Path) -> Lexicon:
    entries: dict[str, list[list[str]]] = {}
    for word, *phones in map(str.split, path.read_text("utf-8-sig").splitlines()):
        entries.setdefault(word, []).append(phones)
    return Lexicon.from_entries(entries)


def write_lexicon(lexicon: Lexicon, path: Path) -> None:
    lines = [f"{word}\t{' '.join(way)}\n" for word, ways in lexicon.entries.items() for way in ways]
    path.write_text("".join(lines), "utf-8")
