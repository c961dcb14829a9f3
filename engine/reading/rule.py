"""From the evidence on a try to the confidence that the word was read rightly."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

from pydantic import TypeAdapter
from scipy.special import expit

from engine.arrays import Floats
from engine.model import Model

EVIDENCE = (
    "bias",
    "changed",  # how much better the word fits with one phone changed, summed over the ways to do that
    "dropped",  # or with one dropped
    "added",  # or added
    "opening",  # or changed, dropped or added at its start
    "ending",  # or added at its end
    "slip",  # the best of all those, if it is any better
    "everywhere",  # the mean over its phones of the best change: an accent helps at all of them, a slip at one
    "other",  # how much better any speech at all fits
    "absent",  # or no word at all
    "common",  # or the best of the common words heard there
    "unlike",  # or of those that are more than a phone away
    "worst",  # how far its worst phone falls below the best states
    "replaced",  # whether the search took other speech for it
    "suspected",  # or one of those common words
    "trailed",  # whether other speech follows with no pause, as an ending would
    "pace",
    "length",
    "suffixed",  # whether other speech follows with no pause, and sounds like one of the usual endings
    "usual",  # `changed` at the reader's other words: what is usual for them is an accent, and no slip
    "clarity",  # the mean of `worst` at the reader's other words
    "habit",  # the mean there of `common`, where it is a gain
)
_FOLDER = Path(__file__).with_name("rules")


@dataclass(frozen=True)
class Rule:
    """A logistic regression on `EVIDENCE`, as `scripts/reading_edits.py` fits it."""

    handicap: float  # see `OtherScorer`
    extra: float  # what each word of other speech costs besides, in log odds
    weights: dict[str, float]
    doubtful: float  # a word with less confidence is `misread`
    sure: float  # and one with less than this is `unsure`

    def confidence(self, evidence: Floats) -> float:
        """That of the worst of a printed word's spoken words."""
        return round(float(expit(evidence @ [self.weights[name] for name in EVIDENCE]).min()), 3)


def rule_for(model: Model) -> Rule:
    """The evidence is in log odds, so one rule serves all networks, and another all Gaussian mixtures.

    Each has a plain twin, for a language whose common words are not known.
    """
    return _read(_path(model))


def store_rule(model: Model, rule: Rule) -> None:
    _path(model).write_bytes(TypeAdapter(Rule).dump_json(rule, indent=2) + b"\n")
    _read.cache_clear()


def _path(model: Model) -> Path:
    kind = "network" if model.parameters.hmms.outputs else "mixtures"
    return _FOLDER / f"{kind}{'' if model.lexicon.common() else '-plain'}.json"


@cache
def _read(path: Path) -> Rule:
    return TypeAdapter(Rule).validate_json(path.read_bytes())
