"""Måhl: children's digit strings, by whole-word models of adults and of children, and by those models adapted."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import accumulate

from engine.adaptation.speaker import Facts, Method
from engine.evaluation.outcomes import total
from engine.model import Model
from scripts.papers import speech
from scripts.papers.lab import Lab, Outcomes, Rows, enrolled
from scripts.papers.tables import ages, comparison, percent, table
from scripts.tasks import grammar_of

_AGE_GROUPS = {"6": (6, 6), "7–9": (7, 9)}
_COLUMNS = {"children": ages(6, 9)} | {name: ages(*span) for name, span in _AGE_GROUPS.items()}
_PENALTIES = (0, 25, 50, 85, 150, 300)


def tables(lab: Lab) -> Iterator[str]:
    children = speech.digits(lab, "child digits", speech.aged(speech.training("speechocean"), 0, speech.ADULT_FROM - 1))
    adults = _without_oh(speech.adult_digits(lab))
    young, grown = speech.scored(lab, "child-digits"), _without_oh(speech.scored_adult_digits(lab))
    models = {
        "adult": lab.train("mahl adult", _as_many_digits(adults, children), "mahl"),
        "child": lab.train("mahl child", children, "mahl"),
        "all adults": lab.train("mahl all adults", adults, "mahl"),
    }

    def hear(model: Model, rows: Rows = young) -> Outcomes:
        return lab.hear(model, rows, grammar_of("child-digits"))

    heard = {name: hear(model) + hear(model, grown) for name, model in models.items()}
    columns = _COLUMNS | {"adults": lambda row: row.corpus == "an4"}
    yield comparison("Måhl: adult-trained against child-trained", heard, columns)

    def adapted(model: Model, method: Method, least: int, most: int) -> Outcomes:
        group = cache(partial(enrolled, model, speech.aged(children, least, most), method, Facts()))
        rows = speech.aged(young, least, most)
        return lab.hear(model, rows, grammar_of("child-digits"), speaker=lambda _: group(), label=method)

    methods: tuple[Method, ...] = ("map", "mllr")
    for name in ("adult", "child"):
        heard = {"not adapted": sorted(hear(models[name]), key=lambda outcome: outcome.utterance.id)}
        for method in methods:
            for target, spans in {"ages 6–9": [(6, 9)], "each age group": [*_AGE_GROUPS.values()]}.items():
                outcomes = [outcome for span in spans for outcome in adapted(models[name], method, *span)]
                heard[f"{method.upper()} to {target}"] = sorted(outcomes, key=lambda outcome: outcome.utterance.id)
        yield comparison(f"Måhl: the {name} model, adapted", heard, _COLUMNS)
        if name == "adult":
            pair = {label: heard[label] for label in ("MAP to ages 6–9", "MLLR to ages 6–9")}
            yield comparison("Måhl: MAP against MLLR on the adult model", pair, _COLUMNS)

    heard = {"16": hear(models["child"])}
    for size in (2, 4, 8, 32):
        heard[str(size)] = hear(
            lab.train("mahl mixtures", children, "mahl", mixtures={"gaussians": size, "pause": size})
        )
    yield comparison("Måhl: Gaussians a state, in the child model", heard, {"children": _COLUMNS["children"]})

    lines = []
    for penalty in _PENALTIES:
        counts = total(outcomes := hear(_with_penalty(models["child"], penalty)))
        lines.append([penalty, percent(outcomes), counts.insertions, counts.deletions, counts.substitutions])
    header = ["penalty", "children", "insertions", "deletions", "substitutions"]
    yield table("Måhl: the insertion penalty, in the child model", header, lines)


def _without_oh(rows: Rows) -> Rows:
    """The children never say it."""
    return [row for row in rows if "oh" not in row.text.split()]


def _as_many_digits(rows: Rows, others: Rows) -> Rows:
    """Rows of as many speakers as `others` has, taken in turn, until they have as many digits."""
    names = sorted({row.speaker for row in rows})
    wanted = len({row.speaker for row in others})
    chosen = {names[place * len(names) // wanted] for place in range(wanted)}
    own = [row for row in rows if row.speaker in chosen]
    dealt = [row for turn in range(len(own)) for row in speech.each_speaker(own, slice(turn, turn + 1))]
    digits, so_far = sum(len(row.text.split()) for row in others), accumulate(len(row.text.split()) for row in dealt)
    return [row for row, count in zip(dealt, so_far, strict=True) if count <= digits]


def _with_penalty(model: Model, penalty: float) -> Model:
    decoding = model.parameters.decoding
    decoding = replace(decoding, rules=replace(decoding.rules, word_penalty=penalty))
    return replace(model, parameters=replace(model.parameters, decoding=decoding))
