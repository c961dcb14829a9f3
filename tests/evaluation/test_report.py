import json

import pytest

from engine.evaluation.errors import Counts
from engine.evaluation.report import Confusion, Rejections, build_report
from engine.evaluation.speakers import WorstTenth
from tests.evaluation.made_up import missing, outcome, run


def findings(*outcomes):
    return build_report([run(outcomes)], grammar="g").systems[0]


def rates(groups):
    return [(label, score.word_error_rate.value) for label, score in groups.items()]


def test_rejections_and_empty_rows_stay_out_of_the_word_errors():
    found = findings(
        outcome("yes", "yes", rejected=True),
        outcome("yes", "no", rejected=True),
        outcome("no", "no"),
        outcome("", "yes", "noise"),
        outcome("", "yes", "noise", rejected=True),
    )
    assert found.score.counts == Counts(hits=2, substitutions=1, strings=3, wrong_strings=1)
    assert found.rejections == Rejections(spoken=3, rejected=2, rejected_though_right=1, empty=2, false_accepts=1)
    assert [speaker.name for speaker in found.speakers] == ["ann"]
    assert found.confusions == [Confusion("yes", "no", 1)]


def test_groups_are_in_order_and_lose_no_one():
    groups = findings(
        missing(1, "a", age=71, gender="m"),
        missing(2, "b", age=10, gender="f"),
        missing(3, "c", age=7.5),
        missing(5, "d", age=6),
        missing(6, "e", generation="adult"),
    ).groups
    assert rates(groups["age"]) == [("6–7", 0.4), ("10–11", 0.2), ("70–79", 0.1), ("not given", 0.6)]
    assert rates(groups["generation"]) == [("child", 1 / 3), ("adult", 0.6), ("aged", 0.1)]
    assert list(groups["gender"]) == ["female", "male", "not given"]
    assert groups["height"] == {}


def test_the_worst_tenth_and_its_share():
    found = findings(*(missing(errors, f"s{i}") for i, errors in enumerate([1] * 18 + [10, 8])))
    assert [speaker.name for speaker in found.speakers[:2]] == ["s18", "s19"]
    assert found.worst_tenth == WorstTenth(speakers=2, word_error_rate=0.9, share_of_errors=0.5, share_of_words=0.1)


def test_planted_trends_in_errors_and_warp_are_found():
    found = findings(
        *(
            missing(12 - age, f"s{age}", age=age, height_cm=130, warp=0.01 * (age - 15) + wobble)
            for age in range(5, 12)
            for wobble in (-0.02, 0, 0.02)
        )
    )
    assert found.correlations["word_error_rate"]["age"].pearson == pytest.approx(-1)
    assert found.correlations["warp"]["age"].slope == pytest.approx(0.01)
    assert found.correlations["warp"]["height_cm"] is None  # everyone is as tall
    assert (found.warps.mean, found.warps.within_speakers) == pytest.approx((-0.07, 0.02))


def test_clusters_are_counted_by_age_and_by_speaker():
    found = findings(
        *(missing(1, "kid", age=6, cluster=cluster) for cluster in ["adult", "child", "child"]),
        missing(0, "dad", age=35, cluster="adult"),
    )
    assert found.clusters == {"6–7": {"child": 2, "adult": 1}, "30–39": {"adult": 1}, "all": {"adult": 2, "child": 2}}
    assert list(found.speakers[0].clusters) == ["child", "adult"]


def test_json_compares_every_pair():
    errors = [[4, 5, 6, 7, 8, 9], [2, 2, 4, 4, 6, 7], [5, 4, 7, 6, 8, 9]]
    runs = [run(missing(count, f"s{i}") for i, count in enumerate(own)) for own in errors]
    data = json.loads(build_report(runs, grammar=None).to_json())
    verdicts = [(pair["before"], pair["after"], pair["significant"]) for pair in data["comparisons"]]
    assert verdicts == [(0, 1, True), (0, 2, False), (1, 2, True)]
    assert data["comparisons"][0]["difference"]["value"] == pytest.approx(-14 / 60)
    assert data["systems"][1]["utterances"][0]["hypothesis"] == "c d e f g h i j"
