import csv
import json
import shutil
import threading
from concurrent.futures import CancelledError
from dataclasses import replace

import numpy as np
import pytest
import soundfile

from engine.errors import CorpusError, InputError, ModelError
from engine.language.grammar import GrammarSpec
from engine.recognizer import Recognizer
from engine.training import trainer
from engine.training.corpus import read_corpora
from engine.training.recipe import make_recipe
from engine.training.stopping import check_stop
from engine.training.trainer import train
from engine.training.workshop import open_workshop
from model_store.files import MANIFEST, read_model, write_model
from tests.synthetic import CHILD, ENGLISH_DIGITS, MAN, make_sentences, make_voices, say_text, write_corpus
from tests.training.trained import EVERYTHING, PLAIN, results, share_right, trained


def rewritten(manifest, path, change):
    """A manifest of `change(rows)`."""
    with manifest.open(encoding="utf-8") as file:
        rows = [row | {"audio": manifest.parent / row["audio"]} for row in csv.DictReader(file)]
    rows = change(rows)
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return path


def test_the_whole_path_hears_new_voices_by_every_routing(everything):
    out, report, _ = everything
    model = read_model(out)
    assert model.parameters.front_end.bottleneck
    assert {"child-1+vtln", "child-2", "adult", "male", "female+vtln"} <= set(model.parameters.variants)
    assert (report.unaligned, report.states) == ([], model.parameters.hmms.tying.size)
    assert len(model.routings) == 6
    for routing in model.routings:
        assert share_right(model, ENGLISH_DIGITS, routing=routing) > 0.8


def test_progress_has_about_a_dozen_stages_that_only_advance(everything):
    stages = {}
    for stage, done, total in everything[2]:
        stages.setdefault(stage, []).append(done / total)
    assert 8 <= len(stages) <= 14
    assert all(shares == sorted(shares) and shares[-1] == 1 for shares in stages.values())


def test_only_the_model_is_left_and_it_is_never_overwritten(everything, digits):
    out = everything[0]
    assert {path.name for path in out.iterdir()} == {MANIFEST, "parameters.safetensors"}
    with pytest.raises(InputError, match="already holds a model"):
        train([digits], out)


def test_two_workers_stopped_twice_make_the_same_model_as_one_left_alone(everything, digits, tmp_path):
    def stop_in(name):
        def progress(stage, done, _):
            if stage == name and done > 30:
                raise KeyboardInterrupt

        return progress

    for name in ("Aligning", "Training the bottleneck"):
        with pytest.raises(KeyboardInterrupt):
            train([digits], tmp_path, recipe=make_recipe(EVERYTHING), jobs=2, progress=stop_in(name))
    assert (tmp_path / ".training").stat().st_mode & 0o077 == 0
    steps = []
    train([digits], tmp_path, recipe=make_recipe(EVERYTHING), jobs=2, progress=lambda *call: steps.append(call))
    assert read_model(tmp_path).fingerprint == read_model(everything[0]).fingerprint
    assert [done for stage, done, _ in steps if stage == "Starting from flat"] == [0, 100]


def test_work_kept_under_other_settings_is_not_used(digits, tmp_path):
    utterances = read_corpora([digits])
    with pytest.raises(KeyboardInterrupt), open_workshop(tmp_path, "one", utterances, 1, print) as shop:
        (shop.folder / "kept").touch()
        raise KeyboardInterrupt
    with open_workshop(tmp_path, "other", utterances, 1, print):
        assert not list(tmp_path.rglob("kept"))


def test_an_interrupt_stops_a_worker_in_the_middle_of_its_job(tmp_path):
    begun = threading.Event()

    def long_job():
        begun.set()
        for _ in range(3000):
            check_stop()
            threading.Event().wait(0.01)

    with pytest.raises(KeyboardInterrupt), open_workshop(tmp_path, None, [], 1, print) as shop:
        job = shop.executor.submit(long_job)
        begun.wait()
        raise KeyboardInterrupt
    assert isinstance(job.exception(), CancelledError)


def test_a_saved_model_decodes_as_it_did_in_memory(digits, tmp_path, monkeypatch):
    made = []
    monkeypatch.setattr(trainer, "write_model", lambda *given: (made.append(given[-1]), write_model(*given)))
    saved, _ = trained(digits, tmp_path, None)
    assert share_right(saved, ENGLISH_DIGITS) > 0.8
    assert all(result.confidence >= saved.threshold for _, result in results(saved, ENGLISH_DIGITS))
    unsaved = replace(saved, parameters=made[0])
    assert list(results(saved, ENGLISH_DIGITS)) == list(results(unsaved, ENGLISH_DIGITS))


