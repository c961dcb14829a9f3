"""The English lexicon that ships with the models."""

import math
from functools import cache
from pathlib import Path

from engine.language.dictionary import SortedDictionary
from engine.language.guessing import Guesser
from engine.language.letter_to_sound import LetterToSound
from engine.language.lexicon import Lexicon

FOLDER = Path(__file__).with_suffix("")
DICTIONARY = FOLDER / "dictionary.tsv"
COMMON = FOLDER / "common.tsv"
LETTER_TO_SOUND = FOLDER / "letter_to_sound.safetensors"
_PHONES = "AA AE AH AO AW AY B CH D DH EH ER EY F G HH IH IY JH K L M N NG OW OY P R S SH T TH UH UW V W Y Z ZH"


@cache
def english_lexicon() -> Lexicon:
    """CMUdict without stress, and guesses for the words that it lacks."""
    dictionary = SortedDictionary(DICTIONARY.read_text("ascii"))
    guess = Guesser(dictionary, _letter_to_sound)
    return Lexicon(tuple(_PHONES.split()), dictionary, english=True, guess=guess, common=_common)


@cache
def _common() -> dict[str, float]:
    counts = {word: int(count) for word, count in map(str.split, COMMON.read_text("ascii").splitlines())}
    total = sum(counts.values())
    return {word: math.log(count / total) for word, count in counts.items()}


@cache
def _letter_to_sound() -> LetterToSound:
    return LetterToSound.load(LETTER_TO_SOUND)
