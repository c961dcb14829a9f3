"""Whether speech has come through a telephone's band."""

from engine.frontend.audio import Audio


def is_narrowband(audio: Audio) -> bool:
    return audio.rate < 11_000
