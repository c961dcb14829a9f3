"""VTLN with generation-dependent models: isolated words from children, adults and older people."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from statistics import fmean, stdev

import numpy as np

from engine.acoustics.statistics import Posteriors, responsibilities
from engine.acoustics.tying import SILENCE
from engine.adaptation.ages import GENERATIONS, AgeBands
from engine.adaptation.router import BASE, Choice
from engine.adaptation.speaker import Facts, Speaker
from engine.adaptation.vtln import modal_warp
from engine.frontend.features import project
from engine.frontend.spectrum import spectrum_of
from engine.hearing import Hearing
from engine.model import Model
from engine.results import Routing
from engine.training.corpus import Utterance
from scripts.papers import speech
from scripts.papers.lab import Lab, Outcomes, Rows, enrolled
from scripts.papers.tables import ages, comparison, table
from scripts.tasks import grammar_of, rows_of

_AGED_FROM = 56  # only six training speakers are sixty or older
_COLUMNS = {"children": ages(6, 15), "adults": ages(16, 59), "aged": ages(60)}
_WARPS = tuple(step / 50 for step in range(-12, 9))


def tables(lab: Lab) -> Iterator[str]:
    children, adults = (speech.each_speaker(rows, slice(None, None, 2)) for rows in speech.learners(lab))
    actors = speech.whole(lab, "actors", speech.each_speaker(speech.training("crema"), slice(None, None, 3)))
    adults += speech.aged(actors, 0, _AGED_FROM - 1)
    everyone = [*children, *adults, *speech.aged(actors, _AGED_FROM)]
    adult = lab.train("vtln adult", adults, "vtln")
    each = lab.train("vtln generations", everyone, "vtln", voices={"ages": {"aged_from": _AGED_FROM}})

    words = {generation: speech.words(lab, generation) for generation in GENERATIONS}
    reading = (row for generation in GENERATIONS for row in rows_of(f"{generation}-reading", lab.split))
    enrolment = [row for row in reading if row.role == "enrol"]

    def told(row: Utterance) -> Speaker:
        return Speaker(row.speaker, Facts(generation=AgeBands().of(Facts(row.age))))

    def warped(model: Model) -> Callable[[Utterance], Speaker]:
        once = cache(lambda name, facts: enrolled(model, [r for r in enrolment if r.speaker == name], "vtln", facts))
        return lambda row: once(row.speaker, told(row).facts)

    def hear(model: Model, routing: Routing, speaker: Callable[[Utterance], Speaker] | None, label: str) -> Outcomes:
        rows = [row for own in words.values() for row in own]
        return lab.hear(model, rows, grammar_of("child-words"), routing, speaker=speaker, label=label)

    heard = {
        "adult model": hear(adult, "none", None, ""),
        "VTLN": hear(adult, "vtln", warped(adult), "enrolled"),
        "generation's model": hear(each, "generation", told, "told"),
        "both": hear(each, "generation+vtln", warped(each), "enrolled"),
        "both, judged from the word alone": hear(each, "generation+vtln", None, ""),
    }
    yield comparison("VTLN: the four conditions", heard, _COLUMNS)
    yield comparison(
        "VTLN: what the warp adds", {name: heard[name] for name in ("generation's model", "both")}, _COLUMNS
    )

    lines = []
    for generation, rows in words.items():
        line: list[str] = [generation]
        for model, group in (adult, BASE), (each, generation):
            inputs, find = (model.fingerprint, group, rows), partial(_warps, model, group, rows)
            found = lab.keep("warps", inputs, dict[str, list[float]], find).values()
            line += [f"{fmean(map(modal_warp, found)):+.3f}", f"{fmean(stdev(own) for own in found if own[1:]):.3f}"]
        lines.append([cell.replace("-", "−") for cell in line])
    yield table("VTLN: the warp", ["", "mean, adult model", "σ", "mean, own model", "σ"], lines)


def _warps(model: Model, group: str, rows: Rows) -> dict[str, list[float]]:
    """Each word's supervised warp, by speaker. As in the paper, it is judged by Gaussians of unwarped speech."""
    front_end, hmms, gaussians = model.parameters.front_end, model.parameters.hmms, model.gaussians(group)
    found: dict[str, list[float]] = {}
    for row in rows:
        spectrum = spectrum_of(row.load(), front_end.analysis)
        if heard := Hearing.chosen(model, spectrum, Choice("none", (group,))).align(model.lexicon.words(row.text)):
            states = heard.lattice.best.states
            spoken = Posteriors.certain(states).where(hmms.tying.owners[states, 0] != SILENCE)
            features = (project(each, hmms.projection) for each in front_end.warped(spectrum, _WARPS).swapaxes(0, 1))
            best = np.argmax([responsibilities(gaussians, each, spoken)[1] for each in features])
            found.setdefault(row.speaker, []).append(_WARPS[best])
    return found
