"""Accuracy of the shipped models on real speech. The ceilings are a little above what they measure on `dev`."""

import pytest

from engine.evaluation.outcomes import System
from engine.evaluation.runner import run_systems
from engine.recognizer import Recognizer
from scripts.tasks import SPEECH, grammar_of, rows_of

pytestmark = pytest.mark.skipif(not SPEECH.exists(), reason="needs ../shared/speech")

CEILINGS = {
    "en": {"child-words": 26, "aged-reading": 7.5, "commands": 2.5},
    "en-fast": {"child-words": 39, "child-digits": 9, "aged-reading": 30, "commands": 7, "an4": 11.5},
    "en-phone": {"phone-pins": 8},
}


@pytest.mark.parametrize(("model", "task"), [(model, task) for model in CEILINGS for task in CEILINGS[model]])
def test_word_errors_on_dev(model, task):
    [run] = run_systems(Recognizer.load(), [System(model)], rows_of(task, "dev"), grammar_of(task))
    assert 100 * run.counts.word_error_rate <= CEILINGS[model][task]
