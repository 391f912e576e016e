"""What is usual in each block: which ways things go, and how fast."""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import convolve1d, gaussian_filter, uniform_filter
from scipy.sparse import csr_array

from edge.detectors.movement.strings import (
    GRID,
    HEADINGS,
    MIN_SPEED,
    ONE_WAY,
    STRAY_PASSES,
    USUAL,
    log_size,
)
from edge.vision.observation import STEP_SECONDS
from edge_tools.training.histories import centres, speeds

WHOLE_EDGES = 10  # an object of fewer edges counts as that much of one: it is often a part
NEW_WEIGHT = 0.3  # as is one at its first step
MAX_PACE_STEPS = 50_000  # more add time and no accuracy
ALONG = (-1.5, -0.75, 0, 0.75, 1.5)  # blocks: a step also speaks for the way before and after it
ENOUGH = 3.0  # passes, all one way, that show a place to be one-way
TWO_WAY_ENOUGH = 40.0  # so many more in a scene that is otherwise wholly two-way
# The briskest traffic of a block is so many passes, within these shares of all: the longer the
# footage, the rarer the lorry or jogger that counts as ordinary.
BRISK_PASSES, BRISK_SHARE = 2.0, (0.015, 0.15)
MIN_SPREAD = 0.25  # in log speed: however even the footage, real traffic varies by this much
SMOOTHING = 0.7  # blocks over which pace is pooled
EXCESSES = np.arange(MIN_SPREAD, 2, 0.02)  # the spreads that are tried
PRIOR_STEPS = 8.0  # a block's own steps outweigh the scene's perspective beyond so many
PRIOR_PASSES = 1.0  # and its own spread that of the scene
STIFFNESS = (0, 1e-4, 1e-4, 0.05, 0.05, 0.005)  # a term must vary more than this to be believed
LANE_TURN = 0.15  # of a circle: headings this near share their pace; the opposite lane does not
CLOSE = 0.05  # in log speed: steps nearer than this to the median all pull on it alike
ROUNDS = 8  # of reweighting, which turns least squares into a median


def fit_usual(parts: np.ndarray, aspect: float) -> np.ndarray:
    usual = np.zeros((GRID, GRID, HEADINGS), USUAL)
    usual["spread"] = MIN_SPREAD
    return with_traffic_of(with_pace_of(usual, parts), parts, aspect)


