"""The state that a detector keeps for each object: one row of a fixed table, found by its id."""

import math

import numpy as np

from edge.jit import inlined
from edge.vision.identity import LOST_SECONDS
from edge.vision.observation import STEP_SECONDS
from edge.vision.parts import MAX_PARTS

KEY = [("id", "i8"), ("seen", "f8")]  # the first columns of every such table
EXPIRY_SECONDS = 2 * LOST_SECONDS  # unseen, after which an object's state is dropped
SWERVE = 0.8  # of its speed: nothing changes velocity so much in a step
JITTER = 0.015  # picture widths a second, by which the velocity of anything may change
# A box that moves otherwise than its velocity says, by so many picture widths and this share of
# its step, has jumped.
JUMP, JUMP_SHARE = 0.015, 0.3


def state_table(kind: np.dtype, rows: int = 2 * MAX_PARTS) -> np.ndarray:
    table = np.zeros(rows, kind)
    table["seen"] = -np.inf
    return table


@inlined
def is_current(state: np.record, time: float) -> bool:
    return 0 <= time - state.seen <= EXPIRY_SECONDS


@inlined
def is_swerve(old_vx: float, old_vy: float, vx: float, vy: float) -> bool:
    """Whether a track's velocity changed so abruptly that its id has passed to another object."""
    speed = math.sqrt(max(vx * vx + vy * vy, old_vx * old_vx + old_vy * old_vy))
    return (vx - old_vx) ** 2 + (vy - old_vy) ** 2 > (SWERVE * speed + JITTER) ** 2


@inlined
def has_jumped(centre: np.ndarray, track: np.record, aspect: float) -> bool:
    """Whether its box has jumped from `centre`, which is then moved on. NaN is a first step."""
    x, y = (track.box[0] + track.box[2]) / 2, (track.box[1] + track.box[3]) / 2 * aspect
    dx, dy = track.velocity[0] * STEP_SECONDS, track.velocity[1] * STEP_SECONDS
    error = math.sqrt((x - centre[0] - dx) ** 2 + (y - centre[1] - dy) ** 2)
    centre[0], centre[1] = x, y
    return error > JUMP + JUMP_SHARE * math.sqrt(dx * dx + dy * dy)


@inlined
def find_row(table: np.ndarray, identity: int, time: float) -> tuple[int, bool]:
    """This object's row, and whether it is new to it: the caller then resets its other columns.

    A new object takes the first row that has expired, which keeps searches short, or else the one
    longest unseen. The caller sets `seen`.
    """
    free, oldest = -1, 0
    for row in range(len(table)):
        if is_current(table[row], time):
            if table[row].id == identity:
                return row, False
            oldest = row if table[row].seen < table[oldest].seen else oldest
        else:
            free = row if free < 0 else free
            if table[row].seen == -np.inf:  # never used, and nor is any after it
                break
    row = oldest if free < 0 else free
    table[row].id = identity
    return row, True
