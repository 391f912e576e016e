"""A person who goes down and stays down, where people do not ordinarily lie.

The track shows that somebody stood here, and how tall they were. The static region then shows the
body: its box is tighter, and it stays when the track passes to somebody who comes to help.
"""

import math
from dataclasses import dataclass
from statistics import median
from typing import Self

import numpy as np

from edge.alerts.finding import Finding
from edge.alerts.zones import Zones
from edge.config.detect import Detect
from edge.core.boxes import Box, touch
from edge.core.kinds import LABELS
from edge.detectors.base import Scorer, checked
from edge.detectors.object_state import KEY, find_row, state_table
from edge.detectors.still.places import BORDER, GRID, cells
from edge.detectors.still.scorer import OLDEST, SCORE
from edge.formats.bundle import Arrays
from edge.jit import bare, inlined, kernel
from edge.vision.observation import BREAK_SECONDS, Observation
from edge.vision.tracking.state import MAX_TRACKS

PERSON = LABELS.index("person")
UPRIGHT = 1.8  # height over width, from which a person stands; a full stride gives 2
MIN_STEPS, MAX_STEPS = 5, 15  # upright, whose median height is the person's stature: 1 s to 3 s
# Somebody who sits on the ground with straight legs is 0.6 statures long and 0.5 high.
MIN_LENGTH, MAX_LENGTH = 0.7, 1.6  # statures
MAX_HEIGHT = 0.65  # statures; a body that slants away from the camera is this high in the picture
MAX_TRACK_HEIGHT = 0.85  # the same for a track's box, which is loose and shrinks slowly
FLAT = 1.35  # width over height, from which a shape may be lying
MAX_DISTANCE = 1.0  # statures between where they last stood and where they lie
LOST_SECONDS = 4.0  # with no sign of the body, after which it has gone; a region takes 3 s to show

PERSON_STATE = np.dtype(
    [
        *KEY,
        ("steps", "i8"),  # at which the track was upright
        ("heights", "f4", MAX_STEPS),  # at the last of those, as a ring
        ("stood", "f4", 4),  # its box at the very last
    ]
)


@inlined
def _is_standing(track: np.record, aspect: float) -> bool:
    left, top, right, bottom = track.box[0], track.box[1], track.box[2], track.box[3]
    upright = (bottom - top) * aspect >= UPRIGHT * (right - left)
    whole = BORDER < top < bottom < 1 - BORDER
    return track.label == PERSON and not track.group and upright and whole


@kernel
def standing(tracks: np.ndarray, aspect: float) -> np.ndarray:
    """The tracks that are one upright person, seen from head to foot."""
    return tracks[np.array([_is_standing(track, aspect) for track in tracks], np.bool_)]


@bare
def _follow(
    tracks: np.ndarray, time: float, aspect: float, people: np.ndarray, flat: np.ndarray
) -> int:
    """Note who stands. Counts those who stood and are now flat: their rows of the two tables."""
    count = 0
    for index, track in enumerate(tracks[: len(flat)]):
        row, new = find_row(people, track.id, time)
        person, height = people[row], (track.box[3] - track.box[1]) * aspect
        person.seen, person.steps = time, 0 if new else person.steps
        if _is_standing(track, aspect):
            person.heights[person.steps % MAX_STEPS] = height
            person.steps += 1
            for side in range(4):
                person.stood[side] = track.box[side]
        elif person.steps >= MIN_STEPS and track.box[2] - track.box[0] >= FLAT * height:
            flat[count, 0], flat[count, 1] = index, row
            count += 1
    return count


def is_lying(box: Box, aspect: float, stature: float, max_height: float = MAX_HEIGHT) -> bool:
    """Whether the box fits a lying person who is `stature` picture widths tall."""
    width, height = _size(box, aspect)
    long = max(MIN_LENGTH * stature, FLAT * height) <= width <= MAX_LENGTH * stature
    whole = box[1] > BORDER and box[3] < 1 - BORDER  # a head at the picture's edge is also flat
    return long and height <= max_height * stature and whole


def _size(box: Box, aspect: float) -> tuple[float, float]:
    return box[2] - box[0], (box[3] - box[1]) * aspect


