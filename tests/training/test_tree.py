import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from engine.acoustics.tying import FIRST, LEFT, PLACE, RIGHT, SILENCE, STEP, UNIT, Tying
from engine.training.tree import ContextStatistics, cluster_units, tie_states

BASE = Tying.independent(["<sil>", "m", "n", "a", "o", "unheard"], [1, 3, 3, 3, 2, 3])
M, N, A, OH = 1, 2, 3, 4
CENTRES = np.array([[0, -9], [-6, 0], [-5, 0], [5, 0], [6, 0]])


def speech(seed=0, frames=8000):
    """Features that depend on the unit alone, and their contexts."""
    rng = np.random.default_rng(seed)
    contexts = rng.integers([5, 4, 5, 5, 6], size=(frames, 5))
    contexts[:, STEP] %= BASE.lengths[contexts[:, UNIT]]
    return rng.normal(CENTRES[contexts[:, UNIT]]), contexts


def tie(features, contexts, extra, fewest_frames=20):
    stats = ContextStatistics.of(features, contexts)
    return tie_states(stats, BASE, states=BASE.size + extra, fewest_frames=fewest_frames)


def test_statistics_add():
    features, contexts = speech(frames=900)
    added = ContextStatistics.of(features[:9], contexts[:9]) + ContextStatistics.of(features[9:], contexts[9:])
    whole = ContextStatistics.of(features, contexts)
    assert_array_equal(added.contexts, whole.contexts)
    assert_allclose(added.sums, whole.sums, atol=1e-9)


def test_units_that_sound_alike_are_merged_first():
    stages = cluster_units(ContextStatistics.of(*speech()), np.zeros(5, int), np.full(2, 0.01))
    assert sorted(map(sorted, stages[2])) == [[SILENCE], [M, N], [A, OH]]


@pytest.mark.parametrize(("column", "values"), [(LEFT, [M, N]), (RIGHT, [OH]), (PLACE, [FIRST])])
def test_a_planted_dependency_is_the_first_split(column, values):
    features, contexts = speech()
    state, coloured = (contexts[:, UNIT] == A) & (contexts[:, STEP] == 0), np.isin(contexts[:, column], values)
    features[state & coloured, 1] += 3
    states = tie(features, contexts, extra=1).states(contexts)
    one, other = set(states[state & coloured]), set(states[state & ~coloured])
    assert len(one) == len(other) == 1
    assert one != other


def test_every_context_gets_a_state_of_its_own_unit_and_step_even_if_unheard():
    tying = tie(*speech(), extra=25)
    assert tying.size == BASE.size + 25
    assert_array_equal(np.unique(tying.table), np.arange(-1, tying.size))
    for unit, length in enumerate(BASE.lengths):
        assert (tying.table[unit, ..., length:] == -1).all()
        for step in range(length):
            states = tying.table[unit, ..., step]
            assert (states >= 0).all()
            assert (tying.owners[states] == (unit, step)).all()


def test_silence_is_never_split_and_no_state_is_starved():
    features, contexts = speech()
    features[contexts[:, LEFT] == A] += 4
    tying = tie(features, contexts, extra=1000, fewest_frames=150)
    assert tying.size > BASE.size
    assert (tying.owners[:, 0] == SILENCE).sum() == 1
    assert np.unique_counts(tying.states(contexts)).counts.min() >= 150
