"""From text as people type it to words as they say them."""

import re
from collections.abc import Sequence

DIGITS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
REPEATS = {"double": 2, "triple": 3}
_NUMERALS = {word: str(value) for value, word in enumerate(DIGITS)} | {"oh": "0"}
DIGIT_WORDS = frozenset(_NUMERALS | REPEATS)


def normalise(text: str) -> list[str]:
    """The words of English text, in their commonest reading."""
    return re.findall(r"\w+(?:'\w+)*", text.casefold())


def numerals(words: Sequence[str]) -> str | None:
    """A digit string in figures ("oh double five" is "055"), or None if anything else was said."""
    figures, times = "", 1
    for word in words:
        if word in _NUMERALS:
            figures, times = figures + _NUMERALS[word] * times, 1
        elif word in REPEATS and times == 1:
            times = REPEATS[word]
        else:
            return None
    return figures if figures and times == 1 else None
