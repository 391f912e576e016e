"""Adds up how odd each object looks, step by step, since one step alone is mostly noise."""

import math
from collections.abc import Sequence

import numpy as np

from edge.alerts import Kind
from edge.detectors.base import Finding
from edge.vision.jit import inlined, kernel
from edge.vision.objects import LOST_SECONDS, MOST_OBJECTS

PAUSE_SPEED = 0.02  # picture widths a second: what vanishes when this slow has only paused
PAUSE_SECONDS = 2.0  # for which it is then taken to be there still
FADE = 0.95  # the share of a score that is kept at a step with no evidence

TRACK = np.dtype(
    [
        ("id", "i4"),
        ("seen", "f8"),
        ("since", "f8"),  # when its score last was low
        ("box", "f4", 4),
        ("slow", "?"),
        ("score", "f4"),
        ("cause", "i4"),  # of the step that gave most to the score
        ("peak", "f4"),  # that step's oddness, fading
    ],
    align=True,
)


class Tally:
    """A running mean for each object, from 0 when it first appears."""

    def __init__(self, rate: float, causes: Sequence[tuple[Kind, str]]) -> None:
        """`rate` is the share of a score that each step renews."""
        self._rate, self._causes = rate, causes
        self._tracks = np.zeros(MOST_OBJECTS, TRACK)
        self._tracks["seen"] = -math.inf
        self._until = -math.inf  # after which no track can still be there
        # For the detector to fill in before `findings`, for each object: how odd it is at this
        # step, or NaN where that cannot be told; and why, as an index into `causes`.
        self.oddness = np.zeros(MOST_OBJECTS, np.float32)
        self.cause = np.zeros(MOST_OBJECTS, np.int32)

    def findings(self, objects: np.ndarray, time: float, floor: float) -> list[Finding]:
        if len(objects):
            self._until = time + PAUSE_SECONDS
        elif time > self._until:
            return []
        notable = _add(objects, self.oddness, self.cause, time, self._rate, floor, self._tracks)
        findings = []
        for subject, since, score, cause, left, top, right, bottom in notable.tolist():
            kind, reason = self._causes[int(cause)]
            box = left, top, right, bottom
            findings.append(Finding(kind, score, box, reason, since, int(subject)))
        return findings


@inlined
def _paused(track: np.record, time: float) -> bool:
    return track.slow and 0 < time - track.seen <= PAUSE_SECONDS


@inlined
def _track_of(one: np.record, time: float, tracks: np.ndarray) -> int:
    """The row of this object's track, or of one that paused here, or else the stalest, cleared."""
    for row in range(len(tracks)):
        if tracks[row].id == one.id and time - tracks[row].seen <= 2 * LOST_SECONDS:
            return row
    x, y = (one.box[0] + one.box[2]) / 2, (one.box[1] + one.box[3]) / 2
    stalest = 0
    for row in range(len(tracks)):
        track = tracks[row]
        here = track.box[0] <= x <= track.box[2] and track.box[1] <= y <= track.box[3]
        if here and _paused(track, time):
            return row
        if track.seen < tracks[stalest].seen:
            stalest = row
    tracks[stalest].score = tracks[stalest].peak = 0
    tracks[stalest].since = time
    return stalest


@inlined
def _update(track: np.record, oddness: float, cause: int, time: float, rate: float) -> None:
    if math.isnan(oddness):
        track.score *= FADE
        return
    if track.score <= 0:
        track.since = time
    track.score += rate * (oddness - track.score)
    track.peak *= 1 - rate
    if oddness >= track.peak:
        track.peak, track.cause = oddness, cause


@kernel
def _add(
    objects: np.ndarray,
    oddness: np.ndarray,
    cause: np.ndarray,
    time: float,
    rate: float,
    floor: float,
    tracks: np.ndarray,
) -> np.ndarray:
    """Take this step's evidence. Gives a row for each track that must be reported."""
    for index in range(min(len(objects), len(oddness))):
        one = objects[index]
        track = tracks[_track_of(one, time, tracks)]
        track.id, track.seen = one.id, time
        track.slow = one.velocity[0] ** 2 + one.velocity[1] ** 2 < PAUSE_SPEED**2
        for side in range(4):
            track.box[side] = one.box[side]
        _update(track, oddness[index], cause[index], time, rate)
    highest = -math.inf
    for track in tracks:
        if _paused(track, time):
            track.score *= FADE
        if track.seen == time or _paused(track, time):
            highest = max(highest, track.score)
    notable, count = np.empty((len(tracks), 8)), 0
    for track in tracks:
        if (track.seen == time or _paused(track, time)) and track.score >= min(floor, highest):
            row = notable[count]
            row[0], row[1], row[2], row[3] = track.id, track.since, track.score, track.cause
            for side in range(4):
                row[4 + side] = track.box[side]
            count += 1
            if highest < floor:
                break
    return notable[:count]
