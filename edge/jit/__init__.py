"""The one way that this project compiles a function."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

from edge.jit.cache import KernelCache

Function = TypeVar("Function", bound=Callable)

# Division by zero gives inf or nan, with no check; nothing calls a kernel through a C pointer.
_OPTIONS: Any = {"error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile once, keep on disk, and let the camera threads run meanwhile."""
    return _cached(function, _nrt=True)


def bare(function: Function) -> Function:
    """A kernel that allocates nothing and returns no array. It may use `intrinsics.scratch`.

    It counts no references, so it is quicker to compile, to call and to run.
    """
    return _cached(function, _nrt=False)


def _cached(function: Function, **options: Any) -> Function:
    compiled: Any = njit(nogil=True, **_OPTIONS, **options)(function)
    assert compiled._cache.cache_path is None  # raises if numba has moved its cache elsewhere
    compiled._cache = KernelCache(function)
    return cast(Function, compiled)


def inlined(function: Function) -> Function:
    """A helper of kernels, merged into each caller so that a call in a hot loop is free."""
    options = _OPTIONS | {"forceinline": True, "_nrt": False}  # it cannot allocate
    return cast(Function, njit(**options)(function))
