"""Comparing boxes: left, top, right, bottom along the last axis."""

import numpy as np
from numpy.typing import ArrayLike


def overlaps(first: ArrayLike, second: ArrayLike) -> np.ndarray:
    """Intersection over union, from 0 to 1. The two broadcast against each other."""
    a, b = np.asarray(first), np.asarray(second)
    sides = np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])
    shared = sides.clip(0).prod(axis=-1)
    areas = (a[..., 2:] - a[..., :2]).prod(axis=-1) + (b[..., 2:] - b[..., :2]).prod(axis=-1)
    return shared / np.maximum(areas - shared, 1e-12)
