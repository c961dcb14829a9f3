"""Preparing a model's routes: the groups of voices, their Gaussians, and the means to tell them apart by ear."""

from dataclasses import replace
from functools import partial

import numpy as np

from engine.acoustics.hmms import Hmms
from engine.adaptation.ages import GENERATIONS
from engine.adaptation.router import BASE, GENDERS, Router, generation_of
from engine.adaptation.speaker import Facts
from engine.adaptation.vtln import Warper
from engine.arrays import Flags
from engine.frontend.features import FrontEnd
from engine.training import clusters, selectors
from engine.training.clusters import Clusters
from engine.training.stages import Stages
from engine.training.variants import Group
from engine.training.workshop import Shards

_FEWEST_SPEAKERS = 3  # for a generation or gender to have Gaussians of its own


def find_groups(stages: Stages, monophones: Hmms, aligned: Shards) -> dict[str, Group]:
    """A speaker of unknown age counts as an adult."""
    voices, utterances = stages.recipe.voices, stages.material.utterances
    speakers = np.array([utterance.speaker for utterance in utterances])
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
    stages: Stages, groups: dict[str, Group], warper: Warper | None, front_end: FrontEnd, audio: Shards
) -> Router:
    voices = stages.recipe.voices
    aged = {name: group.rows for name, group in groups.items() if generation_of(name)}
    members: dict[str, dict[str, Flags]] = {}
    members["generation"] = {name: rows for name, rows in aged.items() if name in GENERATIONS}
    if any(name not in GENERATIONS for name in aged):
        members["cluster"] = {name: rows for name, rows in aged.items() if name != "child"}

    def train() -> Router:
        seen = (
            selectors.glimpses(stages.shop, front_end, stages.material.sample(audio, hours=12), warped=False)
            if aged
            else []
        )
        return Router(selectors={step: selectors.selector(seen, own) for step, own in members.items() if own})

    router = stages.shop.keep("selectors", Router, train)
    possible = {*router.selectors, *["vtln"] * bool(warper), *["gender"] * ("male" in groups)}
    auto = "+".join(step for step in voices.auto.split("+") if step in possible) or "none"
    distrusted = ("aged",) if "adult" in groups and not voices.trust_aged else ()
    return replace(router, warper=warper, auto=auto, distrusted=distrusted)


def _cluster(stages: Stages, monophones: Hmms, aligned: Shards, children: Flags) -> Clusters:
    voices, utterances = stages.recipe.voices, stages.material.utterances
    ages = np.array([utterance.age for utterance in utterances], float)
    if voices.cluster_ages:
        return clusters.by_age(ages, children, voices.cluster_ages)
    anchors = clusters.anchor_groups(ages, [utterance.speaker for utterance in utterances], children)
    transcripts = stages.inventory.transcripts
    return clusters.by_anchors(stages.shop, monophones, transcripts, aligned, anchors, children, voices.clusters)
