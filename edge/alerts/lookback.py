"""Pictures of the moment when something was left, taken or parked, kept until its alert."""

import math
from collections import deque
from typing import NamedTuple

import cv2
import numpy as np

from edge.alerts.alert import Alert
from edge.alerts.fusion import STANDING
from edge.alerts.snapshot import decode_jpeg, jpeg, pixels, snapshot
from edge.capture.frame import Frame
from edge.capture.preroll import PICTURE_SIDE
from edge.config.detect import Detect
from edge.core.boxes import Box
from edge.vision.alignment.pose import HOME, Pose
from edge.vision.alignment.viewpoint import UNMOVED, Viewpoint
from edge.vision.masks import Masks
from edge.vision.observation import Observation

INTERVAL = 1.0  # seconds between pictures, which are taken only while something moves
BEFORE, AFTER = 10.0, 2.0  # seconds that are shown on either side of an alert's start
RECENT_SECONDS = 18.0  # every picture is kept this long; by then its static region is listed
MAX_KEPT_BYTES = 3 << 20  # of older pictures: about 100, enough for eight objects at once
# Of the longest `still_seconds`: so long after its last region, no alert can ask for a picture.
EXPIRY_WAITS = 3
REACH = 1.0  # of an object's width and height: how far round it its owner is looked for
OWNER_SHARE = 0.7  # of the greatest change round the object, from which somebody is beside it


class Picture(NamedTuple):
    """A small JPEG of a frame."""

    time: float
    data: bytes
    pose: Pose = HOME

    @classmethod
    def of(cls, frame: Frame, settings: Detect, viewpoint: Viewpoint = UNMOVED) -> "Picture":
        colour = viewpoint.conceal(frame.reduced(PICTURE_SIDE).colour(), Masks.of(settings))
        return cls(frame.time, jpeg(colour), viewpoint.found or viewpoint.pose)

    def colour(self, pose: Pose | None = None) -> np.ndarray:
        """With `pose`, as the camera would have seen it from there."""
        colour = decode_jpeg(self.data)
        moved = pose and pose != self.pose
        return pose.inverse.undo(self.pose.undo(colour)) if pose and moved else colour


class Lookback:
    """Keeps recent pictures, and older ones of when a static region came to rest or was left alone.

    So its memory does not depend on `still_seconds`.
    """

    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self._recent: deque[Picture] = deque()
        self._kept: dict[Picture, float] = {}  # with the last time that a region referred to it
        self._time, self._moved = -math.inf, False
        self._present: Picture | None = None

    def add(
        self,
        frame: Frame,
        observation: Observation,
        settings: Detect,
        viewpoint: Viewpoint = UNMOVED,
    ) -> None:
        if frame.time < self._time:  # the next file of a folder
            self.clear()
        self._moved |= len(observation.parts) > 0
        if frame.time - self._time < 0.9 * INTERVAL:
            return
        self._time = frame.time
        if self._moved:
            self._recent.append(self.present(frame, settings, viewpoint))
            self._moved = False
        if self._recent or self._kept:
            self._prune(observation, settings)

    def present(self, frame: Frame, settings: Detect, viewpoint: Viewpoint) -> Picture:
        """The frame's picture. It is made once, however many alerts begin on that frame."""
        if not self._present or self._present.time != frame.time:
            self._present = Picture.of(frame, settings, viewpoint)
        return self._present

    def pictures(self, alert: Alert) -> list[Picture]:
        """Those around the start of the alert, oldest first; none unless its kind is `STANDING`."""
        held = [*self._kept, *self._recent] if alert.kind in STANDING else []
        return [picture for picture in held if _shows(picture, alert.start)]

    def _prune(self, observation: Observation, settings: Detect) -> None:
        regions, now, kept = observation.static_regions, observation.time, self._kept
        starts = {now - ago for ago in regions["age"].tolist() + regions["alone"].tolist()}
        leaving = []
        while self._recent and now - self._recent[0].time > RECENT_SECONDS:
            leaving.append(self._recent.popleft())
        for picture in [*kept, *leaving]:
            if any(_shows(picture, start) for start in starts):
                kept[picture] = now
        wait = max([settings.still_seconds, *(area.still_seconds or 0 for area in settings.areas)])
        for picture in [one for one, last in kept.items() if now - last > EXPIRY_WAITS * wait]:
            del kept[picture]

        def worth(picture: Picture) -> tuple[bool, int]:
            # A region that lasts for minutes joins the background, but may still raise its alert.
            return kept[picture] == now, round((kept[picture] - picture.time) / 60)

        while sum(len(picture.data) for picture in kept) > MAX_KEPT_BYTES:
            del kept[min(kept, key=worth)]


def snapshot_with_owner(
    frame: Frame,
    alert: Alert,
    settings: Detect,
    pictures: list[Picture],
    viewpoint: Viewpoint = UNMOVED,
) -> bytes:
    """The alert's snapshot, with the best of its earlier `pictures`, if it has any, below it."""
    colour = viewpoint.conceal(frame.colour(), Masks.of(settings))
    pose = viewpoint.found or viewpoint.pose
    return snapshot(colour, alert, settings, _owner_picture(pictures, alert, colour, pose), pose)


def _owner_picture(
    pictures: list[Picture], alert: Alert, present: np.ndarray, pose: Pose
) -> tuple[np.ndarray, float] | None:
    """The last with somebody beside the object, in BGR, and its seconds before the alert.

    The start may be some seconds late, as when a bag falls over, and would then show a passer-by.
    """
    pictures = [picture for picture in pictures if picture.time <= alert.start] or pictures
    if not pictures:
        return None
    changes = [_change_round(alert.box, picture.colour(pose), present) for picture in pictures]
    best = pictures[np.flatnonzero(np.array(changes) >= OWNER_SHARE * max(changes))[-1]]
    return best.colour(pose), alert.raised - best.time


def _change_round(box: Box, before: np.ndarray, present: np.ndarray) -> int:
    """The sum of the differences between two pictures next to the box."""
    change = cv2.absdiff(before, cv2.resize(present, before.shape[1::-1]))
    corner, opposite = pixels([box[:2], box[2:]], before)
    change[corner[1] : opposite[1], corner[0] : opposite[0]] = 0
    margin = (REACH * (opposite - corner)).astype(int)
    (left, top), (right, bottom) = np.maximum(corner - margin, 0), opposite + margin
    return int(change[top:bottom, left:right].sum())


def _shows(picture: Picture, start: float) -> bool:
    return start - BEFORE <= picture.time <= start + AFTER
