"""What is usual in each block: which ways things go, and how fast."""

import numpy as np
from scipy.ndimage import convolve1d, gaussian_filter

from edge.strings import GRID, HEADINGS, LEAST_SPEED, USUAL
from edge.vision.observation import STEP_SECONDS
from edge_tools.training.tracks import centres, speeds

WHOLE_EDGES = 10  # an object of fewer edges counts as that much of one: it is often a part
NEW_WEIGHT = 0.3  # as is one at its first step
MOST_PACE_STEPS = 50_000  # more add time and no accuracy
ALONG = (-1.5, -0.75, 0, 0.75, 1.5)  # blocks: a step also speaks for the way before and after it
ENOUGH = 3.0  # passes, all one way, that show a place to be one-way
TWO_WAY_ENOUGH = 40.0  # so many more in a scene that is otherwise wholly two-way
PACE_QUANTILE, BRISK_QUANTILE = 0.5, 0.85
LEAST_SPREAD = 0.25  # in log speed: however even the footage, real traffic varies by this much
SMOOTHING = 0.7  # blocks over which pace is pooled
PRIOR_STEPS = 12.0  # a block's own steps outweigh the scene's perspective beyond so many
ROUNDS = 8  # of reweighting, which turns least squares into a quantile


def fit_usual(objects: np.ndarray, aspect: float) -> np.ndarray:
    usual = np.zeros((GRID, GRID, HEADINGS), USUAL)
    usual["spread"] = LEAST_SPREAD
    moving = objects[speeds(objects) >= LEAST_SPEED]
    if len(moving):
        _fit_pace(usual, moving[:: len(moving) // MOST_PACE_STEPS + 1])
    return with_traffic_of(usual, objects, aspect)


def _weights(objects: np.ndarray) -> np.ndarray:
    return np.minimum(objects["edges"] / WHOLE_EDGES, 1) * np.where(objects["age"], 1, NEW_WEIGHT)


def corners(places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The four blocks around each place (as row * GRID + column) and its share in each."""
    along = (places * GRID - 0.5).clip(0, GRID - 1)
    first = along.astype(int).clip(max=GRID - 2)
    x, y = (along - first).T
    blocks = (first[:, 1] * GRID + first[:, 0])[:, None] + [0, 1, GRID, GRID + 1]
    return blocks, np.c_[(1 - x) * (1 - y), x * (1 - y), (1 - x) * y, x * y]


def angles(objects: np.ndarray) -> np.ndarray:
    return np.arctan2(objects["velocity"][:, 1], objects["velocity"][:, 0]).astype(float)


def headings(objects: np.ndarray) -> np.ndarray:
    return np.rint(angles(objects) * HEADINGS / (2 * np.pi)).astype(int) % HEADINGS


def with_traffic_of(usual: np.ndarray, objects: np.ndarray, aspect: float) -> np.ndarray:
    """`usual` with these objects' passes, counted by distance so that a queue adds nothing."""
    usual, moving = usual.copy(), objects[speeds(objects) >= LEAST_SPEED]
    velocity = moving["velocity"] / [1, aspect]
    speed = np.hypot(*velocity.T)
    amounts = np.minimum(speed * STEP_SECONDS * GRID, 1) * _weights(moving) / len(ALONG)
    passes = np.zeros(usual.shape)
    for along in ALONG:
        blocks, shares = corners(centres(moving) + velocity / speed[:, None] * along / GRID)
        cells = blocks * HEADINGS + headings(moving)[:, None]
        counted = np.bincount(cells.ravel(), (shares * amounts[:, None]).ravel(), usual.size)
        passes += counted.reshape(usual.shape)
    usual["traffic"] = passes.sum(axis=2, keepdims=True)
    usual["passes"] = convolve1d(passes, [0.5, 1, 1, 1, 0.5], axis=2, mode="wrap")
    both_ways = np.minimum(usual["passes"], np.roll(usual["passes"], HEADINGS // 2, axis=2))
    usual["enough"] = ENOUGH + TWO_WAY_ENOUGH * both_ways.sum() / max(usual["passes"].sum(), 1e-6)
    return usual


def _terms(places: np.ndarray, angle: np.ndarray) -> np.ndarray:
    """Perspective: speed in the picture changes with place, and with the line of travel."""
    return np.c_[np.ones(len(angle)), places - 0.5, np.cos(2 * angle), np.sin(2 * angle)]


def _fit_pace(usual: np.ndarray, moving: np.ndarray) -> None:
    """A quantile of log speed: one plane for the scene, bent wherever a block has evidence.

    Steps count by the distance that they cover, or a queue would make free traffic look fast.
    """
    weights, (blocks, shares) = _weights(moving) * speeds(moving), corners(centres(moving))
    terms, logs = _terms(centres(moving), angles(moving)), np.log(speeds(moving))

    def pooled(values: np.ndarray, trust: np.ndarray) -> np.ndarray:
        def blurred(amounts: np.ndarray) -> np.ndarray:
            summed = np.bincount(blocks.ravel(), (shares * amounts[:, None]).ravel(), GRID**2)
            return gaussian_filter(summed.reshape(GRID, GRID), SMOOTHING, mode="constant").ravel()

        return blurred(values * trust) / (blurred(trust) + PRIOR_STEPS * trust.mean() / 4)

    def quantile(share: float) -> np.ndarray:
        trust = weights
        for _ in range(ROUNDS):
            ridge = np.diag([1e-6, 0.2, 0.2, 5, 5]) * trust.mean()
            plane = np.linalg.solve((terms.T * trust) @ terms + ridge, (terms.T * trust) @ logs)
            bend = pooled(logs - terms @ plane, trust)
            rest = logs - terms @ plane - (bend[blocks] * shares).sum(axis=1)
            trust = weights * np.where(rest > 0, share, 1 - share) / np.maximum(abs(rest), 0.05)
        row, column, heading = np.indices(usual.shape).reshape(3, -1)
        grid = _terms((np.c_[column, row] + 0.5) / GRID, heading * 2 * np.pi / HEADINGS)
        return (grid @ plane + bend[row * GRID + column]).reshape(usual.shape)

    usual["pace"] = quantile(PACE_QUANTILE)
    usual["spread"] = np.maximum(quantile(BRISK_QUANTILE) - usual["pace"], LEAST_SPREAD)
