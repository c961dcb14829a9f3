"""The shipped models, from audio to results, on the project's own samples."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from engine.adaptation.speaker import Facts, Speaker
from engine.errors import AudioError, GrammarError, UnknownNameError
from engine.frontend.audio import Audio, read_audio
from engine.language.grammar import BUILT_IN, GrammarSpec
from engine.language.numbers import DIGIT_WORDS
from engine.recognizer import Recognizer
from engine.training import channels
from model_store.files import SHIPPED

SAMPLES = Path(__file__).parents[1] / "samples"
LAMP = ["Turn on the lamp!", "Turn off the lamp.", "Open the door", "Play some music"]


@pytest.fixture(scope="module", params=["en", "en-fast"])
def recognizer(request):
    """With each kind of model as the default."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("engine.recognizer.DEFAULT", request.param)
        yield Recognizer.load()


@pytest.fixture(scope="module")
def digits(recognizer):
    return recognizer.compile(BUILT_IN["digits"])


def sample(name):
    return read_audio(next(SAMPLES.glob(f"{name}.*"))).resampled(16000)


def joined(*parts):
    return Audio(np.concatenate(parts).astype(np.float32), 16000)


def hiss(seconds, level=1e-3):
    return level * np.random.default_rng(0).standard_normal(round(16000 * seconds), np.float32)


def test_digits_come_with_times_numerals_and_a_route(recognizer, digits):
    result = recognizer.recognize(sample("three-eight-one"), digits)
    assert (result.text, result.numerals, result.rejected) == ("three eight one", "381", False)
    times = [time for word in result.words for time in (word.start, word.end)]
    assert times == sorted(times)
    assert 0.1 < times[0] < 0.35
    assert 1.4 < times[-1] < result.duration
    assert (result.route.model, result.route.speaker) == (recognizer.model().name, None)
    assert result == recognizer.recognize(sample("three-eight-one"), digits)


def test_a_repeated_word_is_not_merged(recognizer, digits):
    assert recognizer.recognize(sample("one-one-one"), digits).text == "one one one"


@pytest.mark.parametrize("level", [0, 1e-3, 5e-3])
def test_a_long_pause_does_not_end_the_sentence(recognizer, digits, level):
    audio = joined(sample("three-eight-one").samples, hiss(40, 0), sample("one-one-one").samples, hiss(20, 0))
    result = recognizer.recognize(joined(audio.samples + hiss(audio.duration, level)), digits)
    assert result.text == "three eight one one one one"
    assert result.words[3].start == pytest.approx(42, abs=0.2)


@pytest.mark.parametrize("gain", [0.01, 1, 4])
def test_the_level_does_not_matter(recognizer, digits, gain):
    audio = joined(np.clip(gain * sample("three-eight-one").samples, -1, 1))
    assert recognizer.recognize(audio, digits).text == "three eight one"


@pytest.mark.parametrize("rate", [8000, 16000, 44100])
def test_telephone_speech_is_heard_at_any_rate(recognizer, digits, rate):
    audio = channels.telephone(sample("three-eight-one"), np.random.default_rng(0)).resampled(rate)
    for model in "en", "en-phone":
        assert recognizer.recognize(audio, digits, model=model).text == "three eight one"


def test_half_a_pin_is_rejected_though_its_digits_are_sure(recognizer):
    pin = recognizer.compile(GrammarSpec(words=sorted(DIGIT_WORDS), min_words=4, max_words=4))
    half = joined(sample("three-eight-one").samples[:15000], hiss(1))
    assert recognizer.recognize(half, pin).rejected
    forced = recognizer.recognize(half, pin, min_confidence=0)
    each = [word.confidence for word in forced.words]
    assert forced.confidence == min(each) < max(each) - 0.2


def test_the_network_is_under_25_megabytes():
    assert sum(file.stat().st_size for file in (SHIPPED / "en").iterdir()) < 25e6


@pytest.mark.parametrize(
    "spec",
    [
        {"phrases": LAMP},
        {"words": ["lamp", "off", "on", "the", "turn", "door"], "max_words": 5},
        {"jsgf": "#JSGF V1.0; grammar g; public <c> = [please] turn (on | off) the (lamp | radio);"},
        {"sentences": LAMP},
        {"arpa": "\\data\\\nngram 1=7\n\\1-grams:\n-99 <s>\n-1 </s>\n-1 turn\n-1 on\n-1 off\n-1 the\n-1 lamp\n\\end\\"},
    ],
    ids=lambda spec: next(iter(spec)),
)
def test_every_kind_of_grammar_hears_the_lamp(recognizer, spec):
    result = recognizer.recognize(sample("turn-on-the-lamp"), recognizer.compile(GrammarSpec(**spec)))
    assert result.text == "turn on the lamp"
    assert result.phrase == (LAMP[0] if "phrases" in spec else None)


