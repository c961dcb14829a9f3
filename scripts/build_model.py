"""Rebuild a shipped model from ../shared/speech/train, and calibrate its confidence on `dev`.

    python -m scripts.build_model en-fast

Run again after a kill, it goes on where it was. `digits-phone` starts from `en-phone`, and `en` is aligned by
`en-fast`, so build those first. `en` needs the `network` extra.
"""

import csv
import shutil
import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from engine.errors import GrammarError
from engine.evaluation.calibration import Trial, calibrate, short_lists
from engine.frontend.audio import Audio
from engine.hearing import Hearing
from engine.language.grammar import BUILT_IN, GrammarSpec
from engine.language.numbers import DIGIT_WORDS
from engine.model import Model
from engine.recognizer import Recognizer, Task
from engine.training import channels
from engine.training.corpus import read_corpora
from engine.training.network.sounds import any_noise, tune
from engine.training.trainer import train
from model_store.files import MANIFEST, SHIPPED, read_model, write_model
from scripts.tasks import GRAMMARS, SPEECH, grammar_of, half_of, noises_of, rows_of
from service.commands.progress import progress_bars

BUILD = SHIPPED.parent / "build"

type Heard = list[tuple[Hearing, str]]  # each with what was said


def training_manifest() -> Path:
    """All of `train`, less the speakers who stand in for the `dev` that `an4` lacks."""
    held_back = {row.speaker for row in rows_of("an4", "dev")}
    rows = [row for row in read_corpora(sorted((SPEECH / "train").glob("*.csv"))) if row.speaker not in held_back]
    BUILD.mkdir(exist_ok=True)
    with (path := BUILD / "train.csv").open("w", newline="") as file:
        table = [(row.audio.resolve(), row.text, row.speaker, row.age, row.gender) for row in rows]
        csv.writer(file).writerows([("audio", "text", "speaker", "age", "gender"), *table])
    return path


def hear(model: Model, sounds: Iterable[tuple[Audio, str]]) -> Heard:
    """An 8 kHz model hears wide-band sound through a telephone."""
    recognizer, rng = Recognizer({model.name: model}), np.random.default_rng(0)
    sent = ((channels.telephone(sound, rng) if sound.rate > model.rate else sound, text) for sound, text in sounds)
    return [(recognizer.hear(sound, model), text) for sound, text in sent]


def conditions(model: Model) -> Iterator[tuple[str, float, list[Trial]]]:
    """Each task with its own grammar, short lists of phrases, and speech and noise that the grammar does not have."""
    rng = np.random.default_rng(0)
    sounds = {
        task: [(row.load(), row.text) for row in rows_of(task, "dev") if row.role != "enrol"] for task in GRAMMARS
    }
    heard = {task: hear(model, own) for task, own in sounds.items()}
    clips = noises_of("dev")
    made_up = [tune(rng.uniform(1, 4), 16000, rng) for _ in range(60)]
    made_up += [any_noise(clips, (), 16000, rng) for _ in range(60)]
    noises = hear(model, ((sound, "") for sound in clips + made_up))
    halves = hear(model, ((half_of(sound), text) for sound, text in sounds["phone-pins"][::2]))
    words = [pair for pair in heard["child-words"] if pair[1] not in DIGIT_WORDS]
    adults = heard["adult-reading"][::2]
    sentences = heard["child-reading"][::2] + adults
    others = sorted({text for _, text in heard["child-reading"][1::2]} - {text for _, text in sentences})[:40]
    loop = sorted({word for _, text in adults for word in text.split()})
    plans = [(task, 1.0, grammar_of(task), own) for task, own in heard.items()]
    plans += [
        ("sentences in a loop of their words", 1.0, GrammarSpec(words=loop), adults),
        ("other words as digits", 0.3, BUILT_IN["digits"], words + sentences[::4]),
        ("other words as a PIN", 0.3, grammar_of("phone-pins"), words[::2] + sentences[::4] + noises[::3]),
        ("half a PIN", 0.3, grammar_of("phone-pins"), halves),
        ("noise as a command", 0.7, grammar_of("commands"), noises),
        ("noise as digits", 0.4, BUILT_IN["digits"], noises),
        ("noise as a word", 0.2, grammar_of("child-words"), noises),
        ("noise as sentences", 0.1, grammar_of("child-reading"), noises),
        ("sentences in a small n-gram", 0.7, GrammarSpec(sentences=[t for _, t in sentences[::4]]), sentences[::4]),
        ("sentences in a tiny n-gram", 0.3, GrammarSpec(sentences=[t for _, t in sentences[::24]]), sentences[::24]),
        ("sentences outside a small n-gram", 0.3, GrammarSpec(sentences=others), sentences[::4]),
    ]
    for name, weight, spec, own in plans:
        try:
            compiled = Task(spec, model).compiled(model)
        except GrammarError:  # a model of digits knows no other words
            continue
        yield name, weight, [Trial.of(hearing, compiled, text.split()) for hearing, text in own]
    if model.lexicon.guess:
        for name, own in (("words", heard["child-words"]), ("sentences", sentences)):
            yield f"{name} in a short list", 0.7, list(short_lists(model, own, listed=True))
            yield f"{name} not in a short list", 0.3, list(short_lists(model, own, listed=False))


def ship(model: Model) -> None:
    calibration = calibrate([(weight, trials) for _, weight, trials in conditions(model)], model.threshold)
    decoding = replace(model.parameters.decoding, calibration=calibration)
    write_model(SHIPPED / model.name, model.description, model.lexicon, replace(model.parameters, decoding=decoding))


def build(name: str) -> None:
    if not (BUILD / name / MANIFEST).exists():
        with progress_bars() as progress:
            report = train([training_manifest()], BUILD / name, recipe=name, progress=progress)
        print(f"{len(report.unaligned)} utterances would not align.")
    ship(read_model(BUILD / name))
    shutil.rmtree(BUILD / name)


if __name__ == "__main__":
    build(sys.argv[1])
