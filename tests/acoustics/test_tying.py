import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from engine.acoustics.tying import SKIP, Tying

UNITS, LENGTHS = ["<sil>", "a", "b"], [1, 3, 2]
OWNERS = np.array([[0, 0], [1, 0], [1, 1], [1, 2], [2, 0], [2, 1]])


def test_independent_units_have_the_same_states_in_every_context():
    tying, rng = Tying.independent(UNITS, LENGTHS), np.random.default_rng(0)
    states = rng.integers(6, size=200)
    contexts = np.column_stack([OWNERS[states, 0], rng.integers([4, 3, 3], size=(200, 3)), OWNERS[states, 1]])
    assert_array_equal(tying.states(contexts), states)
    assert_array_equal(tying.owners, OWNERS)


@pytest.mark.parametrize("skips", [False, True])
def test_transitions_sum_to_one_and_a_last_state_never_skips(skips):
    transitions = Tying.independent(UNITS, LENGTHS, skips=skips).transitions
    assert_allclose(np.exp(transitions).sum(axis=1), 1, rtol=1e-6)
    assert_array_equal(np.flatnonzero(np.isfinite(transitions[:, SKIP])), [1, 2, 4] if skips else [])
