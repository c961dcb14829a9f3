"""Run systems over a corpus."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import cast

from engine.adaptation.speaker import Facts, Method, Recording, Speaker
from engine.errors import CorpusError, EnrolmentError, InputError
from engine.evaluation.outcomes import Outcome, Run, System, by_speaker, facts_of, grouped
from engine.frontend.audio import Audio
from engine.language.grammar import GrammarSpec
from engine.recognizer import Recognizer, Task
from engine.training.corpus import Utterance


def run_systems(
    recognizer: Recognizer,
    systems: Sequence[System],
    utterances: Sequence[Utterance],
    grammar: GrammarSpec | None = None,
    *,
    jobs: int | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> list[Run]:
    """Recognise every row whose role is not `enrol` with every system, decoding its audio once.

    With no `grammar`, any sequence of those rows' own words may be said.
    """
    scored = [utterance for utterance in utterances if utterance.role != "enrol"]
    if not any(utterance.text.strip() for utterance in scored):
        raise CorpusError("There is nothing to score. Add rows that have a text, and whose role is not 'enrol'.")
    adapting = any(system.adapts for system in systems)
    enrolment = _enrolment_rows(utterances) if adapting else {}
    facts = {name: facts_of(rows) for name, rows in grouped(utterances, lambda row: row.speaker).items()}

    with _blamed_on(scored[0]):
        sample = scored[0].load()
    models = dict.fromkeys(system.model for system in systems)
    engines = {model: _prepare(recognizer, model, grammar, scored, sample) for model in models}
    for system in systems:  # an unusable system fails at once, and compiling is not counted as recognition
        _Listener(engines[system.model], "", Facts(), []).hear(system, scored[0], sample)

    def work(numbers: list[int]) -> tuple[dict[int, list[Outcome]], dict[str | None, dict[str, str]]]:
        name, takes, outcomes = scored[numbers[0]].speaker, [], {}
        for row in enrolment.get(name, []):
            with _blamed_on(row):
                takes.append((row, row.load()))
        listeners = {model: _Listener(engine, name, facts[name], takes) for model, engine in engines.items()}
        for number in numbers:
            with _blamed_on(row := scored[number]):
                audio = row.load()
                outcomes[number] = [listeners[system.model].hear(system, row, audio) for system in systems]
        return outcomes, {model: listener.refused for model, listener in listeners.items()}

    # An enrolled speaker is one piece of work, so that only a few speakers' recordings and profiles are held at once.
    batches = grouped(range(len(scored)), lambda number: scored[number].speaker if adapting else number)
    heard: dict[int, list[Outcome]] = {}
    refused: dict[str | None, dict[str, str]] = {model: {} for model in models}
    with ThreadPoolExecutor(jobs or os.process_cpu_count()) as pool:
        for outcomes, refusals in pool.map(work, batches.values()):
            heard |= outcomes
            for model, reasons in refusals.items():
                refused[model] |= reasons
            progress(len(heard), len(scored))
    runs = []
    for place, system in enumerate(systems):
        own, reasons = (
            [heard[number][place] for number in sorted(heard)],
            refused[system.model] if system.adapts else {},
        )
        names = by_speaker(own) if system.adapts else {}
        unadapted = [name for name in names if all(row.origin in reasons for row in enrolment.get(name, []))]
        runs.append(Run(system, own, reasons, unadapted))
    return runs


@dataclass(frozen=True)
class _Engine:
    recognizer: Recognizer
    model: str | None
    task: Task


def _prepare(
    recognizer: Recognizer, model: str | None, grammar: GrammarSpec | None, scored: Sequence[Utterance], sample: Audio
) -> _Engine:
    if model is not None:
        recognizer, model = recognizer.with_model(model)
    if grammar is None:
        lexicon = recognizer.choose_model(sample, model=model).lexicon
        grammar = GrammarSpec(words=sorted({word for row in scored for word in lexicon.words(row.text)}))
    return _Engine(recognizer, model, recognizer.compile(grammar))


def _enrolment_rows(utterances: Sequence[Utterance]) -> dict[str, list[Utterance]]:
    """Each speaker's enrolment speech. A recording that several corpora list counts once."""
    rows = {(row.speaker, row.audio, row.start, row.end): row for row in utterances if row.role == "enrol"}
    if not rows:
        raise CorpusError("There is nothing to enrol with. Add a 'role' column, with 'enrol' in a few rows a speaker.")
    return grouped(rows.values(), lambda row: row.speaker)


@dataclass
class _Listener:
    """One engine hearing one speaker. It enrols and adapts when a system first needs that."""

    engine: _Engine
    name: str
    facts: Facts
    takes: list[tuple[Utterance, Audio]]
    refused: dict[str, str] = field(default_factory=dict)
    speakers: dict[tuple[str, str], Speaker] = field(default_factory=dict)

    def hear(self, system: System, row: Utterance, audio: Audio) -> Outcome:
        recognizer, task = self.engine.recognizer, self.engine.task
        model = recognizer.choose_model(audio, task, self.engine.model)
        speaker = None if system.enrol == "none" else self._speaker(model.name, system)
        start = time.thread_time()
        result = recognizer.recognize(
            audio,
            task,
            model=model.name,
            routing=system.routing,
            generation=system.generation,
            speaker=speaker,
            min_confidence=0,
        )
        cpu_time = time.thread_time() - start
        rejected = result.rejected or result.confidence < model.threshold
        said, heard = tuple(model.lexicon.words(row.text)), tuple(result.text.split())
        return Outcome(row, said, heard, result.route, result.confidence, rejected, result.duration, cpu_time)

    def _speaker(self, model: str, system: System) -> Speaker:
        if (model, system.enrol) not in self.speakers:
            profile = None
            if system.adapts and self._recordings:
                profile = self.engine.recognizer.adapt(model, self.facts, self._recordings, cast(Method, system.enrol))
            self.speakers[model, system.enrol] = Speaker(self.name, self.facts, profile)
        return self.speakers[model, system.enrol]

    @cached_property
    def _recordings(self) -> list[Recording]:
        recognizer, recordings = self.engine.recognizer, []
        for row, audio in self.takes:
            try:
                recordings.append(recognizer.enrol(audio, row.text or None, facts=self.facts, task=self.engine.task))
            except EnrolmentError as error:
                self.refused[row.origin] = str(error)
        return recordings


@contextmanager
def _blamed_on(row: Utterance) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise CorpusError(f"{row.origin}: {error}") from error
