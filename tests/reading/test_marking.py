import re
from dataclasses import replace
from functools import cache
from itertools import groupby
from pathlib import Path

import numpy as np
import pytest

from engine.frontend.audio import Audio, read_audio
from engine.reading.following import Follower, course_through
from engine.reading.marking import mark_reading
from engine.reading.passage import Passage
from engine.reading.suspects import suspects_of
from engine.recognizer import Recognizer

SAMPLES = Path(__file__).parents[2] / "samples"
DOG = "The little dog likes to play in the garden."
BALL = "My sister has a big red ball and a yellow kite."
FISH = "We saw five fish jump out of the water."
DIGITS, STALL = "three eight one", "stall"
FILES = {DOG: "enrol-1.opus", BALL: "enrol-2.opus", FISH: "enrol-3.opus", DIGITS: "three-eight-one.wav"}
SWALLOWED = {"in": ["IH N", "N"]}  # the sample says "play'n the garden"
SHARED_SOUND = pytest.mark.xfail(
    strict=True, reason="both words of 'a a' fit in one sound, and the said word becomes an extra"
)

loaded = cache(Recognizer.load)


def hiss(seconds):
    return np.random.default_rng(0).normal(0, 2e-4, int(16000 * seconds)).astype(np.float32)


@cache
def hear(*said, model="en-fast"):
    parts = [hiss(6) if each == STALL else read_audio(SAMPLES / FILES[each]).resampled(16000).samples for each in said]
    audio = Audio(np.concatenate(parts), 16000)
    return loaded().hear(audio, loaded().model(model)), audio.duration


def read(text, *said, model="en-fast", **pronunciations):
    hearing, duration = hear(*said, model=model)
    lexicon = hearing.model.lexicon.with_pronunciations(pronunciations | (SWALLOWED if DOG in said else {}))
    return mark_reading(hearing, Passage.of(text, lexicon), duration)


def verdict(word):
    """Where `read` gives way to `unsure` moves with each fit of the rule."""
    return "read" if word.mark == "unsure" else word.mark


def runs(reading):
    return [(mark, len(list(words))) for mark, words in groupby(map(verdict, reading.words))]


def faults(reading):
    return {word.text: word.mark for word in reading.words if verdict(word) != "read"}


@pytest.mark.parametrize("model", [None, "en-fast"])
def test_a_clean_reading_has_every_word_read_in_order(model):
    reading = read(f"{DOG} {BALL}", DOG, BALL, model=model)
    assert (runs(reading), reading.extras, reading.place, reading.correct) == ([("read", 20)], (), 20, 20)
    times = [time for word in reading.words for time in (word.start, word.end)]
    assert times == sorted(times)
    assert reading.words_correct_per_minute == pytest.approx(20 * 60 / (times[-1] - times[0]), abs=0.06)


@pytest.mark.parametrize("model", [None, "en-fast"])
def test_another_word_is_misread_and_not_counted(model):
    reading = read(DOG.replace("dog", "sheep"), DOG, model=model)
    assert (faults(reading), reading.correct) == ({"sheep": "misread"}, 8)
    assert reading.words[2].heard.startswith("D A")


def test_one_wrong_phone_is_caught_and_named():
    reading = read(FISH.replace("fish", "wish"), FISH)
    assert (faults(reading), reading.extras) == ({"wish": "misread"}, ())
    assert re.fullmatch(r"F .*IH SH", reading.words[3].heard)


def test_a_guessed_name_is_never_misread_but_a_given_one_may_be():
    text = DOG.replace("dog", "Sheeb")
    guessed = read(text, DOG)
    assert (guessed.words[2].mark, guessed.guessed) == ("unsure", {"sheeb": ["SH IY B"]})
    assert faults(read(text, DOG, Sheeb=["SH IY B"])) == {"Sheeb": "misread"}
    assert faults(read(text, DOG, Sheeb=["D AO G"])) == {}


