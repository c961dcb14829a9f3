"""A nonlinear LDA: a perceptron, small enough to cost less than the Gaussians, whose narrow layer gives features."""

from dataclasses import dataclass

import numpy as np

from engine.arrays import Floats, Ints
from engine.frontend.neighbours import map_neighbourhoods

TAPS = np.array([-9, -6, -4, -2, -1, 0, 1, 2, 4, 6, 9])
"""The frames that it sees, about the one in hand."""


@dataclass(frozen=True, eq=False)
class Bottleneck:
    """Rectified layers, each after the first added to its input, and then a linear one."""

    entry: Floats  # (len(TAPS) · cepstra, width)
    hidden: Floats  # (layers − 1, width, width)
    biases: Floats  # (layers, width)
    exit: Floats  # (width, outputs)

    def features(self, cepstra: Floats, starts: Ints | None = None) -> Floats:
        """(frames, outputs) from normalised cepstra."""
        return map_neighbourhoods(lambda inputs: self.layers(inputs)[-1][0] @ self.exit, cepstra, TAPS, starts)

    def layers(self, inputs: Floats) -> list[tuple[Floats, Floats]]:
        """What each layer passes on, and its own part of that."""
        layers: list[tuple[Floats, Floats]] = []
        for matrix, bias in zip((self.entry, *self.hidden), self.biases, strict=True):
            own = inputs @ matrix
            own += bias
            np.maximum(own, 0, out=own)
            inputs = inputs + own if layers else own
            layers.append((inputs, own))
        return layers
