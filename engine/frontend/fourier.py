"""The power spectra of a block of frames, one in each lane. A library's transform cannot be called from a kernel."""

from functools import cache

import numpy as np

from engine.arrays import Floats, Ints, kernel
from engine.simd import load, store

type Plan = tuple[Floats, Ints]
"""exp(−2πik / size) as pairs, for k up to size / 2, and the line at which the butterflies leave each k."""


@cache
def plan_for(size: int) -> Plan:
    """`size` is a power of two."""
    half = size // 2
    turns = np.exp(-2j * np.pi * np.arange(half + 1) / size).astype(np.complex64).view(np.float32)
    backwards = [int(f"{k % half:0{half.bit_length() - 1}b}"[::-1], 2) for k in range(half + 1)]
    return turns, 2 * np.array(backwards, np.uint32)


@kernel
def transform(block: Floats, plan: Plan, power: Floats) -> None:
    """`power[k] = |Σ block[n] · exp(−2πikn / len(block))|²`, for k up to len(block) / 2. It overwrites `block`.

    Pairs of samples are transformed as half as many complex ones, whose even and odd parts are then told apart.
    """
    turns, lines = plan
    size = span = len(block)
    while span > 2:
        span //= 2
        step = size // span
        for first in range(0, size, 2 * span):
            for at in range(0, span, 2):
                cosine, sine = turns[np.uint64(at * step)], turns[np.uint64(at * step + 1)]
                one, two = first + at, first + at + span
                real, imaginary = load(block, one), load(block, one + 1)
                other_real, other_imaginary = load(block, two), load(block, two + 1)
                store(block, one, real + other_real)
                store(block, one + 1, imaginary + other_imaginary)
                real, imaginary = real - other_real, imaginary - other_imaginary
                store(block, two, real * cosine - imaginary * sine)
                store(block, two + 1, real * sine + imaginary * cosine)
    for k in range(len(lines)):
        one, two, cosine, sine = lines[k], lines[len(lines) - 1 - k], turns[2 * k], turns[2 * k + 1]
        odd_real, odd_imaginary = load(block, one + 1) + load(block, two + 1), load(block, two) - load(block, one)
        real = load(block, one) + load(block, two) + odd_real * cosine - odd_imaginary * sine
        imaginary = load(block, one + 1) - load(block, two + 1) + odd_real * sine + odd_imaginary * cosine
        store(power, k, (real * real + imaginary * imaginary) * 0.25)
