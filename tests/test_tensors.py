import numpy as np
import pytest

from engine.arrays import Ints
from engine.frontend.bottleneck import Bottleneck
from engine.model import Decoding
from model_store.tensors import flatten, unflatten


@pytest.mark.parametrize(("values", "stored"), [([-32768, 32767], np.int16), ([0, 32768], np.int32)])
def test_integers_take_16_bits_only_where_they_fit_and_come_back_as_they_were(values, stored):
    tensors = {}
    back = unflatten(Ints, flatten(np.array(values, np.int32), tensors, "table"), tensors, "table")
    assert (tensors["table"].dtype, back.dtype, back.tolist()) == (stored, np.int32, values)


def test_a_model_of_format_2_takes_every_frame():
    names = ("entry", "hidden", "biases", "exit")
    bottleneck = unflatten(Bottleneck, dict.fromkeys(names, "tensor"), dict.fromkeys(names, np.zeros((2, 2))))
    assert (bottleneck.stride, unflatten(Decoding, {"ngram_beam": None}, {}).pace.stride) == (1, 1)
