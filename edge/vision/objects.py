"""Objects: nearby edges that move alike."""

import numpy as np

from edge.vision.edges import HISTORY, Edges
from edge.vision.jit import inlined, kernel
from edge.vision.observation import OBJECT
from edge.vision.patches import ONE, SIDE

WINDOW_MS = 650  # an edge's velocity is taken over this long: about one stride of a walker
LEAST_EDGES = 3  # fewer are too often a leg or a mismatch
NEIGHBOURHOOD = 9 * ONE  # edges further apart than this are not directly of one object
JITTER = 150  # 256ths of a pixel by which an edge's travel may be mismeasured
ALIKE_SHARE = 0.3  # of their speed, beyond that jitter, by which parts of one object may differ
MOST_OBJECTS = 96
LOST_SECONDS = 0.7  # for which an object that vanishes may be found again under its id
# The share by which its velocity may then have changed: with some of the same edges, and with none.
HEIR_CHANGE, SUCCESSOR_CHANGE = 1.0, 0.5
DAWDLE = 0.02  # picture widths a second; slower things may turn any way between two steps
AIRY, FIRM = -1, 4  # the edges' mean substance at which an object is not believed, and fully

# An edge at this step: its place, its velocity over the last `ms`, and how far it has come in
# the `far_ms` of its whole history. Lengths are in 256ths of a pixel.
_MOVER = np.dtype(
    [
        (name, "i4")
        for name in ("edge", "x", "y", "vx", "vy", "ms", "far_x", "far_y", "far_ms", "substance")
    ]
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
            then = (frame - min(edge.age, HISTORY - 1)) % HISTORY
            mover.far_x, mover.far_y = edge.x - edge.trail[then, 0], edge.y - edge.trail[then, 1]
            mover.substance = edge.substance
            mover.far_ms = now - clock[then]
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
    """Whether two groups move alike. Those followed only briefly are given more slack."""
    speed = max(abs(a.vx + b.vx), abs(a.vy + b.vy)) // 2
    slack = JITTER * 1000 // min(a.ms, b.ms, WINDOW_MS) + int(ALIKE_SHARE * speed)
    return max(abs(a.vx - b.vx), abs(a.vy - b.vy)) <= slack


@inlined
def _absorb(group: np.record, other: np.record) -> None:
    ms = group.ms + other.ms
    group.vx += (other.vx - group.vx) * other.ms // ms
    group.vy += (other.vy - group.vy) * other.ms // ms
    group.ms = ms


@kernel
def _link(movers: np.ndarray, shape: tuple) -> np.ndarray:
    """For each mover, the first of those that it is joined to through neighbours.

    Whole groups are compared, or a chain of edges would join a cyclist to the walkers beside it.
    """
    parents, groups = np.arange(len(movers)), movers.copy()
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
                    a, b = _root(parents, index), _root(parents, other)
                    apart = max(abs(mover.x - movers[other].x), abs(mover.y - movers[other].y))
                    if a != b and apart <= NEIGHBOURHOOD and _alike(groups[a], groups[b]):
                        parents[max(a, b)] = min(a, b)
                        _absorb(groups[min(a, b)], groups[max(a, b)])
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


@inlined
def _could_be(found: np.record, old: np.record, change: float) -> bool:
    """Whether `old` was seen lately, is not yet found, and moved within `change` of this."""
    if not 0 < old.lost <= LOST_SECONDS:
        return False
    vx, vy, old_vx, old_vy = found.velocity[0], found.velocity[1], old.velocity[0], old.velocity[1]
    fastest = max(vx * vx + vy * vy, old_vx * old_vx + old_vy * old_vy, DAWDLE**2)
    return (vx - old_vx) ** 2 + (vy - old_vy) ** 2 <= change**2 * fastest


@inlined
def _heir(
    found: np.record, edges: np.ndarray, movers: np.ndarray, members: np.ndarray, known: np.ndarray
) -> int:
    """The row of `known`, not yet found at this step, that most of these edges were in; or -1."""
    best, most = -1, 0
    for start in range(0, len(members), max(len(members) // 4, 1)):
        candidate = edges[movers[members[start]].edge].object
        votes = 0
        for member in members:
            votes += edges[movers[member].edge].object == candidate
        if candidate and votes > most:
            for row in range(len(known)):
                if known[row].id == candidate and _could_be(found, known[row], HEIR_CHANGE):
                    best, most = row, votes
    return best


@inlined
def _successor(found: np.record, known: np.ndarray, aspect: float) -> int:
    """The row of a lost object that would be here by now, moving so; or -1."""
    vx, vy = found.velocity[0], found.velocity[1]
    best, most = -1, 0.0
    for row in range(len(known)):
        old = known[row]
        if not _could_be(found, old, SUCCESSOR_CHANGE):
            continue
        old_vx, old_vy = old.velocity[0], old.velocity[1]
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
        row = _heir(found, edges, movers, members, known)
        if row >= 0:
            _remember(found, known[row])
    for found, root in zip(out, large):  # noqa: B905
        if not found.id:
            row = _successor(found, known, shape[0] / shape[1])
            if row < 0:
                row = known["lost"].argmax()
                known[row].id, known[row].age, known[row].lost = next_id, 0, 0
                next_id = next_id % (1 << 30) + 1
            _remember(found, known[row])
        for member in grouped[ends[root] - sizes[root] : ends[root]]:
            edges[movers[member].edge].object = found.id
    return len(large), next_id
