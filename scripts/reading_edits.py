"""The table of docs/reading.md: how many edits to children's prompts are caught, and how many other words flagged.

python -m scripts.reading_edits MODEL [--split dev]
python -m scripts.reading_edits MODEL --fit      first fits, on `dev`, the rule for all models of its kind
python -m scripts.reading_edits MODEL --plain    as if the language's common words were not known
"""

from argparse import ArgumentParser
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import cast

import numpy as np
from numpy.random import Generator
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist
from scipy.optimize import minimize
from scipy.special import expit

from engine.acoustics.gaussians import Scorer
from engine.arrays import Floats, Ints
from engine.evaluation.bootstrap import rate
from engine.hearing import Hearing
from engine.language.lexicon import Lexicon
from engine.model import Model
from engine.reading.marking import Reading, mark_reading
from engine.reading.passage import Passage
from engine.reading.rule import EVIDENCE, Rule, rule_for, store_rule
from engine.reading.tries import Performance
from engine.recognizer import Recognizer
from scripts.tables import print_table
from scripts.tasks import grammar_of, rows_of

ENDINGS = ("s", "es", "'s", "d", "ed", "ing", "er", "ly")
SWAPS = {"another word": 1 / 6, "one phone": 1 / 12, "ending put on": 1 / 24, "ending taken off": 1 / 24}
SHARES = SWAPS | {"added": 1 / 3, "removed": 1 / 3}
"""What each kind counts for among all edits."""
WRONG = ("misread", "skipped", "unread")
RIDGE = 1e-4
FLAGGED, DOUBTED = 0.025, 0.06
"""The shares of `dev`'s untouched words that a fitted rule calls wrong, and wrong or `unsure`."""


@dataclass(frozen=True)
class Edit:
    """A prompt as it is shown. `at` is the word that was changed or added, or the one after the word removed."""

    kind: str
    words: list[str]
    at: int = -1


class Editor:
    """Takes its words from the `library` grammar, each as often as the texts behind that have it."""

    def __init__(self, lexicon: Lexicon) -> None:
        unigrams = (grammar_of("child-reading").arpa or "").split("\\1-grams:")[1].split("\\2-grams:")[0]
        rows = (line.split() for line in unigrams.strip().splitlines())
        self._shares = {word: 10 ** float(weight) for weight, word, *_ in rows if lexicon.lookup(word)}
        self._ways = cache(lexicon.pronounce)
        self._all_ways = [way for word in self._shares for way in self._ways(word)]
        self._firsts = np.cumsum([0, *(len(self._ways(word)) for word in self._shares)])[:-1]
        self._swaps = cache(self._find_swaps)

    def edits(self, words: list[str], rng: Generator) -> Iterator[Edit]:
        """The prompt untouched, and with one edit of each kind that its words allow."""
        yield Edit("untouched", words)
        for kind in SWAPS:
            if places := [at for at, word in enumerate(words) if self._swaps(word)[kind]]:
                at = places[rng.integers(len(places))]
                yield Edit(kind, [*words[:at], self._draw(self._swaps(words[at])[kind], rng), *words[at + 1 :]], at)
        at = int(rng.integers(len(words) + 1))
        added = self._draw([word for word in self._shares if word not in words[max(at - 1, 0) : at + 1]], rng)
        yield Edit("added", [*words[:at], added, *words[at:]], at)
        if len(words) > 1:
            at = int(rng.integers(len(words)))
            yield Edit("removed", words[:at] + words[at + 1 :], at)

    def _draw(self, words: list[str], rng: Generator) -> str:
        shares = np.array([self._shares[word] for word in words])
        return words[rng.choice(len(words), p=shares / shares.sum())]

    def _find_swaps(self, word: str) -> dict[str, list[str]]:
        swaps: dict[str, list[str]] = {kind: [] for kind in SWAPS}
        distances = cdist(self._ways(word), self._all_ways, scorer=Levenshtein.distance).min(axis=0)
        for other, apart in zip(self._shares, np.minimum.reduceat(distances, self._firsts).tolist(), strict=True):
            stem, longer = (word, other) if len(word) < len(other) else (other, word)
            if apart and len(stem) > 2 and longer.startswith(stem) and longer.removeprefix(stem) in ENDINGS:
                swaps["ending put on" if stem == word else "ending taken off"].append(other)
            elif apart:
                swaps["one phone" if apart == 1 else "another word"].append(other)
        return swaps


