"""Runs every part of vision over one stream."""

import math

import cv2
import numpy as np

from edge.errors import UserError
from edge.vision.alignment.aligner import Aligner
from edge.vision.alignment.pose import HOME
from edge.vision.alignment.viewpoint import UNMOVED, Viewpoint
from edge.vision.background import SHAKE_PIXELS, Background, is_repeat
from edge.vision.blocks import sample_blocks
from edge.vision.edges import Edges
from edge.vision.gait import measure_gaits
from edge.vision.masks import NO_MASKS, Masks
from edge.vision.observation import BREAK_SECONDS, STEP_SECONDS, Observation
from edge.vision.parts import Parts
from edge.vision.reducing import reduce
from edge.vision.static.sampler import StaticRegions
from edge.vision.tracking.tracker import Tracker
from edge.vision.view import Views

RATE = 10.0  # frames analysed a second
EARLY = 0.79  # of an interval: a frame this early is taken, so 25 a second gives 12.5, not 8.3
REPEAT_SECONDS = 0.65  # for which a frame that comes again is passed over; then all is at rest
LONGEST_GAP = 1.0  # seconds between frames across which edges are still followed


class Observer:
    """Frames in; an observation out at each step. It depends on no pixel under the masks."""

    def __init__(self, masks: Masks = NO_MASKS, start: Viewpoint = UNMOVED) -> None:
        self.aligner = Aligner(masks, start)
        self._masks, self._pose = masks, HOME  # with what is out of sight in that pose
        self.time = -math.inf  # of the last frame analysed
        self._passed = 0.0  # seconds from the last frame that was followed to `time`
        self._parts = Parts()
        self._sampled = self._interrupted = self._masks_changed = self._idle = False
        self._step_due = self._step_time = -math.inf
        self._picture = np.empty((0, 0), np.uint8)

    def interrupt(self) -> None:
        """The stream broke off: follow no edge into the next frame, and sample its view."""
        self._interrupted, self._idle = True, False

    def reconfigure(self, masks: Masks) -> None:
        """Go on with these masks, and sample the next view for the new detectors."""
        self.aligner.reconfigure(masks)
        masks = masks.realigned(self._pose)
        self._masks_changed |= masks != self._masks
        self._masks = masks
        if self._picture.size:
            self._views.restart()

    def due(self, seconds: float, rate: float = RATE) -> bool:
        """Whether a frame at this time would be analysed."""
        return not 0 <= seconds - self.time < EARLY / rate

    def observe(
        self,
        gray: np.ndarray,
        seconds: float,
        rate: float = RATE,
        aspect: float | None = None,
        reduced: bool = False,
    ) -> Observation | None:
        """Unless it is `reduced` already, the picture is first shrunk and stretched to `aspect`."""
        if not self.due(seconds, rate):
            return None
        _check(gray, seconds)
        gap = seconds - self.time
        if self._idle and gap > 0 and not self._ends_step(seconds, gap):
            self.time = seconds
            self._passed += gap  # while nothing stirs, one frame for each step is enough
            return None
        if (small := self._realigned(gray if reduced else reduce(gray, aspect), seconds)) is None:
            return None
        self.time = seconds
        if small.shape != self._picture.shape or gap < 0 or self._masks_changed:
            self._start(small, seconds, continued=bool(self._picture.size) and gap > 0)
            return None
        if self._interrupted or gap > BREAK_SECONDS:
            self._interrupted, self._step_due = False, seconds
            self._views.restart()
            gap = max(gap, LONGEST_GAP)
        small = small & self._visible if self._masks else small
        if (span := self._span(small, gap)) is None:
            return None
        self._follow(small, span)
        return self._step(seconds) if self._ends_step(seconds, span) else None

    def _ends_step(self, seconds: float, gap: float) -> bool:
        """Whether this frame is nearer to the step's end than the next will be."""
        return seconds + gap / 2 >= self._step_due

    def _span(self, small: np.ndarray, gap: float) -> float | None:
        """The seconds of movement that this frame shows. None, to pass over a repeated frame."""
        moving = gap < REPEAT_SECONDS and self._edges.count
        if moving and is_repeat(small, self._picture, self._background.change):
            self._passed += gap
            return None if self._passed < REPEAT_SECONDS else gap
        passed, self._passed = self._passed, 0.0
        return gap + passed if passed < REPEAT_SECONDS else gap

    def _realigned(self, small: np.ndarray, seconds: float) -> np.ndarray | None:
        """The picture in the learned view. None while the camera wobbles after a knock."""
        if (pose := self.aligner.step(small, seconds)) is None:
            return None
        if pose is not self._pose:
            self._pose = pose
            self.reconfigure(self.aligner.masks)
        return small if pose is HOME else pose.undo(small, cv2.INTER_NEAREST)

    def _start(self, small: np.ndarray, seconds: float, *, continued: bool) -> None:
        """Set up for this size and these masks. A `continued` stream keeps its static regions."""
        masks = self._masks
        masked, near_mask = masks.pixels(small.shape), masks.pixels(small.shape, SHAKE_PIXELS)
        self._visible = masked.view(np.uint8) - 1  # 0 or 255, to AND a picture with
        self._visible_share = max(1 - np.count_nonzero(masked) / masked.size, 1e-3)
        small = small & self._visible
        self._background = Background(small, masked, near_mask)
        self._edges = Edges(small.shape)
        self._views = Views(masks.thumbnail_cells, near_mask)
        self.tracker: Tracker = Tracker(small, self.tracker.next_id if continued else 1)
        if continued:
            self._static.adapt(small, masked)
        else:
            self._static: StaticRegions = StaticRegions(small, masked, seconds)
        self._picture, self._last = small, small.copy()
        self._masks_changed = self._idle = False
        self._step_due, self._step_time = seconds + STEP_SECONDS / 2, seconds

    def _follow(self, small: np.ndarray, gap: float) -> None:
        self._last, self._picture = self._picture, self._last
        gap_ms = max(round(min(gap, LONGEST_GAP) * 1000), 1)
        if self._background.steady(small, self._last, self._picture, gap_ms) and gap < LONGEST_GAP:
            self._edges.follow(self._last, self._picture, self._background, gap_ms)
            self._idle = self._edges.at_rest and not len(self.tracker.tracks)
        else:
            self._edges.count, self._idle = 0, False

    def _step(self, seconds: float) -> Observation:
        elapsed, self._step_time = seconds - self._step_time, seconds
        self._step_due = max(self._step_due, seconds - STEP_SECONDS / 2) + STEP_SECONDS
        picture = self._picture  # steadied; its memory is reused two frames on
        tracks = self.tracker.step(picture, self._edges, self._background, elapsed)
        parts = self._parts.group(self._edges, tracks, picture.shape, elapsed)
        observation = Observation(seconds, picture.shape[0] / picture.shape[1], parts, tracks)
        observation.static_regions = self._static.step(picture, parts, tracks, seconds)
        observation.views = self._views.step(picture, self._last, seconds)
        if len(parts):
            edges, background = self._edges, self._background
            measure_gaits(parts, edges, picture, self._last, background)
            self._sampled = not self._sampled  # appearance changes slowly: every other step will do
            if self._sampled:
                live = edges.table[: edges.count]
                observation.blocks = sample_blocks(parts, live, picture, background.picture)
        return self._strip(observation) if self._masks else observation

    def _strip(self, observation: Observation) -> Observation:
        """Leave out what the masks' black has entered: blocks on their edges, and the light."""
        observation = self._masks.strip(observation)
        if len(blocks := observation.blocks):
            blocks["light"] = min(blocks["light"][0] / self._visible_share, 255)
        return observation


def _check(gray: np.ndarray, seconds: float) -> None:
    if not (isinstance(gray, np.ndarray) and gray.ndim == 2 and gray.dtype == np.uint8):
        raise UserError("a frame must be a 2-D uint8 array of grey levels")
    if not gray.size or not math.isfinite(seconds):
        raise UserError("a frame must have pixels and a finite time")
