"""Keeping the process small. glibc holds on to freed memory unless it is told otherwise; elsewhere these do nothing."""

import ctypes
import sys

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # mallopt's names for them, from malloc.h


def return_freed_memory() -> None:
    _glibc("malloc_trim", 0)


def never_hoard() -> None:
    """Fix the sizes past which freed memory goes back. By default they grow with the longest utterance yet heard."""
    _glibc("mallopt", _MMAP_THRESHOLD, 4 << 20)
    _glibc("mallopt", _TRIM_THRESHOLD, 8 << 20)


def _glibc(name: str, *arguments: int) -> None:
    if sys.platform == "linux" and (function := getattr(ctypes.CDLL(None), name, None)):
        function(*arguments)
