"""Long patterns in a whole track's string of turns: what no three steps show.

A symbol is one stride, a fixed distance, so a slow turn and a quick one spell the same.
"""

import math

import numpy as np

from edge.detectors.base import checked
from edge.detectors.candidates import offer
from edge.detectors.movement.strings import GRID, MIN_SPEED
from edge.detectors.movement.subjects import CLASSES, PERSON, block_at, class_of
from edge.detectors.object_state import KEY, find_row, has_jumped, is_swerve, state_table
from edge.formats.bundle import Arrays
from edge.jit import bare, inlined, kernel
from edge.vision.observation import STEP_SECONDS, Observation
from edge.vision.tracking.state import MAX_TRACKS

LETTERS = "ALRBHX"
# No pattern holds a BREAK: a step at which the id may have passed to another object.
AHEAD, LEFT, RIGHT, BACK, HALT, BREAK = range(len(LETTERS))
NOTHING = -1  # a step that completes no stride
MAX_LENGTH = 20  # strides in a pattern

MIN_STRIDE = 0.03  # picture widths: several times the wobble of a walker
STRIDE_SIZES = 0.5  # of the side of a square of its area, if that is more
# Radians. A turn is spelt before it is complete, so that a wavering heading does not flicker.
TURN, TURN_FROM, BACK_FROM = math.radians(60), math.radians(45), math.radians(135)
BORDER = 0.01  # of the picture: what halts so near its side may have left, and another come in
TURN_BORDER = 0.03  # likewise for what turns, as its box never comes to rest against the side
MAX_RESIZE = 1.6  # times, over a halt: a box that changes more has passed to another object
HALT_STEPS = round(1.0 / STEP_SECONDS)
SHOWN_SECONDS = 2.0  # for which a manoeuvre is reported after its last stride

REASONS = (
    "moving in a way that was marked as rare",
    "stopping and going back the way it came",
    "turning back",
    "going round in a circle",
    "zigzagging",
)
MARKED, REVERSING, TURNING_BACK, CIRCLING, ZIGZAGGING = range(len(REASONS))

STATE = np.dtype(
    [
        *KEY,
        ("centre", "f4", 2),  # in picture widths; NaN before the first step
        ("velocity", "f4", 2),  # at the last step
        ("travel", "f4", 2),  # since the last stride
        ("margin", "f4"),  # the least distance from the picture's side since then
        ("extent", "f4"),  # its size at the last stride; NaN before the first
        ("heading", "f4"),  # that the turns so far add up to; NaN before the first stride
        ("rested", "i4"),  # steps since the last stride
        ("solid", "?"),  # it has had a part since then
        ("state", "i4"),  # of the automaton
        ("strides", "i4"),
        ("times", "f8", MAX_LENGTH + 1),  # at which the last strides ended, as a ring
        ("manoeuvre", "i4"),  # the last one that it made, with the next three columns
        ("rarity", "f4"),
        ("since", "f8"),
        ("until", "f8"),
    ]
)
# The pattern that ends at a state of the automaton; of length 0 if none does.
MATCH = np.dtype([("manoeuvre", "u1"), ("length", "u1")])


class Manoeuvres:
    """Runs each track's turns through the automaton."""

    def __init__(self, arrays: Arrays) -> None:
        states = len(arrays["turn_table"])
        layout = {
            "turn_table": (np.uint16, (states, len(LETTERS))),
            "turn_match": (MATCH, (states,)),
            "turn_rarity": (np.float32, (len(CLASSES), len(REASONS), GRID, GRID)),
        }
        table, match, rarity = checked(arrays, layout)
        self._model = table, match, rarity
        if table.max() >= states or match["manoeuvre"].max() >= len(REASONS):
            raise ValueError("the automaton of turns leads outside itself")
        self._states = state_table(STATE, 2 * MAX_TRACKS)

    def add_candidates(
        self, observation: Observation, floor: float, found: np.ndarray, count: int
    ) -> int:
        """Offer the tracks that have made a manoeuvre, with the cause -1 minus its number."""
        seen = observation.tracks, observation.parts, observation.time, observation.aspect
        return _follow(*seen, *self._model, self._states, floor, found, count)


@inlined
def _begin(state: np.record) -> None:
    state.travel[0] = state.travel[1] = state.rested = 0
    state.heading = state.extent = state.centre[0] = state.velocity[0] = np.nan
    state.margin = 1


@inlined
def _changed_hands(state: np.record, track: np.record, aspect: float) -> bool:
    """Passing traffic may carry off the id of a waiting car, which then starts with a jerk."""
    vx, vy = track.velocity[0], track.velocity[1]
    swerved = class_of(track) != PERSON and is_swerve(state.velocity[0], state.velocity[1], vx, vy)
    state.velocity[0], state.velocity[1] = vx, vy
    return has_jumped(state.centre, track, aspect) or swerved


