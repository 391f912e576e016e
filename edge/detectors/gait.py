"""Crowd features: things that glide or move wildly among walkers, found by K-ary tree hashing."""

import math

import numpy as np

from edge.alerts.finding import Finding
from edge.config.detect import Detect
from edge.core.kinds import Kind
from edge.detectors.base import Scorer, checked
from edge.detectors.candidates import candidate_table, offer
from edge.detectors.object_state import state_table
from edge.detectors.running_score import (
    AVERAGE,
    SPOT,
    SPOT_PAUSE,
    SPOTS,
    average,
    fade_spots,
    highest_spot,
    stir_spots,
)
from edge.formats.bundle import Arrays
from edge.jit import inlined, kernel
from edge.vision.gait import LEVELS, SWING, travels
from edge.vision.observation import Observation

GRID = SPOTS  # places across and down
# A description is levels: the four of `gait` against what is usual at the place, then these.
USUAL, SIZE, BUILD = 4, 5, 6  # the usual swing there; the count of edges; width over height
FEATURES = 7
TREES, DEPTH, BRANCHES = 32, 4, 4
LEAVES = BRANCHES**DEPTH  # a leaf's number is one byte
MIN_ODDS = -0.3  # so that one step among walkers does not undo many that glided
RATE = 0.15  # of the moving average of an object's score, for each step
HALF_TRUST_EDGES = 6  # a smaller thing that glides may be a head or a bag; its odds count less
# A body that moves wildly keeps breaking up into new parts, so each adds to the odds of flailing.
NEW_SECONDS, NEW_ODDS = 0.3, 0.3
# Those odds, summed over a spot's parts and over seconds, that score 1. Crowds, and people who
# stand and gesture, reach about 1.2.
FLAIL_LIMIT = 1.8
FLAIL_POWER = 0.75  # below 1, or an event's first seconds would rank as ordinary
GLIDING, FLAILING, MARKED = CLASSES = range(3)  # each is told from the ordinary by its own trees
FINDINGS: tuple[tuple[Kind, str], ...] = (
    ("unusual_object", "gliding, as on wheels, among walkers"),
    ("unusual_movement", "moving wildly, as in dancing or throwing"),
    ("unusual_object", "like one that was marked as rare"),
)

LAYOUT = {
    "usual": (np.float32, (GRID, GRID, USUAL)),
    "walked": (np.bool_, (GRID, GRID)),  # where people pass; nothing is judged elsewhere
    # Each level's least rank under each of the hashes.
    "ranks": (np.uint8, (len(CLASSES), FEATURES, LEVELS, TREES * DEPTH)),
    "odds": (np.float32, (len(CLASSES), TREES, LEAVES)),  # log odds against ordinary
}


class GaitScorer(Scorer):
    def __init__(self, arrays: Arrays, settings: Detect) -> None:
        usual, walked, ranks, odds = checked(arrays, LAYOUT)
        self._model = usual, walked, ranks, odds
        taught = ranks[MARKED].any()  # no marks leave no trees
        self._state = (
            state_table(AVERAGE),
            state_table(SPOT, SPOTS**2),
            state_table(AVERAGE) if taught else state_table(AVERAGE, 0),
        )
        self._found = candidate_table()
        self._until = self._last = -math.inf

    def judge(self, observation: Observation, floor: float) -> list[Finding]:
        parts, time = observation.parts, observation.time
        if len(parts):
            self._until = time + SPOT_PAUSE
        elif time > self._until:
            return []
        elapsed, self._last = abs(time - self._last), time
        count = _judge(parts, time, elapsed, *self._model, *self._state, floor, self._found)
        findings = []
        for score, since, part, cause, _, *box in self._found[:count].tolist():
            kind, reason = FINDINGS[cause]
            findings.append(
                Finding(kind, score, tuple(box), reason, since, part, stationary=cause == FLAILING)
            )
        return findings


@inlined
def _within(value: float, count: int) -> int:
    return min(max(int(value), 0), count - 1)


@inlined
def _cell(one: np.record) -> tuple[int, int]:
    across, down = (one.box[0] + one.box[2]) / 2, (one.box[1] + one.box[3]) / 2
    return _within(down * GRID, GRID), _within(across * GRID, GRID)