def test_a_word_passed_over_is_skipped_and_has_no_times():
    reading = read(DOG.replace("dog", "brown dog"), DOG)
    assert (faults(reading), reading.words[2].start) == ({"brown": "skipped"}, None)


def test_a_false_start_is_extra_and_the_word_is_read():
    samples = read_audio(SAMPLES / FILES[FISH]).resampled(16000).samples
    fish = read(FISH, FISH).words[3]
    start, middle = int(16000 * fish.start), int(8000 * (fish.start + fish.end))
    audio = Audio(np.concatenate([samples[:middle], hiss(0.5), samples[start:]]), 16000)
    reading = loaded().read(audio, FISH, model="en-fast")
    assert (runs(reading), [extra.before for extra in reading.extras]) == ([("read", 9)], [3])


def test_a_word_is_not_heard_past_a_short_pause_into_the_next():
    assert read("Sheep eight one", DIGITS).words[0].heard.endswith("IY")


@pytest.mark.parametrize("model", [None, "en-fast"])
@pytest.mark.parametrize(("word", "place", "first"), [("sister", 1, "S"), ("big", 4, "B"), ("yellow", 9, "Y")])
def test_a_word_put_in_is_extra_and_costs_its_neighbours_nothing(word, place, first, model):
    reading = read(BALL.replace(f"{word} ", ""), BALL, model=model)
    assert (faults(reading), [extra.before for extra in reading.extras]) == ({}, [place])
    assert reading.extras[0].heard.split()[0] == first


def test_a_small_word_put_in_is_extra_and_no_part_of_its_neighbour():
    reading = read(BALL.replace("has a", "has"), BALL, model=None)
    assert (faults(reading), [(extra.before, extra.heard) for extra in reading.extras]) == ({}, [(3, "AH")])


def test_a_word_that_ends_as_the_printed_one_is_misread_whole():
    reading = read(BALL.replace("ball", "all"), BALL, model=None)
    assert (faults(reading), reading.words[6].heard, reading.extras) == ({"all": "misread"}, "B AO L", ())


def test_the_words_that_were_said_are_the_suspects_at_their_own_places():
    hearing, _ = hear(FISH, model=None)
    starts = [(round(100 * word.start), 10 + at) for at, word in enumerate(read(FISH, FISH, model=None).words)]
    suspects = suspects_of(hearing.model, hearing.scorers["all"], hearing.features, starts)
    assert [place for place, own in suspects.items() if ("F", "IH", "SH") in own] == [13]
    assert [place for place, own in suspects.items() if ("W", "AO", "T", "ER") in own] == [18]


@pytest.mark.parametrize("model", [None, "en-fast"])
def test_a_language_with_no_list_of_common_words_is_marked_too(model):
    hearing, duration = hear(BALL, model=model)
    plain = replace(hearing.model, lexicon=replace(hearing.model.lexicon, common=dict))
    passage = Passage.of(BALL.replace("sister", "pony"), plain.lexicon)
    assert faults(mark_reading(replace(hearing, model=plain), passage, duration)) == {"pony": "misread"}


@pytest.mark.parametrize(
    ("said", "shown", "heard"),
    [pytest.param("big", "a", "B IH G", marks=SHARED_SOUND), ("big", "the", "B IH G"), ("yellow", "the", "Y EH L OW")],
)
def test_a_long_word_said_for_a_short_one_is_misread_and_not_a_skip_with_an_extra(said, shown, heard):
    reading = read(BALL.replace(said, shown), BALL, model=None)
    assert (faults(reading), reading.extras) == ({shown: "misread"}, ())
    assert reading.words[BALL.split().index(said)].heard == heard


def test_a_guessed_word_is_not_misread_even_where_other_speech_stands_in_for_it():
    hearing, duration = hear(BALL, model=None)
    passage = Passage.of(BALL.replace("big", "the"), hearing.model.lexicon)
    word = mark_reading(hearing, replace(passage, guessed={"the": ["DH AH"]}), duration).words[4]
    assert word.mark == "unsure"


