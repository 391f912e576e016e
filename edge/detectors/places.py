"""Labels and places: a whole object that travels where things like it do not go."""

import math

import numpy as np

from edge.alerts.finding import Finding
from edge.config.detect import Detect
from edge.core.kinds import LABELS, Kind
from edge.detectors.base import Scorer, checked
from edge.detectors.candidates import candidate_table, offer
from edge.detectors.movement import strings
from edge.detectors.movement.strings import MIN_SPEED
from edge.detectors.movement.subjects import (
    AMONG_PEOPLE_REASON,
    PERSON,
    VEHICLE,
    block_at,
    outpaces_walking,
)
from edge.detectors.object_state import KEY, find_row, has_jumped, state_table
from edge.detectors.running_score import FADED
from edge.formats.bundle import Arrays
from edge.jit import bare, inlined
from edge.vision.observation import STEP_SECONDS, Observation
from edge.vision.tracking.state import MAX_TRACKS

GRID = 24  # cells across and down
# What a cell is to a label.
ORDINARY, FIRST, AMONG_PEOPLE, AMONG_VEHICLES, UNVISITED = range(5)
CREEPS, CLOSE = 5, 6  # further causes of a finding, for which nobody need travel
FINDINGS: dict[int, tuple[Kind, str]] = {
    FIRST: ("unusual_object", "passing where none has been seen before"),
    AMONG_PEOPLE: ("unusual_object", AMONG_PEOPLE_REASON),
    AMONG_VEHICLES: ("unusual_object", "going where only vehicles go"),
    UNVISITED: ("unusual_movement", "moving where nobody ordinarily goes"),
    CREEPS: ("unusual_movement", "moving where nobody ordinarily goes"),
    CLOSE: ("unusual_movement", "staying much closer to the camera than people ordinarily come"),
}
# Picture widths of travel out of place that score 1. Wrong labels lasted for up to 0.36.
FAR = 0.45
FADE = 0.85  # the share of the evidence that is kept at each step in an ordinary place
ARRIVED = 0.125  # of the picture: a track that has not come so far may be foliage or light
# Picture widths a second. Somebody who climbs or rummages moves slower than this, on average, and
# need not travel to be reported. A web that swings is faster.
CREEPING = 0.03
WHOLE = 0.75  # of people's height there: a shorter track is a piece, and its middle is not theirs
CLOSE_SECONDS = 2.0  # near the lens, that score 1: somebody who only passes is gone sooner
# A web or dappled light merges with what passes into a large track with a label. Its box jumps at
# more than this share of its steps, and the parts in it cover less than this share of it.
MAX_JUMPS, MIN_COVER = 0.15, 0.45
# For so long after a stream starts, the background holds the vehicles of its first frame. They are
# then tracked in pieces, and a narrow piece is taken for a person or a cyclist.
SETTLING_SECONDS = 4.0

LAYOUT = {
    "cells": (np.uint8, (len(LABELS), GRID, GRID)),
    "patience": (np.float32, ()),  # seconds of movement in UNVISITED cells that score 1
    "heights": (np.float32, (strings.GRID, strings.GRID)),  # of people; 0 if too few were seen
    "close": (np.float32, ()),  # of the picture's height: a person this tall is near the lens
}
STATE = np.dtype(
    [
        *KEY,
        ("since", "f8"),  # when it last had next to no evidence
        ("origin", "f4", 4),  # its box when it was first seen
        ("centre", "f4", 2),  # in picture widths, at the last step
        ("jumps", "f4"),  # of its box, less MAX_JUMPS for each step
        ("reach", "f4"),  # the furthest that it has been from there
        ("travel", "f4", 2),  # out of place; as a vector, so that swaying cancels
        ("seconds", "f4"),  # of movement in UNVISITED cells
        ("path", "f4"),  # the length of that movement
        ("cell", "i4"),  # what the last cell in which it was out of place is to it
        ("close", "f4"),  # seconds spent near the lens
    ]
)


class PlacesScorer(Scorer):
    """Finds a vehicle on a footpath, a walker on a road, and the first of a kind."""

    def __init__(self, arrays: Arrays, settings: Detect) -> None:
        cells, patience, heights, close = checked(arrays, LAYOUT)
        if cells.max() > UNVISITED or not patience > 0:
            raise ValueError("a value is out of range")
        self._model = cells, float(patience), heights, float(close)
        self._states, self._found = state_table(STATE, 2 * MAX_TRACKS), candidate_table()
        self._settled = math.inf

    def judge(self, observation: Observation, floor: float) -> list[Finding]:
        self._settled = min(self._settled, observation.time + SETTLING_SECONDS)
        if not len(observation.tracks):
            return []
        seen = observation.tracks, observation.parts, observation.time, observation.aspect
        count = _weigh(*seen, *self._model, self._settled, self._states, floor, self._found)
        findings = []
        for score, since, track, cause, _, *box in self._found[:count].tolist():
            (kind, reason), stays = FINDINGS[cause], cause >= CREEPS
            findings.append(
                Finding(kind, score, tuple(box), reason, since, track=track, stationary=stays)
            )
        return findings