@kernel
def describe(parts: np.ndarray, usual: np.ndarray) -> np.ndarray:
    levels = np.empty((len(parts), FEATURES), np.uint8)
    for index in range(len(parts)):
        one, out = parts[index], levels[index]
        left, top, right, bottom = one.box[0], one.box[1], one.box[2], one.box[3]
        here = usual[_cell(one)]
        for feature in range(len(here)):
            out[feature] = _within(one.gait[feature] - here[feature] + LEVELS / 2, LEVELS)
        out[USUAL] = _within(here[SWING], LEVELS)
        out[SIZE] = _within(4 * math.log2(max(one.edges, 1)), LEVELS)
        out[BUILD] = _within(LEVELS * (right - left) / (right - left + bottom - top + 1e-6), LEVELS)
    return levels


@inlined
def _sign(levels: np.ndarray, ranks: np.ndarray, signature: np.ndarray) -> None:
    """Fill in one description's MinHash signature."""
    for number in range(len(signature)):
        signature[number] = BRANCHES - 1
    for feature in range(FEATURES):
        own = ranks[feature, levels[feature]]
        for number in range(len(signature)):
            signature[number] = min(signature[number], own[number])


@inlined
def _leaf(signature: np.ndarray, tree: int) -> int:
    """The signature spells the path from the tree's root."""
    leaf = 0
    for depth in range(DEPTH):
        leaf = leaf * BRANCHES + signature[depth * TREES + tree]
    return leaf


@kernel
def leaves_of(levels: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """Each description's leaf in each tree."""
    leaves = np.empty((len(levels), TREES), np.uint8)
    signature = np.empty(TREES * DEPTH, np.uint8)
    for index in range(len(levels)):
        _sign(levels[index], ranks, signature)
        for tree in range(TREES):
            leaves[index, tree] = _leaf(signature, tree)
    return leaves


@inlined
def _odds(levels: np.ndarray, ranks: np.ndarray, odds: np.ndarray, signature: np.ndarray) -> float:
    """One description's mean over one class's trees. `signature` is room to work in."""
    _sign(levels, ranks, signature)
    total = np.float32(0)
    for tree in range(TREES):
        total += odds[tree, _leaf(signature, tree)]
    return max(float(total) / TREES, MIN_ODDS)


@inlined
def _flailing(
    one: np.record, levels: np.ndarray, ranks: np.ndarray, odds: np.ndarray, room: np.ndarray
) -> float:
    """What a part adds to its spot. One that keeps its course takes away."""
    if travels(one):
        return MIN_ODDS / FLAIL_LIMIT
    if not one.solidity:
        return 0.0
    own = _odds(levels, ranks, odds, room) if one.gait[SWING] else 0.0
    return (max(own, 0) + NEW_ODDS * (one.age < NEW_SECONDS)) / FLAIL_LIMIT


@kernel
def _judge(
    parts: np.ndarray,
    time: float,
    elapsed: float,
    usual: np.ndarray,
    walked: np.ndarray,
    ranks: np.ndarray,
    odds: np.ndarray,
    gliding: np.ndarray,
    spots: np.ndarray,
    marked: np.ndarray,
    floor: float,
    found: np.ndarray,
) -> int:
    """Add a step to the three running scores. Counts the candidates in `found`."""
    descriptions, room = describe(parts, usual), np.empty(TREES * DEPTH, np.uint8)
    fade_spots(spots, elapsed)
    count = 0
    for row, one in enumerate(parts):
        levels = descriptions[row]
        stir_spots(spots, one, _flailing(one, levels, ranks[FLAILING], odds[FLAILING], room), time)
        trust = one.edges / (one.edges + HALF_TRUST_EDGES)
        for cause, averages in ((GLIDING, gliding), (MARKED, marked)):
            if len(averages):
                oddness = np.nan
                if one.gait[SWING] and walked[_cell(one)]:
                    oddness = trust * _odds(levels, ranks[cause], odds[cause], room)
                score, since = average(averages, one.id, time, oddness, RATE)
                count = offer(found, count, floor, score, one, since, cause, row)
    best, lead = highest_spot(spots, walked, time)
    if best >= 0:
        spot = spots[best]
        count = offer(found, count, floor, lead**FLAIL_POWER, spot, spot.since, FLAILING, best)
    return count


SCORER = GaitScorer
