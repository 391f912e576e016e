"""Objects: nearby edges that move alike."""

import numpy as np
from numpy import int32

from edge.core.tables import copied
from edge.jit import bare, inlined
from edge.jit.intrinsics import WORD, first_bit, low_bits, scratch
from edge.vision.edges import HISTORY, Edges
from edge.vision.identity import KNOWN, grow_older, heir, remember, sibling, track_of
from edge.vision.observation import PART
from edge.vision.patches import ONE, SIDE

WINDOW_MS = 650  # an edge's velocity is taken over this long: about one stride of a walker
MIN_EDGES = 3  # fewer are too often a leg or a mismatch
NEIGHBOURHOOD = 9 * ONE  # edges further apart than this are not directly of one object
JITTER = 150  # 256ths of a pixel by which an edge's travel may be mismeasured
ALIKE_SHARE = 0.3  # of their speed, beyond that jitter, by which parts of one object may differ
MAX_PARTS = 96
AIRY, FIRM = -1, 4  # the edges' mean substance at which an object is not believed, and fully

# An edge at this step: its place, its velocity over the last `ms`, and how far it has come in
# the `far_ms` of its whole history. Lengths are in 256ths of a pixel.
_FIELDS = "edge", "cell", "x", "y", "vx", "vy", "ms", "far_x", "far_y", "far_ms", "substance"
_MOVER = np.dtype([(name, "i4") for name in _FIELDS])
_NONE = np.empty(0, PART)


