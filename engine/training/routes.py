"""Preparing a model's routes: the groups of voices, their Gaussians, and the means to tell them apart by ear."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from engine.acoustics.hmms import Hmms
from engine.adaptation.ages import GENERATIONS
from engine.adaptation.router import BASE, GENDERS, HIGH_ADULTS, Router, Selector, generation_of
from engine.adaptation.speaker import Facts
from engine.adaptation.vtln import Warper
from engine.arrays import Flags, Ints
from engine.training import clusters, selectors
from engine.training.clusters import Clusters
from engine.training.selectors import Glimpses
from engine.training.stages import Stages
from engine.training.variants import Group
from engine.training.workshop import Shards

_FEWEST_SPEAKERS = 3  # for a generation or gender to have Gaussians of its own
_CHILDLIKE = 0.6  # the children's share in the Gaussians of high voices, which many children are sent to
_LOW_VOICE_MARGIN = 0.4  # in log-likelihood a frame


def find_groups(stages: Stages, monophones: Hmms, aligned: Shards, seen: Callable[[], Glimpses]) -> dict[str, Group]:
    """A speaker of unknown age counts as an adult."""
    voices, utterances = stages.recipe.voices, stages.material.utterances
    speakers = np.unique([utterance.speaker for utterance in utterances], return_inverse=True)[1]
    spoken = np.array([bool(words) for words in stages.inventory.transcripts.words])

    def enough(rows: Flags) -> bool:
        return len(np.unique(speakers[rows & spoken])) >= _FEWEST_SPEAKERS

    groups: dict[str, Group] = {}
    generations = np.array([voices.ages.of(Facts(u.age, generation=u.generation)) or "adult" for u in utterances])
    present = [generation for generation in GENERATIONS if enough(generations == generation)]
    if voices.generations and len(present) > 1:
        for generation in sorted(present, key=lambda generation: generation != "adult"):
            parent = "adult" if generation == "aged" and "adult" in present else BASE
            groups[generation] = Group(generations == generation, parent)
    if voices.high_adults and {"adult", "child"} <= set(groups):
        high = _heard_as_children(seen(), groups, speakers)
        if enough(high) and enough(groups["adult"].rows & ~high):
            groups[HIGH_ADULTS] = Group(high, "child", _CHILDLIKE)
    if voices.clusters and "child" in present:
        children = spoken & (generations == "child")
        of_row = stages.shop.keep("clusters", Clusters, partial(_cluster, stages, monophones, aligned, children)).of_row
        numbers = np.unique(of_row[of_row != clusters.NO_CLUSTER])
        for name, number in enumerate(numbers, 1):
            parent = "adult" if voices.from_adult and number == numbers[-1] else "child"
            groups[f"child-{name}"] = Group(of_row == number, parent if parent in groups else BASE)
    genders = {name: np.array([u.gender == letter for u in utterances]) for letter, name in GENDERS.items()}
    if voices.genders and all(map(enough, genders.values())):
        groups |= {name: Group(rows, BASE) for name, rows in genders.items()}
    return groups


def make_router(
    stages: Stages, groups: dict[str, Group], warper: Warper | None, seen: Callable[[], Glimpses]
) -> Router:
    voices = stages.recipe.voices
    aged = {name: group.rows for name, group in groups.items() if generation_of(name)}
    if HIGH_ADULTS in aged:
        aged["adult"] = aged["adult"] & ~aged[HIGH_ADULTS]
    members = {"generation": {name: rows for name, rows in aged.items() if not name.startswith("child-")}}
    if "child-1" in aged:
        members["cluster"] = {name: rows for name, rows in aged.items() if name != "child"}

    def train() -> Router:
        found = {step: selectors.selector(seen(), own) for step, own in members.items() if own}
        if HIGH_ADULTS in aged:
            found["generation"] = leaning_high(found["generation"])
        return Router(selectors=found)

    router = stages.shop.keep("selectors", Router, train)
    possible = {*router.selectors, *["vtln"] * bool(warper), *["gender"] * ("male" in groups)}
    auto = "+".join(step for step in voices.auto.split("+") if step in possible) or "none"
    distrusted = ("aged",) if "adult" in groups and not voices.trust_aged else ()
    return replace(
        router, warper=warper, auto=auto, distrusted=distrusted, unwarped=() if voices.warp_adults else ("adult",)
    )


def leaning_high(selector: Selector) -> Selector:
    """Settle doubt for the high voices. A child loses much by an adult's Gaussians, and a woman little by a child's."""
    return replace(
        selector, handicaps=selector.handicaps + _LOW_VOICE_MARGIN * np.isin(selector.groups, ("adult", "aged"))
    )


def _heard_as_children(seen: Glimpses, groups: dict[str, Group], speakers: Ints) -> Flags:
    """The rows of the adults whom a selector of adults and children would mostly get wrong."""
    selector = selectors.selector(seen, {name: groups[name].rows for name in ("adult", "child")})
    votes = [1 if selector.ranked(cepstra)[0] == "child" else -1 for _, cepstra in seen]
    tally = np.bincount(speakers[[row for row, _ in seen]], votes, speakers.max() + 1)
    return groups["adult"].rows & (tally[speakers] > 0)


def _cluster(stages: Stages, monophones: Hmms, aligned: Shards, children: Flags) -> Clusters:
    voices, utterances = stages.recipe.voices, stages.material.utterances
    ages = np.array([utterance.age for utterance in utterances], float)
    if voices.cluster_ages:
        return clusters.by_age(ages, children, voices.cluster_ages)
    anchors = clusters.anchor_groups(ages, [utterance.speaker for utterance in utterances], children)
    transcripts = stages.inventory.transcripts
    return clusters.by_anchors(stages.shop, monophones, transcripts, aligned, anchors, children, voices.clusters)
