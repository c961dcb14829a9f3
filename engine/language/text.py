"""From text as people type it to words as they say them."""

import re
import unicodedata
from collections.abc import Callable, Iterator

from engine.language import numbers
from engine.language.numbers import numerals

__all__ = ["Readings", "english_readings", "fold", "normalise", "numerals", "plain_readings"]

type Readings = tuple[tuple[str, ...], ...]
"""The ways to say one written token, each a run of words, with the commonest first."""

_APOSTROPHES = dict.fromkeys(map(ord, "’‘ʼ`´"), "'")
_INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u200b\u2060\ufeff\ufe0f™℠"))
_TIDY = _APOSTROPHES | _INVISIBLE
_ENGLISH = str.maketrans({"−": "-", "–": "-", "‐": "-", "‑": "-", "_": " ", "º": "°"} | {c: f" {c} " for c in "¼½¾⅓⅔⅛"})

_SHORT_FORMS = {
    "mr": "mister",
    "mrs": "missus",
    "dr": "doctor|drive",
    "st": "street|saint",
    "prof": "professor",
    "jr": "junior",
    "sr": "senior",
    "mt": "mount",
    "rd": "road",
    "ave": "avenue",
    "etc": "et cetera",
    "vs": "versus",
    "&": "and",
    "%": "percent",
    "+": "plus",
    "=": "equals",
    "@": "at",
    "×": "times",
    "÷": "divided by",
    "°": "degrees",
    "°c": "degrees celsius|degrees",
    "°f": "degrees fahrenheit|degrees",
}
_UNITS = {
    "kg": "kilogram",
    "mg": "milligram",
    "km": "kilometer",
    "cm": "centimeter",
    "mm": "millimeter",
    "ml": "milliliter",
    "lb": "pound",
    "oz": "ounce",
}
_AMOUNT = r"(?: (?: \d{1,3} (?:,\d{3})+ (?!\d) | \d+ ) (?:\.\d+)? | (?<![\w.]) \.\d+ )"
_LETTER = r"(?: [^\W\d] | [\u0300-\u036f\u0900-\u0dff\u0e31-\u0e4e] )"  # with the marks that `\w` leaves out
_TOKEN = re.compile(
    rf"""
      (?P<telephone> (?:\d{{3}}-)? \d{{3}}-\d{{4}} (?!\d) )
    | (?P<clock> (?P<hours> [01]?\d | 2[0-4] ) : (?P<minutes> [0-5]\d ) (?!\d) )
    | (?P<money> (?P<sign> [$£€] ) \s? (?P<price> {_AMOUNT} ) (?: \s (?P<scale> thousand | [mb]illion ) \b )? )
    | (?P<fraction> (?: (?P<whole> \d{{1,9}} ) \s+ (?= [1-9][/⁄][2-9] \b ) )?
        (?P<above> \d{{1,2}} ) [/⁄] (?P<below> \d{{1,2}} ) (?![\d/]) )
    | (?P<number> (?P<figures> {_AMOUNT} )
        (?: (?P<ordinal> st | nd | rd | th ) \b | (?<=\d0) (?P<plural> '?s ) \b
        | \s? (?P<unit> {"|".join(_UNITS)} ) s? \b )? )
    | (?P<minus> (?<![^\s(]) - (?=\.?\d) )
    | (?P<hash> \# (?=\d) )
    | (?P<dot> (?<=\w) \. (?= (?:com|org|net|edu|gov) \b ) )
    | (?P<word> {_LETTER}+ (?: ' {_LETTER}+ )* | °[cf]\b | [&%+=@×÷°] )
    """,
    re.VERBOSE,
)


def fold(text: str) -> str:
    """The one spelling of text that differs only in case, in Unicode form or in the shape of its apostrophes."""
    return (
        text.lower()
        if text.isascii() and "`" not in text
        else unicodedata.normalize("NFC", text.translate(_TIDY).casefold())
    )


def normalise(text: str) -> list[str]:
    """The words of English text, in their commonest reading."""
    return [word for readings in english_readings(text) for word in readings[0]]


def english_readings(text: str, keep: Callable[[str], object] | None = None) -> list[Readings]:
    """How each token of English text may be said. Those that `keep` accepts stay as written."""
    said: list[Readings] = []
    waiting: list[str] = []
    for token in fold(text).split():
        if keep and (word := _known(token, keep)):
            said += [*_read_english(" ".join(waiting)), ((word,),)]
            waiting.clear()
        else:
            waiting.append(token)
    return said + _read_english(" ".join(waiting))


def plain_readings(text: str, keep: Callable[[str], object]) -> list[Readings]:
    """The words of text in any language, without their punctuation. Those that `keep` accepts stay as written."""
    words = []
    for token in fold(text).split():
        if word := _known(token, keep):
            words.append(word)
        else:
            parts = "".join(c if c == "'" or _is_spoken(c) else " " for c in token).split()
            words += [part.strip("'") for part in parts]
    return [((word,),) for word in words if word]


def _is_spoken(character: str) -> bool:
    return unicodedata.category(character)[0] in "LMN"


def _spellings(token: str) -> Iterator[str]:
    """A token as it stands, then with less and less of the punctuation around it: "(a.m.)," may be the word "a.m."."""
    inner = [at for at, character in enumerate(token) if _is_spoken(character) or character in "$£€%&+@#"] or [0]
    starts = dict.fromkeys([0, *range(max(inner[0] - 2, 0), inner[0] + 1)])
    ends = dict.fromkeys([len(token), *range(inner[-1] + 3, inner[-1], -1)])
    return (token[start:end] for start in starts for end in ends)


def _known(token: str, keep: Callable[[str], object]) -> str | None:
    return token if keep(token) else next(filter(keep, _spellings(token)), None)


def _read_english(text: str) -> list[Readings]:
    if not text.isascii() or "_" in text:
        text = fold(unicodedata.normalize("NFKC", text.translate(_ENGLISH)))
        text = re.sub(r"\d", lambda figure: str(int(figure[0])), text)
    return [
        ((token[0],),) if token.lastgroup == "word" and token[0] not in _SHORT_FORMS else _readings(_ways(token))
        for token in _TOKEN.finditer(text)
    ]


def _readings(ways: list[str]) -> Readings:
    return tuple(dict.fromkeys(tuple(way.split()) for way in ways))


def _ways(token: re.Match[str]) -> list[str]:
    match token.lastgroup:
        case "word":
            return _SHORT_FORMS[token[0]].split("|")
        case "telephone":
            return numbers.digit_string(token[0].replace("-", ""))
        case "clock":
            return numbers.clock(token["hours"], token["minutes"])
        case "money":
            return numbers.money(token["sign"], token["price"], token["scale"])
        case "fraction":
            return numbers.fraction(token["whole"], token["above"], token["below"])
        case "minus":
            return ["minus", "negative"]
        case "hash":
            return ["number"]
        case "dot":
            return ["dot"]
        case _ if token["ordinal"]:
            return numbers.amount(token["figures"], "ordinal")
        case _ if token["plural"]:
            return numbers.plural(token["figures"])
        case _ if token["unit"]:
            unit = _UNITS[token["unit"]] + ("" if token["figures"] == "1" else "s")
            return [f"{way} {unit}" for way in numbers.amount(token["figures"])]
        case _:
            return numbers.number(token["figures"])
