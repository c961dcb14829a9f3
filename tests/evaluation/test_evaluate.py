"""The whole path, on the shipped models and samples."""

import json
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile
from typer.testing import CliRunner

from engine.errors import CorpusError, InputError
from engine.evaluation.outcomes import System
from engine.evaluation.runner import run_systems
from engine.recognizer import Recognizer
from engine.training.corpus import read_corpora
from service.cli import app

SAMPLES = Path(__file__).parents[2] / "samples" / "samples.csv"


def evaluate(*arguments):
    return CliRunner().invoke(app, ["evaluate", str(SAMPLES), *map(str, arguments)], catch_exceptions=False)


def test_the_command_scores_the_samples_with_and_without_enrolment(tmp_path):
    page, figures = tmp_path / "report.html", tmp_path / "report.json"
    result = evaluate("--enrol", "none", "--enrol", "auto", "--report", page, "--json", figures)
    assert result.exit_code == 0
    assert "B against A" in result.stdout
    assert "No grammar was given" in page.read_text("utf-8")
    plain, enrolled = json.loads(figures.read_text("utf-8"))["systems"]
    for system, speaker in [(plain, None), (enrolled, "synthetic")]:
        assert [row["reference"] for row in system["utterances"]] == [
            "three eight one",
            "one one one",
            "turn on the lamp",
        ]
        assert system["score"]["counts"]["hits"] >= 7  # of 10
        assert {row["route"]["speaker"] for row in system["utterances"]} == {speaker}
    assert enrolled["unadapted"] == []


def test_noise_and_unusable_enrolment_are_reported_and_not_scored(tmp_path):
    soundfile.write(hiss := tmp_path / "hiss.wav", np.random.default_rng(0).normal(0, 0.01, 24000), 16000)
    digits, *_, enrolment = read_corpora([SAMPLES])
    rows = [replace(digits, text="3, 8, 1."), replace(digits, audio=hiss, text=""), replace(enrolment, audio=hiss)]
    (run,) = run_systems(Recognizer.load(), [System("en-fast", enrol="auto")], rows)
    assert (run.counts.hits, run.counts.errors, run.counts.strings) == (3, 0, 1)
    assert [outcome.rejected for outcome in run.outcomes] == [False, True]
    assert (list(run.refused), run.unadapted) == ([enrolment.origin], ["synthetic"])


@pytest.mark.parametrize(("role", "message"), [("enrol", "nothing to score"), ("score", "nothing to enrol")])
def test_a_corpus_with_one_role_is_refused(role, message):
    rows = [row for row in read_corpora([SAMPLES]) if row.role == role]
    with pytest.raises(CorpusError, match=message):
        run_systems(Recognizer.load(), [System(enrol="auto")], rows)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--routing", "clusters"], "Use one of: auto, none, cluster"),
        (["--model", "en-slow"], "no model named 'en-slow'"),
        (["--json", "nowhere/out.json"], "Check that its folder exists"),
        (["--json", "out", "--report", "out"], "would overwrite"),
    ],
)
def test_bad_flags_are_named(arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=message):
        evaluate(*arguments)


def test_a_page_without_matplotlib_names_the_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(InputError, match=r"\.\[report\]"):
        evaluate("--report", tmp_path / "report.html")
