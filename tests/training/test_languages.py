import unicodedata

import pytest

from engine.errors import CorpusError, GrammarError
from engine.language.grammar import GrammarSpec
from engine.language.lexicon import Lexicon, write_lexicon
from engine.recognizer import Recognizer
from engine.training.corpus import Utterance
from engine.training.recipe import Units
from engine.training.units import LETTERS, MOST_WORDS, default_lexicon, take_inventory
from model_store.english import english_lexicon
from tests.synthetic import SWEDISH_DIGITS, make_sentences, make_voices, write_corpus
from tests.training.trained import PLAIN, share_right, trained

JAPANESE_DIGITS = {
    word: (tuple(phones.split()),)
    for word, phones in {
        "ゼロ": "Z EH R OW",
        "いち": "IY CH IY",
        "に": "N IY",
        "さん": "S AA NG",
        "よん": "Y OW NG",
        "ご": "G OW",
        "ろく": "R OW K UW",
        "なな": "N AA N AA",
        "はち": "HH AA CH IY",
        "きゅう": "K Y UW",
    }.items()
}


def corpus_in(lexicon, folder):
    return write_corpus(folder, lexicon, make_sentences(lexicon, 7, lengths=(2, 3)), make_voices(9))


def rows(*texts):
    return [Utterance("", None, text, "") for text in texts]


def served(models, name):
    recognizer = Recognizer.load(models)
    return recognizer, recognizer.models[name]


@pytest.fixture(scope="module")
def swedish(tmp_path_factory):
    return corpus_in(SWEDISH_DIGITS, tmp_path_factory.mktemp("swedish"))


def test_a_lexicon_in_any_phone_set_serves_words_that_were_never_said(swedish, tmp_path):
    words = SWEDISH_DIGITS | {"tema": (("t", "e:", "m", "a"),)}
    write_lexicon(Lexicon.from_entries(words), tmp_path / "sampa.txt")
    trained(swedish, tmp_path / "models" / "sv", PLAIN, lexicon=tmp_path / "sampa.txt")
    recognizer, model = served(tmp_path / "models", "sv")
    assert {"}:", "o:", "O"} <= set(model.parameters.hmms.tying.units)
    assert share_right(model, words, recognizer=recognizer) > 0.8


def test_mahls_swedish_digits_need_no_lexicon(swedish, tmp_path):
    trained(swedish, tmp_path / "sv", {"extends": "mahl", "mixtures": {"gaussians": 2}})
    recognizer, model = served(tmp_path, "sv")
    tying = model.parameters.hmms.tying
    assert [tying.lengths[tying.index[word]] for word in ("två", "åtta")] == [6, 8]
    assert share_right(model, SWEDISH_DIGITS, recognizer=recognizer) > 0.8
    typed = unicodedata.normalize("NFD", "TVÅ!")
    assert recognizer.compile(GrammarSpec(phrases=[typed])).compiled(model).graph.words == ("två",)
    with pytest.raises(GrammarError, match="elva"):
        recognizer.compile(GrammarSpec(phrases=["elva"])).compiled(model)


def test_kawais_japanese_digits_need_no_lexicon(tmp_path):
    trained(corpus_in(JAPANESE_DIGITS, tmp_path), tmp_path / "models" / "ja", {"extends": "kawai"})
    recognizer, model = served(tmp_path / "models", "ja")
    assert set(model.lexicon.entries) == set(JAPANESE_DIGITS)
    assert share_right(model, JAPANESE_DIGITS, recognizer=recognizer) > 0.8


def test_with_no_lexicon_letters_stand_for_phones(swedish, tmp_path):
    model, _ = trained(swedish, tmp_path, PLAIN)
    assert model.lexicon.pronounce("två") == (("t", "v", "å"),)
    assert share_right(model, SWEDISH_DIGITS) > 0.8


@pytest.mark.parametrize(
    ("texts", "stated", "english"),
    [
        (["Call 555 now.", "two"], None, True),
        (["3 8 1"], None, True),
        (["3 8 1"], False, False),
        ([" ".join(SWEDISH_DIGITS)], None, False),
        (["zero ichi ni san yon go roku nana hachi kyuu"], None, False),
        (["apixaban"], True, True),
    ],
)
def test_english_is_told_by_its_words_unless_stated(texts, stated, english):
    assert default_lexicon(rows(*texts), stated) is (english_lexicon() if english else LETTERS)


def test_states_are_counted_from_phones_or_letters_or_given():
    units = Units(kind="words", states={"SIX": 7})
    assert take_inventory(rows("eight six"), english_lexicon(), units).tying.lengths.tolist() == [3, 6, 7]
    assert take_inventory(rows("eight six に"), LETTERS, units).tying.lengths.tolist() == [3, 15, 7, 6]
    with pytest.raises(CorpusError, match="'six'"):
        take_inventory(rows("eight"), LETTERS, units)


@pytest.mark.parametrize(("kind", "remedy"), [("words", "Train phones"), ("phones", "context = false")])
def test_too_many_units_are_refused(kind, remedy):
    characters = [chr(0x4E00 + number) for number in range(MOST_WORDS + 1)]
    with pytest.raises(CorpusError, match=remedy):
        take_inventory(rows(*characters), LETTERS, Units(kind=kind))
