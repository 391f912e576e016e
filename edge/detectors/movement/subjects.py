"""What a part belongs to, judged by its track's label and by its size beside the people there."""

import math

import numpy as np

from edge.alerts.finding import SAME_MOVEMENT
from edge.core.kinds import LABELS
from edge.detectors.movement.strings import GRID
from edge.jit import inlined, kernel

UNKNOWN, PERSON, CYCLIST, VEHICLE = CLASSES = range(len(LABELS))  # as LABELS has them
# The side of a square of a part's area, in the heights of people there. A walker's is about 0.6.
# From the first a vehicle's label is believed; from the second a wide rigid thing needs no label.
VEHICLE_SIZE, BULKY_SIZE = 0.7, 1.4
TALL = 1.25  # of the usual height: a person who looks taller is nearer the lens, and so seems fast
MAX_WALKING = 1.5  # own heights a second: a person who is faster is running or riding

AMONG_PEOPLE_REASON = "going where only people go"

SUBJECT = np.dtype([("kind", "i4"), ("nearer", "f4")])


@inlined
def class_of(track: np.record) -> int:
    return min(track.label, VEHICLE)


@inlined
def row_of(identity: int, tracks: np.ndarray) -> int:
    for row in range(len(tracks)):
        if tracks[row].id == identity:
            return row
    return -1


@inlined
def block_at(box: np.ndarray) -> tuple[int, int]:
    """`block_of`, for kernels."""
    column, row = (box[0] + box[2]) / 2 * GRID, (box[1] + box[3]) / 2 * GRID
    return min(max(int(row), 0), GRID - 1), min(max(int(column), 0), GRID - 1)


@inlined
def moves_with(part: np.record, track: np.record) -> bool:
    vx, vy = part.velocity[0], part.velocity[1]
    apart = (vx - track.velocity[0]) ** 2 + (vy - track.velocity[1]) ** 2
    return apart <= SAME_MOVEMENT**2 * (vx * vx + vy * vy)


@inlined
def outpaces_walking(velocity: np.ndarray, track: np.record, aspect: float) -> bool:
    limit = MAX_WALKING * (track.box[3] - track.box[1]) * aspect
    return velocity[0] ** 2 + velocity[1] ** 2 > limit * limit


@inlined
def subject_of(
    part: np.record, tracks: np.ndarray, row: int, heights: np.ndarray, aspect: float
) -> tuple[int, float]:
    """A part's class, and how many times nearer the lens it is than people usually are there.

    `row` is its track's, or -1. `heights` are people's by block, and 0 if too few were seen.
    """
    person = heights[block_at(part.box)] * aspect
    width, height = part.box[2] - part.box[0], (part.box[3] - part.box[1]) * aspect
    size = math.sqrt(width * height)
    riding = row >= 0 and tracks[row].label == CYCLIST
    if person and width > height and size >= BULKY_SIZE * person and not riding:
        return VEHICLE, 1.0
    if row < 0:
        return UNKNOWN, 1.0
    track = tracks[row]
    kind = class_of(track)
    if kind == CYCLIST:
        return (CYCLIST if moves_with(part, track) else UNKNOWN), 1.0
    if kind == VEHICLE:
        return (VEHICLE if size >= VEHICLE_SIZE * person else UNKNOWN), 1.0
    if kind == PERSON and person and not track.group:
        # Either box may hold two people, so both must be tall.
        own = min(height, (track.box[3] - track.box[1]) * aspect)
        return PERSON, max(own / (TALL * person), 1.0)
    return kind, 1.0


@kernel
def subjects_of(
    parts: np.ndarray, tracks: np.ndarray, rows: np.ndarray, heights: np.ndarray, aspect: float
) -> np.ndarray:
    found = np.empty(len(parts), SUBJECT)
    for index in range(len(parts)):
        one = found[index]
        one.kind, one.nearer = subject_of(parts[index], tracks, rows[index], heights, aspect)
    return found
