"""A nonlinear LDA: a perceptron, small enough to cost less than the Gaussians, whose narrow layer gives features."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.arrays import Floats, Ints, kernel
from engine.frontend.neighbours import lay_neighbourhoods
from engine.simd import LANES, ROWS, from_lanes, load, multiply, new_block, store

TAPS = np.array([-9, -6, -4, -2, -1, 0, 1, 2, 4, 6, 9])
"""The frames that it sees, about the one in hand."""


@dataclass(frozen=True, eq=False)
class Bottleneck:
    """Rectified layers, each after the first added to its input, and then a linear one."""

    entry: Floats  # (len(TAPS) · cepstra, width)
    hidden: Floats  # (layers − 1, width, width)
    biases: Floats  # (layers, width)
    exit: Floats  # (width, stride · outputs)
    stride: int = 1  # the frames that one pass gives features for

    def features(self, cepstra: Floats) -> Floats:
        """(frames, outputs) from one utterance's normalised cepstra."""
        passes = _forward(np.ascontiguousarray(cepstra, np.float32), self.stride, TAPS, *self._by_rows)
        return passes.reshape(-1, self.outputs)[: len(cepstra)]

    @property
    def outputs(self) -> int:
        return self.exit.shape[1] // self.stride

    def layers(self, inputs: Floats) -> list[tuple[Floats, Floats]]:
        """What each layer passes on, and its own part of that: what training needs."""
        layers: list[tuple[Floats, Floats]] = []
        for matrix, bias in zip((self.entry, *self.hidden), self.biases, strict=True):
            own = inputs @ matrix
            own += bias
            np.maximum(own, 0, out=own)
            inputs = inputs + own if layers else own
            layers.append((inputs, own))
        return layers

    @cached_property
    def _by_rows(self) -> list[Floats]:
        parts = self.entry.T, self.hidden.swapaxes(1, 2), self.biases, self.exit.T
        return [np.ascontiguousarray(part, np.float32) for part in parts]


@kernel
def _forward(
    cepstra: Floats, stride: int, taps: Ints, entry: Floats, hidden: Floats, biases: Floats, last: Floats
) -> Floats:
    width, outputs = len(entry), len(last)
    terms, passed, own = new_block(entry.shape[1]), new_block(width), new_block(max(width, outputs) + ROWS)
    features, starts = np.empty((-(-len(cepstra) // stride), outputs), np.float32), np.array([0, len(cepstra)])
    for first in range(0, len(features), LANES):
        lay_neighbourhoods(cepstra, starts, first * stride, stride, taps, terms)
        passed[:] = 0
        for layer in range(len(biases)):
            multiply(hidden[layer - 1] if layer else entry, passed if layer else terms, own)
            for row in range(width):
                store(passed, row, load(passed, row) + max(load(own, row) + biases[layer, row], 0))
        multiply(last, passed, own)
        from_lanes(own, outputs, features, first, 0)
    return features
