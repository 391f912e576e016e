"""Statistics over a square grid of places, in which each cell borrows from those around it."""

import numpy as np
from scipy.ndimage import gaussian_filter

Cells = tuple[np.ndarray, ...]  # the row and the column of each value


def shared(sums: np.ndarray, spread: float) -> np.ndarray:
    """Each cell of the first two axes, plus a share of those within about `spread` cells."""
    return gaussian_filter(sums, spread, axes=(0, 1)) * 2 * np.pi * spread**2


def place_sums(cells: Cells, values: np.ndarray, grid: int, spread: float) -> np.ndarray:
    sums = np.bincount(np.ravel_multi_index(cells, (grid, grid)), values, grid**2)
    return shared(sums.reshape(grid, grid).astype(float), spread)


def place_means(
    cells: Cells, values: np.ndarray, grid: int, spread: float, prior: float
) -> np.ndarray:
    """The mean near each cell, as if `prior` more at the overall mean had been seen there."""
    counts = place_sums(cells, np.ones(len(values)), grid, spread)
    return (place_sums(cells, values, grid, spread) + prior * values.mean()) / (counts + prior)
