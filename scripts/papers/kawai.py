"""Kawai and Higuchi: adults' connected digits at 8 kHz, by whole-word models."""

from collections.abc import Iterator

from engine.adaptation.speaker import Facts, Speaker
from engine.evaluation.outcomes import grouped
from engine.evaluation.speakers import score_speakers, worst_tenth
from engine.language.grammar import GrammarSpec
from engine.model import Model
from engine.results import Routing
from scripts.papers import speech
from scripts.papers.lab import Lab, Outcomes, Rows, size_of
from scripts.papers.tables import Column, comparison, percent, table

_COLUMNS: dict[str, Column] = {"an4": lambda row: row.corpus == "an4", "PINs": lambda row: row.corpus != "an4"}


def tables(lab: Lab) -> Iterator[str]:
    training = speech.adult_digits(lab)
    scored = [*speech.scored_adult_digits(lab), *speech.scored(lab, "phone-pins")]

    def hear(model: Model, routing: Routing = "auto", *, length: bool = True, gender: bool = False) -> Outcomes:
        """`length` and `gender` say whether the recogniser is told them."""
        outcomes = []
        told = (lambda row: Speaker("", Facts(gender=row.gender))) if gender else None
        for count, rows in grouped(scored, lambda row: len(row.text.split())).items():
            limits = {"min_words": count, "max_words": count} if length else {}
            grammar = GrammarSpec.model_validate({"words": speech.DIGITS, **limits})
            outcomes += lab.hear(model, rows, grammar, routing, speaker=told, label="gender" * gender)
        return outcomes

    base = lab.train("kawai", training, "kawai")
    context = lab.train("kawai context", training, "kawai", units={"context": True})
    heard = {
        "known length": hear(base),
        "unknown length": hear(base, length=False),
        "context-dependent, known length": hear(context),
        "context-dependent, unknown length": hear(context, length=False),
        "gender known": hear(base, gender=True),
        "one model for both genders": hear(base, "none"),
    }
    yield comparison("Kawai: length, context and gender", heard, _COLUMNS)

    heard = {
        "three a phoneme": hear(base),
        "hill-climbed": hear(lab.train("kawai climbed", training, "kawai", units={"climb": 2})),
        "two a phoneme": hear(lab.train("kawai short", training, "kawai", units={"states_per_phone": 2})),
    }
    yield comparison("Kawai: state counts", heard, _COLUMNS)

    parts: dict[str, Rows] = {"everything": training}
    for name, step in {"half": 2, "a quarter": 4}.items():
        kept = sorted({row.speaker for row in training})[::step]
        parts[f"{name} of the speakers"] = [row for row in training if row.speaker in kept]
        parts[f"{name} of the utterances"] = sorted(training, key=lambda row: row.speaker)[::step]
    models = {
        name: base if rows is training else lab.train("kawai part", rows, "kawai") for name, rows in parts.items()
    }
    heard = {name: hear(model) for name, model in models.items()}
    yield comparison("Kawai: speakers against utterances", heard, _COLUMNS)
    pair = {name: outcomes for name, outcomes in heard.items() if "quarter" in name}
    yield comparison("Kawai: a quarter of the speech, in two ways", pair, _COLUMNS)
    lines = [[name, size_of(parts[name]), *_worst_and_rest(outcomes)] for name, outcomes in heard.items()]
    yield table(
        "Kawai: the worst tenth", ["", "training", "worst", "its share of errors", "of words", "the rest"], lines
    )


def _worst_and_rest(heard: Outcomes) -> list[str]:
    """Of an4's speakers alone: the two who say the PINs have most of the words, and nearly all of the errors."""
    outcomes = [outcome for outcome in heard if _COLUMNS["an4"](outcome.utterance)]
    ranked = score_speakers(outcomes)
    if not (worst := worst_tenth(ranked)):
        return ["no errors", "", "", ""]
    names = [speaker.name for speaker in ranked[: worst.speakers]]
    rest = percent([outcome for outcome in outcomes if outcome.utterance.speaker not in names])
    rate = f"{100 * worst.word_error_rate:.1f} ({', '.join(names)})"
    return [rate, f"{worst.share_of_errors:.0%}", f"{worst.share_of_words:.0%}", rest]