@dataclass(frozen=True, eq=False)
class Table:
    """Scores that were worked out once for all of a recording's edits. A frame's one feature is its number."""

    matrix: Floats

    def score(self, features: Floats, states: Ints | None = None) -> Floats:
        scores = self.matrix[features[:, 0].astype(int)]
        return scores if states is None else scores[:, states]


@dataclass(frozen=True)
class Trial:
    speaker: str
    said: list[str]
    edit: Edit
    hearing: Hearing
    passage: Passage


def trials(model: Model, split: str, tasks: Sequence[str] = ("child-reading",)) -> Iterator[Trial]:
    recognizer, editor, rng = Recognizer({model.name: model}), Editor(model.lexicon), np.random.default_rng(0)
    for row in (row for task in tasks for row in rows_of(task, split)):
        hearing, said = _tabled(recognizer.hear(row.load(), model)), row.text.split()
        for edit in editor.edits(said, rng):
            yield Trial(row.speaker, said, edit, hearing, Passage.of(" ".join(edit.words), model.lexicon))


def _tabled(hearing: Hearing) -> Hearing:
    def table(scorer: Scorer) -> Scorer:
        return cast(Scorer, Table(scorer.score(hearing.features)))

    numbers = np.arange(len(hearing.features), dtype=np.float32)[:, None]
    scorers = {group: table(scorer) for group, scorer in hearing.scorers.items()}
    return replace(hearing, features=numbers, scorers=scorers, free_scorer=table(hearing.model.free_scorer))


def counts(trial: Trial, reading: Reading) -> Counter[str]:
    """A removed word is caught only as extra speech in its own gap. Any other word is untouched."""
    edit, marks = trial.edit, [word.mark for word in reading.words]
    gaps = [extra.before for extra in reading.extras]
    if edit.kind == "removed":
        verdict = "misread" if edit.at in gaps else "read"
        gaps = [gap for gap in gaps if gap != edit.at]
    else:
        verdict = "read" if edit.kind == "untouched" else marks.pop(edit.at)
    found = Counter(
        edits=1,
        caught=verdict in WRONG,
        doubted=verdict == "unsure",
        missed=verdict in ("read", "repeated"),
        skipped=verdict in ("skipped", "unread"),
        words=len(marks),
        flagged=sum(mark in (*WRONG, "repeated") for mark in marks),
        unsure=marks.count("unsure"),
        as_misread=marks.count("misread"),
        as_skipped=marks.count("skipped") + marks.count("unread"),
        as_repeated=marks.count("repeated"),
        extras=len(gaps),
    )
    if edit.kind in SWAPS and verdict == "misread":
        heard, ways = (reading.words[edit.at].heard or "").split(), trial.hearing.model.lexicon.pronounce
        errors, phones = min((Levenshtein.distance(heard, way), len(way)) for way in ways(trial.said[edit.at]))
        found.update(misread=1, exact=not errors, errors=errors, phones=phones)
    return found


