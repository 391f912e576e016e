"""Left and removed objects, and vehicles that stop where traffic keeps moving."""

import math
from dataclasses import dataclass

import numpy as np

from edge.alerts import Box, Kind
from edge.detectors.base import Arrays, Finding, checked
from edge.settings import Detect
from edge.vision.observation import Observation
from edge.vision.stills import ABSORB_SECONDS
from edge.zones import Zones

SCORE = 2.0
GRID = 32  # cells across and down
# What the footage showed at each place.
PLACE = np.dtype(
    [
        ("passes", "f4"),  # how many things went over it
        ("size", "f4", 2),  # their usual width and height, both in picture widths
        ("flow", "f4", 2),  # the mean of their headings: of length 1 on a one-way road
        ("halts", "?"),  # things ordinarily stop here
        ("changes", "?"),  # things are ordinarily left or taken here
    ]
)
LEAST_PASSES = 2.5  # for a place to have traffic
ROAD_PASSES = 5  # and for all of it going one way to be no chance
ONE_WAY = 0.8  # length of `flow`
UPRIGHT = 1.4  # height over width, from which a shape may be a person's
SLENDER = 2.2  # and from which it is hardly luggage
VEHICLE_SIZE = 0.6  # of the traffic's usual width and height that a vehicle has at least
VEHICLE_AMONG_PEOPLE = 2.5  # times a walker's width; wider than two side by side
LARGEST_OBJECT = 0.05  # of the picture; a train is no parcel
BORDER = 0.02  # of the picture, which may be a black frame
QUEUE_SECONDS = 30.0  # for which a queue's place stays one, while its head moves off
NOTE_SECONDS = 4.0  # between notes of where queues are
AT_HALT = 0.1  # of a region's box that lies where vehicles halt, for it to be a queue there
IN_QUEUE = 0.4  # of a region's middle that lies in such a place
QUEUE_GAP = 2.5  # in a vehicle's own lengths, up to the middle of the one that it waits behind
QUEUE_ANGLE = math.cos(math.radians(35))
SAME_THING = 0.3  # of a reported thing's box that a region must cover for it to be there still
LOST_SECONDS = 1.5  # with no such region, after which it has gone
LAST_LOOK_SECONDS = 10.0  # a region that vanishes so near its absorption has not gone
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
    seen: float  # when a region last covered it
    absorbed: bool = False  # into the scene, before it was due: only its going will show


class StillScorer:
    def __init__(self, arrays: Arrays, settings: Detect) -> None:
        self._places = np.zeros((GRID, GRID), PLACE)
        if arrays:
            (self._places,) = checked(arrays, {"places": (PLACE, (GRID, GRID))})
        self._zones = Zones(settings)
        waits = [area.still_seconds or math.inf for area in settings.areas]
        self._soonest = min(settings.still_seconds, ABSORB_SECONDS - LAST_LOOK_SECONDS, *waits)
        self._watches: list[_Watch] = []
        self._queued = np.full((GRID, GRID), -np.inf)  # when something last waited in each cell
        self._has_halts, self._noted = bool(self._places["halts"].any()), -math.inf
        self._last = b""
        self._covered: list[_Watch] = []

    def judge(self, observation: Observation, floor: float) -> list[Finding]:
        stills, time = observation.stills, observation.time
        if not (len(stills) or self._watches):
            return []
        if (data := stills.tobytes()) != self._last:  # the table changes only at each look
            self._last = data
            self._review(stills, observation.aspect, time)
        for watch in self._covered:
            watch.seen = time
        self._watches = [watch for watch in self._watches if _lasts(watch, time)]
        return [watch.finding for watch in self._watches if time >= watch.due]

    def _review(self, stills: np.ndarray, aspect: float, time: float) -> None:
        for watch in self._watches:
            if watch.absorbed and _covers(stills, watch.finding.box, gone=True):
                watch.absorbed, watch.seen = False, -math.inf
        if self._has_halts and time - self._noted >= NOTE_SECONDS:
            self._note_queues(stills, time)
        for row in stills[stills["age"] >= self._soonest]:
            box, gone = tuple(row["box"].tolist()), bool(row["gone"])
            if not any(_covers(row[None], one.finding.box, gone) for one in self._watches):
                self._consider(row, box, stills, aspect, time)
        self._covered = [
            watch
            for watch in self._watches
            if _covers(stills, watch.finding.box, watch.finding.kind == "removed_object")
        ]

    def _consider(
        self, row: np.void, box: Box, stills: np.ndarray, aspect: float, time: float
    ) -> None:
        kind = self._kind(row, stills, aspect, time)
        if kind is None:
            return
        waited = float(row["age" if kind == "stopped" else "alone"])
        wait = self._zones.still_seconds(box)
        if waited >= wait or (waited and row["age"] >= ABSORB_SECONDS - LAST_LOOK_SECONDS):
            finding = Finding(kind, SCORE, box, REASONS[kind].format(wait), time - waited)
            self._watches.append(_Watch(finding, time + wait - waited, time, waited < wait))

    def _kind(self, row: np.void, stills: np.ndarray, aspect: float, time: float) -> Kind | None:
        around = self._places[cells(row["box"])]
        middle = self._places[cells(row["box"], 0.5)]
        place = middle.flat[middle["passes"].argmax()]
        busy = place["passes"] >= LEAST_PASSES
        if busy and _is_vehicle(row, place, aspect):
            if _queues(row, stills, place["flow"], aspect):
                self._note_queue(row["box"], place["flow"], time)
            queued = time - self._queued[cells(row["box"], 0.5)] < QUEUE_SECONDS
            waits = middle["halts"].any() or queued.mean() >= IN_QUEUE
            return "stopped" if row["tracked"] and not (waits or row["gone"]) else None
        if not is_object(row, aspect) or around["changes"].any():
            return None
        if _is_road(place) and around["halts"].any():
            return None  # a part of a waiting vehicle
        return "removed_object" if row["gone"] else "left_object"

    def _note_queues(self, stills: np.ndarray, time: float) -> None:
        """A queue reaches back from where vehicles ordinarily halt, however long it grows."""
        self._noted = time
        for box in stills["box"][~stills["gone"]]:
            under = self._places[cells(box)]
            if under["halts"].mean() >= AT_HALT:
                self._note_queue(box, under["flow"][under["halts"]].mean(axis=0), time)

    def _note_queue(self, box: np.ndarray, flow: np.ndarray, time: float) -> None:
        """A slanting queue's box also covers the lanes that go the other way."""
        under = cells(box)
        self._queued[under][self._places["flow"][under] @ flow >= 0] = time


