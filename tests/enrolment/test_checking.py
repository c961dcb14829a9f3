import numpy as np
import pytest

from engine.errors import EnrolmentError, GrammarError
from engine.frontend.audio import Audio
from engine.language.grammar import BUILT_IN, GrammarSpec
from engine.training import channels
from tests.enrolment.voices import samples

TIME = np.arange(48000) / 16000
HISS = np.random.default_rng(0).standard_normal(len(TIME))
SOUNDS = {
    "nothing": TIME[:80] * 0,
    "silence": TIME * 0,
    "hiss": 0.1 * HISS,
    "bursts": 0.1 * HISS * (np.sin(6 * TIME) > 0),
    "beeps": 0.3 * np.sin(2 * np.pi * 900 * TIME) * (np.sin(9 * TIME) > 0),
}


@pytest.mark.parametrize("by_telephone", [False, True])
def test_only_the_text_that_was_said_is_taken(shipped, by_telephone):
    for audio, text in samples():
        sent = channels.telephone(audio, np.random.default_rng(0)) if by_telephone else audio
        recording = shipped.enrol(sent, text)
        assert (recording.text, recording.supervised) == (text, True)
        assert 1 < recording.speech_seconds <= audio.duration
        for other in {other for _, other in samples()} - {text} | {text.split()[0], text * 30}:
            with pytest.raises(EnrolmentError, match="does not match"):
                shipped.enrol(sent, other)


def test_a_stumble_is_taken(shipped):
    audio, text = samples()[0]
    assert shipped.enrol(audio, text.replace("likes", "liked").replace("in the", "in a")).supervised


@pytest.mark.parametrize("text", [None, "one two three"])
@pytest.mark.parametrize("sound", SOUNDS)
def test_silence_and_noise_are_refused_as_such(shipped, sound, text):
    with pytest.raises(EnrolmentError, match=r"No speech|noise"):
        shipped.enrol(Audio(SOUNDS[sound].astype(np.float32), 16000), text)


def test_a_text_needs_words(shipped):
    with pytest.raises(GrammarError, match="no words"):
        shipped.enrol(samples()[0][0], "?!")


def test_with_no_text_only_words_that_are_believed_are_kept(shipped):
    audio, text = samples()[0]
    fitting = shipped.compile(GrammarSpec(phrases=[text for _, text in samples()]))
    heard = [shipped.enrol(audio, None, task=task) for task in (fitting, shipped.compile(BUILT_IN["digits"]), None)]
    assert [recording.text for recording in heard] == [text.lower().rstrip("."), "", ""]
    assert not any(recording.supervised for recording in heard)
