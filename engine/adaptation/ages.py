"""Where one generation ends and the next begins."""

from dataclasses import dataclass

from engine.adaptation.speaker import Facts
from engine.results import Generation

GENERATIONS: tuple[Generation, ...] = ("child", "adult", "aged")


@dataclass(frozen=True)
class AgeBands:
    adult_from: float = 16
    aged_from: float = 60

    def generation(self, age: float) -> Generation:
        return "child" if age < self.adult_from else "adult" if age < self.aged_from else "aged"

    def of(self, facts: Facts) -> Generation | None:
        """The generation as it was stated, or else by age."""
        return facts.generation or (None if facts.age is None else self.generation(facts.age))
