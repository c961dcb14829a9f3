"""Routes and warps, with the shipped model."""

from pathlib import Path

import numpy as np
import pytest

from engine.adaptation.ages import AgeBands
from engine.adaptation.router import Router
from engine.adaptation.speaker import Facts, Recording, Speaker
from engine.adaptation.vtln import modal_warp
from engine.enrolment.study import Study
from engine.errors import InputError
from engine.frontend.audio import read_audio
from engine.language.grammar import BUILT_IN
from engine.recognizer import Recognizer
from engine.training.channels import change_speed

SAMPLES = Path(__file__).parents[2] / "samples"
DIGITS = read_audio(SAMPLES / "three-eight-one.wav")
SENTENCE = read_audio(SAMPLES / "enrol-1.opus").resampled(16000), "the little dog likes to play in the garden"


@pytest.fixture(scope="module")
def recognizer():
    return Recognizer.load()


def route(recognizer, audio=DIGITS, **options):
    return recognizer.recognize(audio, recognizer.compile(BUILT_IN["digits"]), model="en-fast", **options).route


@pytest.mark.parametrize("routing", ["none", "cluster", "generation", "vtln", "generation+vtln"])
def test_the_route_tells_just_what_was_done(recognizer, routing):
    taken = route(recognizer, routing=routing)
    assert taken.method == routing
    assert (taken.warp is not None) == ("vtln" in routing)
    assert (taken.cluster is not None) == (routing == "cluster")
    assert (taken.generation is not None) == (routing not in ("none", "vtln"))


def test_the_request_comes_before_the_age_and_the_age_before_the_ear(recognizer):
    child = Speaker("kim", Facts(age=7))
    assert route(recognizer, routing="generation", speaker=child, generation="aged").generation == "aged"
    assert route(recognizer, routing="generation", speaker=child).generation == "child"
    assert route(recognizer, routing="cluster", speaker=child).cluster.startswith("child-")
    assert route(recognizer, change_speed(DIGITS, 0.85), routing="generation").generation == "adult"


def test_auto_leaves_an_adult_unwarped_on_the_telephone_unless_a_warp_is_asked_for(recognizer):
    man, model = change_speed(DIGITS, 0.85), recognizer.model("en-phone")
    auto, asked = (recognizer.hear(man, model, routing).choice for routing in ("auto", "generation+vtln"))
    assert (auto.method, auto.groups, auto.warp) == ("generation", ("adult",), None)
    assert asked.warp is not None
    assert recognizer.hear(man, model, generation="child").choice.warp == asked.warp


def test_the_boundaries_of_the_generations_are_settings():
    assert [AgeBands().generation(age) for age in (15.9, 16, 59, 60)] == ["child", "adult", "adult", "aged"]
    early = Recognizer.load(ages=AgeBands(adult_from=6, aged_from=7))
    assert route(early, routing="generation", speaker=Speaker("kim", Facts(age=7))).generation == "aged"


def test_a_planted_warp_is_recovered(recognizer):
    """Raising every frequency by a sixth is, where speech has its formants, an all-pass of about 0.08."""
    longer, shorter = (change_speed(SENTENCE[0], factor) for factor in (0.9, 1.05))
    by_ear = [route(recognizer, audio, routing="vtln").warp for audio in (longer, shorter)]
    recordings = [Recording(audio, SENTENCE[1], True, 2.0) for audio in (longer, shorter)]
    supervised = Study.of(recognizer.model("en-fast"), recordings).warps
    assert np.diff(by_ear) == pytest.approx(-0.08, abs=0.035)
    assert np.diff(supervised) == pytest.approx(-0.08, abs=0.035)


def test_a_speakers_warp_is_the_mode_and_not_the_mean():
    assert modal_warp([-0.09, -0.08, -0.07, 0.1, 0.04]) == -0.08


def test_a_routing_that_a_model_lacks_is_refused():
    with pytest.raises(InputError, match="auto, none"):
        Router().steps("cluster")