class Parts:
    """Groups the edges at each step, and keeps each group's identity from step to step."""

    def __init__(self) -> None:
        self._known = np.zeros(2 * MAX_PARTS, KNOWN)
        self._out = np.zeros(MAX_PARTS, PART)
        self._counts = (0, 1)  # of the rows of `_known` in use, and the next id

    def group(
        self, edges: Edges, tracks: np.ndarray, shape: tuple[int, ...], elapsed: float
    ) -> np.ndarray:
        """The objects now, `elapsed` seconds after the last call. Marks each edge with its own."""
        if not (edges.count or self._counts[0]):
            return _NONE
        out = self._out[: edges.count // MIN_EDGES]
        found, self._counts = _group(
            edges.table[: edges.count],
            edges.clock,
            edges.frame,
            tracks,
            shape,
            self._known,
            self._counts,
            elapsed,
            out,
        )
        return copied(out[:found])


@bare
def _measure(edges: np.ndarray, clock: np.ndarray, frame: int, movers: np.ndarray) -> int:
    """Fill `movers` with the edges that can be trusted, and count them."""
    now = clock[frame % HISTORY]
    window = 1
    while window < min(frame, HISTORY - 1):
        if now - clock[(frame - window - 1) % HISTORY] > WINDOW_MS:
            break
        window += 1
    count = 0
    for index in range(len(edges)):
        edge = edges[index]
        # One match alone may be chance, but at the start of a stream there is nothing else.
        if (edge.moved or frame < 2) and edge.age >= min(2, frame):
            then = (frame - min(edge.age, window)) % HISTORY
            mover = movers[count]
            mover.edge, mover.x, mover.y, mover.ms = index, edge.x, edge.y, now - clock[then]
            mover.vx = (edge.x - edge.trail[then, 0]) * 1000 // mover.ms
            mover.vy = (edge.y - edge.trail[then, 1]) * 1000 // mover.ms
            then = (frame - min(edge.age, HISTORY - 1)) % HISTORY
            mover.far_x, mover.far_y = edge.x - edge.trail[then, 0], edge.y - edge.trail[then, 1]
            mover.substance = edge.substance
            mover.far_ms = now - clock[then]
            count += 1
    return count


@inlined
def _root(parents: np.ndarray, index: int) -> int:
    while parents[index] != index:
        parents[index] = parents[parents[index]]
        index = parents[index]
    return index


@inlined
def _alike(a: np.record, b: np.record) -> bool:
    """Whether two groups move alike. Those followed only briefly are given more slack."""
    speed = max(abs(a.vx + b.vx), abs(a.vy + b.vy)) // 2
    beyond = max(abs(a.vx - b.vx), abs(a.vy - b.vy)) - int(ALIKE_SHARE * speed)
    return beyond * min(a.ms, b.ms, WINDOW_MS) <= JITTER * 1000


@inlined
def _join(parents: np.ndarray, groups: np.ndarray, a: int, b: int) -> int:
    """Make two groups one if they move alike. Gives the root that `a` then has."""
    if a == b or not _alike(groups[a], groups[b]):
        return a
    group, other = groups[min(a, b)], groups[max(a, b)]
    share = other.ms * ONE // (group.ms + other.ms)
    group.vx += (other.vx - group.vx) * share + ONE // 2 >> 8
    group.vy += (other.vy - group.vy) * share + ONE // 2 >> 8
    group.ms += other.ms
    parents[max(a, b)] = min(a, b)
    return min(a, b)


@inlined
def _sort_by_cell(movers: np.ndarray, columns: int, starts: np.ndarray, placed: np.ndarray) -> None:
    """Fill `placed` with the movers' x, y and index, cell after cell, the latest in each first."""
    starts[:] = 0
    placed[2, len(movers) :] = len(movers)  # what is read beyond the end is never earlier
    for mover in movers:
        mover.cell = (mover.y // NEIGHBOURHOOD + 1) * columns + mover.x // NEIGHBOURHOOD + 1
        starts[mover.cell] += 1
    total = 0
    for cell in range(len(starts)):
        total = starts[cell] = total + starts[cell]
    for index, mover in enumerate(movers):
        at = starts[mover.cell] = starts[mover.cell] - 1
        placed[0, at], placed[1, at], placed[2, at] = mover.x, mover.y, index


@bare
def _link(movers: np.ndarray, shape: tuple, parents: np.ndarray) -> None:
    """Set, for each mover, the first of those that it is joined to through neighbours.

    Whole groups are compared, or a chain of edges would join a cyclist to the walkers beside it.
    """
    rows, columns = shape[0] * ONE // NEIGHBOURHOOD + 3, shape[1] * ONE // NEIGHBOURHOOD + 3
    starts, placed = scratch(rows * columns + 1, np.int32), scratch((3, len(movers) + WORD), int32)
    _sort_by_cell(movers, columns, starts, placed)
    groups, near = scratch(len(movers), _MOVER), scratch(WORD, np.uint8)
    for index, mover in enumerate(movers):
        parents[index], groups[index], root = index, mover, index
        x, y, end = mover.x, mover.y, starts[mover.cell + columns + 2]
        for first in range(starts[mover.cell - columns - 1], end, WORD):
            xs, ys, others = placed[0, first:], placed[1, first:], placed[2, first:]
            for at in range(WORD):  # the earlier movers that are near, as vector code
                apart = max(abs(int32(xs[at] - x)), abs(int32(ys[at] - y)))
                near[at] = (apart <= int32(NEIGHBOURHOOD)) & (others[at] < int32(index))
            bits = low_bits(near, 0)
            while bits:
                other, bits = others[first_bit(bits)], bits & bits - 1
                if parents[other] != root:
                    root = _join(parents, groups, root, _root(parents, other))
    for index in range(len(movers)):
        parents[index] = _root(parents, index)


@inlined
def _rounded(value: float, steps: int) -> float:
    return np.rint(value * steps) / steps


@inlined
def _describe(movers: np.ndarray, members: np.ndarray, shape: tuple, out: np.record) -> None:
    left = top = 1 << 30
    right = bottom = weight = x = y = vx = vy = 0
    for member in members:
        mover = movers[member]
        left, top = min(left, mover.x), min(top, mover.y)
        right, bottom = max(right, mover.x), max(bottom, mover.y)
        weight += mover.ms  # an edge followed for longer is known better
        x, y = x + mover.x * mover.ms, y + mover.y * mover.ms
        vx, vy = vx + mover.vx * mover.ms, vy + mover.vy * mover.ms
    x, y, vx, vy = x // weight, y // weight, vx // weight, vy // weight
    outward = spread = onward = lifetime = substance = 0
    for member in members:
        mover = movers[member]
        dvx, dvy = mover.vx - vx, mover.vy - vy
        # Its place halfway through the window, since the end holds the velocity's own error.
        dx, dy = mover.x - x - dvx * mover.ms // 2000, mover.y - y - dvy * mover.ms // 2000
        outward += dx * dvx + dy * dvy
        spread += dx * dx + dy * dy + (SIDE * ONE // 2) ** 2
        onward += mover.far_x * vx + mover.far_y * vy
        lifetime += mover.far_ms
        substance += mover.substance
    height, width = shape[0] * ONE, shape[1] * ONE
    rim = ONE  # an edge lies a little inside its patch
    out.box[0] = _rounded((left + rim) / width, 256)
    out.box[1] = _rounded((top + rim) / height, 256)
    out.box[2] = min(_rounded((right + SIDE * ONE - rim) / width, 256), 1)
    out.box[3] = min(_rounded((bottom + SIDE * ONE - rim) / height, 256), 1)
    out.velocity[0], out.velocity[1] = _rounded(vx / width, 1024), _rounded(vy / width, 1024)
    out.growth = _rounded(outward / spread, 16)
    steady = min(max(onward * 1000 / (lifetime * (vx * vx + vy * vy) + 1), 0), 1)
    solid = min(max((substance / len(members) - AIRY) / (FIRM - AIRY), 0), 1)
    out.steadiness = _rounded(steady * solid, 8)
    out.edges = len(members)


@bare
def _gather(roots: np.ndarray, members: np.ndarray, spans: np.ndarray) -> int:
    """Sort the movers by group into `members`, and count the groups that are large enough.

    `spans` is given where each of those starts and ends. The largest is first, so that when an
    object splits, that part keeps its id.
    """
    ends = scratch(len(roots), np.int64)
    ends[:] = start = count = 0
    for root in roots:
        ends[root] += 1
    for root, size in enumerate(ends):
        if size >= MIN_EDGES:
            at, count = count, count + 1
            while at and spans[at - 1, 1] - spans[at - 1, 0] < size:
                spans[at, 0], spans[at, 1], at = spans[at - 1, 0], spans[at - 1, 1], at - 1
            spans[at, 0], spans[at, 1] = start, start + size
        ends[root], start = start, start + size
    for index, root in enumerate(roots):
        members[ends[root]] = index
        ends[root] += 1
    return count


@bare
def _group(
    edges: np.ndarray,
    clock: np.ndarray,
    frame: int,
    tracks: np.ndarray,
    shape: tuple,
    known: np.ndarray,
    counts: tuple[int, int],
    elapsed: float,
    out: np.ndarray,
) -> tuple[int, tuple[int, int]]:
    movers = scratch(len(edges), _MOVER)
    movers = movers[: _measure(edges, clock, frame, movers)]
    roots, sorted_movers = scratch(len(movers), np.int64), scratch(len(movers), np.int64)
    _link(movers, shape, roots)
    spans = scratch((len(movers) // MIN_EDGES, 2), np.int64)
    groups = spans[: min(_gather(roots, sorted_movers, spans), len(out))]
    in_use, next_id = grow_older(known[: counts[0]], elapsed, len(known) - len(out)), counts[1]
    owners = scratch(len(movers), np.int32)
    for number, (start, end) in enumerate(groups):
        found, members = out[number], sorted_movers[start:end]
        _describe(movers, members, shape, found)
        found.track = track_of(found, tracks)
        for place, member in enumerate(members):
            owners[place] = edges[movers[member].edge].object
        row = heir(found, owners[: len(members)], known[:in_use])
        found.id = 0
        if row >= 0:
            remember(found, known[row])
    for number, (start, end) in enumerate(groups):
        found, members = out[number], sorted_movers[start:end]
        if not found.id:
            row = sibling(found, known[:in_use])
            if row < 0:
                row, in_use = in_use, in_use + 1
                known[row].id, known[row].age, known[row].lost = next_id, 0, 0
                next_id = next_id % (1 << 30) + 1
            remember(found, known[row])
        for member in members:
            edges[movers[member].edge].object = found.id
    return len(groups), (in_use, next_id)
