"""Follows one camera's pose from frame to frame, and decides when to realign."""

import math
from dataclasses import replace
from itertools import combinations

import cv2
import numpy as np

from edge.vision.alignment.anchors import SPAN, Anchors
from edge.vision.alignment.mount import Mount
from edge.vision.alignment.pose import HOME, MIN_MOVE, Pose
from edge.vision.alignment.registration import (
    EDGE,
    Match,
    agreement,
    is_plain,
    locate,
    similarity,
    texture_of,
)
from edge.vision.alignment.viewpoint import UNMOVED, Viewpoint
from edge.vision.masks import EVERYTHING, NO_MASKS, Masks
from edge.vision.view import is_blank

GLANCE_SECONDS = 0.5  # between tests of the anchors at rest. With masks, every frame is tested
CHECK_SECONDS = 120.0  # between searches while the anchors fit, which follow the light
RETRY_SECONDS = 1.0  # between searches while they do not, after a first burst
BACK_OFF, MAX_RETRY_SECONDS = 0.2, 4.0  # or this share of the time lost, up to a limit
BURST = 10  # searches on consecutive frames: enough for the blur and wobble of a knock
TRIAL_SECONDS = 1.5  # for which the first picture must last to be the view, and not just noise
BLOCKED_SECONDS = 120.0  # after which a thing that hides most of the view is part of it
MAX_REFERENCES = 6
SAME_LIGHT = 0.5  # the `similarity` below which a picture becomes another reference
ADOPT_SECONDS = 10.0  # after which a view that is not found is no longer a passing lorry
MIN_SIDE = 120  # pixels; a smaller picture is enlarged, or its anchors would overlap
NEAREST = cv2.INTER_NEAREST


