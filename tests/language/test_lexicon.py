import random

import pytest

from engine.errors import CorpusError, GrammarError, LimitError
from engine.language.dictionary import SortedDictionary, format_dictionary
from engine.language.graphones import train_letter_to_sound
from engine.language.letter_to_sound import LetterToSound
from engine.language.lexicon import Lexicon, read_lexicon, write_lexicon
from engine.language.numbers import DIGITS
from model_store.english import english_lexicon


def phones(word, lexicon=None):
    return [" ".join(way) for way in (lexicon or english_lexicon()).pronounce(word)]


def test_a_sorted_dictionary_equals_a_plain_one():
    rng = random.Random(0)
    words = ["".join(rng.choices("ab'c", k=rng.randint(1, 7))) for _ in range(3000)]
    entries = {word: (tuple(word.upper()), ("X",))[: rng.randint(1, 2)] for word in words[:2000]}
    dictionary = SortedDictionary(format_dictionary(entries))
    assert dict(dictionary) == entries
    assert len(dictionary) == len(entries)
    assert all(dictionary.get(word) == entries.get(word) for word in [*words, "", "zz", "!", "a\tA"])


def test_english_has_letters_and_39_phones():
    assert phones("a") == ["AH", "EY"]
    assert phones("oh") == ["OW"]
    assert phones("the") == ["DH AH", "DH IY"]  # two of its three differ only in stress
    assert len(english_lexicon().phones) == 39


@pytest.mark.parametrize(
    ("word", "expected"),
    [
        ("splick", "S P L IH K"),
        ("snorfing", "S N AO R F IH NG"),
        ("mandy's", "M AE N D IY Z"),
        ("giraffe's", "JH ER AE F S"),
        ("sandwich's", "S AE N D W IH CH IH Z"),
        ("viewings", "V Y UW IH NG Z"),
        ("xkcd", "EH K S K EY S IY D IY"),
        ("UCAS", "Y UW S IY EY EH S"),
        ("zoë", "Z OW IY"),
        ("shhh", "SH"),
        ("twenty-one", "T W EH N T IY W AH N"),
    ],
)
def test_guesses(word, expected):
    assert expected in phones(word)


def test_every_string_of_letters_gets_known_phones():
    rng, lexicon = random.Random(0), english_lexicon()
    for _ in range(200):
        ways = lexicon.pronounce("".join(rng.choices("abcdefghijklmnopqrstuvwxyzhes", k=rng.randint(1, 12))))
        assert all(way and set(way) <= set(lexicon.phones) for way in ways)


def test_a_word_that_cannot_be_guessed_is_refused():
    with pytest.raises(GrammarError, match=r"привет.*`pronunciations`"):
        phones("привет")
    with pytest.raises(LimitError):
        phones("ab" * 40)


def test_letter_to_sound_learns_planted_rules(tmp_path):
    def say(word):
        return tuple(word.replace("ci", "Si").replace("c", "K").replace("x", "KS").replace("h", "").upper())

    rng = random.Random(0)
    words = list({"".join(rng.choice("cxtm") + rng.choice(["a", "i", "oh"]) for _ in range(4)): 0 for _ in range(600)})
    train_letter_to_sound({word: (say(word),) for word in words[50:]}, order=3).save(tmp_path / "model")
    model = LetterToSound.load(tmp_path / "model")
    assert [model.guess(word)[0] for word in words[:50]] == list(map(say, words[:50]))
    assert model.guess("z") == ()


def test_given_pronunciations_replace_the_dictionary():
    lexicon = english_lexicon().with_pronunciations({"Read": ["r eh1 d"], "C++": ["S IY"], "Liya": ["L AY AH"]})
    assert phones("read", lexicon) == ["R EH D"]
    assert phones("liya's", lexicon) == ["L AY AH Z"]
    assert lexicon.words("Read (C++), 2 times") == ["read", "c++", "two", "times"]
    assert len(phones("read")) == 2


@pytest.mark.parametrize(
    ("given", "message"),
    [({"x": ["L QQ"]}, "'QQ'"), ({"x": []}, "no phones"), ({"x": [" "]}, "no phones"), ({"a b": ["B"]}, "one word")],
)
def test_bad_pronunciations(given, message):
    with pytest.raises(GrammarError, match=message):
        english_lexicon().with_pronunciations(given)


def test_another_language(tmp_path):
    path = tmp_path / "lexicon.txt"
    text = ";;; note\r\nTVÅ  t v o:\r\ntvå(2) t v O # rare\r\n\r\ne-post\t1.0 e: p O s t\r\nゼロ z e r o\r\n"
    path.write_text(text, "utf-8-sig")
    lexicon = read_lexicon(path)
    assert phones("två", lexicon) == ["t v o:", "t v O"]
    assert lexicon.words("Tva\u030a, 2 (E-post) ゼロ、いち。") == ["två", "2", "e-post", "ゼロ", "いち"]
    assert phones("tå", lexicon.with_pronunciations({"tå": ["t o:"]})) == ["t o:"]
    with pytest.raises(GrammarError):
        lexicon.pronounce("tre")
    write_lexicon(lexicon, path)
    assert read_lexicon(path).entries == lexicon.entries


def test_an_english_whole_word_lexicon_takes_the_reading_that_it_can_say(tmp_path):
    write_lexicon(Lexicon.from_entries({word: [(word,)] for word in DIGITS}, english=True), tmp_path / "lexicon")
    lexicon = read_lexicon(tmp_path / "lexicon")
    assert lexicon.words("381, 40") == ["three", "eight", "one", "four", "zero"]
    assert lexicon.readings("0") == [(("zero",),)]


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"a A\nb\nc C\nd\n", r"(?s)lex:2: 'b'.*lex:4: 'd'"), (b"", "empty"), ("två o".encode("latin-1"), "UTF-8")],
)
def test_bad_lexicon_files(tmp_path, content, message):
    (tmp_path / "lex").write_bytes(content)
    with pytest.raises(CorpusError, match=message):
        read_lexicon(tmp_path / "lex")
