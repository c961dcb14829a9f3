"""Audio files made in memory."""

import io

import av
import numpy as np
import soundfile


def write(samples, rate=16000, format="WAV", subtype=None, **options):
    file = io.BytesIO()
    soundfile.write(file, samples, rate, subtype, format=format, **options)
    return file.getvalue()


class Pipe:
    """A file that cannot seek, so that a muxer leaves its lengths unwritten, as a live recorder does."""

    def __init__(self, file):
        self.write = file.write


def mux(samples, rate, format, codec, *, to_rate=None, bit_rate=32000, live=False, options=None):
    file = io.BytesIO()
    frames = np.asarray(samples, np.float32).reshape(len(samples), -1)
    layout = ["mono", "stereo"][frames.shape[1] - 1]
    with av.open(Pipe(file) if live else file, "w", format=format, container_options=options) as media:
        stream = media.add_stream(codec, rate=to_rate or rate, layout=layout)
        stream.cctx.bit_rate = bit_rate
        frame = av.AudioFrame.from_ndarray(frames.reshape(1, -1), format="flt", layout=layout)
        frame.rate, frame.pts = rate, 0
        media.mux(stream.encode(frame))
        media.mux(stream.encode(None))
    return file.getvalue()
