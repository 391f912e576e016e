"""Tables: numpy's structured arrays."""

import mmap

import numpy as np


def new_table(rows: int, kind: np.dtype) -> np.ndarray:
    """As `np.zeros`, which takes three times as long because it visits each column."""
    return np.ndarray(rows, kind, bytearray(rows * kind.itemsize))


def roomy_table(rows: int, kind: np.dtype) -> np.ndarray:
    """As `np.zeros`, for room that is seldom needed: a page takes memory only once written."""
    return np.ndarray(rows, kind, mmap.mmap(-1, rows * kind.itemsize, mmap.MAP_PRIVATE))


def copied(table: np.ndarray) -> np.ndarray:
    """As `table.copy()`, in a third of the time."""
    return np.ndarray(len(table), table.dtype, bytearray(table.tobytes()))