def test_an_ending_that_the_reader_adds_is_part_of_a_misread_word():
    reading = read(DOG.replace("likes", "like"), DOG, model=None)
    assert (faults(reading), reading.words[3].heard, reading.extras) == ({"like": "misread"}, "L AY K S", ())


@pytest.mark.parametrize("model", [None, "en-fast"])
@pytest.mark.parametrize(
    ("said", "expected", "place"),
    [
        ((DOG,), [("read", 9), ("unread", 20)], 9),
        ((BALL, FISH), [("skipped", 9), ("read", 20)], 29),
        ((DOG, FISH), [("read", 9), ("skipped", 11), ("read", 9)], 29),
        ((DOG, BALL, BALL, FISH), [("read", 9), ("repeated", 11), ("read", 9)], 29),
        ((DOG, BALL, DOG), [("repeated", 9), ("read", 11), ("unread", 9)], 9),
        ((DOG, STALL, BALL), [("read", 20), ("unread", 9)], 20),
        ((DOG, DIGITS), [("read", 9), ("unread", 20)], 9),
        ((STALL,), [("unread", 29)], 0),
        ((DIGITS,), [("unread", 29)], 0),
    ],
    ids=["stops", "starts late", "loses a line", "rereads", "goes back", "stalls", "chats", "silent", "other words"],
)
def test_the_reader_is_followed(said, expected, place, model, request):
    if (said, model) == ((DOG, BALL, DOG), "en-fast"):
        request.applymarker(
            pytest.mark.xfail(strict=True, reason="the first word is unsure, which hides that it was repeated")
        )
    reading = read(f"{DOG}\n{BALL}\n{FISH}", *said, model=model)
    assert (runs(reading), reading.place) == (expected, place)


@pytest.mark.parametrize("model", [None, "en-phone", "digits-phone"])
def test_a_number_is_one_word_in_any_of_its_readings(model):
    reading = read("381", DIGITS, model=model)
    assert runs(reading) == [("read", 1)]
    assert reading.words[0].end - reading.words[0].start > 0.7


def test_a_number_with_one_wrong_figure_is_misread():
    assert runs(read("361", DIGITS, model=None)) == [("misread", 1)]


def test_a_word_of_thousands_of_phones_is_misread_like_any_other():
    reading = read("Three " + "-".join(["sheep"] * 2000) + " one", DIGITS)
    assert runs(reading) == [("read", 1), ("misread", 1), ("read", 1)]


@pytest.mark.parametrize("seconds", [0.01, 0.05, 0.2])
def test_a_moment_of_audio_reads_nothing(seconds):
    model = loaded().models["en-fast"]
    reading = mark_reading(loaded().hear(Audio(hiss(seconds), 16000), model), Passage.of(DOG, model.lexicon), seconds)
    assert (runs(reading), reading.words_correct_per_minute) == ([("unread", 9)], 0)


def test_the_live_place_keeps_up_waits_through_a_stall_and_goes_back():
    hearing, _ = hear(DOG, STALL, BALL, DOG)
    follower = Follower(Passage.of(f"{DOG} {BALL} {FISH}", hearing.model.lexicon), hearing.model)
    places = []
    for first in range(0, len(hearing.features), 20):
        follower.advance(hearing.features[first : first + 20], next(iter(hearing.scorers.values())))
        places.append(follower.place)
    for at, word in enumerate(read(DOG, DOG).words):
        assert abs(places[int(5 * word.end)] - (at + 1)) <= 1
    assert (set(places[20:42]), max(places), places[-1]) == ({9}, 20, 9)


def test_the_graph_grows_as_the_passage_does():
    model = loaded().models["en-fast"]
    passages = [Passage.of(f"{DOG} {BALL} {FISH} " * times, model.lexicon) for times in (2, 16)]
    short, long = (course_through(passage, model).graph.nbytes for passage in passages)
    assert long < 9 * short
