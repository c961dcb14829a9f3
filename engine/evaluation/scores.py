"""Error rates with intervals: overall, by group, and between systems."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from engine.adaptation.ages import AgeBands
from engine.evaluation.bootstrap import Difference, Estimate, paired_difference, rate
from engine.evaluation.errors import Counts
from engine.evaluation.outcomes import Outcome, Run, by_speaker, grouped, total
from engine.results import Generation
from engine.training.corpus import Utterance

type Group = tuple[Any, str]  # its place in order, and its label


@dataclass(frozen=True)
class Score:
    speakers: int
    counts: Counts
    word_error_rate: Estimate
    string_error_rate: Estimate


def score(outcomes: Sequence[Outcome]) -> Score:
    """Score outcomes of which at least one has a reference."""
    each = [total(own) for own in by_speaker(outcomes).values()]
    words = rate([counts.errors for counts in each], [counts.words for counts in each])
    strings = rate([counts.wrong_strings for counts in each], [counts.strings for counts in each], ceiling=1)
    return Score(len(each), sum(each, Counts()), words, strings)


def compare(before: Run, after: Run) -> Difference:
    """The change in word error rate between two runs over the same rows."""
    pairs = zip(before.outcomes, after.outcomes, strict=True)
    each = grouped(pairs, lambda pair: pair[0].utterance.speaker if pair[0].reference else None).values()
    first, second = ([total(pair[side] for pair in own) for own in each] for side in (0, 1))
    return paired_difference([c.errors for c in first], [c.errors for c in second], [c.words for c in first])


def breakdowns(outcomes: Sequence[Outcome], ages: AgeBands) -> dict[str, dict[str, Score]]:
    """Scores by each fact, and then by its value. A fact that no row gives has no groups."""
    keys: dict[str, Callable[[Utterance], Group | None]] = {
        "age": lambda row: age_band(row.age),
        "generation": lambda row: _named(
            generation_of(row, ages), {"child": "child", "adult": "adult", "aged": "aged"}
        ),
        "gender": lambda row: _named(row.gender, {"f": "female", "m": "male"}),
        "height": lambda row: None if row.height_cm is None else _band(row.height_cm, 10, " cm"),
        "corpus": lambda row: (row.corpus, row.corpus),
    }
    spoken = [outcome for outcome in outcomes if outcome.reference]
    return {fact: {label: score(own) for label, own in split(spoken, key).items()} for fact, key in keys.items()}


def split(outcomes: Sequence[Outcome], key: Callable[[Utterance], Group | None]) -> dict[str, list[Outcome]]:
    """Outcomes under their groups' labels, in order. Where only some rows have a group, the rest come last."""
    groups = grouped(outcomes, lambda outcome: key(outcome.utterance))
    ordered = {label: groups[place, label] for place, label in sorted(groups)}
    rest = [outcome for outcome in outcomes if key(outcome.utterance) is None]
    return ordered | {"not given": rest} if groups and rest else ordered


def generation_of(row: Utterance, ages: AgeBands) -> Generation | None:
    return row.generation or (None if row.age is None else ages.generation(row.age))


def age_band(age: float | None) -> Group | None:
    """Voices change fast in childhood, so bands are two years wide up to twenty, and ten after."""
    return None if age is None else _band(age, 2 if age < 20 else 10)


def _band(value: float, width: int, unit: str = "") -> Group:
    low = int(value // width) * width
    return low, f"{low}–{low + width - 1}{unit}"


def _named(value: str | None, labels: dict[str, str]) -> Group | None:
    return None if value is None else (list(labels).index(value), labels[value])
