"""Arcs that a kernel has collected one by one, as arrays."""

import numpy as np

from engine.arrays import Floats, Ints, kernel


@kernel
def arc_columns[W: (float, np.float32)](arcs: list[tuple[int, int, W, int]]) -> tuple[Ints, Ints, Floats, Ints]:
    """Their sources, targets, weights and words."""
    size = len(arcs)
    source, target, word = np.empty(size, np.int32), np.empty(size, np.int32), np.empty(size, np.int32)
    weight = np.empty(size, np.float32)
    for number, arc in enumerate(arcs):
        source[number], target[number], weight[number], word[number] = arc
    return source, target, weight, word
