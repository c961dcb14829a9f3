"""Other tests lean on these properties of the synthesiser."""

import numpy as np
import pytest
import scipy.signal

from engine.language.lexicon import Lexicon
from engine.training.corpus import check_corpus, read_corpora
from tests import synthetic
from tests.synthetic import CHILD, ENGLISH_DIGITS, MAN, SWEDISH_DIGITS, Voice, say, say_text


def test_every_phone_sounds_and_pauses_are_quiet():
    assert len(synthetic.ARPABET) == 39
    audio, times = say([[phone] for phone in synthetic.ARPABET], MAN, np.random.default_rng(0))
    for start, end in times:
        word, after = (
            audio.samples[round(a * 16000) : round(b * 16000)] for a, b in [(start, end), (end + 0.01, end + 0.05)]
        )
        assert word.std() > 5 * after.std()


def test_same_seed_gives_the_same_audio():
    first, second = (say_text("one two", ENGLISH_DIGITS, CHILD, np.random.default_rng(1))[0] for _ in range(2))
    assert np.array_equal(first.samples, second.samples)


@pytest.mark.parametrize("scale", [1, 1.3])
def test_tract_scale_moves_the_formants(scale):
    audio, _ = say([["IY"] * 10], Voice(100, scale), np.random.default_rng(0))
    hertz, power = scipy.signal.welch(audio.samples, audio.rate, nperseg=128)
    assert hertz[np.argmax(power * (hertz > 1000))] == pytest.approx(2280 * scale, rel=0.05)


def test_written_corpus_passes_the_checks(tmp_path):
    sentences = [*synthetic.make_sentences(SWEDISH_DIGITS, 4), ""]
    utterances = read_corpora([synthetic.write_corpus(tmp_path, SWEDISH_DIGITS, sentences, synthetic.make_voices(3))])
    check_corpus(utterances, Lexicon.from_entries(SWEDISH_DIGITS))
    assert [utterance.text for utterance in utterances] == sentences * 3
    assert len({(utterance.speaker, utterance.age, utterance.gender) for utterance in utterances}) == 3
