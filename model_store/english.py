"""The English lexicon that ships with the models."""

from functools import cache
from pathlib import Path

from engine.language.dictionary import SortedDictionary
from engine.language.lexicon import Lexicon

FOLDER = Path(__file__).with_suffix("")
PHONES = "AA AE AH AO AW AY B CH D DH EH ER EY F G HH IH IY JH K L M N NG OW OY P R S SH T TH UH UW V W Y Z ZH"


@cache
def english_lexicon() -> Lexicon:
    """CMUdict without stress."""
    dictionary = SortedDictionary((FOLDER / "dictionary.tsv").read_text("ascii"))

    return Lexicon(tuple(PHONES.split()), dictionary, english=True, guess=_guess)


def _guess(word: str) -> tuple[tuple[str, ...], ...]:
    """Join the longest known pieces of the word."""
    phones: tuple[str, ...] = ()
    word = word.replace("'", "")
    while word:
        size = next((n for n in range(len(word), 0, -1) if english_lexicon().lookup(word[:n])), 0)
        if not size:
            return ()
        phones, word = phones + english_lexicon().lookup(word[:size])[0], word[size:]
    return (phones,)
