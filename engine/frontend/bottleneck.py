"""A nonlinear LDA: a small perceptron with a short memory, whose narrow layer gives features."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.arrays import Floats, Ints, kernel, vector_kernel
from engine.frontend.neighbours import neighbourhoods
from engine.simd import LANES, ROWS, load, multiply_tile, new_block, store

TAPS = np.array([-9, -6, -4, -2, -1, 0, 1, 2, 4, 6, 9])
"""The frames that its first layer sees, about the one in hand."""

_WINDOW = 1024  # steps at a time
_CACHED = 8 * ROWS  # steps whose inputs stay in the cache while all of a layer's weights go by


@dataclass(frozen=True, eq=False)
class Bottleneck:
    """Rectified layers, and then a linear one.

    Each hidden layer hears a weighted sum of every unit over the steps nearby, and is added to its input.
    """

    entry: Floats  # (len(TAPS) · cepstra, width)
    hidden: Floats  # (layers − 1, width, width)
    biases: Floats  # (layers, width)
    exit: Floats  # (width, stride · outputs)
    stride: int = 1  # the frames in a step
    memory: Floats | None = None  # (layers − 1, steps, width) the weights of those sums. With none, a step is alone

    def features(self, cepstra: Floats) -> Floats:
        """(frames, outputs) from one utterance's normalised cepstra."""
        cepstra, window = np.ascontiguousarray(cepstra, np.float32), _WINDOW * self.stride
        margin = -(-self.reach // self.stride) * self.stride
        parts = []
        for first in range(0, max(1, len(cepstra)), window):
            before = min(first, margin)
            heard = _forward(cepstra[first - before : first + window + margin], TAPS, self.stride, *self._packed)
            parts.append(heard[:, : self.exit.shape[1]].reshape(-1, self.outputs)[before : before + window])
        return (parts[0] if len(parts) == 1 else np.concatenate(parts))[: len(cepstra)]

    @property
    def outputs(self) -> int:
        return self.exit.shape[1] // self.stride

    @property
    def reach(self) -> int:
        """The frames on each side that a step draws on."""
        steps = 0 if self.memory is None else len(self.memory) * (self.memory.shape[1] // 2)
        return int(TAPS[-1]) + self.stride * steps

    @cached_property
    def _packed(self) -> tuple[Floats, Floats, Floats, Floats, Floats]:
        """Widened with idle units to whole vectors, and each matrix cut into blocks of LANES columns."""
        spare = -len(self.exit) % LANES
        memory = np.ones_like(self.hidden[:, :1]) if self.memory is None else self.memory
        hidden, last = np.pad(self.hidden, ((0, 0), (0, spare), (0, 0))), np.pad(self.exit, ((0, spare), (0, 0)))
        return _blocks(self.entry), _blocks(hidden), _widened(self.biases), _widened(memory), _blocks(last)


def _widened(rows: Floats) -> Floats:
    return np.pad(rows.astype(np.float32), [(0, 0)] * (rows.ndim - 1) + [(0, -rows.shape[-1] % LANES)])


def _blocks(matrix: Floats) -> Floats:
    wide = _widened(matrix)
    blocks = wide.reshape(*wide.shape[:-1], wide.shape[-1] // LANES, LANES).swapaxes(-2, -3)
    aligned = new_block(blocks.size // LANES).reshape(blocks.shape)
    aligned[:] = blocks
    return aligned


@vector_kernel
def recall(units: Floats, memory: Floats, runs: Ints, sums: Floats) -> None:
    """sums[t] = Σ memory[k] · units[t + k − len(memory) // 2], over the steps that are of the same run as t."""
    for step in range(len(units)):
        own = sums[step]
        own[:] = 0
        for tap in range(len(memory)):
            other = step + tap - len(memory) // 2
            if 0 <= other < len(units) and runs[other] == runs[step]:
                weights, heard = memory[tap], units[other]
                for i in range(len(own)):
                    own[i] += weights[i] * heard[i]


@kernel
def _forward(
    cepstra: Floats,
    taps: Ints,
    stride: int,
    entry: Floats,
    hidden: Floats,
    biases: Floats,
    memory: Floats,
    last: Floats,
) -> Floats:
    inputs = neighbourhoods(cepstra, np.array([0, len(cepstra)]), np.arange(0, len(cepstra), stride), taps)
    steps, width = len(inputs), biases.shape[1]
    units, sums, runs = _zeros(steps, width), _zeros(steps, width), np.zeros(steps, np.int64)
    _add_layer(inputs, entry, biases[0], np.float32(0), units)
    for layer in range(len(hidden)):
        recall(units, memory[layer], runs, sums)
        _add_layer(sums, hidden[layer], biases[layer + 1], np.float32(0), units)
    features = _zeros(steps, len(last) * LANES)
    _add_layer(units, last, np.zeros(features.shape[1], np.float32), np.float32(-np.inf), features)
    return features


@kernel
def _zeros(steps: int, width: int) -> Floats:
    block = new_block(steps * width // LANES)
    block[:] = 0
    return block.reshape(steps, width)


@kernel
def _add_layer(inputs: Floats, blocks: Floats, biases: Floats, floor: np.float32, units: Floats) -> None:
    """units += max(inputs @ matrix + biases, floor), for the matrix that was cut into `blocks`."""
    lines, offsets, products = units.reshape(-1, LANES), biases.reshape(-1, LANES), new_block(_CACHED)
    for first in range(0, len(inputs), _CACHED):
        count = min(_CACHED, len(inputs) - first)
        rows = np.minimum(np.arange(first, first + _CACHED), len(inputs) - 1)
        for block in range(len(blocks)):
            for at in range(0, count, ROWS):
                multiply_tile(inputs, rows, blocks[block], products, at)
            for at in range(count):
                line = (first + at) * len(blocks) + block
                store(lines, line, load(lines, line) + max(load(products, at) + load(offsets, block), floor))