def feet(box: Box, aspect: float) -> tuple[float, float]:
    """The middle of its lower edge, in picture widths."""
    return (box[0] + box[2]) / 2, box[3] * aspect


@dataclass
class _Fall:
    box: Box
    stature: float
    start: float
    seen: float  # when the body last showed
    tracked: Box | None = None  # the box of its track at this step, if that is lying
    earliest: float = -math.inf  # for the alert; after a break the regions are out of date
    finding: Finding | None = None  # once it is reported


class FallScorer(Scorer):
    """It is silent with no bundle, since only training tells a bed from a floor."""

    learned = False

    def __init__(self, arrays: Arrays, settings: Detect) -> None:
        self._lying = checked(arrays, {"lying": (bool, (GRID, GRID))})[0] if arrays else None
        self._zones = Zones(settings)
        self._people = state_table(PERSON_STATE, 2 * MAX_TRACKS)
        self._flat = np.zeros((MAX_TRACKS, 2), np.int64)
        self._falls: list[_Fall] = []
        self._time = math.inf

    def inherit(self, earlier: Self) -> None:
        self._people, self._falls, self._time = earlier._people, earlier._falls, earlier._time

    def judge(self, observation: Observation, floor: float) -> list[Finding]:
        if self._lying is None:
            return []
        time = observation.time
        if time - self._time > BREAK_SECONDS:
            for fall in self._falls:
                fall.seen, fall.earliest = time, time + LOST_SECONDS
        self._time = time
        if len(observation.tracks):
            self._follow_people(observation)
        if not self._falls:
            return []
        for fall in self._falls:
            if self._find_body(fall, observation) and not fall.finding and self.trusts_bundle:
                fall.finding = self._finding(fall, self._lying)
        self._falls = [fall for fall in self._falls if time - fall.seen < LOST_SECONDS]
        return [fall.finding for fall in self._falls if fall.finding]

    def _follow_people(self, observation: Observation) -> None:
        tracks, aspect = observation.tracks, observation.aspect
        count = _follow(tracks, self._time, aspect, self._people, self._flat)
        for index, row in self._flat[:count].tolist():
            box, person = tuple(tracks["box"][index].tolist()), self._people[row]
            stature = median(person["heights"][: person["steps"]].tolist())
            moved = math.dist(feet(box, aspect), feet(person["stood"], aspect)) / stature
            if moved < MAX_DISTANCE and is_lying(box, aspect, stature, MAX_TRACK_HEIGHT):
                self._note_fall(box, stature)

    def _note_fall(self, box: Box, stature: float) -> None:
        if fall := next((one for one in self._falls if touch(one.box, box)), None):
            fall.seen, fall.tracked = self._time, box
        else:
            self._falls.append(_Fall(box, stature, self._time, self._time))

    def _find_body(self, fall: _Fall, observation: Observation) -> bool:
        """Whether it lies still. Sitting up does not end an open alert.

        Its region may have merged with a neighbour's, and then the track must give the shape.
        """
        regions, aspect = observation.static_regions, observation.aspect
        tracked, fall.tracked = fall.tracked, None
        for box, gone in zip(regions["box"].tolist(), regions["gone"].tolist(), strict=True):
            if not gone and touch(box, fall.box):
                for shape in (tuple(box), tracked):
                    if shape and is_lying(shape, aspect, fall.stature):
                        fall.box, fall.seen = shape, self._time
                        return True
                width, height = _size(box, aspect)
                if fall.finding and height < UPRIGHT * width:
                    fall.seen = self._time
        return False

    def _finding(self, fall: _Fall, lying: np.ndarray) -> Finding | None:
        wait = min(self._zones.still_seconds(fall.box), OLDEST)  # later the region is gone
        if self._time < max(fall.start + wait, fall.earliest):
            return None
        if lying[cells(fall.box, 0.5)].any() and not self._zones.own_wait(fall.box):
            return None
        reason = f"lying down, and has not got up for {wait:g} s"
        return Finding("person_down", SCORE, fall.box, reason, fall.start, label="person")


SCORER = FallScorer
