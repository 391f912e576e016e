"""An object's path as a journey: legs of equal length, each with a place and a heading.

Training and watching both cut paths here, so they agree on what a leg is.
"""

import math

import numpy as np

from edge.detectors.movement.strings import MIN_SPEED
from edge.detectors.object_state import EXPIRY_SECONDS, KEY, is_swerve
from edge.jit import inlined, kernel

LEG = 0.03  # picture widths of net travel; swaying on the spot never adds up to one
CELLS = 24  # across and down
HEADINGS = 8
SHAPE = (CELLS, CELLS, HEADINGS)  # a leg is an index into this
NO_LEG, NEW = -1, -2
# Headings between two legs from which the id has passed to oncoming traffic, as it does far away
# where both are slow. A real U-turn is wider than a leg, and reversing is for `movement`.
ABOUT_TURN = 3
HALT_SECONDS = 1.0  # at rest within one leg
MIN_STEADINESS = 0.5  # of a part, for its track's movement to be believed

JOURNEY = np.dtype(
    [
        *KEY,
        ("travel", "f4", 2),  # since the last leg
        ("rested", "f4"),  # seconds since then
        ("velocity", "f4", 2),
        ("headings", "i4", 2),  # of the last leg, and of the one before
    ]
)


@kernel
def believed(tracks: np.ndarray, parts: np.ndarray) -> np.ndarray:
    """The tracks, with no velocity for those in which no solid part moves: a beam, or a ghost."""
    out = tracks.copy()
    for track in out:
        solid = False
        for part in parts:
            solid |= (part.track == track.id) & (part.steadiness >= MIN_STEADINESS)
        if not solid:
            track.velocity[0] = track.velocity[1] = 0
    return out


@inlined
def _swerves(journey: np.record, vx: float, vy: float) -> bool:
    """Note the velocity, and say whether it has jumped from the last one that was believed."""
    old_vx, old_vy = journey.velocity[0], journey.velocity[1]
    if not (vx or vy):
        return False
    journey.velocity[0], journey.velocity[1] = vx, vy
    return bool(old_vx or old_vy) and is_swerve(old_vx, old_vy, vx, vy)


@inlined
def _opposes(heading: int, earlier: int) -> bool:
    return earlier != NO_LEG and ABOUT_TURN <= abs(heading - earlier) <= HEADINGS - ABOUT_TURN


@inlined
def _turns_about(journey: np.record, heading: int) -> bool:
    """Note a leg's heading, and say whether it goes back.

    A car may leave its id on one that waits in the oncoming queue. The leg before that halt is
    partly each one's, and may point anywhere, so the one before it is compared too.
    """
    last, before = journey.headings[0], journey.headings[1]
    about = _opposes(heading, last) or (
        journey.rested >= HALT_SECONDS and _opposes(heading, before)
    )
    journey.headings[0], journey.headings[1], journey.rested = heading, NO_LEG if about else last, 0
    return about


@inlined
def advance(journey: np.record, found: np.record, new: bool, time: float) -> int:
    """Take one step. Gives the leg that it completes, or NO_LEG, or NEW if it begins a journey."""
    vx, vy, elapsed = found.velocity[0], found.velocity[1], time - journey.seen
    journey.seen = time
    if new or not 0 < elapsed <= EXPIRY_SECONDS or _swerves(journey, vx, vy):
        journey.travel[0] = journey.travel[1] = journey.rested = 0
        journey.velocity[0], journey.velocity[1] = vx, vy
        journey.headings[0] = journey.headings[1] = NO_LEG
        return NEW
    journey.rested += elapsed * (math.hypot(vx, vy) < MIN_SPEED)
    # By velocity, since the box jumps when the object is partly hidden.
    dx, dy = journey.travel[0] + vx * elapsed, journey.travel[1] + vy * elapsed
    legs = math.hypot(dx, dy) / LEG
    left = 1 if legs < 1 else legs % 1 / legs
    journey.travel[0], journey.travel[1] = dx * left, dy * left
    if legs < 1:
        return NO_LEG
    column = min(max(int((found.box[0] + found.box[2]) / 2 * CELLS), 0), CELLS - 1)
    row = min(max(int((found.box[1] + found.box[3]) / 2 * CELLS), 0), CELLS - 1)
    heading = round(math.atan2(dy, dx) * HEADINGS / math.tau) % HEADINGS
    return NEW if _turns_about(journey, heading) else (row * CELLS + column) * HEADINGS + heading


@kernel
def legs_of(tracks: np.ndarray, track: np.ndarray, time: np.ndarray) -> np.ndarray:
    """What `advance` gives for each row of a table that is ordered by track."""
    journey = np.zeros(1, JOURNEY)[0]
    legs = np.empty(len(tracks), np.int64)
    for row in range(len(tracks)):
        new = row == 0 or track[row] != track[row - 1]
        legs[row] = advance(journey, tracks[row], new, time[row])
    return legs
