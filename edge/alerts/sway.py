"""Holds back findings about things that sway in place: webs, flags, boughs and their shadows.

For a second or so, one swing looks just like the start of a fast or wrong-way journey. So nothing
raises an alert until it has gone somewhere, and it must go further where things have been swaying.
"""

from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import hypot
from typing import NamedTuple

from edge.alerts.finding import Finding, sightings, whole_of
from edge.core.boxes import Box, touch
from edge.vision.observation import STEP_SECONDS, Observation

MIN_TRAVEL = 0.06  # picture widths; further than a fold runs along a flag
# Or so far, if it has taken this long and its box has kept pace with its velocity to this share.
# A fold or a swing is over sooner, or leaves its box behind.
SLOW_TRAVEL, SLOW_SECONDS, SLOW_AGREEMENT = 0.02, 0.55, 0.85
SWAY_TRAVEL = 0.25  # the same where things sway: further than a web at the lens swings
HISTORY_SECONDS = 8.0  # over which travel is measured, at most
LEAD_SECONDS = 0.6  # by which a movement begins before a finding's start, as velocities lag
MIN_AGREEMENT = 0.5  # of the distance that its velocity gives, which its box must have moved
# A false start is a thing that had findings and went nowhere. A place sways if it has so many in
# so short a time; the odd limb in a crowd is far rarer.
MIN_FALSE_STARTS, BURST_SECONDS = 3, 10.0
ENDED_SECONDS = 0.7  # without a finding, after which a thing is taken to have gone nowhere
SWAY_SECONDS = 300.0  # for which a place is then taken to sway, which outlasts a lull in the wind
NEAR = 0.2  # of the picture, to each side of a box: its place
MAX_SIGHTINGS = 256
BORDER = 0.02  # of the picture: a box that comes nearer to its side may be cut off by it
# The share of the threshold that a held score may reach. Where things sway it is below fusion's
# SUSTAIN, or a web would keep an alert open and hide the next event in it.
HELD, HELD_IN_SWAY = 0.99, 0.5


class _Sighting(NamedTuple):
    time: float
    box: Box

    def neighbours(self, others: Iterable["_Sighting"], seconds: float) -> int:
        """How many of the others are at its place, and at most so much older."""
        left, top, right, bottom = self.box
        place = left - NEAR, top - NEAR, right + NEAR, bottom + NEAR
        return sum(self.time - one.time < seconds and touch(one.box, place) for one in others)


class _Travel(NamedTuple):
    """How far a thing has gone, in picture widths, by two measures that must agree."""

    by_velocity: float  # the folds of a flag run on, while the flag stays
    by_box: float  # a box jumps from one thread of a web to the next
    seconds: float

    @property
    def reach(self) -> float:
        return min(self[:2]) if self.by_box >= MIN_AGREEMENT * self.by_velocity else 0.0

    @property
    def is_journey(self) -> bool:
        even = self.seconds >= SLOW_SECONDS and self.reach >= SLOW_AGREEMENT * max(self[:2])
        return self.reach >= (SLOW_TRAVEL if even else MIN_TRAVEL)

    @property
    def slips(self) -> bool:
        return self.by_velocity >= 2 * MIN_TRAVEL and self.by_box < MIN_TRAVEL / 2


@dataclass(slots=True)
class _Subject:
    last: _Sighting
    travelled: bool = False  # far enough for a place where nothing sways
    reach: float = 0.0  # the furthest that it has gone while it was odd
    excused: bool = False  # it has travelled, or is a wheel or a limb of something that has


class SwayFilter:
    """It looks back only when there is a strong finding, so an ordinary step costs nothing."""

    def __init__(self) -> None:
        self._history: deque[Observation] = deque(maxlen=round(HISTORY_SECONDS / STEP_SECONDS))
        self._subjects: dict[int, _Subject] = {}
        self._false_starts: deque[_Sighting] = deque(maxlen=MAX_SIGHTINGS)
        self._swaying: deque[_Sighting] = deque(maxlen=MAX_SIGHTINGS)

    def see(self, observation: Observation) -> None:
        """Call it at every step, before `limit`."""
        self._history.append(observation)
        if not self._subjects:
            return
        ended = observation.time - ENDED_SECONDS
        for key in [key for key, one in self._subjects.items() if one.last.time < ended]:
            if not (one := self._subjects.pop(key)).excused:
                self._false_starts.append(one.last)
                if one.last.neighbours(self._false_starts, BURST_SECONDS) >= MIN_FALSE_STARTS:
                    self._swaying.append(one.last)

    def limit(self, finding: Finding, threshold: float) -> float:
        """A strong finding's score, held below the threshold if it has gone nowhere."""
        now = _Sighting(self._history[-1].time, finding.box)
        here = now.neighbours(self._swaying, SWAY_SECONDS) if self._swaying else 0
        if (key := finding.subject) is None or finding.stationary:
            # A dancer's arms make false starts too, but only within their reach.
            wider = 0 < here < sum(now.time - one.time < SWAY_SECONDS for one in self._swaying)
            return min(finding.score, HELD_IN_SWAY * threshold) if wider else finding.score
        subject = self._subjects.get(key) or self._subjects.setdefault(key, _Subject(now))
        subject.last = now
        if subject.reach < SWAY_TRAVEL if here else not subject.travelled:
            travel = self._travel(key, finding.start)
            subject.reach = max(subject.reach, travel.reach)
            subject.travelled |= travel.is_journey or self._whole_travels(finding)
            if travel.slips and not subject.excused:
                self._swaying.append(now)
        # Where things sway its own travel alone counts: a thread drags a walker's track along.
        if not (subject.reach >= SWAY_TRAVEL if here else subject.travelled):
            return min(finding.score, (HELD_IN_SWAY if here else HELD) * threshold)
        for other in self._subjects.values():
            other.excused = other.excused or touch(other.last.box, now.box)
        return finding.score

    def _whole_travels(self, finding: Finding) -> bool:
        now = self._history[-1]
        if (row := whole_of(finding.part, now)) is None:
            return False
        return self._travel(now.tracks["id"].item(row), finding.start).is_journey

    def _travel(self, subject: int, start: float) -> _Travel:
        """`subject` is as `Finding.subject` gives it."""
        now, moved = self._history[-1], 0j
        path = []  # backwards: the distance by velocity, the time and the box
        for time, table, row in sightings(self._history, subject, start - LEAD_SECONDS):
            path.append((abs(moved), time, table["box"][row].tolist()))
            moved += complex(*table["velocity"][row].tolist()) * STEP_SECONDS
        if not path:
            return _Travel(0.0, 0.0, 0.0)
        distance, time, box = max(path)
        return _Travel(distance, _shift(box, path[0][2], now.aspect), path[0][1] - time)


def _shift(a: Sequence[float], b: Sequence[float], aspect: float) -> float:
    """How far a box has moved, in picture widths."""
    return hypot(_slide(*a[::2], *b[::2]), _slide(*a[1::2], *b[1::2]) * aspect)


def _slide(low: float, high: float, new_low: float, new_high: float) -> float:
    """Along one axis. Both ends must move, or it has only grown; unless one is out of view."""
    if min(low, new_low) < BORDER:
        return new_high - high
    if max(high, new_high) > 1 - BORDER:
        return new_low - low
    return sorted((0, new_low - low, new_high - high))[1]
