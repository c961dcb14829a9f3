"""Training and recognition that are each done once, and kept under a digest of their inputs."""

import csv
import hashlib
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from engine.adaptation.speaker import Facts, Method, Recording, Speaker
from engine.evaluation.outcomes import Outcome
from engine.language.grammar import GrammarSpec
from engine.model import Model
from engine.recognizer import Recognizer
from engine.results import Routing
from engine.training.corpus import Utterance
from engine.training.recipe import make_recipe
from engine.training.trainer import durations, train
from model_store.files import MANIFEST, read_model

type Rows = Sequence[Utterance]
type Outcomes = list[Outcome]

_COLUMNS = ("audio", "text", "speaker", "age", "gender")


@dataclass(frozen=True)
class Lab:
    folder: Path
    split: str
    jobs: int | None

    def keep[T](self, name: str, inputs: object, kind: type[T], make: Callable[[], T]) -> T:
        path, adapter = self._place("results", name, inputs).with_suffix(".json"), TypeAdapter(kind)
        if not path.exists():
            start = time.process_time()
            path.with_suffix(".partial").write_bytes(adapter.dump_json(make()))
            path.with_suffix(".partial").replace(path)
            _log(name, start)
        return adapter.validate_json(path.read_bytes())

    def train(self, name: str, rows: Rows, recipe: str, **changes: dict[str, Any]) -> Model:
        """A built-in recipe, with changes to its tables."""
        settings = {"extends": recipe, **changes}
        out = self._place("models", name, (settings, rows))
        if not (out / MANIFEST).exists():
            start, manifest = time.process_time(), out.with_suffix(".csv")
            with manifest.open("w", encoding="utf-8", newline="") as file:
                csv.writer(file).writerows([_COLUMNS, *([getattr(row, key) for key in _COLUMNS] for row in rows)])
            train([manifest], out, recipe=make_recipe(settings), jobs=self.jobs)
            _log(f"{name}, trained on {size_of(rows)}", start)
        return read_model(out)

    def hear(
        self,
        model: Model,
        rows: Rows,
        grammar: GrammarSpec,
        routing: Routing = "none",
        *,
        speaker: Callable[[Utterance], Speaker] | None = None,
        label: str = "",
    ) -> Outcomes:
        """`speaker` gives what is known of a row's voice, and `label` tells that apart from other such runs."""

        def run() -> Outcomes:
            recognizer = recognizer_of(model)
            task, outcomes = recognizer.compile(grammar), []
            for row in rows:
                known = speaker(row) if speaker else None
                result = recognizer.recognize(
                    row.load(), task, model=model.name, routing=routing, speaker=known, min_confidence=0
                )
                said, heard = tuple(model.lexicon.words(row.text)), tuple(result.text.split())
                outcomes.append(Outcome(row, said, heard, result.route, result.confidence, False, result.duration, 0))
            return outcomes

        inputs = model.fingerprint, model.parameters.decoding.rules, rows, grammar, routing, label
        return self.keep(f"{model.name} heard", inputs, list[Outcome], run)

    def _place(self, kind: str, name: str, inputs: object) -> Path:
        (self.folder / kind).mkdir(parents=True, exist_ok=True)
        return self.folder / kind / f"{name.replace(' ', '-')}-{hashlib.sha256(repr(inputs).encode()).hexdigest()[:10]}"


@cache
def shipped() -> Recognizer:
    return Recognizer.load()


def recognizer_of(model: Model) -> Recognizer:
    return replace(shipped(), models={model.name: model})


def enrolled(model: Model, rows: Rows, method: Method, facts: Facts) -> Speaker:
    """The voice of `rows`, which may be one speaker's or a group's. No row is checked, so none is refused."""
    takes = ((row.load(), row.text) for row in rows)
    recordings = [Recording(audio, text, True, audio.duration) for audio, text in takes]
    return Speaker("", facts, recognizer_of(model).adapt(model.name, facts, recordings, method))


def size_of(rows: Rows) -> str:
    speakers, words = len({row.speaker for row in rows}), sum(len(row.text.split()) for row in rows)
    return f"{speakers} speakers, {words:,} words, {durations(rows).sum() / 60:.0f} minutes"


def _log(what: str, start: float) -> None:
    print(f"{time.process_time() - start:5.0f} CPU s  {what}", file=sys.stderr)
