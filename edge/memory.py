"""Keeping the process small."""

import ctypes

_TRIM = getattr(ctypes.CDLL(None), "malloc_trim", None)  # only glibc has it


def trim_heap() -> None:
    """Give back the memory that has been freed, which glibc would keep at its high-water mark."""
    if _TRIM:
        _TRIM(0)
