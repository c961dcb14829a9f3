"""The ways in which English numbers are read aloud. Each function puts the commonest first."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import product

from num2words import num2words

DIGITS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
_REPEATS = {"double": 2, "triple": 3}
_FIGURES = {word: str(value) for value, word in enumerate(DIGITS)} | {"oh": "0"}
DIGIT_WORDS = frozenset(_FIGURES | _REPEATS)

CURRENCIES = {"$": ("dollar", "cent", "cents"), "£": ("pound", "penny", "pence"), "€": ("euro", "cent", "cents")}
_LONGEST = 15  # figures; a longer number is read one figure at a time


def numerals(words: Sequence[str]) -> str | None:
    """A digit string in figures ("oh double five" is "055"), or None if anything else was said."""
    figures, times = "", 1
    for word in words:
        if word in _FIGURES:
            figures, times = figures + _FIGURES[word] * times, 1
        elif word in _REPEATS and times == 1:
            times = _REPEATS[word]
        else:
            return None
    return figures if figures and times == 1 else None


def digit_string(figures: str) -> list[str]:
    """007: zero zero seven, oh oh seven, double oh seven."""
    plain = " ".join(DIGITS[int(figure)] for figure in figures)
    doubled = re.sub(r"\b(\w+) \1\b", r"double \1", plain)
    tripled = re.sub(r"double (\w+) \1\b", r"triple \1", doubled)
    return [way.replace("zero", zero) for way in (plain, doubled, tripled) for zero in ("zero", "oh")]


def amount(figures: str, form: str = "cardinal") -> list[str]:
    """101: one hundred one, one hundred and one, a hundred and one. Also 3.5, and 1,000."""
    whole, _, decimals = figures.replace(",", "").partition(".")
    if decimals:
        wholes = amount(whole) if whole.strip("0") else ["zero", "", "oh"] if whole else ["", "zero"]
        paired = amount(decimals) if len(decimals) == 2 and decimals[0] != "0" else []
        return _joined(wholes, ["point"], [*digit_string(decimals)[:2], *paired])
    if len(whole) > _LONGEST:
        return digit_string(whole)[:1]
    british = _in_words(int(whole), form)
    ways = [british.replace(" and ", " "), british]
    ways += [f"a {way[4:]}" for way in ways if way.startswith("one ")]
    if form == "cardinal" and re.fullmatch("[1-9][1-9]00", whole):
        ways.append(f"{amount(whole[:2])[0]} hundred")
    return ways


def number(figures: str) -> list[str]:
    """A number with no unit, which may be an amount, a year, a room or a code."""
    if not figures.isdecimal():
        return amount(figures)
    if figures[0] == "0" or len(figures) > 9:
        return digit_string(figures)
    value, digits = int(figures), digit_string(figures)
    if value < 100 or value % 1000 == 0:
        return amount(figures) + digits
    if value > 9999:
        return digits + amount(figures)
    paired = _joined(amount(figures[:-2]), _last_pair(figures[-2:], "hundred"))
    is_year = 1100 <= value < 2000 or 2010 <= value < 2100
    return paired + amount(figures) + digits if is_year else amount(figures) + paired + digits


def plural(figures: str) -> list[str]:
    """1990s: nineteen nineties."""
    way = number(figures)[0]
    return [way[:-1] + "ies" if way.endswith("y") else way + "es" if way.endswith("x") else way + "s"]


def clock(hours: str, minutes: str) -> list[str]:
    """10:30: ten thirty, half past ten. 9:00: nine o'clock, nine."""
    hour, minute = int(hours), int(minutes)
    this, following = (amount(str((hour + ahead - 1) % 12 + 1))[:1] for ahead in (0, 1))
    if minute == 0:
        return ([] if 1 <= hour <= 12 else [f"{amount(hours)[0]} hundred"]) + _joined(this, ["o'clock", ""])
    ways = _joined(amount(hours)[:1] + this, _last_pair(minutes, ""))
    if minute % 5 == 0:
        gap = min(minute, 60 - minute)
        gaps = {15: ["quarter", "a quarter"], 30: ["half"]}.get(gap) or amount(str(gap))
        ways += _joined(gaps, ["past"], this) if minute <= 30 else _joined(gaps, ["to"], following)
    return ways


def money(sign: str, figures: str, scale: str | None) -> list[str]:
    """$5.20: five dollars twenty cents, five dollars and twenty cents, five twenty."""
    unit, small, smalls = CURRENCIES[sign]
    whole, _, cents = figures.partition(".")
    if scale or len(cents) not in (0, 2):
        return _joined(amount(figures), [scale or ""], [unit + "s"])
    units = [f"one {unit}", f"a {unit}"] if whole == "1" else _joined(amount(whole or "0"), [unit + "s"])
    if not cents.strip("0"):
        return units
    change = _joined(amount(cents), [small if cents == "01" else smalls])
    if not whole.strip("0"):
        return change
    return _joined(units, ["", "and"], change) + _joined(units + amount(whole), _last_pair(cents, ""))


def fraction(whole: str | None, above: str, below: str) -> list[str]:
    """3/4: three quarters. 2 1/2: two and a half. The slash may also part a date or a pair, as in 24/7."""
    wholes = amount(whole) if whole else [""]
    apart = _joined(wholes, number(above)[:1], ["", "over", "slash"], number(below)[:1])
    if not 0 < int(above) < int(below) <= 10:
        return apart
    names = {2: ["half"], 4: ["quarter", "fourth"]}.get(int(below)) or amount(below, "ordinal")
    if int(above) == 1:
        parts = _joined(["an" if int(below) == 8 else "a", "one", ""], names)
    else:
        parts = _joined(amount(above), [name + "s" for name in names])
    return _joined(wholes, ["and" if whole else ""], parts) + apart


@lru_cache(maxsize=2048)
def _in_words(value: int, form: str) -> str:
    return num2words(value, to=form).replace("-", " ").replace(",", "")


def _last_pair(figures: str, zeros: str) -> list[str]:
    return [zeros] if figures == "00" else [f"oh {DIGITS[int(figures)]}"] if figures[0] == "0" else amount(figures)


def _joined(*parts: list[str]) -> list[str]:
    return [" ".join(way) for way in product(*map(dict.fromkeys, parts))]
