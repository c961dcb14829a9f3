"""Names for array types and units, and the one way that kernels are compiled."""

import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, cast

import numba.extending
import numpy as np
from numpy.typing import NDArray

from engine.kernel_cache import kernel_cache

numba.config.CACHE_DIR = kernel_cache(numba.config.CACHE_DIR)  # type: ignore[attr-defined]

type Floats = NDArray[np.floating[Any]]
type Ints = NDArray[np.integer[Any]]
type Flags = NDArray[np.bool_]
type Seconds = float
type Hertz = int

widen = cast(Callable[[Any], int], np.int64)
"""For kernels, where a list or dict holds one width of integer and `int()` does not change the width."""


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile to machine code that is cached on disk and runs without the GIL."""
    return cast(F, numba.njit(cache=True, nogil=True, error_model="numpy")(_stamped(function)))


def brief_kernel[F: Callable[..., Any]](function: F) -> F:
    """A `kernel` that keeps the GIL, as it takes less time than winning that back from another thread would."""
    return cast(F, numba.njit(cache=True, error_model="numpy")(_stamped(function)))


def vector_kernel[F: Callable[..., Any]](function: F) -> F:
    """A `kernel` whose sums may be reordered, so that its loops use SIMD. It must meet no NaN."""
    relaxed = {"reassoc", "contract", "arcp", "nsz", "nnan"}
    return cast(F, numba.njit(cache=True, nogil=True, error_model="numpy", fastmath=relaxed)(_stamped(function)))


def _stamped(function: Any) -> Any:
    """numba notices a change only in a kernel's own file, though it compiles in the kernels and constants of others.

    So its name, which names its cache, gets a checksum of that file and of what the file imports of those.
    """
    imported = [
        getattr(value, "__qualname__", value)
        for value in function.__globals__.values()
        if isinstance(value, int) or (numba.extending.is_jitted(value) and value.__module__ != function.__module__)
    ]
    function.__qualname__ += f"_{zlib.crc32(repr(imported).encode(), _checksum(function.__code__.co_filename))}"
    return function


@cache
def _checksum(file: str) -> int:
    return zlib.crc32(Path(file).read_bytes())