def report(model: Model, split: str) -> None:
    done = [
        (trial.edit.kind, trial.speaker, counts(trial, mark_reading(trial.hearing, trial.passage, 0.0)))
        for trial in trials(model, split)
    ]
    sizes = Counter(kind for kind, _, _ in done)
    rows: dict[str, dict[str, dict[str, float]]] = {kind: {} for kind in (*SHARES, "all edits", "untouched")}
    for kind, speaker, found in done:
        # As if each recording had had one edit, since its several edits are not independent trials.
        for row, share in ((kind, 1.0), ("all edits", SHARES.get(kind, 0) * sizes["untouched"] / sizes[kind])):
            own = rows[row].setdefault(speaker, defaultdict(float))
            for key, count in found.items():
                own[key] += share * count

    def cell(row: str, events: str, among: str) -> str:
        found = rate(*([own[key] for own in rows[row].values()] for key in (events, among)), ceiling=1)
        interval = f" ({100 * (found.low or 0):.1f}–{100 * (found.high or 0):.1f})" * (events in ("caught", "flagged"))
        return "" if (row, among) == ("untouched", "edits") else f"{100 * found.value:.1f}{interval}"

    columns = dict.fromkeys(("caught", "doubted", "missed"), "edits")
    columns |= dict.fromkeys(("flagged", "unsure", "extras"), "words")
    table = ([row, sizes[row] or "", *(cell(row, *column) for column in columns.items())] for row in rows)
    print_table((f"{model.name} on {split}", "prompts", *columns), table)
    falsely = (f"{cell('all edits', f'as_{mark}', 'words')}% {mark}" for mark in ("misread", "skipped", "repeated"))
    print(f"The flagged words are {', '.join(falsely)}.")
    total = sum((found for _, _, found in done), Counter[str]())
    print(f"Added words marked skipped or unread: {cell('added', 'skipped', 'edits')}%.")
    print(f"Of {total['misread']} misread words, {total['exact'] / total['misread']:.0%} were heard exactly as said,")
    print(f"with {total['errors'] / total['phones']:.0%} phone errors in all.")


def fit_rule(model: Model) -> Rule:
    """A logistic regression on `dev`, as if one word in ten were misread. The adults are its unclear readers."""
    edited: dict[str, list[Floats]] = defaultdict(list)
    untouched: list[list[Floats]] = []  # each word's tries
    for trial in trials(model, "dev", ("child-reading", "adult-reading")):
        edit, tries = trial.edit, Performance(trial.hearing, trial.passage).tries
        words = [[t.evidence[0] for t in tries if t.place == at and not t.extra] for at in range(len(edit.words))]
        if edit.kind not in ("untouched", "removed"):
            edited[edit.kind].append(np.reshape(words.pop(edit.at), (-1, len(EVIDENCE))))
        untouched += words
    right = [word[0] for word in untouched if len(word) == 1]
    wrong = [(row, SHARES[kind] / len(own)) for kind, own in edited.items() for word in own for row in word]
    rows, shares = (np.array(column) for column in zip(*wrong, strict=True))
    signed = np.vstack([right, -rows])
    weights = np.append(np.full(len(right), 0.9 / len(right)), 0.1 * shares / shares.sum())

    def loss(rule: Floats) -> float:
        return float(weights @ np.logaddexp(0, -signed @ rule) + RIDGE * rule @ rule)

    fitted = minimize(loss, np.zeros(len(EVIDENCE))).x
    confidences = [max((expit(row @ fitted) for row in word), default=0.0) for word in untouched]
    doubtful, sure = np.quantile(np.array(confidences), [FLAGGED, DOUBTED]).round(3).tolist()
    named = dict(zip(EVIDENCE, fitted.round(3).tolist(), strict=True))
    return replace(rule_for(model), weights=named, doubtful=doubtful, sure=sure)


if __name__ == "__main__":
    parser = ArgumentParser()
    parser.add_argument("model", help="a name or a folder")
    parser.add_argument("--split", choices=("dev", "test"), default="test")
    parser.add_argument("--fit", action="store_true", help="the stored rule's `handicap` and `extra` are kept")
    parser.add_argument("--plain", action="store_true")
    arguments = parser.parse_args()
    loaded, name = Recognizer.load().with_model(arguments.model)
    chosen = loaded.models[name]
    if arguments.plain:
        chosen = replace(chosen, lexicon=replace(chosen.lexicon, common=dict))
    if arguments.fit:
        store_rule(chosen, fit_rule(chosen))
    report(chosen, arguments.split)
