"""Crowd features: objects that glide or flail where things walk, found by K-ary tree hashing."""

import math

import numpy as np

from edge.alerts import Kind
from edge.detectors.base import Arrays, Finding, checked
from edge.detectors.tally import Tally
from edge.settings import Detect
from edge.vision.gait import LEVELS, SWING
from edge.vision.jit import inlined, kernel
from edge.vision.observation import Observation

GRID = 12  # places across and down
# A description is levels: the four of `gait` against what is usual at the place, then these.
USUAL, SIZE, BUILD = 4, 5, 6  # the usual swing there; the count of edges; width over height
FEATURES = 7
TREES, DEPTH, BRANCHES = 16, 4, 4
LEAVES = BRANCHES**DEPTH
RATE = 0.25  # the share of an object's score that a step renews
CAUSES: tuple[tuple[Kind, str], ...] = (
    ("unusual_object", "gliding, as on wheels, where others walk"),
    ("unusual_movement", "moving its limbs far more than its progress needs"),
    ("unusual_object", "built and moving like one that was marked as rare"),
)
LAYOUT = {
    "usual": (np.float32, (GRID, GRID, USUAL)),
    # For each level of each feature, its least rank under each of the hashes.
    "ranks": (np.uint8, (FEATURES, LEVELS, TREES * DEPTH)),
    "odds": (np.float32, (TREES, LEAVES, len(CAUSES))),  # log odds of each cause against ordinary
}


class GaitScorer:
    def __init__(self, arrays: Arrays, settings: Detect) -> None:
        self._model = checked(arrays, LAYOUT)
        self._tally = Tally(RATE, CAUSES)

    def judge(self, observation: Observation, floor: float) -> list[Finding]:
        objects, tally = observation.objects, self._tally
        if len(objects):
            _judge(objects, *self._model, tally.oddness, tally.cause)
        return tally.findings(objects, observation.time, floor)


@inlined
def _within(value: float, count: int) -> int:
    return min(max(int(value), 0), count - 1)


@kernel
def describe(objects: np.ndarray, usual: np.ndarray) -> np.ndarray:
    levels = np.empty((len(objects), FEATURES), np.uint8)
    for index in range(len(objects)):
        one, out = objects[index], levels[index]
        left, top, right, bottom = one.box[0], one.box[1], one.box[2], one.box[3]
        here = usual[
            _within((top + bottom) / 2 * GRID, GRID), _within((left + right) / 2 * GRID, GRID)
        ]
        for feature in range(len(here)):
            out[feature] = _within(one.gait[feature] - here[feature] + LEVELS / 2, LEVELS)
        out[USUAL] = _within(here[SWING], LEVELS)
        out[SIZE] = _within(4 * math.log2(max(one.edges, 1)), LEVELS)
        out[BUILD] = _within(LEVELS * (right - left) / (right - left + bottom - top + 1e-6), LEVELS)
    return levels


@kernel
def leaves_of(levels: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """Each description's leaf in each tree. Its MinHash signature spells the path from the root."""
    leaves = np.zeros((len(levels), TREES), np.int64)
    signature = np.empty(TREES * DEPTH, np.uint8)
    for index in range(len(levels)):
        signature[:] = BRANCHES - 1
        for feature in range(FEATURES):
            own = ranks[feature, levels[index, feature]]
            for number in range(len(signature)):
                signature[number] = min(signature[number], own[number])
        for depth in range(DEPTH):
            for tree in range(TREES):
                leaves[index, tree] = (
                    leaves[index, tree] * BRANCHES + signature[depth * TREES + tree]
                )
    return leaves


@kernel
def _judge(
    objects: np.ndarray,
    usual: np.ndarray,
    ranks: np.ndarray,
    odds: np.ndarray,
    oddness: np.ndarray,
    cause: np.ndarray,
) -> None:
    leaves = leaves_of(describe(objects, usual), ranks)
    for index in range(min(len(objects), len(oddness))):
        best = -math.inf
        for candidate in range(odds.shape[2]):
            total = 0.0
            for tree in range(TREES):
                total += odds[tree, leaves[index, tree], candidate]
            if total > best:
                best, cause[index] = total, candidate
        oddness[index] = best / TREES if objects[index].gait[SWING] else np.nan
