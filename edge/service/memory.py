"""Keeping the process small, and its threads from holding up the main loop."""

import ctypes
import gc
import mmap
import sys
from functools import cache

UNUSED = ("cffi", "scipy", "yaml")  # numba loads these if it can: 18 MB that no kernel needs
# For which a busy thread may keep the interpreter's lock from another. The loop lets go of it for
# every kernel, so with Python's 5 ms a worker could hold up one frame many times over.
SWITCH_SECONDS = 0.0005
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_ARENA_MAX = -1, -3, -8  # from glibc's malloc.h
REUSED_BYTES = 32 << 20  # freed blocks up to this size are kept until `release_memory`

_LIBC = ctypes.CDLL(None)
_GLIBC = hasattr(_LIBC, "gnu_get_libc_version")


def block_unused_imports() -> None:
    """Call it before numba is imported, and only in a process that does nothing else."""
    sys.modules.update(dict.fromkeys(UNUSED))  # type: ignore[arg-type]


def prepare_process() -> None:
    """Call it once, after the imports and before any thread starts."""
    if _GLIBC:
        # With a heap for each thread, each would keep the most that it ever needed.
        _LIBC.mallopt(M_ARENA_MAX, 1)
        # Pictures come and go many times a second, and fresh pages cost more than filling them.
        _LIBC.mallopt(M_MMAP_THRESHOLD, REUSED_BYTES)
        _LIBC.mallopt(M_TRIM_THRESHOLD, REUSED_BYTES)
    # Modules live for ever. A collection that looks through them stops every thread for 70 ms.
    gc.collect()
    gc.freeze()
    sys.setswitchinterval(SWITCH_SECONDS)


def release_memory() -> None:
    """Give back freed memory, and the pages of LLVM's code. It takes about a millisecond.

    glibc keeps all that lies below a block in use. LLVM, 50 MB, runs only while kernels are loaded;
    if it runs again, its pages come back from its file.
    """
    if _GLIBC:
        _LIBC.malloc_trim(0)
        for start, end in _llvm_code():
            _LIBC.madvise(ctypes.c_void_p(start), ctypes.c_size_t(end - start), mmap.MADV_DONTNEED)


@cache
def _llvm_code() -> list[list[int]]:
    """The ranges of addresses that are, and will stay, copies of the library's file."""
    import psutil  # not at the top, which `--help` runs

    return [
        [int(address, 16) for address in part.addr.split("-")]
        for part in psutil.Process().memory_maps(grouped=False)
        if "libllvmlite" in part.path and not ("w" in part.perms or part.anonymous or part.swap)
    ]
