"""How a language's words are written and said."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from engine.errors import CorpusError, GrammarError, LimitError
from engine.language.dictionary import Entries, Pronunciation
from engine.language.guessing import with_s
from engine.language.text import Readings, english_readings, fold, plain_readings

__all__ = ["Lexicon", "Pronunciation", "read_lexicon", "write_lexicon"]

MAX_WORD_LENGTH = 64
MAX_PHONES = 128
MAX_PRONUNCIATIONS = 16
_ENGLISH_MARK = ";;; text: english"


@dataclass(frozen=True, eq=False)
class Lexicon:
    """The words of a language, and their phones."""

    phones: tuple[str, ...]
    entries: Entries
    english: bool = False  # whether numerals and short forms are read as English words
    guess: Callable[[str], tuple[Pronunciation, ...]] | None = None
    given: Entries = field(default_factory=dict)  # a user's own words, which come before `entries`
    common: Callable[[], Mapping[str, float]] = dict  # the commonest words in order, with the log of each one's share

    @classmethod
    def from_entries(cls, entries: Mapping[str, Iterable[Sequence[str]]], *, english: bool = False) -> Self:
        """A lexicon of just these words, in whatever phones they use."""
        table: dict[str, tuple[Pronunciation, ...]] = {}
        for word, ways in entries.items():
            table[fold(word)] = tuple(dict.fromkeys([*table.get(fold(word), ()), *map(tuple, ways)]))
        return cls(tuple(sorted({phone for ways in table.values() for way in ways for phone in way})), table, english)

    def with_pronunciations(self, pronunciations: Mapping[str, Sequence[str]]) -> Self:
        """This lexicon with a user's words, each of which replaces any entry that it had."""
        given: dict[str, tuple[Pronunciation, ...]] = {}
        for typed, ways in pronunciations.items():
            _check_length(word := fold(typed).strip())
            if len(word.split()) != 1:
                raise GrammarError(f"`pronunciations` has {typed!r}, which is not one word. Give each word its own.")
            if not ways or not all(way.strip() for way in ways):
                raise GrammarError(f"`pronunciations` gives no phones for {typed!r}. Add them, or leave the word out.")
            parsed = [tuple(self._phone(phone, typed) for phone in way.split()) for way in ways]
            given[word] = tuple(dict.fromkeys([*given.get(word, ()), *parsed]))
            if len(given[word]) > MAX_PRONUNCIATIONS or max(map(len, parsed)) > MAX_PHONES:
                raise LimitError(
                    f"A word may have {MAX_PRONUNCIATIONS} pronunciations of {MAX_PHONES} phones each, "
                    f"and {typed!r} has more. Give fewer."
                )
        return replace(self, given={**self.given, **given})

    def lookup(self, word: str) -> tuple[Pronunciation, ...]:
        """The listed pronunciations, or none."""
        return self.given.get(word) or self.entries.get(word, ())

    def pronounce(self, word: str) -> tuple[Pronunciation, ...]:
        """The listed pronunciations, or else guessed ones. An unlisted word in capitals may be an acronym."""
        _check_length(word)
        if ways := self.lookup(fold(word)):
            return ways
        if self.guess:
            stems = self.given.get(word.removesuffix("'s"), ())
            if ways := tuple(map(with_s, stems)) or self.guess(word):
                return ways
        raise GrammarError(f"The model cannot tell how {fold(word)!r} is said. Give its phones in `pronunciations`.")

    def readings(self, text: str) -> list[Readings]:
        """The ways in which each token of the text may be said."""
        if not self.english:
            return plain_readings(text, self.lookup)
        tokens = english_readings(text, self.given.get if self.given else None)
        if self.guess:
            return tokens
        # A model that knows only digits can say 381 in one way, and that is enough.
        return [tuple(words for words in readings if all(map(self.lookup, words))) or readings for readings in tokens]

    def words(self, text: str) -> list[str]:
        """The words of the text, in their commonest reading."""
        return [word for readings in self.readings(text) for word in readings[0]]

    def _phone(self, typed: str, word: str) -> str:
        for phone in [typed, re.sub("[012]$", "", typed.upper())] if self.english else [typed]:
            if phone in self.phones:
                return phone
        raise GrammarError(
            f"The pronunciation of {word!r} has the unknown phone {typed[:20]!r}. "
            f"Put spaces between phones, and use only these: {' '.join(self.phones)}."
        )


def _check_length(word: str) -> None:
    if len(word) > MAX_WORD_LENGTH:
        raise LimitError(f"The word {word[:20]!r}... has over {MAX_WORD_LENGTH} letters. Put spaces between words.")


def read_lexicon(path: Path) -> Lexicon:
    """Read a Kaldi or CMUdict lexicon: on each line a word, then its phones."""
    try:
        lines = path.read_text("utf-8-sig").splitlines()
    except OSError as error:
        raise CorpusError(f"Cannot read the lexicon {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise CorpusError(f"The lexicon {path} is not UTF-8. Save it as UTF-8 text.") from error
    entries: dict[str, list[list[str]]] = {}
    faults = []
    for number, line in enumerate(lines, 1):
        if not line.strip() or line.startswith((";;;", "# ")):
            continue
        word, *phones = line.partition(" # ")[0].split() or [""]
        if phones and re.fullmatch(r"[01]\.\d+", phones[0]):  # the probability in Kaldi's lexiconp.txt
            del phones[0]
        if not phones:
            faults.append(
                f"{path.name}:{number}: {word!r} has no phones. Put them after the word, with spaces between."
            )
        entries.setdefault(re.sub(r"(?<=.)\(\d+\)$", "", word), []).append(phones)
    if faults or not entries:
        raise CorpusError("\n".join(faults) or f"The lexicon {path} is empty. Give a word and its phones on each line.")
    return Lexicon.from_entries(entries, english=lines[0] == _ENGLISH_MARK)


def write_lexicon(lexicon: Lexicon, path: Path) -> None:
    """Write the listed words in the form that `read_lexicon` reads."""
    entries = {**lexicon.entries, **lexicon.given}
    lines = [f"{word}\t{' '.join(way)}" for word, ways in entries.items() for way in ways]
    path.write_text("\n".join([_ENGLISH_MARK] * lexicon.english + lines) + "\n", "utf-8")
