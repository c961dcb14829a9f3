import numpy as np
import pytest
from numpy.testing import assert_allclose

from engine.arrays import kernel
from engine.frontend.bottleneck import TAPS, Bottleneck
from engine.frontend.fourier import plan_for, transform
from engine.frontend.neighbours import neighbourhoods
from engine.simd import LANES, ROWS, load, log, multiply, store


@kernel
def take_logs(block):
    for line in range(len(block)):
        store(block, line, log(load(block, line)))


def test_log_is_as_good_as_numpys():
    values = np.geomspace(1e-30, 1e30, 500 * LANES, dtype=np.float32).reshape(-1, LANES)
    take_logs(logs := values.copy())
    assert_allclose(logs, np.log(values, dtype=np.float64), rtol=2e-7, atol=2e-7)


@pytest.mark.parametrize("size", [4, 8, 256, 512, 2048])
def test_the_power_spectrum_is_numpys(size):
    block = np.random.default_rng(0).standard_normal((size, LANES), np.float32)
    wanted = np.abs(np.fft.rfft(block.astype(np.float64), axis=0)) ** 2
    transform(block, plan_for(size), power := np.empty_like(wanted, np.float32, order="C"))
    assert_allclose(power, wanted, rtol=1e-4, atol=1e-6 * size)


def test_a_matrix_in_another_layout_is_refused_and_not_misread():
    block = np.ones((ROWS + 3, LANES), np.float32)
    with pytest.raises(TypeError, match="C-contiguous"):
        multiply(np.ones((2, 3), np.float32).T, block, block.copy())


@pytest.mark.parametrize(("frames", "width", "layers", "outputs"), [(1, 5, 1, 30), (16, 24, 2, 12), (37, 50, 3, 7)])
@pytest.mark.parametrize("stride", [1, 2])
def test_the_bottleneck_gives_what_it_was_trained_to(frames, width, layers, outputs, stride):
    rng = np.random.default_rng(0)
    shapes = (frames, 3), (len(TAPS) * 3, width), (layers - 1, width, width), (layers, width), (width, stride * outputs)
    cepstra, *weights = (rng.standard_normal(shape, np.float32) / 3 for shape in shapes)
    network = Bottleneck(*weights, stride)
    inputs = neighbourhoods(cepstra, np.array([0, frames]), np.arange(0, frames, stride), TAPS)
    trained = (network.layers(inputs)[-1][0] @ network.exit).reshape(-1, outputs)[:frames]
    assert_allclose(network.features(cepstra), trained, atol=1e-4)
