"""What the network is trained on: altered and recut speech as bands, packed into rows of one length."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.random import Generator

from engine.acoustics.tying import Tying, classes_of
from engine.arrays import Floats, Ints
from engine.frontend.bands import BANDS, STRIDE, bands_of
from engine.frontend.spectrum import Spectrum
from engine.training.shards import Shard
from engine.training.studio import LONGEST, SHORTEST, Order, Studio

ROW = LONGEST
"""Frames. No example is longer, and the one that ends a row is cut short, as a window on long audio is."""
GAP = -1
"""The state of the `STRIDE` frames that keep examples apart."""
STEPS = 85
"""Bands are stored as bytes, with this many steps to a unit."""

_PRIOR_SHARE = 0.5


@dataclass(frozen=True, eq=False)
class Examples(Shard):
    """`starts` counts frames through all the rows."""

    bands: Ints  # (rows, ROW, BANDS) uint8
    states: Ints  # (rows, ROW) int16

    @classmethod
    def packed(cls, examples: Sequence[tuple[int, Floats, Ints]]) -> Self:
        """From each one's row of the corpus, bands and states. All begin on a multiple of `STRIDE`."""
        room = (sum(len(states) + STRIDE + SHORTEST for *_, states in examples) // ROW + 1) * ROW
        all_bands, all_states, starts = np.zeros((room, BANDS), np.uint8), np.full(room, GAP, np.int16), [0]
        for _, bands, states in examples:
            at = starts[-1]
            length = min(len(states) // STRIDE * STRIDE, ROW - at % ROW)
            all_bands[at : at + length] = np.clip(np.rint((bands[:length] + 1) * STEPS), 0, 255)
            all_states[at : at + length] = states[:length]
            left = -(at + length) % ROW
            starts.append(at + length + (left if left < SHORTEST else STRIDE))
        used = -(-starts[-1] // ROW) * ROW
        rows = np.array([row for row, *_ in examples], np.int64)
        return cls(rows, np.array(starts), all_bands[:used].reshape(-1, ROW, BANDS), all_states[:used].reshape(-1, ROW))


def state_counts(labels: Iterable[Ints], states: int) -> Floats:
    """The frames of each state in the examples, and a few more, so that none has no prior."""
    return 5.0 + np.sum([np.bincount(each[each != GAP], minlength=states) for each in labels], axis=0)


def discounts_of(counts: Floats) -> Floats:
    """What is taken off each state's logit, for its prior."""
    return _PRIOR_SHARE * np.log(counts / counts.sum())


def examples_of(studio: Studio, tying: Tying, order: Order) -> Examples:
    def analyse(spectrum: Spectrum, warp: float, rng: Generator) -> Floats:
        bands = bands_of(spectrum, studio.analysis, warp)
        return bands + np.float32(rng.normal(0, 0.05)) * (bands > -0.9)  # a gain, as if the level had been misjudged

    classes = classes_of(tying)
    pieces = studio.pieces(order, analyse)
    return Examples.packed([(piece.row, piece.cepstra, classes[tying.states(piece.contexts)]) for piece in pieces])
