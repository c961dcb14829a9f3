"""From a recording of a passage to its marks."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from engine.arrays import Seconds
from engine.hearing import Hearing
from engine.reading.passage import Passage, Printed
from engine.reading.rule import Rule, rule_for
from engine.reading.tries import Performance, Try
from engine.results import Route

type Mark = Literal["read", "repeated", "unsure", "misread", "skipped", "unread"]

_STRAY_PHONES = 2


@dataclass(frozen=True)
class MarkedWord:
    """`span` is where `text` lies in the passage, in code points. `confidence` is that it was read rightly."""

    text: str
    span: tuple[int, int]
    mark: Mark
    start: Seconds | None = None
    end: Seconds | None = None
    confidence: float | None = None
    heard: str | None = None


@dataclass(frozen=True)
class Extra:
    """Speech that is not in the passage, and the index of the word that it came before."""

    before: int
    start: Seconds
    end: Seconds
    heard: str


@dataclass(frozen=True)
class Reading:
    """`place` is the index of the next word to read. `correct` gives `unsure` words the benefit of the doubt."""

    words: tuple[MarkedWord, ...]
    extras: tuple[Extra, ...]
    place: int
    correct: int
    words_correct_per_minute: float
    guessed: dict[str, list[str]]
    duration: Seconds
    route: Route


def mark_reading(hearing: Hearing, passage: Passage, duration: Seconds) -> Reading:
    rule = rule_for(hearing.model)
    performance = Performance(hearing, passage)
    at_words = [each for each in performance.tries if not each.extra]
    counted = _counted(at_words, rule)
    furthest = max(counted, default=0)
    guessed = {at for at in counted if not passage.words[at].spoken.isdisjoint(passage.guessed)}
    words = [
        _mark(word, counted[at], performance, rule, guessed=at in guessed)
        if at in counted
        else MarkedWord(word.text, word.span, "skipped" if at < furthest else "unread")
        for at, word in enumerate(passage.words)
    ]
    others = _extras(performance, {each for tries in counted.values() for each in tries})
    apart = (extra for extra, stray in others if not (stray and _join(extra, words)))
    extras = tuple(extra for extra in apart if not _stand_in(extra, words, counted, guessed, rule))
    correct = sum(word.mark in ("read", "repeated", "unsure") for word in words)
    place = at_words[-1].place + 1 if at_words else 0
    pace = round(60 * correct / (at_words[-1].end - at_words[0].start), 1) if at_words else 0.0
    return Reading(tuple(words), extras, place, correct, pace, passage.guessed, duration, performance.route)


def _counted(tries: list[Try], rule: Rule) -> dict[int, list[Try]]:
    """Each word's best try, so a reader who puts a word right has read it, and then any other that is not wrong."""
    counted: dict[int, list[Try]] = {}
    for each in sorted(tries, key=lambda each: -rule.confidence(each.evidence)):
        if each.place not in counted or rule.confidence(each.evidence) >= rule.doubtful:
            counted.setdefault(each.place, []).append(each)
    return counted


def _mark(word: Printed, tries: list[Try], performance: Performance, rule: Rule, *, guessed: bool) -> MarkedWord:
    """No guess of ours makes a reader wrong, and nor does a poor fit that no other phones would better."""
    best, *again = tries
    confidence = rule.confidence(best.evidence)
    if confidence >= rule.sure:
        return MarkedWord(word.text, word.span, "repeated" if again else "read", best.start, best.end, confidence)
    if not (heard := performance.heard(best)) and confidence < rule.doubtful:  # the search squeezed it in
        return MarkedWord(word.text, word.span, "skipped")
    part, *others = best.parts
    as_written = not others and not part.trailed and tuple(heard.split()) in part.step.ways
    mark: Mark = "unsure" if guessed or as_written or confidence >= rule.doubtful else "misread"
    return MarkedWord(word.text, word.span, mark, best.start, best.end, confidence, heard)


def _extras(performance: Performance, counted: set[Try]) -> Iterator[tuple[Extra, bool]]:
    """A false start is among them. With each is whether it is a stray sound: short, and no word of its own."""
    due = 0
    for each in performance.tries:
        if each in counted:
            due = each.place + 1
        elif heard := performance.heard(each):
            stray = len(heard.split()) <= _STRAY_PHONES and not all(part.step.suspect for part in each.parts)
            yield Extra(due, each.start, each.end, heard), stray


def _join(extra: Extra, words: list[MarkedWord]) -> bool:
    """Make a stray sound part of a misread word that it touches, as the F is of "fish" for "wish"."""
    for at in range(max(extra.before - 1, 0), min(extra.before + 1, len(words))):
        match words[at]:
            case MarkedWord(mark="misread", start=extra.end) as word:
                words[at] = replace(word, start=extra.start, heard=f"{extra.heard} {word.heard}")
                return True
            case MarkedWord(mark="misread", end=extra.start) as word:
                words[at] = replace(word, end=extra.end, heard=f"{word.heard} {extra.heard}")
                return True
    return False


def _stand_in(
    extra: Extra, words: list[MarkedWord], counted: dict[int, list[Try]], guessed: set[int], rule: Rule
) -> bool:
    """Where the search squeezed a word in beside other speech, that speech was the try at it."""
    for at in (extra.before - 1, extra.before):
        if at in counted and words[at].mark == "skipped":
            best = counted[at][0]
            if best.start == extra.end or best.end == extra.start:
                times, confidence = (extra.start, extra.end), rule.confidence(best.evidence)
                mark: Mark = "unsure" if at in guessed else "misread"
                words[at] = MarkedWord(words[at].text, words[at].span, mark, *times, confidence, extra.heard)
                return True
    return False
