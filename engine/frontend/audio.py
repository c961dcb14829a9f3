"""Bytes to samples."""

import io
from dataclasses import dataclass
from typing import Self

import numpy as np
import soundfile
import soxr

from engine.arrays import Floats, Hertz, Seconds
from engine.errors import AudioError, LimitError

MAX_SECONDS: Seconds = 30 * 60


@dataclass(frozen=True, eq=False)
class Audio:
    """One channel of float32 samples in [-1, 1]."""

    samples: Floats
    rate: Hertz

    @property
    def duration(self) -> Seconds:
        return len(self.samples) / self.rate

    def resampled(self, rate: Hertz) -> Self:
        if rate == self.rate:
            return self
        return type(self)(soxr.resample(self.samples, self.rate, rate, quality="HQ"), rate)


def decode_audio(data: bytes, *, max_seconds: Seconds = MAX_SECONDS) -> Audio:
    try:
        with soundfile.SoundFile(io.BytesIO(data)) as file:
            if file.frames > max_seconds * file.samplerate:
                raise LimitError(f"The audio is longer than {max_seconds:g} seconds. Send it in shorter pieces.")
            return Audio(file.read(dtype="float32", always_2d=True).mean(axis=1), file.samplerate)
    except soundfile.LibsndfileError as error:
        raise AudioError("This is not audio in a known format. Send WAV, FLAC, Ogg or MP3.") from error
