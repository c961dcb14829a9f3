import numpy as np
import pytest

from engine.evaluation.bootstrap import Difference, Estimate, paired_difference, rate


def test_too_few_speakers_give_no_interval_and_no_verdict():
    assert rate([1, 3], [10, 10]) == Estimate(0.2)
    difference = paired_difference([900, 900], [0, 0], [1000, 1000])
    assert difference == Difference(-0.9)
    assert not difference.significant


def test_with_equal_speakers_the_interval_is_students():
    estimate = rate([10, 20, 30, 40, 50], [100] * 5)  # 0.3 ± 2.776 × 0.1581 / √5
    assert (estimate.low, estimate.high) == pytest.approx((0.104, 0.496), abs=0.01)


def test_the_interval_covers_the_truth_though_speakers_differ():
    rng = np.random.default_rng(0)
    covered = 0
    for _ in range(300):
        words = rng.integers(50, 200, size=8)
        estimate = rate(rng.binomial(words, rng.beta(2, 8, size=8)), words)
        covered += estimate.low <= 0.2 <= estimate.high
    assert 0.9 <= covered / 300 <= 0.98


def test_a_perfect_score_is_not_called_certain():
    assert rate([0] * 5, [20] * 5).high == pytest.approx(0.0362, abs=1e-4)  # Clopper and Pearson's, for 0 in 100
    assert rate([20] * 5, [20] * 5, ceiling=1).low == pytest.approx(1 - 0.0362, abs=1e-4)


def test_speakers_who_happen_to_agree_do_not_shrink_the_interval():
    assert rate([2] * 5, [20] * 5).high == pytest.approx(0.1 + 2.776 * 0.03, abs=1e-3)  # √(0.1 × 0.9 / 100)
    assert not paired_difference([2] * 5, [1] * 5, [20] * 5).significant


def test_pairing_finds_a_steady_gain_that_the_intervals_hide():
    before, after, words = [10, 25, 40, 55, 70, 85], [8, 22, 38, 51, 67, 83], [100] * 6
    assert rate(after, words).high > rate(before, words).value
    difference = paired_difference(before, after, words)
    assert difference.significant
    assert difference.low < difference.value < difference.high < 0


@pytest.mark.parametrize("after", [[10] * 6, [12, 8, 11, 9, 13, 6], [10, 10, 10, 10, 10, 0]])
def test_no_change_or_one_speakers_luck_is_not_significant(after):
    assert not paired_difference([10] * 6, after, [100] * 6).significant