@inlined
def _add_step(state: np.record, track: np.record, cell: int) -> None:
    vx, vy = track.velocity[0], track.velocity[1]
    speed = math.hypot(vx, vy)
    if speed < MIN_SPEED:
        return
    if cell == ORDINARY:
        state.travel[0] *= FADE
        state.travel[1] *= FADE
        state.seconds *= FADE
        state.path *= FADE
        return
    state.cell = cell
    if cell == UNVISITED:
        state.seconds += STEP_SECONDS
        state.path += speed * STEP_SECONDS
    else:
        state.travel[0] += vx * STEP_SECONDS
        state.travel[1] += vy * STEP_SECONDS


@inlined
def _shift(old: np.ndarray, new: np.ndarray) -> float:
    """How far a box has moved. Both of its ends must: light on a wall only grows and shrinks."""
    squares = 0.0
    for axis in range(2):
        low, high = new[axis] - old[axis], new[axis + 2] - old[axis + 2]
        squares += min(low * low, high * high) * (low * high > 0)
    return math.sqrt(squares)


@inlined
def _area(box: np.ndarray) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])


@inlined
def _cover(track: np.record, parts: np.ndarray) -> float:
    """The area of its parts, as a share of its own."""
    covered = 0.0
    for part in parts:
        covered += _area(part.box) * (part.track == track.id)
    return covered / _area(track.box)


@bare
def _weigh(
    tracks: np.ndarray,
    parts: np.ndarray,
    time: float,
    aspect: float,
    cells: np.ndarray,
    patience: float,
    heights: np.ndarray,
    close: float,
    settled: float,
    states: np.ndarray,
    floor: float,
    found: np.ndarray,
) -> int:
    """Add a step to each track's evidence. Counts the candidates in `found`."""
    count = 0
    for index, track in enumerate(tracks):
        own, new = find_row(states, track.id, time)
        state = states[own]
        x, y = (track.box[0] + track.box[2]) / 2, (track.box[1] + track.box[3]) / 2
        if new:
            for side in range(4):
                state.origin[side] = track.box[side]
            state.reach = state.travel[0] = state.travel[1] = state.seconds = state.path = 0
            state.close, state.jumps, state.centre[0] = 0, -1, np.nan
        state.jumps += has_jumped(state.centre, track, aspect) - MAX_JUMPS
        state.seen = time
        state.reach = max(state.reach, _shift(state.origin, track.box))
        row, column = min(max(int(y * GRID), 0), GRID - 1), min(max(int(x * GRID), 0), GRID - 1)
        cell = cells[min(track.label, len(cells) - 1), row, column]
        piece = cell == FIRST and time - track.age < settled
        among = cell == AMONG_VEHICLES or (piece and cells[VEHICLE, row, column] == ORDINARY)
        if among and outpaces_walking(track.velocity, track, aspect):
            cell = ORDINARY
        height = track.box[3] - track.box[1]
        if cell != UNVISITED or height >= WHOLE * heights[block_at(track.box)]:
            _add_step(state, track, cell)
        if height < close:
            state.close *= FADE
        elif track.label == PERSON and _cover(track, parts) >= MIN_COVER:
            state.close += STEP_SECONDS
        believed = state.jumps <= 0
        travelled = believed * math.hypot(state.travel[0], state.travel[1]) / FAR
        lingered = state.seconds / patience
        if new or max(travelled, lingered, state.close) < 1 - FADE:
            state.since = time
        score, cause = believed * state.close / CLOSE_SECONDS, CLOSE
        moving = math.hypot(track.velocity[0], track.velocity[1]) >= MIN_SPEED
        astray = max(travelled, lingered * (state.reach >= ARRIVED))
        if moving and astray > score:
            creeps = state.cell == UNVISITED and state.path < CREEPING * state.seconds
            score, cause = astray, CREEPS if creeps else state.cell
        if score > FADED:
            count = offer(found, count, floor, score, track, state.since, cause, index)
    return count


SCORER = PlacesScorer
