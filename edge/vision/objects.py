"""Objects: nearby edges that move alike."""

import numpy as np

from edge.vision.edges import HISTORY, Edges
from edge.vision.jit import inlined, kernel
from edge.vision.observation import OBJECT
from edge.vision.patches import ONE, SIDE

WINDOW_MS = 450  # an edge's velocity is taken over this long: about one stride of a walker
LEAST_EDGES = 3  # fewer are too often a leg or a mismatch
NEIGHBOURHOOD = 10 * ONE  # edges further apart than this are not directly of one object
ALIKE_SLACK = 3 * ONE  # a second: velocities are alike within this, plus a share of the speed
ALIKE_SHARE = 0.2
MOST_OBJECTS = 96

# An edge at this step, in 256ths of a pixel and those a second.
_MOVER = np.dtype(
    [("edge", "i4"), ("x", "i4"), ("y", "i4"), ("vx", "i4"), ("vy", "i4"), ("ms", "i4")]
)


class Objects:
    """Groups the edges at each step, and keeps each group's identity from step to step."""

    def __init__(self) -> None:
        self._last = np.empty(0, OBJECT)
        self._next_id = 1

    def group(self, edges: Edges, shape: tuple[int, ...], elapsed: float) -> np.ndarray:
        """The objects now, `elapsed` seconds after the last call. Marks each edge with its own."""
        if not edges.count:
            self._last = self._last[:0]
            return self._last
        out = np.empty(MOST_OBJECTS, OBJECT)
        live = edges.table[: edges.count]
        count, self._next_id = _group(
            live, edges.clock, edges.frame, shape, self._last, elapsed, self._next_id, out
        )
        self._last = out[:count].copy()
        return self._last


@kernel
def _measure(edges: np.ndarray, clock: np.ndarray, frame: int) -> np.ndarray:
    """The edges that can be trusted, with their velocities, ordered from left to right."""
    now = clock[frame % HISTORY]
    window = 1
    while window < min(frame, HISTORY - 1):
        if now - clock[(frame - window - 1) % HISTORY] > WINDOW_MS:
            break
        window += 1
    movers = np.empty(len(edges), _MOVER)
    count = 0
    for index in range(len(edges)):
        edge = edges[index]
        if edge.moved and edge.age >= min(2, frame):  # one match alone may be chance
            then = (frame - min(edge.age, window)) % HISTORY
            mover = movers[count]
            mover.edge, mover.x, mover.y, mover.ms = index, edge.x, edge.y, now - clock[then]
            mover.vx = (edge.x - edge.trail[then, 0]) * 1000 // mover.ms
            mover.vy = (edge.y - edge.trail[then, 1]) * 1000 // mover.ms
            count += 1
    return movers[:count]


@inlined
def _root(parents: np.ndarray, index: int) -> int:
    while parents[index] != index:
        parents[index] = parents[parents[index]]
        index = parents[index]
    return index


@inlined
def _alike(a: np.record, b: np.record) -> bool:
    if max(abs(a.x - b.x), abs(a.y - b.y)) > NEIGHBOURHOOD:
        return False
    speed = max(abs(a.vx + b.vx), abs(a.vy + b.vy)) // 2
    return max(abs(a.vx - b.vx), abs(a.vy - b.vy)) <= ALIKE_SLACK + int(ALIKE_SHARE * speed)


@kernel
def _link(movers: np.ndarray, shape: tuple) -> np.ndarray:
    """For each mover, the first of those that it is joined to through alike neighbours."""
    parents = np.arange(len(movers))
    latest = np.full(
        (shape[0] * ONE // NEIGHBOURHOOD + 3, shape[1] * ONE // NEIGHBOURHOOD + 3), -1, np.int16
    )
    earlier = np.empty(len(movers), np.int16)  # with `latest`, a list of the movers in each cell
    for index in range(len(movers)):
        mover = movers[index]
        row, column = mover.y // NEIGHBOURHOOD + 1, mover.x // NEIGHBOURHOOD + 1
        for near_row in range(row - 1, row + 2):
            for near_column in range(column - 1, column + 2):
                other = latest[near_row, near_column]
                while other >= 0:
                    if _alike(mover, movers[other]):
                        a, b = _root(parents, index), _root(parents, other)
                        parents[max(a, b)] = min(a, b)
                    other = earlier[other]
        earlier[index], latest[row, column] = latest[row, column], index
    for index in range(len(movers)):
        parents[index] = _root(parents, index)
    return parents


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
    outward, spread = 0, 1
    for member in members:
        mover = movers[member]
        outward += (mover.x - x) * (mover.vx - vx) + (mover.y - y) * (mover.vy - vy)
        spread += (mover.x - x) ** 2 + (mover.y - y) ** 2 + (SIDE * ONE // 2) ** 2
    height, width = shape[0] * ONE, shape[1] * ONE
    rim = ONE  # an edge lies a little inside its patch
    out.box[0] = _rounded((left + rim) / width, 256)
    out.box[1] = _rounded((top + rim) / height, 256)
    out.box[2] = min(_rounded((right + SIDE * ONE - rim) / width, 256), 1)
    out.box[3] = min(_rounded((bottom + SIDE * ONE - rim) / height, 256), 1)
    out.velocity[0], out.velocity[1] = _rounded(vx / width, 1024), _rounded(vy / width, 1024)
    out.growth = _rounded(outward / spread, 16)
    out.edges = len(members)


@inlined
def _ancestor(
    edges: np.ndarray, movers: np.ndarray, members: np.ndarray, last: np.ndarray, taken: np.ndarray
) -> int:
    """The row of `last`, not yet taken, that most of these edges belonged to; or -1."""
    best, most = -1, 0
    for row in range(len(last)):
        if not taken[row]:
            votes = 0
            for member in members:
                votes += edges[movers[member].edge].object == last[row].id
            if votes > most:
                best, most = row, votes
    return best


@kernel
def _group(
    edges: np.ndarray,
    clock: np.ndarray,
    frame: int,
    shape: tuple,
    last: np.ndarray,
    elapsed: float,
    next_id: int,
    out: np.ndarray,
) -> tuple[int, int]:
    movers = _measure(edges, clock, frame)
    roots = _link(movers, shape)
    sizes = np.zeros(len(movers), np.int64)
    for root in roots:
        sizes[root] += 1
    ends = np.cumsum(sizes) - sizes
    grouped = np.empty(len(movers), np.int64)
    for index, root in enumerate(roots):
        grouped[ends[root]] = index
        ends[root] += 1
    taken = np.zeros(len(last), np.bool_)
    count = 0
    while count < len(out) and len(sizes):
        root = sizes.argmax()  # largest first: when an object splits, that part keeps its id
        if sizes[root] < LEAST_EDGES:
            break
        members = grouped[ends[root] - sizes[root] : ends[root]]
        sizes[root] = 0
        found = out[count]
        _describe(movers, members, shape, found)
        row = _ancestor(edges, movers, members, last, taken)
        if row >= 0:
            taken[row] = True
            found.id, found.age = last[row].id, _rounded(last[row].age + elapsed, 64)
        else:
            found.id, found.age = next_id, 0
            next_id = next_id % (1 << 30) + 1
        for member in members:
            edges[movers[member].edge].object = found.id
        count += 1
    return count, next_id
