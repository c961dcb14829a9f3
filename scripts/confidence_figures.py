"""The tables of docs/confidence.md: calibration, what the default threshold lets through, and errors in noise.

python -m scripts.confidence_figures test [MODEL]
"""

import sys
from collections.abc import Iterable, Sequence

import numpy as np

from engine.evaluation.outcomes import System
from engine.evaluation.runner import run_systems
from engine.evaluation.trust import trust_in
from engine.frontend.audio import Audio
from engine.language.grammar import BUILT_IN, GrammarSpec
from engine.recognizer import Recognizer
from engine.training import channels
from engine.training.corpus import Utterance
from engine.training.network.sounds import tune
from engine.transcription import transcribe
from scripts.tables import print_table
from scripts.tasks import GRAMMARS, grammar_of, half_of, noises_of, rows_of


def calibration(recognizer: Recognizer, model: str, split: str) -> None:
    """The last grammar is one that confidence was not fitted on."""
    commands = rows_of("commands", split)
    plans = [(f"`{task}`", rows_of(task, split), grammar_of(task)) for task in GRAMMARS]
    yes_or_no = [row for row in commands if row.text in ("yes", "no", "")]
    plans.append(("yes or no", yes_or_no, GrammarSpec(phrases=["yes", "no"])))
    children = [row for row in rows_of("child-reading", split) if row.role != "enrol"][::3]
    words = sorted({word for row in children for word in row.text.split()})
    plans.append((f"children, any of {len(words)} words", children, GrammarSpec(words=words)))
    table = []
    for name, rows, grammar in plans:
        [run] = run_systems(recognizer, [System(model)], rows, grammar)
        right = [each for each in run.outcomes if each.reference and not each.counts.errors]
        wrong = [each for each in run.outcomes if each.counts.errors]
        empty = [each for each in run.outcomes if not each.reference]
        error = f"{trust_in(run.outcomes).calibration_error:.3f}"
        shares = (
            _share(each.rejected for each in right),
            *(_share(not each.rejected for each in own) for own in (wrong, empty)),
        )
        table.append([name, error, *shares])
    print_table(
        ["", "calibration error", "right, but rejected", "with an error, but accepted", "outside, but accepted"], table
    )


def outsiders(recognizer: Recognizer, model: str, split: str) -> None:
    rng, rate = np.random.default_rng(1), 16000
    sounds = {
        "noises": noises_of(split),
        "made-up music": [tune(3, rate, rng) for _ in range(40)],
        "sentences": [row.load() for row in rows_of("adult-reading", split)[::10]],
        "half a PIN": [half_of(row.load()) for row in rows_of("phone-pins", split)[::4]],
    }
    grammars = {"ten commands": grammar_of("commands"), "500 words": grammar_of("child-words")}
    grammars |= {"a PIN": grammar_of("phone-pins"), "any digits": BUILT_IN["digits"]}
    chosen, table = recognizer.models[model], []
    tasks = {name: recognizer.compile(spec) for name, spec in grammars.items()}
    for kind, own in sounds.items():
        hearings = [recognizer.hear(sound, chosen) for sound in own]
        fitting = (name for name in tasks if kind != "half a PIN" or name == "a PIN")
        accepted = {
            name: _share(
                not transcribe(each, tasks[name].compiled(chosen), 0, chosen.threshold, 0).rejected for each in hearings
            )
            for name in fitting
        }
        table.append([kind, *(accepted.get(name, "") for name in tasks)])
    print_table(["accepted as", *tasks], table)


def in_noise(recognizer: Recognizer, model: str, split: str) -> None:
    rng, noises, table = np.random.default_rng(0), noises_of(split), []
    for task in "commands", "child-words":
        rows = [row for row in rows_of(task, split) if row.text and row.role != "enrol"]
        clean = [row.load() for row in rows]
        noisy = [channels.add_noise(sound, noises[n % len(noises)], 10, rng) for n, sound in enumerate(clean)]
        table.append([f"`{task}`", *(_errors(recognizer, model, task, rows, own) for own in (clean, noisy))])
    print_table(["word errors, %", "clean", "noise at 10 dB"], table)


def _errors(recognizer: Recognizer, model: str, task: str, rows: Sequence[Utterance], sounds: Sequence[Audio]) -> str:
    compiled = recognizer.compile(grammar_of(task))
    heard = (recognizer.recognize(sound, compiled, model=model, min_confidence=0).text for sound in sounds)
    return f"{100 * np.mean([text != row.text for text, row in zip(heard, rows, strict=True)]):.1f}"


def _share(flags: Iterable[bool]) -> str:
    counted = list(flags)
    return f"{sum(counted)} of {len(counted)}" if counted else ""


if __name__ == "__main__":
    loaded, name = Recognizer.load().with_model(sys.argv[2] if sys.argv[2:] else "en")
    for figures in calibration, outsiders, in_noise:
        figures(loaded, name, sys.argv[1])