def cells(box: np.ndarray, share: float = 1.0) -> tuple[slice, slice]:
    """The cells of the grid under a box, or under the middle `share` of its width and height."""
    left, top, right, bottom = box.tolist()

    def span(low: float, high: float) -> slice:
        rim = (high - low) * (1 - share) / 2
        first = min(max(int((low + rim) * GRID), 0), GRID - 1)
        return slice(first, max(math.ceil((high - rim) * GRID), first + 1))

    return span(top, bottom), span(left, right)


def sizes(boxes: np.ndarray, aspect: float) -> np.ndarray:
    """Width and height, both in picture widths."""
    return (boxes[..., 2:] - boxes[..., :2]) * (1, aspect)


def is_object(row: np.void, aspect: float) -> bool:
    """Whether it is luggage or the like. What the picture's edge cuts could be part of anything."""
    width, height = sizes(row["box"], aspect)
    whole = row["box"].min() > BORDER and row["box"].max() < 1 - BORDER
    small = height < SLENDER * width and width * height < LARGEST_OBJECT * aspect
    return bool(row["carried"] and not row["restless"] and whole and small)


def _is_road(place: np.void) -> bool:
    return bool(place["passes"] >= ROAD_PASSES and math.hypot(*place["flow"]) >= ONE_WAY)


def _is_vehicle(row: np.void, place: np.void, aspect: float) -> bool:
    (width, height), (usual_width, usual_height) = sizes(row["box"], aspect), place["size"]
    if width < VEHICLE_SIZE * usual_width or height < VEHICLE_SIZE * usual_height:
        return False
    on_foot = usual_height >= UPRIGHT * usual_width
    if _is_road(place) and not on_foot and height < UPRIGHT * width:
        return True  # however it stirs: hazard lights flash, and other traffic passes before it
    if row["restless"] or height >= (SLENDER if _is_road(place) else 1) * width:
        return False
    return bool(_is_road(place) or not on_foot or width >= VEHICLE_AMONG_PEOPLE * usual_width)


def _queues(row: np.void, stills: np.ndarray, flow: np.ndarray, aspect: float) -> bool:
    """Whether it waits behind another vehicle. The head of a queue speaks for all of it."""
    own, others = sizes(row["box"], aspect), sizes(stills["box"], aspect)
    ways = (stills["box"][:, :2] - row["box"][:2]) * (1, aspect) + (others - own) / 2
    distances = np.hypot(*ways.T)
    ahead = ways @ flow > QUEUE_ANGLE * distances * math.hypot(*flow)
    near = distances < QUEUE_GAP * own.max() + (others.max(axis=1) - own.max()).clip(0) / 2
    return bool(np.any(ahead & near & ~stills["gone"] & (others.prod(axis=1) > own.prod() / 3)))


def _covers(stills: np.ndarray, box: Box, gone: bool) -> bool:
    boxes = stills["box"][stills["gone"] == gone]
    shared = (np.minimum(boxes[:, 2:], box[2:]) - np.maximum(boxes[:, :2], box[:2])).clip(0)
    return bool(np.any(shared.prod(axis=1) >= SAME_THING * (box[2] - box[0]) * (box[3] - box[1])))


def _lasts(watch: _Watch, time: float) -> bool:
    if watch.absorbed:
        return time < watch.due + ABSORB_SECONDS
    return 0 <= time - watch.seen <= LOST_SECONDS
