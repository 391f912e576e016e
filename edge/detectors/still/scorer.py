"""Left and removed objects, and vehicles that stop where traffic keeps moving."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from edge.alerts.finding import Finding
from edge.alerts.zones import Zones
from edge.config.detect import Detect
from edge.core.boxes import Box
from edge.core.kinds import Kind
from edge.detectors.base import Scorer
from edge.detectors.still.places import Places, kind_of
from edge.formats.bundle import Arrays
from edge.vision.observation import Observation
from edge.vision.static.memory import ABSORB_SECONDS
from edge.vision.static.pixels import SAMPLE_SECONDS

SCORE = 2.0
SAME_THING = 0.3  # of a reported thing's box that a region must cover for it to be there still
LOST_SECONDS = 1.5  # with no such region, after which it has gone
OLDEST = ABSORB_SECONDS - 10  # a region of this age is about to become part of the scene
REASONS: dict[Kind, str] = {
    "left_object": "something was left here, and nobody has stayed with it for {:g} s",
    "removed_object": "something that stood here was taken, and has been gone for {:g} s",
    "stopped": "standing for {:g} s where traffic keeps moving",
}


@dataclass
class _Watch:
    """A thing that has been reported, or will be if it is still there at `due`."""

    finding: Finding
    due: float
    absorbed: bool  # into the scene before it was due, so that only its going will show
    lost: float = math.inf  # since when no region has covered it

    @property
    def gone(self) -> bool:
        return self.finding.kind == "removed_object"

    def follow(self, regions: np.ndarray, time: float) -> None:
        if self.absorbed:
            if _covers(regions, self.finding.box, not self.gone):
                self.lost = -math.inf
        elif _covers(regions, self.finding.box, self.gone):
            self.lost = math.inf
        else:
            self.lost = min(self.lost, time)

    def lasts(self, time: float) -> bool:
        overdue = self.absorbed and time > self.due + ABSORB_SECONDS
        return time - self.lost <= LOST_SECONDS and not overdue


class StillScorer(Scorer):
    learned = False

    def __init__(self, arrays: Arrays, settings: Detect) -> None:
        self._places, self._zones = Places(arrays), Zones(settings)
        self._trained = bool(arrays)
        waits = [area.still_seconds or math.inf for area in settings.areas]
        self._soonest = min(settings.still_seconds, OLDEST, *waits) - SAMPLE_SECONDS
        self._watches: list[_Watch] = []
        self._last = b""

    def inherit(self, earlier: Self) -> None:
        self._watches = earlier._watches
        self._places.inherit(earlier._places)

    def judge(self, observation: Observation, floor: float) -> list[Finding]:
        regions, time = observation.static_regions, observation.time
        if not (len(regions) or self._watches):
            return []
        if (data := regions.tobytes()) != self._last:  # the table changes only at each sample
            self._last = data
            self._places.note_queues(regions, time)
            for watch in self._watches:
                watch.follow(regions, time)
            for index, clocks in enumerate(regions[["age", "alone"]].tolist()):
                if max(clocks) >= self._soonest:  # a bag that topples is young again
                    self._consider(index, observation)
        self._watches = [watch for watch in self._watches if watch.lasts(time)]
        return [watch.finding for watch in self._watches if watch.due <= time < watch.lost]

    def _consider(self, index: int, observation: Observation) -> None:
        regions, time = observation.static_regions, observation.time
        row, alone = regions[index], regions[index : index + 1]
        if any(_covers(alone, watch.finding.box, watch.gone) for watch in self._watches):
            return
        kind, box = kind_of(row, observation.aspect), tuple(row["box"].tolist())
        if not kind or (kind == "stopped" and not (self._trained and self.trusts_bundle)):
            return
        if self._places.is_quiet(kind, row, observation) and not self._zones.own_wait(box):
            return
        waited = float(row["age" if kind == "stopped" else "alone"])
        wait = self._zones.still_seconds(box)
        later = waited + SAMPLE_SECONDS <= wait or not waited  # not due before the next sample
        if not later or (wait > OLDEST / 2 and waited and row["age"] >= OLDEST):
            finding = Finding(kind, SCORE, box, REASONS[kind].format(wait), time - waited)
            self._watches.append(_Watch(finding, time + wait - waited, absorbed=later))


def _covers(regions: np.ndarray, box: Box, gone: bool) -> bool:
    left, top, right, bottom = box
    least = SAME_THING * (right - left) * (bottom - top)
    return any(
        max(min(right, c) - max(left, a), 0) * max(min(bottom, d) - max(top, b), 0) >= least
        for (a, b, c, d), flag in zip(
            regions["box"].tolist(), regions["gone"].tolist(), strict=True
        )
        if flag == gone
    )
