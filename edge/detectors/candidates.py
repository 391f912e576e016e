"""How a detector's kernel hands its scores to Python: in one table, which is read in one call."""

import numpy as np

from edge.jit import inlined
from edge.vision.parts import MAX_PARTS

CANDIDATE = np.dtype(
    [
        ("score", "f8"),
        ("since", "f8"),  # when the object began to do this
        ("id", "i8"),  # of the part or track
        ("cause", "i8"),  # which of the detector's reasons applies
        ("row", "i8"),  # of the object in its table
        *((side, "f8") for side in ("left", "top", "right", "bottom")),
    ]
)


def candidate_table() -> np.ndarray:
    return np.zeros(2 * MAX_PARTS + 1, CANDIDATE)


@inlined
def offer(
    found: np.ndarray,
    count: int,
    floor: float,
    score: float,
    one: np.record,
    since: float,
    cause: int,
    row: int,
) -> int:
    """Add an object to the first `count` rows of `found`, and give the new count.

    Those that score `floor` or more are kept. If none does, the highest is.
    """
    if count and found[0].score < floor:
        if score <= found[0].score:
            return count
        count = 0
    elif count and (score < floor or count == len(found)):
        return count
    out = found[count]
    out.score, out.since, out.id, out.cause, out.row = score, since, one.id, cause, row
    out.left, out.top, out.right, out.bottom = one.box[0], one.box[1], one.box[2], one.box[3]
    return count + 1
