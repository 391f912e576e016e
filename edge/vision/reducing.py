"""Bringing a frame down to the size at which it is analysed."""

import cv2
import numpy as np
from numpy.lib.stride_tricks import as_strided

from edge.jit import bare, inlined
from edge.jit.intrinsics import scratch
from edge.vision.halving import halve_row, square_sum

LONG_SIDE = 320  # pixels, about, of the picture that is analysed
MIN_SIDE = 64  # a smaller picture is stretched to this, to leave the patches room
OWN_FACTORS = range(2, 17)  # OpenCV is slow at these, and a square's sum fits 16 bits
SAME_SHAPE = 0.03  # relative difference in aspect that is only cropping, as of 1088 rows to 1080


def reduce(gray: np.ndarray, aspect: float | None = None) -> np.ndarray:
    """The picture that is analysed. If given, `aspect` is its height over its width."""
    small = _shrink(gray)
    if aspect is None or is_same_shape(gray.shape[0] / gray.shape[1], aspect):
        return small
    width = min(LONG_SIDE, max(gray.shape)) / max(aspect, 1)
    return cv2.resize(small, [max(round(side), MIN_SIDE) for side in (width, width * aspect)])


def is_same_shape(aspect: float, other: float) -> bool:
    return abs(aspect / other - 1) <= SAME_SHAPE


def _shrink(gray: np.ndarray) -> np.ndarray:
    """The picture shrunk by a whole factor, which is cheap: each pixel is the mean of a square."""
    height, width = gray.shape
    factor = max(round(max(height, width) / LONG_SIDE), 1)
    shape = (max(height // factor, MIN_SIDE), max(width // factor, MIN_SIDE))
    if shape == gray.shape:
        plain = gray.flags.c_contiguous and gray.flags.writeable  # another kind would compile anew
        return gray if plain else gray.copy()
    pitch, step = gray.strides
    if factor in OWN_FACTORS and min(shape) > MIN_SIDE and step == 1 and pitch >= width:
        # A decoder may pad its rows. Seen as one run of bytes they need no copy, and vectorise.
        size = (height - 1) * pitch + width
        pixels = gray.reshape(size) if pitch == width else as_strided(gray, (size,), (1,))
        pixels.setflags(write=False)  # either kind would do, but each would be compiled
        small = np.empty(shape, np.uint8)
        _average_squares(pixels, pitch, factor, small)
        return small
    whole = gray[: shape[0] * factor, : shape[1] * factor]
    return cv2.resize(whole, shape[::-1], interpolation=cv2.INTER_AREA)


@inlined
def _sum_rows(pixels: np.ndarray, pitch: int, rows: int, sums: np.ndarray) -> None:
    """Sum each column, or each pair of columns if the number of `rows` is even."""
    sums[:] = 0
    for row in range(0, rows, 2 - rows % 2):
        line, below = pixels[row * pitch :], pixels[(row + 1) * pitch :]
        if rows % 2:
            for x in range(len(sums)):
                sums[x] += line[x]
        else:
            for x in range(len(sums)):
                sums[x] += square_sum(line, below, x)


@inlined
def _average_runs(sums: np.ndarray, run: int, share: int, out: np.ndarray) -> None:
    for x in range(len(out)):
        total = np.uint32(0)
        for offset in range(run):
            total = np.uint32(total + sums[np.uint64(x * run + offset)])
        out[x] = np.uint32(total * np.uint32(share) + np.uint32(1 << 19)) >> 20


@bare
def _average_squares(pixels: np.ndarray, pitch: int, factor: int, small: np.ndarray) -> None:
    run, share = factor if factor % 2 else factor // 2, (1 << 20) // factor**2
    sums = scratch(small.shape[1] * run, np.uint16)
    for y in range(len(small)):
        top = pixels[y * factor * pitch :]
        if factor == 2:
            halve_row(top, top[pitch:], small[y], 2)
            continue
        _sum_rows(top, pitch, factor, sums)
        if run == 2:  # only a constant run becomes vector code: these two serve 720p and 1080p
            _average_runs(sums, 2, share, small[y])
        elif run == 3:
            _average_runs(sums, 3, share, small[y])
        else:
            _average_runs(sums, run, share, small[y])
