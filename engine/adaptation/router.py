"""Routing: which warp and which of a model's sets of Gaussians suit a voice."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from engine.acoustics.gaussians import Gaussians
from engine.adaptation.ages import GENERATIONS
from engine.adaptation.vtln import NEUTRAL, Glimpse, Warper
from engine.arrays import Floats
from engine.errors import InputError
from engine.results import Generation, Routing

BASE = "all"
"""The Gaussians trained on every voice, with no warp."""
HIGH_ADULTS = "adult-high"
"""Adults whom one mixture for all adults would lose to the children's. With their own, more are named rightly,
and a child who lands here loses little, since these Gaussians stay close to the children's."""
GENDERS = {"m": "male", "f": "female"}


def warped(variant: str) -> str:
    """The name of a variant's twin, which was trained on warped speech."""
    return f"{variant}+vtln"


@dataclass(frozen=True, eq=False)
class Selector:
    """One mixture for each group of voices. The group whose mixture scores best is chosen."""

    groups: tuple[str, ...]
    mixtures: Gaussians
    handicaps: Floats  # (groups,) taken from each one's log-likelihood a frame

    def ranked(self, cepstra: Floats) -> list[str]:
        losses = self.handicaps - self.mixtures.score(cepstra).sum(axis=0) / len(cepstra)
        return [self.groups[number] for number in losses.argsort().tolist()]

    def choose(self, glimpse: Glimpse, generation: Generation | None = None) -> str:
        """The best group, within `generation` if the model has any there."""
        ranked = self.ranked(glimpse.cepstra[:, NEUTRAL])
        return next((group for group in ranked if generation_of(group) == generation), ranked[0])


def generation_of(group: str) -> Generation | None:
    """`child` for the cluster `child-2`."""
    name = group.partition("-")[0]
    return name if name in GENERATIONS else None


@dataclass(frozen=True)
class Choice:
    """Where there are several `groups`, each is searched and the best path of all is kept."""

    method: str
    groups: tuple[str, ...] = (BASE,)
    warp: float | None = None

    def variant(self, group: str) -> str:
        return group if self.warp is None else warped(group)


@dataclass(frozen=True, eq=False)
class Router:
    warper: Warper | None = None
    selectors: Mapping[str, Selector] = field(default_factory=dict)  # for `cluster` and `generation`
    auto: str = "none"  # what `auto` does: `cluster`, `generation` or `gender`, and `vtln`, joined by +
    distrusted: tuple[str, ...] = ()  # generations that `auto` hears as adults, since their own model did not win
    unwarped: tuple[str, ...] = ()  # groups for which `auto` does not guess a warp, since its error outweighs its gain

    @cached_property
    def routings(self) -> tuple[Routing, ...]:
        steps = {"auto", "none", *self.selectors, *(["vtln"] if self.warper else [])}
        known: tuple[Routing, ...] = ("auto", "none", "cluster", "generation", "vtln", "generation+vtln")
        return tuple(routing for routing in known if steps.issuperset(routing.split("+")))

    def steps(self, routing: Routing) -> list[str]:
        if routing not in self.routings:
            raise InputError(f"This model has no {routing!r} routing. Use one of: {', '.join(self.routings)}.")
        return (self.auto if routing == "auto" else routing).split("+")

    def choose(
        self,
        routing: Routing,
        glimpse: Glimpse,
        generation: Generation | None = None,
        gender: str | None = None,
        warp: float | None = None,
    ) -> Choice:
        """What is known of the speaker is taken as given, and the rest is judged by ear. A given warp is used."""
        steps = self.steps(routing)
        groups: tuple[str, ...] = (BASE,)
        if steps[0] == "gender":
            groups = (GENDERS[gender],) if gender else tuple(GENDERS.values())
        elif selector := self.selectors.get(steps[0]):
            group = selector.choose(glimpse, generation)
            if (group == HIGH_ADULTS and "generation" in routing) or (group in self.distrusted and routing == "auto"):
                group = "adult"
            groups = (group,)
        if not self.warper:
            warp = None
        elif warp is not None:
            steps = [*(step for step in steps if step not in ("none", "vtln")), "vtln"]
        elif routing == "auto" and groups[0] in self.unwarped:
            steps = steps[:1]
        elif "vtln" in steps:
            warp = glimpse.warp(self.warper.neutral_voice)
        return Choice("+".join(steps), groups, warp)
