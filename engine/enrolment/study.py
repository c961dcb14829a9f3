"""A speaker's recordings as one model hears them: aligned, and on one route."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import numpy as np

from engine.acoustics.statistics import Posteriors
from engine.adaptation.router import Choice
from engine.adaptation.speaker import Recording
from engine.adaptation.vtln import modal_warp
from engine.arrays import Floats
from engine.errors import GrammarError
from engine.frontend.spectrum import spectrum_of
from engine.hearing import Hearing
from engine.model import Model
from engine.results import Generation


@dataclass(frozen=True, eq=False)
class Study:
    model: Model
    choice: Choice
    warps: list[float]
    features: Floats
    states: Posteriors

    @classmethod
    def of(
        cls,
        model: Model,
        recordings: Sequence[Recording],
        generation: Generation | None = None,
        gender: str | None = None,
    ) -> Self:
        parameters, found = model.parameters, []
        for recording in recordings:
            spectrum = spectrum_of(recording.audio, parameters.front_end.analysis)
            hearing = Hearing.routed(model, spectrum, "auto", generation, gender)
            with suppress(GrammarError):
                if recording.text and (heard := hearing.align(model.lexicon.words(recording.text))):
                    found.append((spectrum, heard.lattice.best.states, hearing.choice.groups[0]))
        warper, tying = parameters.router.warper, parameters.hmms.tying
        warps = [warper.supervised(s, parameters.front_end, states, tying) for s, states, _ in found] if warper else []
        groups = [group for group, _ in Counter(group for *_, group in found).most_common(1)] or ["all"]
        choice = Choice("none", tuple(groups), modal_warp(warps) if warps else None)
        features = [Hearing.chosen(model, spectrum, choice).features for spectrum, *_ in found]
        states = np.concatenate([np.empty(0, np.int32), *(states for _, states, _ in found)])
        return cls(model, choice, warps, np.concatenate(features or [np.empty(0)]), Posteriors.certain(states))
