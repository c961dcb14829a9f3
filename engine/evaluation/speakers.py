"""Speaker by speaker: who is failed, and what goes with it."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, stdev

from scipy import stats

from engine.adaptation.speaker import Facts
from engine.evaluation.bootstrap import MIN_SPEAKERS
from engine.evaluation.errors import Counts
from engine.evaluation.outcomes import Outcome, by_speaker, facts_of, total


@dataclass(frozen=True)
class SpeakerScore:
    name: str
    facts: Facts
    counts: Counts
    word_error_rate: float
    warp: float | None  # the mean over their utterances
    warp_spread: float | None  # its standard deviation, given two utterances
    clusters: dict[str, int]  # utterances in each, commonest first


@dataclass(frozen=True)
class WorstTenth:
    """Where errors are spread evenly, the two shares are about equal."""

    speakers: int
    word_error_rate: float
    share_of_errors: float
    share_of_words: float


@dataclass(frozen=True)
class Correlation:
    """`p` is the chance of a Pearson's coefficient this far from 0, were there no relation."""

    speakers: int
    pearson: float
    p: float
    spearman: float
    slope: float
    intercept: float


def score_speakers(outcomes: Sequence[Outcome]) -> list[SpeakerScore]:
    """The highest word error rate comes first."""
    scores = []
    for name, own in by_speaker(outcomes).items():
        facts, counts = facts_of([outcome.utterance for outcome in own]), total(own)
        warps = [float(outcome.route.warp) for outcome in own if outcome.route.warp is not None]
        warp, spread = fmean(warps) if warps else None, stdev(warps) if len(warps) > 1 else None
        scores.append(SpeakerScore(name, facts, counts, counts.word_error_rate, warp, spread, count_clusters(own)))
    return sorted(scores, key=lambda score: (-score.word_error_rate, -score.counts.errors, score.name))


def count_clusters(outcomes: Sequence[Outcome]) -> dict[str, int]:
    return dict(Counter(outcome.route.cluster for outcome in outcomes if outcome.route.cluster).most_common())


def worst_tenth(ranked: Sequence[SpeakerScore]) -> WorstTenth | None:
    """The tenth is rounded up. None where there is no error to share, or no one to share it with."""
    size = math.ceil(len(ranked) / 10)
    worst, everyone = (sum((score.counts for score in part), Counts()) for part in (ranked[:size], ranked))
    if len(ranked) < 2 or not everyone.errors:
        return None
    return WorstTenth(size, worst.word_error_rate, worst.errors / everyone.errors, worst.words / everyone.words)


def points(speakers: Sequence[SpeakerScore], measure: str, fact: str) -> list[tuple[float, float]]:
    """(fact, measure) for each speaker who has both."""
    pairs = ((getattr(speaker.facts, fact), getattr(speaker, measure)) for speaker in speakers)
    return [(x, y) for x, y in pairs if x is not None and y is not None]


def correlate(pairs: Sequence[tuple[float, float]]) -> Correlation | None:
    """None where there are too few speakers, or one of the two does not vary."""
    xs, ys = [x for x, _ in pairs], [y for _, y in pairs]
    if len(pairs) < MIN_SPEAKERS or any(math.isclose(min(values), max(values)) for values in (xs, ys)):
        return None
    line, spearman = stats.linregress(xs, ys), stats.spearmanr(xs, ys).statistic
    return Correlation(len(pairs), *map(float, (line.rvalue, line.pvalue, spearman, line.slope, line.intercept)))
