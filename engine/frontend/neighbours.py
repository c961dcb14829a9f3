"""Each frame with its neighbours in time, laid end to end."""

from collections.abc import Callable

import numpy as np

from engine.arrays import Floats, Ints, kernel

_CHUNK = 1024  # frames


def map_neighbourhoods(
    function: Callable[[Floats], Floats], frames: Floats, taps: Ints, starts: Ints | None = None, stride: int = 1
) -> Floats:
    """Apply `function` to the neighbourhood of every `stride`th frame, a chunk at a time.

    Where `frames` holds several utterances, `starts` (utterances + 1,) keeps them apart.
    """
    starts = np.array([0, len(frames)]) if starts is None else starts
    frames = np.ascontiguousarray(frames, np.float32)
    chosen = np.arange(0, len(frames), stride)
    chunks = (chosen[first : first + _CHUNK] for first in range(0, max(1, len(chosen)), _CHUNK))
    parts = [function(neighbourhoods(frames, starts, chunk, taps)) for chunk in chunks]
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


@kernel
def neighbourhoods(frames: Floats, starts: Ints, chosen: Ints, taps: Ints) -> Floats:
    """(len(chosen), len(taps) · width): the frames `taps` away from each chosen one. An utterance's ends repeat."""
    width = frames.shape[1]
    out = np.empty((len(chosen), len(taps), width), np.float32)
    for row, centre in enumerate(chosen):
        utterance = np.searchsorted(starts, centre, side="right") - 1
        for tap in range(len(taps)):
            frame = np.uint64(min(max(centre + taps[tap], starts[utterance]), starts[utterance + 1] - 1))
            for i in range(width):
                out[row, tap, i] = frames[frame, i]
    return out.reshape(len(chosen), len(taps) * width)
