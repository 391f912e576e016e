"""The one way that this project compiles a function.

The cache notices a change only in the file of the function that Python calls. After editing a
kernel that others call from another file, delete the `__pycache__` folders.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

from numba import njit

Row = Any  # of a structured array; in a kernel its fields are attributes
Function = TypeVar("Function", bound=Callable)


def kernel(function: Function) -> Function:
    """Compile once, keep on disk, and let the camera threads run meanwhile."""
    compiled = njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # a card gone read-only means a slower start, not a blind camera
        compiled.enable_caching()
    return cast(Function, compiled)


def inlined(function: Function) -> Function:
    """A helper of kernels, merged into each caller so that a call in a hot loop is free."""
    return cast(Function, njit(forceinline=True, error_model="numpy", _nrt=False)(function))
