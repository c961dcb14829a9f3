"""Outcomes that no recogniser made."""

from pathlib import Path

from engine.evaluation.outcomes import Outcome, Run, System
from engine.results import Route
from engine.training.corpus import Utterance


def outcome(said, heard, speaker="ann", *, warp=None, cluster=None, rejected=False, corpus="c", **facts):
    row = Utterance("id", Path("a.wav"), said, speaker, corpus=corpus, origin=f"{corpus}.csv:2", **facts)
    route = Route("model", warp=warp, cluster=cluster)
    return Outcome(row, tuple(said.split()), tuple(heard.split()), route, 0.5, rejected, 2.0, 0.01)


def missing(errors, speaker, **details):
    """Ten words, of which `errors` are not heard."""
    words = list("abcdefghij")
    return outcome(" ".join(words), " ".join(words[errors:]), speaker, **details)


def run(outcomes, model=None):
    return Run(System(model), list(outcomes), {}, [])