class Aligner:
    """Its `viewpoint` is that of the latest frame. No reference shows what is under the masks."""

    def __init__(
        self, masks: Masks = NO_MASKS, start: Viewpoint = UNMOVED, *, proven: bool = False
    ) -> None:
        """With no references to `start` from, the first picture with detail is the view.

        `proven` references come from this camera, and others from a bundle that may be another's.
        """
        self.viewpoint = start.of_another_frame()
        self.mount = Mount(start.pose)
        self.lost_at: float | None = None  # since when the view has not been found
        self._left_at = math.inf  # when the camera left the view, if it has
        self.proven = proven
        self.view_number = 0  # rises whenever it forgets the view
        self.masks = NO_MASKS
        self._anchors: Anchors | None = None
        self._anchored, self._shift = HOME, (0, 0)  # the anchors' pose, and the shift since then
        self._check_at = self._retry_at = self._whole_at = self._began_at = -math.inf
        self._time = self._glance_at = -math.inf
        self._sightings = 0  # frames in which the view has been found
        self._adopting = False  # the next search may take a picture that matches nothing
        self._redrawn = False  # the masks have changed since the view was lost
        self._earlier: Viewpoint | None = None  # before a relearn, with its masks as the cover
        self.reconfigure(masks)

    def reconfigure(self, masks: Masks) -> None:
        if masks != self.masks:
            self.masks, self._check_at, self._glance_at = masks, -math.inf, -math.inf
            self._redrawn = self.lost_at is not None
            blanked = (self._blanked(one.copy(), HOME) for one in self.viewpoint.references)
            self._change(references=tuple(one for one in blanked if not is_plain(one)))
        if not masks:
            self._change(cover=NO_MASKS)

    @property
    def seconds_away(self) -> float:
        """For how long the camera has not shown its view. Darkness and fog do not count."""
        return max(self._time - self._left_at, 0.0)

    def advise(self, tampered: bool, accepted: bool, blank: bool) -> None:
        """Take the tamper detector's verdict on a frame that is not `in_view`.

        A view that it accepts has faded, is in a new light, or has been adopted. But only an
        operator can say that masks fit a view that was never seen.
        """
        faded = accepted and blank and self.lost_at is not None
        if faded != self.viewpoint.faded:
            self._change(faded=faded)
        if tampered and self.lost_at is not None:
            self.mount.pose = HOME
        elif accepted and not self.proven:
            self._adopting = True
        elif accepted and not self.masks and self.seconds_away >= ADOPT_SECONDS:
            self._adopting = True
            if self.lost_at is None:
                self._forget()

    def relearn(self) -> None:
        """Take the next picture as the view. Any masks are then unconfirmed."""
        self._earlier = replace(self.viewpoint, cover=self.viewpoint.cover or self.masks)
        self.mount = Mount(HOME)
        self._forget()
        self._change(pose=HOME, found=HOME, cover=EVERYTHING if self.masks else NO_MASKS)

    def confirm(self) -> None:
        """The masks fit what the camera shows now: a new view, or the same in a new light."""
        if self.seconds_away >= ADOPT_SECONDS:
            self._adopting, self._retry_at = True, -math.inf
            if self._redrawn or self.lost_at is None:
                self._forget()
        self._earlier = None
        self._change(cover=NO_MASKS)

    def _forget(self) -> None:
        self.view_number += 1
        self._anchors, self.proven = None, True
        self._retry_at, self._glance_at, self._left_at = -math.inf, -math.inf, math.inf
        self._change(references=())

    def step(self, picture: np.ndarray, seconds: float) -> Pose | None:
        """The pose to realign this reduced frame by. None, to pass it over, just after a knock."""
        if self._time < seconds < self._glance_at:
            return self.viewpoint.pose
        if min(picture.shape) < MIN_SIDE:
            picture = cv2.resize(picture, None, fx=2, fy=2)
        lost, anchors = self.lost_at is not None, self._anchors
        seek = self.lost_at is None or seconds - self.lost_at < RETRY_SECONDS
        shift = anchors.shift(picture, self._shift, seek=seek) if anchors else None
        earlier, self._time = self._time, seconds
        if seconds < earlier:
            self._check_at = self._retry_at = self._whole_at = self._began_at = -math.inf
            self.lost_at, self._left_at, self._glance_at = None, math.inf, -math.inf
        if shift != self._shift or lost or seconds >= self._check_at:
            self._note(self._find(picture, shift))
            at_rest = self.mount.shakes_in_place or not (seek and self._anchors)
        else:
            at_rest = self.mount.due == math.inf
        self._sightings += self.lost_at is None
        if at_rest and not self.masks:
            self._glance_at = seconds + GLANCE_SECONDS
        return None if self.mount.knocked else self.viewpoint.pose

    def _find(self, picture: np.ndarray, shift: tuple[int, int] | None) -> Pose | None:
        """The picture's pose: by the anchors' shift if that will do, or else by a search."""
        found, seconds = None, self._time
        due = self._check_at if self.viewpoint.faded else self._retry_at
        if shift:
            (height, width), self._shift = picture.shape, shift
            found = self._anchored.shifted(shift[0] / width, shift[1] / height, height / width)
            # Unless the mount shakes, anchors that have gone far may be following a crowd.
            doubtful = self.mount.calm and found.distance(self._anchored) >= MIN_MOVE
            due = min(self._retry_at, self._check_at) if doubtful else self._check_at
        if seconds < due:
            return found
        lost_for = 0.0 if self.lost_at is None else seconds - self.lost_at
        wait = min(max(BACK_OFF * lost_for, RETRY_SECONDS), MAX_RETRY_SECONDS)
        self._retry_at = max(self._retry_at, seconds - BURST * RETRY_SECONDS) + wait
        self._check_at = seconds + CHECK_SECONDS
        return self._search(picture, found)

    def _note(self, found: Pose | None) -> None:
        seconds = self._time
        if found is None and self.viewpoint.references:
            self.lost_at = seconds if self.lost_at is None else self.lost_at
            self.mount.knocked = False
        else:
            self.lost_at, self._redrawn, found = None, False, found or self.mount.pose
            slight = self._anchors and found.distance(self._anchored) < MIN_MOVE  # maybe a crowd's
            self.mount.update(self._anchored if slight else found, seconds)
            self._check_at = min(self._check_at, self.mount.due)
        self._change(pose=self.mount.pose, found=found, faded=self.viewpoint.faded and not found)
        there = self.viewpoint.in_view or self.viewpoint.faded
        self._left_at = math.inf if there else min(self._left_at, seconds)

    def _search(self, picture: np.ndarray, anchored: Pose | None) -> Pose | None:
        """The picture's pose. `anchored` is what the anchors say, if they fit."""
        view, texture = self.viewpoint, texture_of(picture)
        found, adopting, self._adopting = anchored or view.pose, self._adopting, False
        aspect = len(picture) / picture.shape[1]
        match = locate(view.references, texture, self._anchored if anchored else found, aspect)
        if match:
            found = _believed(match, (anchored, self._anchored) if anchored else (), view.pose)
            if anchored and found.distance(anchored) >= MIN_MOVE:  # the later ones are out of true
                self._change(references=view.references[: match.reference + 1])
        elif not anchored:
            on_trial = (self.lost_at or self._time) - self._began_at < TRIAL_SECONDS
            if view.references and not (adopting or on_trial):
                return None
            if is_plain(self._blanked(texture.copy(), found)):
                return None
            if on_trial or not view.references:
                self._begin(picture, self._cover(texture, aspect))
        self.proven = True
        aligned = found.undo(texture)
        reference = view.references[match.reference] if match else np.zeros_like(aligned)
        self._anchor(picture, found, agreement(reference, aligned))
        if not match or match.broad or self._time - self._whole_at >= BLOCKED_SECONDS:
            self._whole_at = self._time
            if found.distance(view.pose) < MIN_MOVE:
                self._remember(self._blanked(aligned, found), picture)
        return found

    def _begin(self, picture: np.ndarray, cover: Masks) -> None:
        """Put this picture on trial as the view.

        With masks, only noise and darkness start the trial again. Rippling water would do so for
        ever, and wherever the camera was then turned would become the view that the masks fit.
        """
        lasted = self.viewpoint.references and self._sightings > 1
        if not (self.masks and lasted) or is_blank(picture):
            self._began_at = self._time
        self._sightings = 0
        self._change(references=(), cover=cover)

    def _cover(self, texture: np.ndarray, aspect: float) -> Masks:
        """Of a new view with unconfirmed masks, all but what could be seen of the earlier one."""
        if not self.viewpoint.cover:
            return NO_MASKS
        earlier = self._earlier or UNMOVED
        match = locate(earlier.references, texture, earlier.pose, aspect)
        return earlier.cover.moved(match.pose) if match else EVERYTHING

    def _anchor(self, picture: np.ndarray, found: Pose, fixed: np.ndarray) -> None:
        """Choose anchors. `fixed` marks the view's own things, in the learned view."""
        hidden = self.masks.moved(found).pixels(picture.shape, SPAN // 2)
        fixed = found.inverse.undo(fixed.view(np.uint8), NEAREST)
        fixed = cv2.resize(fixed, picture.shape[::-1], interpolation=NEAREST).view(bool)
        self._anchors, self._anchored, self._shift = Anchors(picture, hidden, fixed), found, (0, 0)

    def _remember(self, texture: np.ndarray, picture: np.ndarray) -> None:
        """Keep the picture's texture as a reference, if its light is new."""
        kept = list(self.viewpoint.references)
        if any(similarity(one, texture) >= SAME_LIGHT for one in kept) or is_plain(texture):
            return
        if kept and is_blank(picture):  # its texture is mostly noise
            return
        if len(kept) >= MAX_REFERENCES:  # the newer of the two most alike goes
            pairs = combinations(range(len(kept)), 2)
            del kept[max(pairs, key=lambda pair: similarity(kept[pair[0]], kept[pair[1]]))[1]]
        self._change(references=(*kept, texture))

    def _blanked(self, texture: np.ndarray, pose: Pose) -> np.ndarray:
        texture[self.masks.realigned(pose).pixels(texture.shape, EDGE)] = 0
        return texture

    def _change(self, **fields: object) -> None:
        self.viewpoint = replace(self.viewpoint, **fields)  # type: ignore[arg-type]


def _believed(match: Match, anchored: tuple[Pose, ...], last: Pose) -> Pose:
    """A weak match is rough, so it only picks among the anchors' poses, or confirms the last."""
    if match.sure or not (anchored or match.pose.distance(last) < 2 * MIN_MOVE):
        return match.pose
    return min(anchored, key=match.pose.distance, default=last)
