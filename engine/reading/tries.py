"""All that a reader said, in order: their tries at the printed words, and any other speech."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

import numpy as np

from engine.acoustics.tying import SILENCE
from engine.arrays import Floats, Seconds
from engine.frontend.spectrum import FRAMES_PER_SECOND
from engine.hearing import Hearing
from engine.reading.evidence import Attempt, Stretch, attempts_of
from engine.reading.following import Course, course_through
from engine.reading.other import OtherScorer, with_other
from engine.reading.passage import Passage
from engine.reading.rule import EVIDENCE, rule_for
from engine.reading.suspects import suspects_of
from engine.search.decode import decode, unit_starts
from engine.search.lattice import Lattice

_TYPICAL = {"changed": -1.5, "worst": -2.0, "common": 0.0}  # the evidence on a word that is read rightly
_ENDINGS = {"S", "Z", "T", "D", "IH Z", "AH Z", "IH D", "AH D", "IH NG", "ER", "L IY"}
_LONGEST_ENDING = 60  # frames


@dataclass(frozen=True, eq=False)
class Try:
    """One try at a printed word, or a run of extra speech before it."""

    parts: tuple[Attempt, ...]  # several for a word like "381"
    evidence: Floats  # (parts, len(EVIDENCE)); extra speech has none

    @property
    def place(self) -> int:
        return self.parts[0].step.place

    @property
    def extra(self) -> bool:
        return not self.parts[0].step.ways

    @property
    def start(self) -> Seconds:
        return self.parts[0].start / FRAMES_PER_SECOND

    @property
    def end(self) -> Seconds:
        return self.parts[-1].end / FRAMES_PER_SECOND


class Performance:
    """One recording followed through a passage, by the group of its route that fits best.

    It is followed twice: the first time shows where in the passage each of the common words heard would belong.
    """

    def __init__(self, hearing: Hearing, passage: Passage) -> None:
        model, course = hearing.model, course_through(passage, hearing.model)
        handicap = rule_for(model).handicap
        scorers = {group: OtherScorer(model, scorer, handicap) for group, scorer in hearing.scorers.items()}
        lattices = {
            group: lattice
            for group, scorer in scorers.items()
            if (lattice := decode(course.graph, scorer, hearing.features, course.beam))
        }
        group = max(lattices, key=lambda group: lattices[group].score, default=hearing.choice.groups[0])
        self._hearing, self._scorer, self.route = hearing, scorers[group], hearing.route(group)
        self._phones: dict[Attempt, list[str]] = {}
        attempts = self._attempts(course, lattices.get(group))
        starts = [(each.start, each.step.place) for each in attempts if each.step.ways]
        self._suspects = suspects_of(model, hearing.scorers[group], hearing.features, starts)
        if self._suspects:
            course = course_through(passage, model, self._suspects, [place for _, place in starts])
            again = decode(course.graph, self._scorer, hearing.features, course.beam)
            if again and again.score >= lattices[group].score:  # or else the beam lost the way
                attempts = self._attempts(course, again)
        self.tries = list(self._tries(attempts))

    def heard(self, attempt: Try) -> str:
        """Its phones, with spaces between."""
        for part in set(attempt.parts) - self._phones.keys():
            self._phones[part] = self._stretch(part).heard(self._guess(part))
        return " ".join(phone for part in attempt.parts for phone in self._phones[part])

    def _attempts(self, course: Course, lattice: Lattice | None) -> list[Attempt]:
        tying = with_other(self._hearing.model.parameters.hmms.tying)
        return list(attempts_of(lattice.best, course.steps, tying)) if lattice else []

    def _tries(self, attempts: list[Attempt]) -> Iterator[Try]:
        runs = [tuple(run) for _, run in groupby(attempts, lambda attempt: (attempt.turn, bool(attempt.step.ways)))]
        following = {before[-1]: parts for before, parts in pairwise(runs)}
        words = (part for parts in runs for part in parts if part.step.ways)
        rows = _with_usual([self._evidence(part, following.get(part)) for part in words])
        for parts in runs:
            yield Try(parts, np.array([next(rows) for part in parts if part.step.ways]))

    def _evidence(self, word: Attempt, following: tuple[Attempt, ...] | None) -> Floats:
        own = self._stretch(word).evidence(self._suspects.get(word.step.place, {}))
        return np.append(own, self._is_ending(following, word))

    def _is_ending(self, parts: tuple[Attempt, ...] | None, word: Attempt) -> bool:
        if not parts or parts[0].step.ways or parts[0].start > word.end or parts[-1].end > word.end + _LONGEST_ENDING:
            return False
        return self.heard(Try(parts, np.empty(0))) in _ENDINGS

    def _stretch(self, attempt: Attempt) -> Stretch:
        return Stretch(attempt, self._hearing.features, self._scorer)

    def _guess(self, attempt: Attempt) -> list[str]:
        """What the free phone loop hears there."""
        hearing, tying = self._hearing, self._hearing.model.parameters.free.tying
        free = replace(hearing, features=hearing.features[attempt.start : attempt.end]).free
        units = tying.owners[free.states[unit_starts(free, tying)], 0] if free else ()
        return [tying.units[unit] for unit in units if unit != SILENCE]


def _with_usual(rows: list[Floats]) -> Iterator[Floats]:
    """`usual` and `habit` have ceilings, so that a reader who gets most words wrong is not excused by that."""
    columns = [np.append([row[EVIDENCE.index(name)] for row in rows], value) for name, value in _TYPICAL.items()]
    for at, row in enumerate(rows):
        changed, worst, common = (np.delete(column, at) for column in columns)
        yield np.append(row, [min(np.median(changed), 0), worst.mean(), min(common.clip(min=0).mean(), 1)])