def with_pace_of(usual: np.ndarray, parts: np.ndarray) -> np.ndarray:
    """`usual` with the pace of these parts, if any of them moves."""
    usual, moving = usual.copy(), parts[speeds(parts) >= MIN_SPEED]
    if len(moving):
        _fit_pace(usual, moving[:: len(moving) // MAX_PACE_STEPS + 1])
    return usual


def median_plane(
    terms: np.ndarray, values: np.ndarray, weights: np.ndarray, stiffness: Sequence[float]
) -> np.ndarray:
    """The terms' coefficients in a weighted median regression."""
    trust = weights
    for _ in range(ROUNDS):
        plane = _plane(terms, values, trust, stiffness)
        trust = weights / np.maximum(abs(values - terms @ plane), CLOSE)
    return plane


def _plane(
    terms: np.ndarray, values: np.ndarray, weights: np.ndarray, stiffness: Sequence[float]
) -> np.ndarray:
    """Weighted ridge regression."""
    ridge = np.diag(stiffness) * weights.sum()
    return np.linalg.solve((terms.T * weights) @ terms + ridge, (terms.T * weights) @ values)


def _weights(parts: np.ndarray) -> np.ndarray:
    return np.minimum(parts["edges"] / WHOLE_EDGES, 1) * np.where(parts["age"], 1, NEW_WEIGHT)


def corners(places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The four blocks around each place (as row * GRID + column) and its share in each."""
    along = (places * GRID - 0.5).clip(0, GRID - 1)
    first = along.astype(int).clip(max=GRID - 2)
    x, y = (along - first).T
    blocks = (first[:, 1] * GRID + first[:, 0])[:, None] + [0, 1, GRID, GRID + 1]
    return blocks, np.c_[(1 - x) * (1 - y), x * (1 - y), (1 - x) * y, x * y]


def angles(parts: np.ndarray) -> np.ndarray:
    return np.arctan2(parts["velocity"][:, 1], parts["velocity"][:, 0]).astype(float)


def headings(parts: np.ndarray) -> np.ndarray:
    return np.rint(angles(parts) * HEADINGS / (2 * np.pi)).astype(int) % HEADINGS


def with_traffic_of(usual: np.ndarray, parts: np.ndarray, aspect: float) -> np.ndarray:
    """`usual` with these objects' passes, counted by distance so that a queue adds nothing."""
    usual, moving = usual.copy(), parts[speeds(parts) >= MIN_SPEED]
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
    usual["enough"][_against_neighbours(usual)] = 0
    return usual


def _against_neighbours(usual: np.ndarray) -> np.ndarray:
    """By block and heading: whether the blocks around it have ample traffic, all the other way.

    The edge of a one-way lane then needs no traffic of its own to tell a wrong way.
    """
    passes, traffic = (
        uniform_filter(usual[column], 3, mode="constant", axes=(0, 1)).clip(0)
        for column in ("passes", "traffic")
    )
    opposite = np.roll(passes, HEADINGS // 2, axis=2)
    unseen = passes < STRAY_PASSES * np.sqrt(traffic)
    return (traffic >= usual["enough"]) & unseen & (opposite >= ONE_WAY * traffic)


def _terms(places: np.ndarray, angle: np.ndarray) -> np.ndarray:
    """Perspective: speed in the picture changes with place, and with the line of travel."""
    return np.c_[np.ones(len(angle)), places - 0.5, np.cos(2 * angle), np.sin(2 * angle)]


def _pool(parts: np.ndarray) -> csr_array:
    """The matrix that sums a value for each object into the blocks around it, at its heading."""
    blocks, shares = corners(centres(parts))
    cells = blocks * HEADINGS + headings(parts)[:, None]
    rows = np.repeat(np.arange(len(parts)), blocks.shape[1])
    return csr_array((shares.ravel(), (cells.ravel(), rows)), (GRID**2 * HEADINGS, len(parts)))


def _near(sums: np.ndarray, turn: float) -> np.ndarray:
    """Sums pooled over nearby blocks, and over headings within about `turn` of each."""
    grid = sums.reshape(GRID, GRID, HEADINGS, -1)
    apart = abs(
        (np.arange(HEADINGS)[:, None] - np.arange(HEADINGS) + HEADINGS / 2) % HEADINGS
        - HEADINGS / 2
    )
    grid = np.exp(-((apart / HEADINGS / turn) ** 2)) @ grid
    return gaussian_filter(grid, SMOOTHING, mode="constant", axes=(0, 1)).reshape(sums.shape)


def _fit_pace(usual: np.ndarray, moving: np.ndarray) -> None:
    """The median of log speed: one plane for the scene, bent wherever a block has evidence.

    Steps count by the distance that they cover, or a queue would make free traffic look fast.
    """
    pool, logs = _pool(moving), np.log(speeds(moving))
    sizes = log_size(*(moving["box"][:, 2:] - moving["box"][:, :2]).T)
    terms = np.c_[_terms(centres(moving), angles(moving)), sizes]
    trust = crossed = _weights(moving) * speeds(moving) * STEP_SECONDS * GRID
    for _ in range(ROUNDS):
        plane = _plane(terms, logs, trust, STIFFNESS)
        rest = logs - terms @ plane
        bend = np.zeros(usual.size)
        for turn in (np.inf, LANE_TURN):  # the block as a whole, then each way through it
            weight = _near(pool @ trust, turn) + PRIOR_STEPS * trust.mean()
            more = _near(pool @ (rest * trust), turn) / weight
            bend, rest = bend + more, rest - pool.T @ more
        trust = crossed / np.maximum(abs(rest), CLOSE)
    row, column, heading = np.indices(usual.shape).reshape(3, -1)
    grid = _terms((np.c_[column, row] + 0.5) / GRID, heading * 2 * np.pi / HEADINGS)
    usual["pace"] = (grid @ plane[:-1] + bend).reshape(usual.shape)
    usual["bulk"] = plane[-1]
    usual["spread"] = _spreads(pool, rest, crossed).reshape(usual.shape)


def _spreads(pool: csr_array, excess: np.ndarray, crossed: np.ndarray) -> np.ndarray:
    """For each block, the excess over the usual pace that its briskest traffic reaches."""
    faster = _near(pool @ (crossed[:, None] * (excess[:, None] > EXCESSES)), np.inf)
    traffic = _near(pool @ crossed, np.inf)
    overall = crossed @ (excess[:, None] > EXCESSES) / crossed.sum()
    share = (faster + PRIOR_PASSES * overall) / (traffic + PRIOR_PASSES)[:, None]
    brisk = (BRISK_PASSES / (traffic + PRIOR_PASSES)).clip(*BRISK_SHARE)
    return EXCESSES[(share > brisk[:, None]).sum(axis=1).clip(max=len(EXCESSES) - 1)]
