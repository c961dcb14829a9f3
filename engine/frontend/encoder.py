"""The network up to its narrow layer, as int8 on ONNX Runtime. It hears long audio a window at a time."""

from compression import zstd
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from engine.arrays import Floats, Ints
from engine.frontend.bands import STRIDE, bands_of, near_sound
from engine.frontend.spectrum import Analysis, Spectrum

WINDOW = 1024
"""The most frames that it hears at once."""
CONTEXT = 100, 50
"""The frames before and after it that a frame should be heard with."""


@dataclass(frozen=True, eq=False)
class Encoder:
    graph: Ints  # uint8: Zstandard of an ONNX model from `bands` (frames, BANDS) to `features` (frames, dimensions)

    def features(self, spectrum: Spectrum, analysis: Analysis, warp: float, stretch: slice) -> Floats:
        """(frames, dimensions), from nothing outside `stretch` but the spectrum's level.

        The middle of a pause is not worth the network's time, and repeats the last frame that was heard.
        """
        (first, end, _), (before, after) = stretch.indices(len(spectrum.power)), CONTEXT
        count = max(1, -(-(end - first - before - after) // (WINDOW - before - after)))
        inner = np.linspace(first + before, end - after, count + 1).astype(int)[1:-1].tolist()
        parts = []
        for start, stop in pairwise([first, *inner, end]):
            window = slice(max(first, start - before), min(end, stop + after))
            bands = bands_of(spectrum, analysis, warp, window)
            heard = near_sound(bands, spectrum.speech[window] > 0)
            places = np.maximum(heard.cumsum() - 1, 0)[start - window.start :][: stop - start]
            parts.append(self._run(bands[heard])[places])
        return np.concatenate(parts)

    def _run(self, bands: Floats) -> Floats:
        whole = bands.take(np.arange(len(bands) + -len(bands) % STRIDE), axis=0, mode="clip")
        return self._session.run(None, {"bands": whole})[0]

    @cached_property
    def _session(self) -> Any:
        import onnxruntime  # a server that is asked only for cepstral models need not hold it

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.enable_mem_pattern = 1, False  # no two requests have the same length
        graph = zstd.decompress(self.graph.data)
        session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"], enable_fallback=False)
        session._model_bytes = None  # a second copy of the weights, which it keeps only to change provider
        return session

    def __reduce__(self) -> tuple[type[Encoder], tuple[Ints]]:
        """Training sends it to other machines, where a session cannot go."""
        return Encoder, (self.graph,)
