"""Keeping the process small, and its garbage collections short."""

import ctypes
import gc
import mmap
import sys

UNUSED = ("cffi", "scipy", "yaml")  # numba loads these if it can: 18 MB that no kernel needs
M_ARENA_MAX = -8  # from glibc's malloc.h

_LIBC = ctypes.CDLL(None)
_GLIBC = hasattr(_LIBC, "gnu_get_libc_version")


def block_unused_imports() -> None:
    """Call it before numba is imported, and only in a process that does nothing else."""
    sys.modules.update(dict.fromkeys(UNUSED))  # type: ignore[arg-type]


def prepare_process() -> None:
    """Call it once, after the imports and before any thread starts."""
    if _GLIBC:  # with a heap for each thread, each would keep the most that it ever needed
        _LIBC.mallopt(M_ARENA_MAX, 1)
    # Modules live for ever. A collection that looks through them stops every thread for 70 ms.
    gc.collect()
    gc.freeze()


def trim_heap() -> None:
    """Give freed memory back to the system. glibc keeps all that lies below a block in use."""
    if _GLIBC:
        _LIBC.malloc_trim(0)


def release_start_up_memory() -> None:
    """Call it once the kernels are loaded."""
    gc.collect()
    trim_heap()
    if sys.platform == "linux":
        _unmap_llvm()


def _unmap_llvm() -> None:
    """Let go of 50 MB of LLVM's code. If it is run again, its pages come back from its file."""
    import psutil  # not at the top, which `--help` runs

    for part in psutil.Process().memory_maps(grouped=False):
        unchanged = "w" not in part.perms and not (part.anonymous or part.swap)
        if "libllvmlite" in part.path and unchanged:
            start, end = (int(address, 16) for address in part.addr.split("-"))
            _LIBC.madvise(ctypes.c_void_p(start), ctypes.c_size_t(end - start), mmap.MADV_DONTNEED)
