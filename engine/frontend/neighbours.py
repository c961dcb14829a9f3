"""Each frame with its neighbours in time, laid end to end."""

import numpy as np

from engine.arrays import Floats, Ints, kernel
from engine.simd import LANES, to_lanes


@kernel
def neighbourhoods(frames: Floats, starts: Ints, chosen: Ints, taps: Ints) -> Floats:
    """(len(chosen), len(taps) · width): the frames `taps` away from each chosen one.

    `starts` (utterances + 1,) keeps utterances apart. The ends of each repeat.
    """
    width = frames.shape[1]
    out = np.empty((len(chosen), len(taps), width), np.float32)
    for row, centre in enumerate(chosen):
        utterance = np.searchsorted(starts, centre, side="right") - 1
        for tap in range(len(taps)):
            frame = np.uint64(min(max(centre + taps[tap], starts[utterance]), starts[utterance + 1] - 1))
            for i in range(width):
                out[row, tap, i] = frames[frame, i]
    return out.reshape(len(chosen), len(taps) * width)


@kernel
def lay_neighbourhoods(frames: Floats, starts: Ints, first: int, stride: int, taps: Ints, block: Floats) -> None:
    """Fill `block` with the neighbourhoods of every `stride`th frame from `first`."""
    chosen = np.arange(first, min(first + LANES * stride, len(frames)), stride)
    to_lanes(neighbourhoods(frames, starts, chosen, taps), 0, block, 0)
