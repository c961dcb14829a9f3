"""The words of one grammar, gathered as it is read, so that a fault in one can name its place."""

from collections.abc import Sequence

from engine.errors import GrammarError, LimitError
from engine.language.guessing import ACRONYM
from engine.language.lexicon import Lexicon, Pronunciation
from engine.language.text import Readings, fold

MAX_VOCABULARY = 100_000
MAX_GUESSES = 20_000
MAX_ENTRY_LENGTH = 50_000
MAX_WORDS_READ = 2_000_000


class Vocabulary:
    """Reads the texts of a grammar through a lexicon, and remembers where each word first came."""

    def __init__(self, lexicon: Lexicon) -> None:
        self.lexicon = lexicon
        self._places: dict[str, str] = {}
        self._capitals: set[str] = set()
        self._words_read = 0

    def read(self, text: str, place: str) -> tuple[Readings, ...]:
        """How each token of typed text may be said."""
        if len(text) > MAX_ENTRY_LENGTH:
            raise LimitError(f"{place}: the text has over {MAX_ENTRY_LENGTH:,} characters. Split it into sentences.")
        tokens = tuple(self.lexicon.readings(text))
        for readings in tokens:
            for words in readings:
                self._words_read += len(words)
                for word in words:
                    self._places.setdefault(word, place)
        if self._words_read > MAX_WORDS_READ:
            raise LimitError(
                f"{place}: with every reading of its numerals, the grammar runs past {MAX_WORDS_READ:,} words. "
                "Make it smaller, or write the numbers as they are said."
            )
        if self.lexicon.guess:
            self._capitals.update(ACRONYM.findall(text))
        return tokens

    def take(self, token: str, place: str) -> Readings:
        """A token that is one word as it stands."""
        self._places.setdefault(word := fold(token), place)
        return ((word,),)

    def pronounce(self, words: Sequence[str]) -> tuple[dict[str, tuple[Pronunciation, ...]], dict[str, list[str]]]:
        """The phones of every word, and those of them that were guessed."""
        if len(words) > MAX_VOCABULARY:
            raise LimitError(f"The grammar has {len(words):,} different words. Use at most {MAX_VOCABULARY:,}.")
        said = {word: self.lexicon.lookup(word) for word in words}
        unknown = [word for word, ways in said.items() if not ways]
        if len(unknown) > MAX_GUESSES:
            raise LimitError(
                f"The grammar has {len(unknown):,} words that are in no dictionary, and at most {MAX_GUESSES:,} "
                "are guessed. Give the others in `pronunciations`."
            )
        for word in unknown:
            try:
                said[word] = self.lexicon.pronounce(word.upper() if word.upper() in self._capitals else word)
            except (GrammarError, LimitError) as error:
                raise type(error)(f"{self._places[word]}: {error}") from error
        return said, {word: [" ".join(way) for way in said[word]] for word in unknown}
