"""The inner loops of Gaussian scoring, shaped so that the CPU works on a block of frames at once."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from engine.arrays import vector_kernel

LANES = 32
"""Frames in a block."""
ROWS = 6
"""Gaussians in a tile. ROWS × LANES sums stay in the registers of an AVX-512 or NEON core."""


@intrinsic
def multiply_tile(_: Any, matrix: Any, rows: Any, block: Any, out: Any, at: Any) -> Any:
    """`out[at : at + ROWS] = matrix[rows[at : at + ROWS]] @ block`, for a float32 `block` of shape (terms, LANES).

    BLAS would first gather and repack the rows, which costs as much as the product on a one-second word.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        matrix, rows, block, out = (
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args[:4], arguments, strict=False)
        )
        vector = ir.VectorType(ir.FloatType(), LANES)
        terms = builder.extract_value(block.shape, 0)
        places = [builder.add(arguments[4], terms.type(row)) for row in range(ROWS)]
        starts = [builder.mul(builder.load(builder.gep(rows.data, [place])), terms) for place in places]
        sums = [cgutils.alloca_once_value(builder, vector(None)) for _ in places]

        def line(array: Any, number: Any) -> Any:
            return builder.gep(builder.bitcast(array.data, vector.as_pointer()), [number])

        with cgutils.for_range(builder, terms) as loop:
            frames = builder.load(line(block, loop.index), align=4)
            for start, total in zip(starts, sums, strict=True):
                weight = builder.load(builder.gep(matrix.data, [builder.add(start, loop.index)]))
                first = builder.insert_element(vector(None), weight, ir.IntType(32)(0))
                spread = builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))
                product = builder.fmul(spread, frames, flags=["contract"])
                builder.store(builder.fadd(builder.load(total), product, flags=["contract"]), total)
        for place, total in zip(places, sums, strict=True):
            builder.store(builder.load(total), line(out, place), align=4)

    return types.void(matrix, rows, block, out, types.intp), generate


@vector_kernel
def exp_of_negative(x: np.float32) -> np.float32:
    """exp(x) for x ≤ 0, to within 1e-4, as (a cubic in x / 16) to the 16th. Unlike libm's, it vectorises."""
    one = np.float32(1)
    y = max(x, np.float32(-16)) * np.float32(1 / 16)
    y = one + y * (one + y * (np.float32(1 / 2) + y * np.float32(1 / 6)))
    y *= y
    y *= y
    y *= y
    return y * y


@vector_kernel
def log_of_small(x: np.float32) -> np.float32:
    """log(x) for 1 ≤ x ≤ 128, to within 1e-3, as 8 atanh of a function of its fourth root. It vectorises too."""
    one = np.float32(1)
    root = np.sqrt(np.sqrt(x))
    u = (root - one) / (root + one)
    v = u * u
    series = one + v * (np.float32(1 / 3) + v * (np.float32(1 / 5) + v * (np.float32(1 / 7) + v * np.float32(0.14))))
    return np.float32(8) * u * series
