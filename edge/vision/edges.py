"""Edge vectors: patches of foreground edge, followed from frame to frame in fixed point."""

from typing import NamedTuple

import numpy as np

from edge.core.tables import roomy_table
from edge.jit import bare, inlined
from edge.jit.intrinsics import scratch
from edge.vision.background import MIN_EDGE, Background
from edge.vision.patches import (
    AREA,
    ONE,
    SIDE,
    core_difference,
    difference,
    edge_strength,
    grain_difference,
    inside,
    quotient,
    refine_match,
    search,
)

HISTORY = 20  # places kept for each edge: two seconds at the usual rate
MAX_EDGES = 1024  # bounds the work on a frame
SPACING = 5  # pixels between edges
MIN_CHANGE = 3 * AREA  # from the last frame, beyond noise, for something to be moving there
SWIFT_CHANGE = 12 * AREA  # and for it to be moving fast
MOVES = 4  # pixels from the predicted place within which an edge is sought
FAR = 28  # pixels a frame that a new edge may have come
FAR_SEARCHES = 12  # a frame; an edge found so leads its neighbours to the same movement
FAILED_SEARCH = 6  # one that finds nothing counts as so many, as slow scenes have no other kind
MIN_TRAVEL = 2 * ONE  # an edge that stays nearer than this to where it was has not moved
UNCHANGED = 2 * AREA  # a patch that differs by less from the last frame has stopped changing
UNMOVED_MS = 800  # after which an edge that never moved is taken for a flicker
RESTING_MS = 4000  # after which one that came to rest is left to the static regions
LIGHT_PIXELS = 2  # a frame: a slower movement cannot be told from light by its grain
LIGHT, SOLID = -4, 8  # the substance below which a patch is only light, and that of a plain thing

EDGE = np.dtype(
    [
        ("x", "i4"),  # the patch's top left, in 256ths of a pixel
        ("y", "i4"),
        ("vx", "i4"),  # 256ths of a pixel a second, over the last frame or two
        ("vy", "i4"),
        ("rest_x", "i4"),  # where it was when it last counted as having moved
        ("rest_y", "i4"),
        ("rest_ms", "i4"),  # how much longer it may stay there
        ("moved", "i4"),  # 1 once it has
        ("substance", "i4"),  # recent values of `_substance`
        ("age", "i4"),  # frames through which it has been followed
        ("object", "i4"),  # id of the object that it last moved with, or 0
        ("trail", "i4", (HISTORY, 2)),  # its place in frame n is at n % HISTORY
    ]
)


class Pictures(NamedTuple):
    last: np.ndarray  # the frame before, at this one's exposure
    current: np.ndarray
    background: np.ndarray


