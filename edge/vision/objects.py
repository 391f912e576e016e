"""Objects: nearby edges that move alike."""

import numpy as np

from edge.vision.edges import HISTORY, Edges
from edge.vision.jit import inlined, kernel
from edge.vision.observation import OBJECT
from edge.vision.patches import ONE, SIDE

WINDOW_MS = 450  # an edge's velocity is taken over this long: about one stride of a walker
LEAST_EDGES = 3  # fewer are too often a leg or a mismatch
NEIGHBOURHOOD = 9 * ONE  # edges further apart than this are not directly of one object
ALIKE_SLACK = 3 * ONE // 2  # a second: velocities are alike within this, plus a share of the speed
ALIKE_SHARE = 0.2
MOST_OBJECTS = 96
LOST_SECONDS = 0.7  # for which an object that vanishes may be found again under its id

# An edge at this step, in 256ths of a pixel and those a second.
_MOVER = np.dtype(
    [("edge", "i4"), ("x", "i4"), ("y", "i4"), ("vx", "i4"), ("vy", "i4"), ("ms", "i4")]
)
# An object as it was last seen, and how many seconds ago.
_KNOWN = np.dtype([*OBJECT.descr, ("lost", "f4")])


class Objects:
    """Groups the edges at each step, and keeps each group's identity from step to step."""

    def __init__(self) -> None:
        self._known = np.zeros(2 * MOST_OBJECTS, _KNOWN)
        self._known["lost"] = np.inf
        self._found = np.empty(MOST_OBJECTS, OBJECT)
        self._next_id = 1

    def group(self, edges: Edges, shape: tuple[int, ...], elapsed: float) -> np.ndarray:
        """The objects now, `elapsed` seconds after the last call. Marks each edge with its own."""
        found, self._next_id = _group(
            edges.table[: edges.count],
            edges.clock,
            edges.frame,
            shape,
            self._known,
            elapsed,
            self._next_id,
            self._found,
        )
        return self._found[:found].copy()


@kernel
def _measure(edges: np.ndarray, clock: np.ndarray, frame: int) -> np.ndarray:
    """The edges that can be trusted, with their velocities."""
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
def _heir(edges: np.ndarray, movers: np.ndarray, members: np.ndarray, known: np.ndarray) -> int:
    """The row of `known`, not yet found at this step, that most of these edges were in; or -1."""
    best, most = -1, 0
    for start in range(0, len(members), max(len(members) // 4, 1)):
        candidate = edges[movers[members[start]].edge].object
        votes = 0
        for member in members:
            votes += edges[movers[member].edge].object == candidate
        if candidate and votes > most:
            for row in range(len(known)):
                if known[row].id == candidate and 0 < known[row].lost <= LOST_SECONDS:
                    best, most = row, votes
    return best


@inlined
def _successor(found: np.record, known: np.ndarray, aspect: float) -> int:
    """The row of a lost object that would be here by now, moving so; or -1."""
    vx, vy = found.velocity[0], found.velocity[1]
    best, most = -1, 0.0
    for row in range(len(known)):
        old = known[row]
        if not 0 < old.lost <= LOST_SECONDS:
            continue
        old_vx, old_vy = old.velocity[0], old.velocity[1]
        if (vx - old_vx) ** 2 + (vy - old_vy) ** 2 > (vx * vx + vy * vy) / 4:
            continue
        dx, dy = (vx + old_vx) / 2 * old.lost, (vy + old_vy) / 2 * old.lost / aspect
        across = min(found.box[2], old.box[2] + dx) - max(found.box[0], old.box[0] + dx)
        down = min(found.box[3], old.box[3] + dy) - max(found.box[1], old.box[1] + dy)
        if across > 0 and across * down > most:
            best, most = row, across * down
    return best


@inlined
def _remember(found: np.record, old: np.record) -> None:
    """Give `found` the identity of `old`, and keep it there."""
    found.id = old.id
    found.age = old.age = _rounded(old.age + old.lost, 64)
    old.lost = 0
    for side in range(4):
        old.box[side] = found.box[side]
    old.velocity[0], old.velocity[1] = found.velocity[0], found.velocity[1]


@kernel
def _group(
    edges: np.ndarray,
    clock: np.ndarray,
    frame: int,
    shape: tuple,
    known: np.ndarray,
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
    for old in known:
        old.lost += elapsed
    # Largest first: when an object splits, that part keeps its id.
    large = np.flatnonzero(sizes >= LEAST_EDGES)
    large = large[np.argsort(-sizes[large] * len(sizes) + large)][: len(out)]
    for found, root in zip(out, large):  # noqa: B905
        members = grouped[ends[root] - sizes[root] : ends[root]]
        _describe(movers, members, shape, found)
        found.id = 0
        row = _heir(edges, movers, members, known)
        if row >= 0:
            _remember(found, known[row])
    for found, root in zip(out, large):  # noqa: B905
        if not found.id:
            row = _successor(found, known, shape[0] / shape[1])
            if row < 0:
                row = known.lost.argmax()
                known[row].id, known[row].age, known[row].lost = next_id, 0, 0
                next_id = next_id % (1 << 30) + 1
            _remember(found, known[row])
        for member in grouped[ends[root] - sizes[root] : ends[root]]:
            edges[movers[member].edge].object = found.id
    return len(large), next_id
