import random

import pytest

from engine.language.numbers import digit_string
from engine.language.text import english_readings, normalise, numerals


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ("Turn on lamp 2, please!", "turn on lamp two please"),
        ("“Don’t,” said the dogs' 'friend'…", "don't said the dogs friend"),
        ("twenty-one e‑mails—soft\u00adly", "twenty one e mails softly"),
        ("21st 3.5 1,000 007", "twenty first three point five one thousand zero zero seven"),
        ("1999, 2005, 2024", "nineteen ninety nine two thousand five twenty twenty four"),
        ("10:30 9:00 7:05pm", "ten thirty nine o'clock seven oh five pm"),
        ("$5 $1 £0.50 $2 million", "five dollars one dollar fifty pence two million dollars"),
        ("50% A4 R&D #1", "fifty percent a four r and d number one"),
        ("Mr. and Mrs. Fox saw Dr. Who.", "mister and missus fox saw doctor who"),
        ("-5°C, 3-4", "minus five degrees celsius three four"),
        ("2½ 3/4 1990s 1kg", "two and a half three quarters nineteen nineties one kilogram"),
        ("555-0123", "five five five zero one two three"),
        ("1,2,3.", "one two three"),
        ("Cafe\u0301 １２ U.S.", "café twelve u s"),
        (" ?! ", ""),
    ],
)
def test_text_is_read_as_people_say_it(typed, said):
    assert normalise(typed) == said.split()


def test_a_numeral_has_each_common_reading():
    [readings] = english_readings("101")
    assert {"one hundred one", "one hundred and one", "one oh one", "one zero one"} <= set(map(" ".join, readings))


def test_any_text_gives_few_readings_and_none_is_empty():
    rng = random.Random(0)
    pieces = [*"0011259,.:/-$£%#' °½²٣é", "th", "s", "kg", "00", "9" * 400]
    for _ in range(3000):
        for readings in english_readings("".join(rng.choices(pieces, k=rng.randint(1, 9)))):
            assert 0 < len(readings) <= 64
            assert all(words and not any(map(str.isdigit, "".join(words))) for words in readings)


@pytest.mark.parametrize(
    ("said", "figures"),
    [
        ("three eight one", "381"),
        ("oh double five triple zero", "055000"),
        ("five double", None),
        ("double double five", None),
        ("one ten", None),
        ("", None),
    ],
)
def test_numerals(said, figures):
    assert numerals(said.split()) == figures


def test_every_reading_of_a_digit_string_gives_its_figures_back():
    rng = random.Random(1)
    for _ in range(200):
        figures = "".join(rng.choices("005", k=rng.randint(1, 8)))
        assert {numerals(way.split()) for way in digit_string(figures)} == {figures}
