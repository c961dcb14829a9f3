import numpy as np
import pytest

from engine.language.numbers import DIGITS
from model_store.english import english_lexicon
from tests.service.serving import CHOICES, SAID, ok, refused, take, wav


def test_a_speaker_is_made_enrolled_adapted_heard_and_erased(server):
    made = ok(server.http.put("/v1/speakers/ada", json={"age": 34, "gender": "f"}))
    assert (made["age"], made["enrollments"], made["method"]) == (34, [], None)
    assert "no recordings" in refused(server.http.post("/v1/speakers/ada/adapt"), 409)

    first, second = (ok(server.enrol("ada", take(seed))) for seed in range(2))
    assert (first["text"], first["supervised"]) == (SAID, True)
    adapted = ok(server.http.post("/v1/speakers/ada/adapt", json={"method": "vtln"}))
    speaker = ok(server.http.get("/v1/speakers/ada"))
    assert (speaker["method"], speaker["warp"], speaker["profiles"]) == ("vtln", adapted["warp"], [adapted])
    assert speaker["enrollments"] == [first, second]
    assert speaker["speech_seconds"] == pytest.approx(first["speech_seconds"] + second["speech_seconds"], abs=0.01)

    heard = ok(server.recognize(speaker="ada", phrases=CHOICES))
    assert (heard["text"], heard["route"]["speaker"]) == (SAID, "ada")

    ok(server.http.delete(f"/v1/speakers/ada/enrollments/{first['id']}"))
    assert "no enrollment" in refused(server.http.delete(f"/v1/speakers/ada/enrollments/{first['id']}"), 404)
    assert ok(server.http.get("/v1/speakers/ada/enrollments"))["enrollments"] == [second]

    ok(server.http.delete("/v1/speakers/ada"))
    for response in server.http.get("/v1/speakers/ada"), server.recognize(speaker="ada"), server.enrol("ada"):
        assert "no speaker 'ada'" in refused(response, 404)


@pytest.mark.parametrize("method", ["auto", "vtln", "mllr", "fmllr", "map", "mllr+map"])
def test_one_enrolment_serves_every_model(server, method):
    name = f"bo-{method}"
    ok(server.http.put(f"/v1/speakers/{name}"))
    ok(server.enrol(name))
    ok(server.http.post(f"/v1/speakers/{name}/adapt", json={"method": method}))
    models = {model["name"] for model in ok(server.http.get("/v1/models"))["models"]}
    assert {ok(server.recognize(speaker=name, model=model, phrases=CHOICES))["text"] for model in models} == {SAID}
    speaker = ok(server.http.get(f"/v1/speakers/{name}"))
    assert ({profile["model"] for profile in speaker["profiles"]}, speaker["requested_method"]) == (models, method)


def test_enrolment_with_no_text_is_heard_with_the_grammar(server):
    ok(server.http.put("/v1/speakers/cy"))
    ok(server.http.put("/v1/grammars/choices", json={"phrases": CHOICES}))
    enrollment = ok(server.send("/v1/speakers/cy/enrollments", grammar="choices"))
    assert (enrollment["text"], enrollment["supervised"]) == (SAID, False)


def test_wrong_text_and_silence_are_refused_and_not_kept(server):
    ok(server.http.put("/v1/speakers/di"))
    refused(server.enrol("di", text="she put five fish in a blue cup"), 422)
    refused(server.enrol("di", wav(np.zeros(32000))), 422)
    assert ok(server.http.get("/v1/speakers/di"))["enrollments"] == []


def test_new_facts_replace_the_old_and_keep_the_recordings(server):
    ok(server.http.put("/v1/speakers/Åsa Ö", json={"age": 39, "height_cm": 130}))
    ok(server.enrol("Åsa Ö"))
    speaker = ok(server.http.put("/v1/speakers/Åsa Ö", json={"age": 40}))
    assert (speaker["id"], speaker["age"], speaker["height_cm"], len(speaker["enrollments"])) == ("Åsa Ö", 40, None, 1)


@pytest.mark.parametrize(
    ("name", "facts", "reason"),
    [
        ("ed", {"height": 120}, "Did you mean 'height_cm'?"),
        ("ed", {"age": -1}, "age"),
        ("ed", {"gender": "x"}, "'m' or 'f'"),
        ("ed" * 100, {}, "128"),
        ("ed%00", {}, "printable"),
    ],
)
def test_bad_facts_and_names_are_refused(server, name, facts, reason):
    assert reason in refused(server.http.put(f"/v1/speakers/{name}", json=facts), 422)
    refused(server.http.get(f"/v1/speakers/{name}"), 404)


def test_pages_hold_each_speaker_once(server):
    for number in range(5):
        ok(server.http.put(f"/v1/speakers/pupil-{number}"))
    everyone = [speaker["id"] for speaker in ok(server.http.get("/v1/speakers"))["speakers"]]
    paged, after = [], ""
    while after is not None:
        page = ok(server.http.get("/v1/speakers", params={"limit": 2, "after": after}))
        assert 1 <= len(page["speakers"]) <= 2
        paged += [speaker["id"] for speaker in page["speakers"]]
        after = page["next"]
    assert paged == everyone == sorted(everyone)
    assert len(paged) >= 5


def test_the_sentence_prompts_cover_every_phone_however_they_are_pronounced(server):
    lexicon = english_lexicon()
    prompts = ok(server.http.get("/v1/enrollment-prompts"))["prompts"]
    words = {word for prompt in prompts for word in lexicon.words(prompt)}
    certain = set().union(*(set.intersection(*map(set, lexicon.lookup(word))) for word in words))
    assert certain == set(lexicon.phones)
    assert len(certain) == 39


def test_the_digit_prompts_have_each_digit_first_last_and_between(server):
    strings = [prompt.split() for prompt in ok(server.http.get("/v1/enrollment-prompts?kind=digits"))["prompts"]]
    digits = {*DIGITS, "oh"}
    assert {words[0] for words in strings} == {words[-1] for words in strings} == digits
    assert {word for words in strings for word in words[1:-1]} == digits
