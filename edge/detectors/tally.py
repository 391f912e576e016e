"""Adds up oddness from step to step, by object or by place, since one step alone is mostly noise."""

import math

import numpy as np

from edge.alerts import Kind
from edge.detectors.base import Finding
from edge.vision.jit import inlined, kernel
from edge.vision.objects import LOST_SECONDS, MOST_OBJECTS
from edge.vision.observation import STEP_SECONDS

FADE = 0.9  # the share of an object's score that is kept at a step with no evidence
SPOTS = 12  # across and down
SPOT_MEMORY = 6.0  # seconds: someone who stays on the spot is followed only in snatches
SPOT_PAUSE = 3.0  # seconds without evidence, after which a spot is taken to be empty
# A spot counts by how far it stands out from this many others: more than one person covers, so
# that wind, rain or a shaking mount, which stir many spots, cancel out.
SPOT_RIVALS = 24

ENTRY = np.dtype(
    [
        ("id", "i4"),  # of the object that last gave evidence, with its box
        ("box", "f4", 4),
        ("seen", "f8"),
        ("since", "f8"),  # when the score last was low
        ("score", "f4"),
    ],
    align=True,
)


class _Tally:
    """Before `findings`, the detector fills `oddness` for each object; NaN where it cannot tell."""

    def __init__(self, kind: Kind, reason: str, entries: int) -> None:
        self.oddness = np.zeros(MOST_OBJECTS, np.float32)
        self._kind, self._reason = kind, reason
        self._entries = np.zeros(entries, ENTRY)
        self._entries["seen"] = -math.inf
        self._notable = np.zeros((MOST_OBJECTS, 7))

    def _findings(self, count: int) -> list[Finding]:
        return [
            Finding(self._kind, score, (left, top, right, bottom), self._reason, since, int(who))
            for who, since, score, left, top, right, bottom in self._notable[:count].tolist()
        ]


class ObjectTally(_Tally):
    """A running mean for each object, from 0 when it first appears and never below 0."""

    def __init__(self, kind: Kind, reason: str, rate: float) -> None:
        """`rate` is the share of a score that each step renews."""
        super().__init__(kind, reason, 2 * MOST_OBJECTS)
        self._rate = rate

    def findings(self, objects: np.ndarray, time: float, floor: float) -> list[Finding]:
        state = self._entries, self._notable
        return self._findings(_by_object(objects, self.oddness, time, self._rate, floor, *state))


class SpotTally(_Tally):
    """A fading sum for each spot, in oddness times seconds. Only the highest is reported."""

    def __init__(self, kind: Kind, reason: str) -> None:
        super().__init__(kind, reason, SPOTS**2)
        self._until = -math.inf

    def findings(self, objects: np.ndarray, time: float) -> list[Finding]:
        if len(objects):
            self._until = time + SPOT_PAUSE
        elif time > self._until:
            return []
        return self._findings(_by_spot(objects, self.oddness, time, self._entries, self._notable))


@inlined
def _enter(entry: np.record, one: np.record, time: float) -> None:
    entry.id, entry.seen = one.id, time
    for side in range(4):
        entry.box[side] = one.box[side]


@inlined
def _report(entry: np.record, score: float, row: np.ndarray) -> None:
    row[0], row[1], row[2] = entry.id, entry.since, score
    for side in range(4):
        row[3 + side] = entry.box[side]


@inlined
def _entry_of(identity: int, time: float, entries: np.ndarray) -> int:
    """The row of this object's entry; a new one takes the first that has lapsed."""
    free = len(entries) - 1
    for row in range(len(entries)):
        if time - entries[row].seen > 2 * LOST_SECONDS:
            free = min(free, row)
            if entries[row].seen == -math.inf:  # and so are all after it
                break
        elif entries[row].id == identity:
            return row
    entries[free].score, entries[free].since = 0, time
    return free


@kernel
def _by_object(
    objects: np.ndarray,
    oddness: np.ndarray,
    time: float,
    rate: float,
    floor: float,
    entries: np.ndarray,
    notable: np.ndarray,
) -> int:
    count, highest = 0, -1.0
    for index in range(min(len(objects), len(oddness))):
        entry = entries[_entry_of(objects[index].id, time, entries)]
        _enter(entry, objects[index], time)
        if math.isnan(oddness[index]):
            entry.score *= FADE
        else:
            if entry.score <= rate * max(oddness[index], 0):
                entry.since = time
            entry.score = max(entry.score + rate * (oddness[index] - entry.score), 0)
        if entry.score >= floor or entry.score > highest:
            count = count + 1 if highest >= floor else 1  # one below the floor gives way
            highest = max(highest, entry.score)
            _report(entry, entry.score, notable[count - 1])
    return count


@inlined
def _spot(fraction: float) -> int:
    return min(max(int(fraction * SPOTS), 0), SPOTS - 1)


@inlined
def _faded(entry: np.record, time: float) -> float:
    return entry.score * math.exp((entry.seen - time) / SPOT_MEMORY) if entry.score else 0.0


@kernel
def _by_spot(
    objects: np.ndarray, oddness: np.ndarray, time: float, entries: np.ndarray, notable: np.ndarray
) -> int:
    oddest = np.full(len(entries), -1)  # of the objects on each spot
    for index in range(min(len(objects), len(oddness))):
        box = objects[index].box
        if not math.isnan(oddness[index]):
            for row in range(_spot(box[1]), _spot(box[3]) + 1):
                for spot in range(row * SPOTS + _spot(box[0]), row * SPOTS + _spot(box[2]) + 1):
                    if oddest[spot] < 0 or oddness[index] > oddness[oddest[spot]]:
                        oddest[spot] = index
    scores = np.zeros(len(entries))
    best = stirred = 0
    highest = -1.0
    for spot, entry in enumerate(entries):
        score = _faded(entry, time)
        if oddest[spot] >= 0:
            evidence = oddness[oddest[spot]] * STEP_SECONDS
            if score <= max(evidence, 0):
                entry.since = time
            entry.score = score = max(score + evidence, 0)
            _enter(entry, objects[oddest[spot]], time)
        if score > highest and time - entry.seen <= SPOT_PAUSE:
            best, highest = spot, score
        scores[stirred] = score
        stirred += score > 0
    if highest < 0:
        return 0
    rivals = np.sort(scores[:stirred])[-SPOT_RIVALS] if stirred >= SPOT_RIVALS else 0.0
    _report(entries[best], max(highest - rivals, 0), notable[0])
    return 1
