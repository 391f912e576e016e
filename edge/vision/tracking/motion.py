"""Predicting where each track is now, from the edge vectors that lay in its box."""

import numpy as np
from numpy import int32

from edge.jit import bare, inlined
from edge.jit.intrinsics import scratch
from edge.vision.edges import HISTORY
from edge.vision.patches import ONE, SIDE
from edge.vision.tracking.foreground import BORDER
from edge.vision.tracking.geometry import box_of, centre, grown, set_box, shifted, towards

YOUNG_MS = 500  # up to this age a track has no velocity worth keeping
DOUBT, YOUNG_DOUBT = 50, 3  # in tenths of an edge: what its own velocity counts for beside edges
TENTATIVE_HANDICAP = 5 * ONE  # of velocity, when an edge could be a confirmed track's
MAX_VOTES = 16  # edges of one track that are heard

X, Y, VX, VY = range(4)  # the rows of a table of vectors, which has a column for each edge
MAX_APART = 1 << 22  # of two velocities, so that this and a track's row fit in 32 bits
NO_BID = (1 << 31) - 1


@bare
def edge_vectors(
    edges: np.ndarray, clock: np.ndarray, frame: int, frames: int, scale: int, out: np.ndarray
) -> None:
    """Each edge's place, and its velocity over the last so many frames, in the tracker's units."""
    frames = min(frames, HISTORY - 1)
    slots, per_second = scratch(HISTORY, np.int64), scratch(HISTORY, np.int64)
    for back in range(frames + 1):
        slots[back] = (frame - back) % HISTORY
        per_second[back] = 1000 * ONE // (max(clock[slots[0]] - clock[slots[back]], 1) * scale)
    for index, edge in enumerate(edges):
        back = min(edge.age, frames)
        out[X, index] = (edge.x + SIDE // 2 * ONE >> scale - 1) + BORDER * ONE
        out[Y, index] = (edge.y + SIDE // 2 * ONE >> scale - 1) + BORDER * ONE
        out[VX, index] = (edge.x - edge.trail[slots[back], 0]) * per_second[back] >> 8
        out[VY, index] = (edge.y - edge.trail[slots[back], 1]) * per_second[back] >> 8


@inlined
def _median(values: np.ndarray) -> int:
    """By counting, which for so few is quicker than sorting."""
    low = high = 0
    for value in values:
        below = equal = 0
        for index in range(len(values)):
            below, equal = below + (values[index] < value), equal + (values[index] == value)
        low = value if below <= (len(values) - 1) // 2 < below + equal else low
        high = value if below <= len(values) // 2 < below + equal else high
    return (low + high) // 2


@inlined
def _hear(track: np.record, votes: np.ndarray) -> None:
    """Set the track's edge velocity and scatter. `votes` is a table of vectors."""
    vx, vy, y = votes[VX, : track.edges], votes[VY, : track.edges], votes[Y]
    track.edge_vx, track.edge_vy = _median(vx), _median(vy)
    for half in range(2):
        total = count = 0
        for index in range(track.edges):
            if (2 * y[index] > track.top + track.bottom) == half:
                total += abs(vx[index] - track.edge_vx) + abs(vy[index] - track.edge_vy)
                count += 1
        track.scatter[half] = total // max(count, 1)


@inlined
def velocity(track: np.record) -> tuple[int, int]:
    """That of its edges, as far as it has any; otherwise that of its box."""
    doubt = DOUBT if track.age_ms > YOUNG_MS else YOUNG_DOUBT
    belief = 1000 * track.edges // (10 * track.edges + doubt)
    return towards(track.vx, track.edge_vx, belief), towards(track.vy, track.edge_vy, belief)


@inlined
def _bid(track: np.record, row: int, earlier: np.ndarray, bids: np.ndarray) -> None:
    """Lower the bid for each edge that lay in the box: how unlike they move, and then the row."""
    left, top, right, bottom = grown(box_of(track), ONE)
    vx, vy, handicap = int32(track.vx), int32(track.vy), 0 if track.id else TENTATIVE_HANDICAP
    for index in range(len(bids)):  # all in 32 bits and with no branch, so that it vectorises
        x, y = earlier[X, index], earlier[Y, index]
        within = (int32(left) <= x) & (x < int32(right)) & (int32(top) <= y) & (y < int32(bottom))
        apart = abs(int32(earlier[VX, index] - vx)) + abs(int32(earlier[VY, index] - vy))
        bid = int32(min(int32(apart + handicap), int32(MAX_APART)) << 8 | row)
        bids[index] = min(bids[index], bid if within else int32(NO_BID))


@bare
def predict(tracks: np.ndarray, vectors: np.ndarray, elapsed_ms: int) -> None:
    """Move each box on. Where boxes overlap, an edge goes to the track that moves most like it."""
    earlier, bids = scratch(vectors.shape, np.int32), scratch(vectors.shape[1], np.int32)
    for index in range(len(bids)):
        vx = earlier[VX, index] = vectors[VX, index]
        vy = earlier[VY, index] = vectors[VY, index]
        earlier[X, index] = vectors[X, index] - vx * elapsed_ms // 1000
        earlier[Y, index] = vectors[Y, index] - vy * elapsed_ms // 1000
        bids[index] = NO_BID
    for row, track in enumerate(tracks):
        track.edges = 0
        if not track.lost_ms:
            _bid(track, row, earlier, bids)
    votes = scratch((len(tracks), 4, MAX_VOTES), np.int32)
    for index, bid in enumerate(bids):
        winner = bid & 255
        if bid != NO_BID and tracks[winner].edges < MAX_VOTES:
            for measure in range(Y, VY + 1):
                votes[winner, measure, tracks[winner].edges] = earlier[measure, index]
            tracks[winner].edges += 1
    for row, track in enumerate(tracks):
        _hear(track, votes[row])
        vx, vy = velocity(track)
        dx, dy = vx * elapsed_ms // 1000, vy * elapsed_ms // 1000
        track.last_x, track.last_y = centre(box_of(track))
        set_box(track, shifted(box_of(track), dx, dy))
        track.age_ms += elapsed_ms
