from statistics import fmean

import numpy as np
import pytest

from engine.frontend.audio import Audio
from engine.streaming.recordings import transcribe_in_parts
from tests.streaming.sounds import DIGITS, RATE, listening, scene

THREE = {"words": DIGITS, "min_words": 3, "max_words": 3}
SIX = {"words": DIGITS, "min_words": 6, "max_words": 6}


def test_each_utterance_matches_the_grammar_by_itself():
    audio = Audio(scene(1, "three-eight-one", 15, "enrol-2", 15, "one-one-one"), RATE)
    result = transcribe_in_parts(audio, listening(THREE))
    assert (result.text, result.numerals) == ("three eight one one one one", "381111")
    assert [final.rejected for final in result.utterances] == [False, True, False]
    assert result.words[-1].end == pytest.approx(audio.duration, abs=0.15)
    assert result.duration == pytest.approx(audio.duration, abs=0.001)


@pytest.mark.parametrize(
    ("spec", "overall"), [({"phrases": ["3 8 1", "1 1 1"]}, min), (THREE, min), ({"words": DIGITS}, fmean)]
)
def test_the_confidence_follows_one_rule_in_a_file_and_in_each_utterance(spec, overall):
    result = transcribe_in_parts(Audio(scene("three-eight-one", 3, "one-one-one"), RATE), listening(spec))
    assert len(result.utterances) == 2
    for each in (result, *result.utterances):
        assert each.confidence == pytest.approx(overall(word.confidence for word in each.words), abs=0.0011)


def test_an_answer_that_was_broken_off_does_not_take_the_next_with_it():
    before = scene(3, "one-one-one", 1.5)
    audio = Audio(np.concatenate([before, scene("three-eight-one", 0.2, "one-one-one", 3)]), RATE)
    result = transcribe_in_parts(audio, listening(SIX, "en"))
    assert (result.numerals, [final.rejected for final in result.utterances]) == ("381111", [True, False])
    assert result.words[0].start == pytest.approx(len(before) / RATE, abs=0.15)


def test_a_slow_answer_stays_whole():
    audio = Audio(scene(3, "three-eight-one", 1.5, "one-one-one", 3), RATE)
    assert [final.numerals for final in transcribe_in_parts(audio, listening(SIX, "en")).utterances] == ["381111"]


def test_one_match_keeps_its_meaning():
    audio = Audio(scene(20, "turn-on-the-lamp", 20), RATE)
    result = transcribe_in_parts(audio, listening({"phrases": ["Turn on the lamp!", "Stop"]}, alternatives=1))
    assert (result.phrase, result.alternatives[0].text) == ("Turn on the lamp!", "stop")
    assert result.words[0].start == pytest.approx(20, abs=0.15)


def test_a_recording_of_nothing_is_rejected():
    result = transcribe_in_parts(Audio(scene(40), RATE), listening())
    assert (result.rejected, result.text, result.utterances, result.duration) == (True, "", (), 40)