@inlined
def _turn(state: np.record, heading: float) -> int:
    change = (heading - state.heading + math.pi) % math.tau - math.pi
    if math.isnan(change) or abs(change) >= BACK_FROM:
        state.heading = heading
        return AHEAD if math.isnan(change) else BACK
    if abs(change) < TURN_FROM:
        return AHEAD
    state.heading += math.copysign(TURN, change)
    return RIGHT if change > 0 else LEFT


@inlined
def _symbol(state: np.record, track: np.record, aspect: float) -> int:
    """Add a step to the stride, and give the symbol that it completes."""
    vx, vy = track.velocity[0], track.velocity[1]
    size = math.sqrt((track.box[2] - track.box[0]) * (track.box[3] - track.box[1]) * aspect)
    sliver = size < MIN_STRIDE and class_of(track) != PERSON  # such slide from one car to the next
    if _changed_hands(state, track, aspect) or track.group or sliver:
        return BREAK
    margin = min(track.box[0], track.box[1], 1 - track.box[2], 1 - track.box[3])
    state.margin = min(state.margin, margin)
    if math.hypot(vx, vy) < MIN_SPEED:
        state.rested += 1
        if state.rested != HALT_STEPS:
            return NOTHING
        state.travel[0] = state.travel[1] = 0
        return HALT if margin > BORDER else BREAK
    x, y = state.travel[0] + vx * STEP_SECONDS, state.travel[1] + vy * STEP_SECONDS
    if math.hypot(x, y) < max(MIN_STRIDE, STRIDE_SIZES * size):
        state.travel[0], state.travel[1] = x, y
        return NOTHING
    symbol, halted = _turn(state, math.atan2(y, x)), state.rested >= HALT_STEPS
    resized = halted and abs(math.log(size / state.extent)) > math.log(MAX_RESIZE)
    at_side = symbol != AHEAD and state.margin < TURN_BORDER
    state.travel[0] = state.travel[1] = state.rested = 0
    state.extent, state.margin = size, 1
    if resized or at_side:
        return BREAK
    # Only a person turns on the spot.
    return BREAK if symbol == BACK and not halted and class_of(track) != PERSON else symbol


@kernel
def spell_turns(tracks: np.ndarray, owners: np.ndarray, aspect: float) -> np.ndarray:
    """The symbol at each step of many tracks, whose steps are in order and side by side."""
    symbols, state = np.empty(len(tracks), np.int8), np.zeros(1, STATE)[0]
    for index in range(len(tracks)):
        if not index or owners[index] != owners[index - 1]:
            _begin(state)
        symbols[index] = _symbol(state, tracks[index], aspect)
    return symbols


@inlined
def _note(state: np.record, track: np.record, match: np.record, rarity: np.ndarray) -> None:
    row, column = block_at(track.box)
    kind = class_of(track)
    state.manoeuvre, state.rarity = match.manoeuvre, rarity[kind, match.manoeuvre, row, column]
    state.since = state.times[max(state.strides - match.length, 0) % len(state.times)]
    state.until = state.seen + SHOWN_SECONDS


@inlined
def _borne_out(state: np.record, track: np.record, parts: np.ndarray, symbol: int) -> int:
    """The symbol, or BREAK for a stride on which the track had no part of its own.

    Its box is then being dragged along by another object, whose own track has the parts.
    """
    for part in parts:
        state.solid |= part.track == track.id
    if symbol == NOTHING:
        return symbol
    solid, state.solid = state.solid, False
    return symbol if solid or symbol == HALT else BREAK


@bare
def _follow(
    tracks: np.ndarray,
    parts: np.ndarray,
    time: float,
    aspect: float,
    table: np.ndarray,
    match: np.ndarray,
    rarity: np.ndarray,
    states: np.ndarray,
    floor: float,
    found: np.ndarray,
    count: int,
) -> int:
    for index, track in enumerate(tracks):
        row, new = find_row(states, track.id, time)
        state = states[row]
        state.seen = time
        if new:
            _begin(state)
            state.state = state.strides = state.rarity = state.solid = 0
            state.times[0] = state.until = time
        symbol = _borne_out(state, track, parts, _symbol(state, track, aspect))
        if symbol != NOTHING:
            state.strides += 1
            state.times[state.strides % len(state.times)] = time
            state.state = table[state.state, symbol]
            if match[state.state].length:
                _note(state, track, match[state.state], rarity)
        if state.rarity and time < state.until:
            cause = -1 - state.manoeuvre
            count = offer(found, count, floor, state.rarity, track, state.since, cause, index)
    return count