def test_a_word_that_no_dictionary_has_is_heard(recognizer):
    task = recognizer.compile(GrammarSpec(phrases=["turn on the lammp", "turn on the radio"]))
    assert "L AE M P" in task.guessed["lammp"]
    assert recognizer.recognize(sample("turn-on-the-lamp"), task).text == "turn on the lammp"


def test_of_two_homophones_the_first_listed_wins(recognizer):
    for first, second in (("ate", "eight"), ("eight", "ate")):
        task = recognizer.compile(GrammarSpec(words=[first, second, "three", "one"]))
        assert recognizer.recognize(sample("three-eight-one"), task, min_confidence=0).text == f"three {first} one"


def test_alternatives_are_other_texts_in_order(recognizer):
    task = recognizer.compile(GrammarSpec(phrases=LAMP))
    result = recognizer.recognize(sample("turn-on-the-lamp"), task, alternatives=3)
    texts = [result.text, *(rival.text for rival in result.alternatives)]
    confidences = [result.confidence, *(rival.confidence for rival in result.alternatives)]
    assert len(set(texts)) == len(texts) == 4
    assert confidences == sorted(confidences, reverse=True)


@pytest.mark.parametrize("level", [0, 1e-4, 0.1])
@pytest.mark.parametrize("spec", [BUILT_IN["digits"], GrammarSpec(phrases=["yes", "no"]), GrammarSpec(sentences=LAMP)])
def test_silence_and_noise_are_rejected(recognizer, spec, level):
    result = recognizer.recognize(joined(hiss(1.5, level)), recognizer.compile(spec))
    assert (result.rejected, result.text, result.words) == (True, "", ())


def test_speech_outside_the_grammar_is_rejected_but_its_best_guess_is_kept(recognizer):
    task = recognizer.compile(GrammarSpec(phrases=LAMP))
    result = recognizer.recognize(sample("enrol-3"), task)
    forced = recognizer.recognize(sample("enrol-3"), task, min_confidence=0)
    assert result.rejected
    assert not forced.rejected
    assert result.alternatives[0].text == forced.text


@pytest.mark.parametrize("samples", [1, 100, 400])
def test_a_click_of_audio_is_rejected(recognizer, digits, samples):
    assert recognizer.recognize(joined(hiss(1)[:samples]), digits, min_confidence=0).rejected


def test_alignment_tiles_each_word_with_its_phones(recognizer):
    alignment = recognizer.align(sample("turn-on-the-lamp"), "Turn on the lamp.")
    assert [phone.phone for phone in alignment.words[3].phones] == ["L", "AE", "M", "P"]
    for word in alignment.words:
        assert [word.start, *(phone.end for phone in word.phones)] == [*(p.start for p in word.phones), word.end]
    wrong = recognizer.align(sample("turn-on-the-lamp"), "Turn on the fish.")
    assert wrong.words[3].score < alignment.words[3].score - 3


def test_alignment_refuses_what_cannot_fit(recognizer):
    with pytest.raises(AudioError, match="too short"):
        recognizer.align(sample("one-one-one"), "one " * 50)
    with pytest.raises(GrammarError, match="no words"):
        recognizer.align(sample("one-one-one"), "?!")
    with pytest.raises(UnknownNameError, match="en-fast"):
        recognizer.align(sample("one-one-one"), "one", model="nonesuch")


def test_a_shipped_model_is_the_same_mapped_as_read(recognizer, digits, tmp_path):
    shutil.copytree(SHIPPED / "en-phone", tmp_path / "copy")
    copied = Recognizer.load(tmp_path).recognize(sample("one-one-one"), digits, model="copy")
    assert copied.words == recognizer.recognize(sample("one-one-one"), digits, model="en-phone").words != ()


@pytest.mark.parametrize("method", ["auto", "mllr", "fmllr", "map", "mllr+map"])
def test_enrolling_leaves_a_right_answer_sure(recognizer, digits, method):
    audio = sample("three-eight-one")
    profile = recognizer.adapt(recognizer.model().name, Facts(), [recognizer.enrol(audio, "three eight one")], method)
    result = recognizer.recognize(audio, digits, speaker=Speaker("ada", Facts(), profile))
    assert result.text == "three eight one"
    assert result.confidence > 0.8
