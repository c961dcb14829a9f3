from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import soundfile
from numpy.testing import assert_array_equal

from engine.acoustics.tying import ALONE, SILENCE, STEP, Tying
from engine.errors import CorpusError
from engine.language.grammar import GrammarSpec
from engine.recognizer import Recognizer
from engine.training import stages
from engine.training.climbing import held_back, redealt
from engine.training.corpus import Utterance
from engine.training.cutting import cut_words
from engine.training.edges import tie_edges
from engine.training.recipe import Cut
from engine.training.tree import ContextStatistics
from engine.training.workshop import Workshop
from model_store.files import read_model
from tests.synthetic import ENGLISH_DIGITS, MAN, WOMAN, say_text
from tests.training.trained import share_right, trained

WORDS = Tying.independent(["<sil>", "a", "b", "c", "d"], [1, 6, 6, 6, 6])


def edges(neighbours, heads=3):
    """Word 1 heard 10 frames a state for each (left, right). Words 1 and 2 sound alike, and so do 3 and 4."""
    said = [(1, *pair) for pair in neighbours] + [(unit, 0, 0) for unit in (2, 3, 4)]
    rows = [(unit, ALONE, left, right, step) for unit, left, right in said for step in range(6)]
    contexts = np.repeat(np.array([*rows, (SILENCE, ALONE, 0, 0, 0)]), 10, axis=0)
    features = np.random.default_rng(0).normal(np.array([-9, 0, 0, 9, 9])[contexts[:, :1]], size=(len(contexts), 2))
    return tie_edges(ContextStatistics.of(features, contexts), WORDS, heads=heads, tails=3, fewest_frames=30)


def states(tying, left, right):
    return tying.states(np.array([(1, ALONE, left, right, step) for step in range(6)]))


def test_a_word_shares_its_body_and_has_a_head_and_a_tail_for_each_class():
    tying = edges([(0, 0), (1, 1), (3, 3)] * 4)
    assert tying.left[1] == tying.left[2] != tying.left[3] == tying.left[4] != tying.left[SILENCE]
    assert (states(tying, 0, 0) != states(tying, 3, 0)).tolist() == [True, True, False, False, False, False]
    assert (states(tying, 0, 0) != states(tying, 0, 3)).tolist() == [False, False, False, False, True, True]
    assert_array_equal(states(tying, 1, 3), states(tying, 2, 4))


def test_a_rare_class_backs_off_to_the_commonest():
    tying = edges([(0, 0)] * 4 + [(1, 0)] * 6 + [(3, 0)])
    assert_array_equal(states(tying, 3, 3), states(tying, 1, 0))
    assert tying.size == WORDS.size + 2


def test_redealing_keeps_the_order_of_frames_and_fills_the_new_states():
    contexts = np.repeat([(1, ALONE, 0, 0, step) for step in range(3)], [2, 4, 6], axis=0)
    assert (
        redealt(contexts, np.array([1, 3]), np.array([1, 6]))[:, STEP].tolist()
        == [0, 1, 2, 2, 3, 3] + [4] * 3 + [5] * 3
    )
    assert_array_equal(redealt(contexts, np.array([1, 3]), np.array([1, 3])), contexts)


def test_climbing_lengthens_words_that_are_too_short_to_be_told_apart(digits, tmp_path):
    settings = {"extends": "kawai", "mixtures": {"gaussians": 2, "pause": 4, "baum_welch": 1}}
    units = {"states": dict.fromkeys(ENGLISH_DIGITS, 2), "climb": 2}
    decoding = {"rules": {"language": 1, "word_penalty": 0}}
    tying = trained(digits, tmp_path, settings | {"units": units, "decoding": decoding})[0].parameters.hmms.tying
    assert tying.lengths[SILENCE] == 1
    assert 2 < tying.lengths.max() <= 4


def test_climbing_holds_back_whole_speakers():
    assert held_back(["a", "b", "a", "c", "b"]).tolist() == [False, True, False, False, True]
    with pytest.raises(CorpusError, match="only one"):
        held_back(["a", "a"])


def test_kawais_words_share_transitions_and_keep_one_gender_a_string(digits, tmp_path, monkeypatch):
    monkeypatch.setattr(stages, "_FEWEST_FRAMES", 4)
    model, _ = trained(digits, tmp_path, {"extends": "kawai", "units": {"context": True, "heads": 2, "tails": 2}})
    tying, recognizer = model.parameters.hmms.tying, Recognizer({model.name: model})
    assert tying.size > tying.lengths.sum()
    assert len(np.unique(np.hstack([tying.owners, tying.transitions]), axis=0)) == tying.lengths.sum()
    task = recognizer.compile(GrammarSpec(words=list(ENGLISH_DIGITS)))
    for voice, gender in ((MAN, "male"), (WOMAN, "female")):
        audio, _ = say_text("two nine five", ENGLISH_DIGITS, voice, np.random.default_rng(0), pause=0)
        result = recognizer.recognize(audio, task, model=model.name, min_confidence=0)
        assert (result.text, result.route.cluster) == ("two nine five", gender)


def test_runs_of_words_are_cut_with_their_pauses(everything, tmp_path):
    text = "seven one two six one"
    audio, times = say_text(text, ENGLISH_DIGITS, MAN, np.random.default_rng(0), pause=0.2)
    soundfile.write(tmp_path / "a.wav", np.append(np.zeros(audio.rate), audio.samples), audio.rate)
    texts = {"mixed": text, "pure": "one", "other": "six", "noise": "", "too long": "one six " * 99}
    rows = [Utterance(name, tmp_path / "a.wav", said, "s", start=1, origin=name) for name, said in texts.items()]
    with ThreadPoolExecutor(1) as executor:
        shop = Workshop(tmp_path, executor, lambda *_: None)
        kept, unaligned = cut_words(shop, rows, Cut(("One", "2"), pause=1), read_model(everything[0]))
    assert unaligned == ["too long"]
    assert kept[:2] == [rows[1], rows[3]]
    assert [row.text for row in kept[2:]] == ["one two", "one"]
    expected = 1 + np.array([(times[0][1], times[3][0]), (times[3][1], audio.duration)])
    assert [(row.start, row.end) for row in kept[2:]] == pytest.approx(expected, abs=0.09)


def test_words_started_from_phones_keep_their_features_and_include_an_unheard_word(everything, digits, tmp_path):
    source = str(everything[0])
    words = ENGLISH_DIGITS | {"foresee": (("F", "AO", "R", "S", "IY"),)}
    del words["nine"]
    settings = {"start_from": source, "cut": {"words": list(words), "model": source}, "units": {"kind": "words"}}
    model, report = trained(digits, tmp_path, settings)
    ours, theirs = model.parameters, read_model(everything[0]).parameters
    assert set(model.lexicon.entries) == set(words)
    assert report.unheard == ["foresee"]
    assert_array_equal(ours.front_end.bottleneck.entry, theirs.front_end.bottleneck.entry)
    assert ours.free.tying.units == theirs.free.tying.units
    assert ours.router.warper.neutral_states.states == ours.hmms.tying.size
    assert share_right(model, words) > 0.7


def test_a_model_that_is_not_there_is_named(digits, tmp_path):
    with pytest.raises(CorpusError, match=r"`cut\.model` is 'nowhere'"):
        trained(digits, tmp_path, {"cut": {"words": ["one"], "model": "nowhere"}})
