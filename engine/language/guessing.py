"""How an English word that is in no dictionary is probably said."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass

from engine.language.dictionary import Entries, Pronunciation
from engine.language.letter_to_sound import LetterToSound
from engine.language.text import fold, normalise

ACRONYM = re.compile(r"\b[A-Z]{2,5}(?=s?\b)")

_PLAIN_LETTERS = str.maketrans(
    {"æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "ð": "th", "þ": "th", "ı": "i", "ħ": "h", "ʻ": "'"}
    | dict.fromkeys(map(chr, range(0x300, 0x370)))  # combining accents
)
_HISSING = {"S", "Z", "SH", "ZH", "CH", "JH"}
_VOICELESS = {"P", "T", "K", "F", "TH"}


@dataclass(frozen=True, eq=False)
class Guesser:
    """Tries what is certain first: the word without its accents, or a known stem. The model is fetched when needed."""

    dictionary: Entries
    letter_to_sound: Callable[[], LetterToSound]

    def __call__(self, word: str) -> tuple[Pronunciation, ...]:
        """The likely pronunciations, best first. There are none for a word in another script."""
        capitals = word.isupper()
        plain = unicodedata.normalize("NFKD", fold(word)).translate(_PLAIN_LETTERS)
        parts = [plain] if plain in self.dictionary else normalise(plain)
        if not parts or not all(part.isascii() for part in parts):
            return ()
        if len(parts) > 1:  # a token of an ARPA model, such as "twenty-one" or "u.s."
            ways = [self._spelt(part) if len(part) == 1 else self._word(part)[0] for part in parts]
            return (tuple(phone for way in ways for phone in way),)
        return tuple(dict.fromkeys(self._word(parts[0], capitals=capitals)))

    def _word(self, word: str, *, capitals: bool = False) -> tuple[Pronunciation, ...]:
        if word in self.dictionary:
            return self.dictionary[word]
        if word.endswith("'s"):
            return tuple(map(with_s, self._word(word[:-2], capitals=capitals)))
        letters = word.replace("'", "")
        if not re.search("[aeiouy]", letters):
            spelt = self._spelt(letters), *([with_s(self._spelt(letters[:-1]))] if letters[2:].endswith("s") else [])
            is_noise = re.search(r"([^w])\1\1", letters) and not capitals  # "shhh", "brrr"
            return self.letter_to_sound().guess(re.sub(r"(.)\1+", r"\1", letters)) + spelt if is_noise else spelt
        if re.search("..[^aiosu]s$", word) and word[-2:] != "es" and word[:-1] in self.dictionary:
            ways = tuple(map(with_s, self.dictionary[word[:-1]]))
        else:
            ways = self.letter_to_sound().guess(letters)
        return (*ways, self._spelt(letters)) if capitals or len(letters) <= 3 or not ways else ways

    def _spelt(self, letters: str) -> Pronunciation:
        return tuple(
            phone for letter in letters for phone in (("EY",) if letter == "a" else self.dictionary[letter][0])
        )


def with_s(stem: Pronunciation) -> Pronunciation:
    """The plural or possessive."""
    return (*stem, "IH", "Z") if stem[-1] in _HISSING else (*stem, "S" if stem[-1] in _VOICELESS else "Z")
