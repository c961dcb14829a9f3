"""A corpus on disk, in pieces of a few minutes, so that memory does not grow with the hours of speech."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields
from itertools import pairwise
from pathlib import Path
from typing import Self

import numpy as np
import safetensors.numpy

from engine.acoustics.hmms import Hmms
from engine.acoustics.statistics import Posteriors
from engine.arrays import Flags, Floats, Hertz, Ints
from engine.frontend.audio import Audio
from engine.frontend.features import project
from engine.training.stopping import check_stop

NO_CONTEXTS = np.empty((0, 5), np.int16)


@dataclass(frozen=True, eq=False)
class Shard:
    rows: Ints  # (utterances,) each one's place in the corpus
    starts: Ints  # (utterances + 1,)

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls(**safetensors.numpy.load_file(path))

    def write(self, path: Path) -> Path:
        """Write whole or not at all."""
        partial = path.with_suffix(".partial")
        safetensors.numpy.save_file({field.name: getattr(self, field.name) for field in fields(self)}, partial)
        return partial.replace(path)

    def spans(self) -> Iterator[tuple[int, slice]]:
        """Each utterance's row, and where it lies in the shard."""
        for row, span in zip(self.rows.tolist(), pairwise(self.starts.tolist()), strict=True):
            check_stop()
            yield row, slice(*span)


@dataclass(frozen=True, eq=False)
class Take:
    """One utterance of `Waveforms`."""

    row: int
    audio: Audio
    contexts: Ints = field(default_factory=lambda: NO_CONTEXTS)


@dataclass(frozen=True, eq=False)
class Waveforms(Shard):
    samples: Ints  # int16, at the model's rate
    contexts: Ints  # (frames, 5) int16, or (0, 5) before alignment
    context_starts: Ints

    @classmethod
    def of(cls, takes: Sequence[Take]) -> Self:
        samples = [np.clip(np.rint(take.audio.samples * 32768), -32768, 32767).astype(np.int16) for take in takes]
        contexts = [take.contexts for take in takes]
        return cls(
            np.array([take.row for take in takes], np.int64),
            _starts(samples),
            np.concatenate([np.empty(0, np.int16), *samples]),
            np.concatenate([NO_CONTEXTS, *contexts]),
            _starts(contexts),
        )

    def takes(self, rate: Hertz) -> Iterator[Take]:
        for (row, span), frames in zip(self.spans(), pairwise(self.context_starts), strict=True):
            yield Take(row, Audio(self.samples[span] / np.float32(32768), rate), self.contexts[slice(*frames)])


@dataclass(frozen=True, eq=False)
class Piece:
    """One utterance of `Speech`."""

    row: int
    cepstra: Floats
    contexts: Ints


@dataclass(frozen=True, eq=False)
class Speech(Shard):
    cepstra: Floats  # (frames, cepstra) normalised
    contexts: Ints  # (frames, 5) int16, or (0, 5) before alignment

    @classmethod
    def of(cls, pieces: Sequence[Piece], width: int) -> Self:
        cepstra = [piece.cepstra for piece in pieces]
        return cls(
            np.array([piece.row for piece in pieces], np.int64),
            _starts(cepstra),
            np.concatenate([np.empty((0, width), np.float32), *cepstra]),
            np.concatenate([NO_CONTEXTS, *(piece.contexts for piece in pieces)]),
        )

    def pieces(self) -> list[Piece]:
        return [Piece(row, self.cepstra[span], self.contexts[span]) for row, span in self.spans()]

    def only(self, rows: Flags) -> Speech:
        """The utterances whose rows of the corpus are flagged."""
        return Speech.of([piece for piece in self.pieces() if rows[piece.row]], self.cepstra.shape[1])

    def features(self, projection: Floats) -> Floats:
        return project(self.cepstra, projection, self.starts)

    def aligned(self, hmms: Hmms) -> tuple[Floats, Posteriors]:
        """The features, and the state that each frame was aligned to."""
        return self.features(hmms.projection), Posteriors.certain(hmms.tying.states(self.contexts))


def _starts(parts: Sequence[Floats | Ints]) -> Ints:
    return np.cumsum([0, *map(len, parts)])