def _newer(folder):
    manifest = json.loads((folder / MANIFEST).read_text())
    (folder / MANIFEST).write_text(json.dumps(manifest | {"format": manifest["format"] + 1}))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (_newer, "Upgrade"),
        (lambda folder: (folder / "parameters.safetensors").write_bytes(b"\0" * 99), "checksum"),
        (lambda folder: (folder / "parameters.safetensors").unlink(), "damaged"),
        (lambda folder: (folder / MANIFEST).write_text("{"), "damaged"),
    ],
)
def test_a_damaged_or_newer_model_is_refused_by_name(everything, tmp_path, damage, message):
    damage(shutil.copytree(everything[0], tmp_path / "spoilt"))
    with pytest.raises(ModelError, match=f"'spoilt'.*{message}"):
        Recognizer.load(tmp_path)


def test_a_row_that_will_not_align_is_left_out_and_reported(digits, tmp_path):
    def spoil(rows):
        rows[3]["text"] = "seven " * 40
        return rows

    model, report = trained(rewritten(digits, tmp_path / "spoilt.csv", spoil), tmp_path / "model", PLAIN)
    assert report.unaligned == ["spoilt.csv:5"]
    assert share_right(model, ENGLISH_DIGITS) > 0.8


@pytest.mark.parametrize(("text", "message"), [("seven " * 40, "could be aligned"), ("", "has any text")])
def test_a_corpus_with_nothing_to_learn_from_is_refused(digits, tmp_path, text, message):
    manifest = rewritten(digits, tmp_path / "wrong.csv", lambda rows: [row | {"text": text} for row in rows[:6]])
    with pytest.raises(CorpusError, match=message):
        train([manifest], tmp_path / "model")


@pytest.mark.parametrize("settings", [None, EVERYTHING, {"extends": "kawai", "units": {"context": True}}])
@pytest.mark.parametrize("count", [1, 3])
def test_a_few_utterances_of_one_speaker_with_no_age_train(digits, tmp_path, settings, count):
    bare = rewritten(
        digits, tmp_path / "few.csv", lambda rows: [row | {"age": "", "gender": ""} for row in rows[:count]]
    )
    model, _ = trained(bare, tmp_path / "model", settings)
    utterances, recognizer = read_corpora([bare]), Recognizer({model.name: model})
    task = recognizer.compile(GrammarSpec(phrases=[utterance.text for utterance in utterances]))
    for utterance in utterances:
        assert recognizer.recognize(utterance.load(), task, model=model.name, min_confidence=0).text == utterance.text


@pytest.mark.parametrize(("ages", "clusters"), [([], {"child-1"}), ([6.5], {"child-1", "child-2"})])
def test_a_few_children_alone_are_clustered_as_far_as_they_can_be(digits, tmp_path, ages, clusters):
    young = rewritten(digits, tmp_path / "young.csv", lambda rows: [row for row in rows if int(row["age"]) < 16])
    model, _ = trained(young, tmp_path / "model", {"extends": "ogawa", "voices": {"cluster_ages": ages}})
    assert set(model.parameters.variants) == clusters
    assert {result.route.generation for _, result in results(model, ENGLISH_DIGITS)} == {"child"}


def test_one_long_recording_among_short_ones_is_used(digits, tmp_path):
    text = " ".join(make_sentences(ENGLISH_DIGITS, 40))
    audio, _ = say_text(text, ENGLISH_DIGITS, MAN, np.random.default_rng(0))
    soundfile.write(tmp_path / "long.wav", audio.samples, audio.rate)
    long = {"audio": tmp_path / "long.wav", "text": text}
    manifest = rewritten(digits, tmp_path / "long.csv", lambda rows: [*rows[:21], rows[0] | long])
    assert audio.duration > 45
    assert trained(manifest, tmp_path / "model", PLAIN)[1].unaligned == []


def test_unheard_phones_are_reported_and_their_words_do_not_win(everything):
    out, report, _ = everything
    assert {"JH", "OY", "SH"} <= set(report.unheard)
    assert "S" not in report.unheard
    model, rng = read_model(out), np.random.default_rng(0)
    recognizer = Recognizer({model.name: model})
    task = recognizer.compile(GrammarSpec(phrases=[*ENGLISH_DIGITS, "joy", "gym", "push", "boy"]))
    for word in ENGLISH_DIGITS:
        audio, _ = say_text(word, ENGLISH_DIGITS, CHILD, rng)
        assert recognizer.recognize(audio, task, model=model.name, min_confidence=0).text == word


def test_telephone_speech_gets_a_model_at_its_own_rate(tmp_path):
    sentences = make_sentences(ENGLISH_DIGITS, 4)
    manifest = write_corpus(tmp_path, ENGLISH_DIGITS, sentences, make_voices(3), rate=8000)
    assert trained(manifest, tmp_path / "model", PLAIN)[0].rate == 8000