class Edges:
    """The edges being followed."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.table = roomy_table(MAX_EDGES, EDGE)
        self.count = 0  # the rows in use
        self.at_rest = False  # whether the latest frame had no edge, and no patch that might be one
        self.frame = 0  # the number of the latest frame
        self.clock = np.zeros(HISTORY, np.int64)  # the time of frame n, in ms, at n % HISTORY
        self._owners = np.zeros((shape[0] // SPACING + 2, shape[1] // SPACING + 2), np.int16)

    def follow(
        self, last: np.ndarray, picture: np.ndarray, background: Background, gap_ms: int
    ) -> None:
        """Move every edge from `last` into `picture`, and start new ones where things move."""
        self.frame += 1
        self.count, self.at_rest = _follow(
            self.table,
            self.count,
            self._owners,
            Pictures(last, picture, background.picture),
            background.change,
            background.state,
            self.clock,
            self.frame,
            gap_ms,
        )


@inlined
def _pixel(place: int) -> int:
    return (place + ONE // 2) >> 8


@inlined
def _per_second(length: int, gap_ms: int) -> int:
    return length * (1000 * ONE // gap_ms) >> 8  # so that a loop needs only one division


@inlined
def _pixels_in(gap_ms: int, velocity: int) -> int:
    return _pixel(velocity * (gap_ms * 4096 // 1000) >> 12)


@inlined
def _cell(pixel: int) -> int:
    """In the map of owners, which has an empty border."""
    return quotient(pixel + SPACING // 2, SPACING) + 1


@inlined
def _worst_match(pictures: Pictures, x: int, y: int, min_edge: int, state: np.record) -> int:
    """The difference up to which a match for this patch is believed; -1 if it is no edge.

    Bodies bend and blur, so the more a patch stands out from the background, the more it
    may change.
    """
    _, picture, background = pictures
    noise = state.noise
    contrast = core_difference(picture, background, x, y) - noise
    if contrast <= MIN_CHANGE:
        return -1
    strength = edge_strength(picture, x, y)
    # A slight shift of the background would explain so much: more where steadying leaves a roll.
    shifted = strength * 2 if state.shaken else strength // 2
    if strength < min_edge + noise // 2 or contrast <= shifted + MIN_CHANGE // 2:
        return -1
    return max(strength, contrast // 4) + noise


@inlined
def _substance(pictures: Pictures, x: int, y: int, from_x: int, from_y: int) -> int:
    """By how many pixels the patch's grain fits better as come from there than as the ground's.

    A beam or a cloud's shadow moves, but leaves the grain in place, and so has none.
    """
    last, picture, background = pictures
    if max(abs(x - from_x), abs(y - from_y)) < LIGHT_PIXELS or not inside(last, from_x, from_y):
        return SOLID
    moved = grain_difference(picture, x, y, last, from_x, from_y)
    return grain_difference(picture, x, y, background, x, y) - moved


@inlined
def _advance(edge: np.record, pictures: Pictures, state: np.record, gap_ms: int) -> bool:
    """Move one edge on by a frame. False if it is lost."""
    last, picture, _ = pictures
    x, y = _pixel(edge.x), _pixel(edge.y)
    near_x, near_y = x + _pixels_in(gap_ms, edge.vx), y + _pixels_in(gap_ms, edge.vy)
    if not (inside(last, x, y) and inside(picture, near_x, near_y)):
        return False
    least, at_x, at_y = refine_match(last, x, y, picture, near_x, near_y, MOVES)
    now_x, now_y = _pixel(at_x), _pixel(at_y)
    if not inside(picture, now_x, now_y):
        return False
    if least > _worst_match(pictures, now_x, now_y, MIN_EDGE * 2 // 3, state) * 3 // 2:
        return False
    substance = _substance(pictures, now_x, now_y, x, y)
    if substance < LIGHT:
        return False
    edge.substance = edge.substance + substance >> 1
    dx, dy = at_x - x * ONE, at_y - y * ONE
    edge.x += dx
    edge.y += dy
    edge.vx = edge.vx + _per_second(dx, gap_ms) >> 1
    edge.vy = edge.vy + _per_second(dy, gap_ms) >> 1
    edge.age += 1
    edge.rest_ms -= gap_ms
    _note_travel(edge)
    # One that has never moved and has stopped changing was started by a passing shadow.
    return edge.rest_ms > 0 and bool(
        edge.moved or least > UNCHANGED + state.noise or abs(dx) + abs(dy) > ONE // 8
    )


@inlined
def _note_travel(edge: np.record) -> None:
    if max(abs(edge.x - edge.rest_x), abs(edge.y - edge.rest_y)) >= MIN_TRAVEL:
        edge.rest_x, edge.rest_y, edge.rest_ms, edge.moved = edge.x, edge.y, RESTING_MS, 1


@inlined
def _trace(
    edges: np.ndarray, owners: np.ndarray, pictures: Pictures, x: int, y: int, gap_ms: int
) -> tuple[int, int, int]:
    """Where a new patch was in the last frame: near here, or where a neighbour came from."""
    last, picture, _ = pictures
    least, from_x, from_y = difference(picture, x, y, last, x, y), x, y
    for row in range(_cell(y) - 1, _cell(y) + 2):
        for column in range(_cell(x) - 1, _cell(x) + 2):
            if owners[row, column]:
                other = edges[owners[row, column] - 1]
                at_x = x - _pixels_in(gap_ms, other.vx)
                at_y = y - _pixels_in(gap_ms, other.vy)
                if inside(last, at_x, at_y):
                    amount = difference(picture, x, y, last, at_x, at_y)
                    if amount < least:
                        least, from_x, from_y = amount, at_x, at_y
    return refine_match(picture, x, y, last, from_x, from_y, MOVES)


@inlined
def _changed_patches(
    change: np.ndarray, owners: np.ndarray, noise: int, frame: int, places: np.ndarray
) -> int:
    """List the x and y of the free patches that overlap a changed block, and count them.

    Each is written, and then counted or not, since a branch would often be mispredicted.
    """
    rows, columns = change.shape
    changed, count = scratch(columns + 1, np.int64), 0
    for turn in range(rows):
        # Another order in each frame shares the far searches and the last free rows out fairly.
        row, blocks = (turn * 7919 + frame * 11) % rows, 0
        for column in range(columns):
            changed[np.uint64(blocks)] = column
            blocks += change[row, column] > MIN_CHANGE * 2 // 3 + noise
        for column in changed[:blocks]:
            swift = change[row, column] >= SWIFT_CHANGE  # or it will still be here next frame
            for corner in range(4):
                left, up = corner & 1, corner >> 1
                x, y = max(column * SIDE - left * SIDE // 2, 1), max(row * SIDE - up * SIDE // 2, 1)
                places[count, 0], places[count, 1] = x, y
                due = swift | ((left + up + frame) & 1 == 0)
                count += due & (owners[_cell(y), _cell(x)] == 0)
    return count


@inlined
def _promising(pictures: Pictures, places: np.ndarray, noise: int) -> int:
    """Move to the front the patches that differ from the last frame and from the background."""
    last, picture, background = pictures
    count = 0
    for x, y in places:
        if inside(picture, x, y):
            moves = difference(picture, x, y, last, x, y) >= MIN_CHANGE + noise * 3 // 2
            places[count, 0], places[count, 1] = x, y
            count += moves & (core_difference(picture, background, x, y) - noise > MIN_CHANGE)
    return count


@inlined
def _begin(
    edge: np.record, x: int, y: int, from_x: int, from_y: int, frame: int, gap_ms: int
) -> None:
    edge.x, edge.y = x * ONE, y * ONE
    edge.vx, edge.vy = _per_second(edge.x - from_x, gap_ms), _per_second(edge.y - from_y, gap_ms)
    edge.rest_x, edge.rest_y, edge.rest_ms = from_x, from_y, UNMOVED_MS
    edge.moved, edge.age, edge.object = 0, 1, 0
    _record(edge, frame - 1, from_x, from_y)
    _record(edge, frame, edge.x, edge.y)
    _note_travel(edge)


@bare
def _seed(
    edges: np.ndarray,
    count: int,
    owners: np.ndarray,
    pictures: Pictures,
    change: np.ndarray,
    state: np.record,
    frame: int,
    gap_ms: int,
) -> tuple[int, bool]:
    """Start an edge on each free patch that has changed, has edges, and can be traced back.

    Gives the new count, and whether all is at rest.
    """
    last, picture, _ = pictures
    places, far_searches = scratch((4 * change.size + 1, 2), np.int16), FAR_SEARCHES
    places = places[: _changed_patches(change, owners, state.noise, frame, places)]
    places = places[: _promising(pictures, places, state.noise)]
    for place in places:
        x, y = int(np.int64(place[0])), int(np.int64(place[1]))
        if owners[_cell(y), _cell(x)] or count == len(edges):
            continue
        worst = _worst_match(pictures, x, y, MIN_EDGE, state)
        if worst < 0:
            continue
        least, from_x, from_y = _trace(edges, owners, pictures, x, y, gap_ms)
        if least > worst * 3 // 2 and far_searches > 0:
            _, from_x, from_y = search(picture, x, y, last, x, y, FAR, 2)
            least, from_x, from_y = refine_match(picture, x, y, last, from_x, from_y, MOVES)
            far_searches -= 1 if least <= worst else FAILED_SEARCH
        if least > worst:
            continue
        substance = _substance(pictures, x, y, _pixel(from_x), _pixel(from_y))
        if substance >= LIGHT:
            _begin(edges[count], x, y, from_x, from_y, frame, gap_ms)
            edges[count].substance = substance
            count += 1
            owners[_cell(y), _cell(x)] = count
    return count, count + len(places) == 0


@inlined
def _record(edge: np.record, frame: int, x: int, y: int) -> None:
    edge.trail[frame % HISTORY, 0] = x
    edge.trail[frame % HISTORY, 1] = y


@bare
def _follow(
    edges: np.ndarray,
    count: int,
    owners: np.ndarray,
    pictures: Pictures,
    change: np.ndarray,
    states: np.ndarray,
    clock: np.ndarray,
    frame: int,
    gap_ms: int,
) -> tuple[int, bool]:
    clock[frame % HISTORY] = clock[(frame - 1) % HISTORY] + gap_ms
    state = states[0]
    owners[:] = 0
    kept = 0
    for index in range(count):  # oldest first, so the older of two on one spot stays
        edge = edges[index]
        if _advance(edge, pictures, state, gap_ms):
            row, column = _cell(_pixel(edge.y)), _cell(_pixel(edge.x))
            if not owners[row, column]:
                _record(edge, frame, edge.x, edge.y)
                if kept < index:
                    edges[kept] = edge
                kept += 1
                owners[row, column] = kept
    return _seed(edges, kept, owners, pictures, change, state, frame, gap_ms)
