import numpy as np
import pytest
from numpy.testing import assert_allclose

from engine.arrays import kernel
from engine.simd import LANES, ROWS, load, log, multiply, store


@kernel
def take_logs(block):
    for line in range(len(block)):
        store(block, line, log(load(block, line)))


def test_log_is_as_good_as_numpys():
    values = np.geomspace(1e-30, 1e30, 500 * LANES, dtype=np.float32).reshape(-1, LANES)
    take_logs(logs := values.copy())
    assert_allclose(logs, np.log(values, dtype=np.float64), rtol=2e-7, atol=2e-7)


def test_a_matrix_in_another_layout_is_refused_and_not_misread():
    block = np.ones((ROWS + 3, LANES), np.float32)
    with pytest.raises(TypeError, match="C-contiguous"):
        multiply(np.ones((2, 3), np.float32).T, block, block.copy())
