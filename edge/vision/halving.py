"""Halving a picture, a row at a time."""

import numpy as np

from edge.jit import inlined


@inlined
def square_sum(upper: np.ndarray, lower: np.ndarray, x: int) -> int:
    """The sum of the four pixels that become the one at `x`."""
    return upper[2 * x] + upper[2 * x + 1] + lower[2 * x] + lower[2 * x + 1]


@inlined
def halve_row(upper: np.ndarray, lower: np.ndarray, out: np.ndarray, bias: int) -> None:
    """Fill `out` with the means of squares of four. A `bias` of 2 rounds them; 0 rounds down."""
    for x in range(len(out)):
        out[x] = square_sum(upper, lower, x) + bias >> 2
