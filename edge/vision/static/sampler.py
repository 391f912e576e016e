"""Finds things that have come to rest, and places that things have been taken from."""

from operator import itemgetter

import cv2
import numpy as np

from edge.core.tables import roomy_table
from edge.vision.observation import BREAK_SECONDS, STATIC_REGION, STEP_SECONDS, TRACK
from edge.vision.static import pixels
from edge.vision.static.memory import ABSORB_SECONDS, MEMORY, review
from edge.vision.static.owners import MovingLabels
from edge.vision.static.pixels import SAMPLE_SECONDS
from edge.vision.static.regions import MIN_PIXELS

IDLE_SECONDS = 3.0  # between samples while nothing is static and nothing has lately moved
MIN_CONTRAST = 8  # grey levels; with less there is no picture
CONTRAST_DIVISOR = 16  # a pixel differs from the contrast over this, plus twice the noise
MIN_DIFFERENCE = 3  # grey levels, however flat the picture
MAX_NOISE = 6  # grey levels; more is something that passes
SUDDEN_CHANGE = 3  # grey levels between two samples, beyond noise: the whole picture has changed
MAX_DIFFERING = 0.4  # of the picture; if more differs from the scene, the sample is not used
MAX_DIFFERING_SUDDENLY = 0.1  # the same after a sudden change, such as lights going on
NEW_SCENE_SAMPLES = 5  # such samples in a row make a new scene; a lorry has passed sooner
CONFIRMING_SAMPLES = 6  # after a break: enough to lose what has gone, and to notice a person
OWNER_REACH = 20  # pixels around a region in which somebody who came during a break is noticed
MAX_BREAK_CREDIT = 60.0  # seconds of a break that count; in more, another car may take the place
MAX_CREDITED_AGE = ABSORB_SECONDS - 20  # so detectors still see a region before it is absorbed
_GREYS = ("now", "scene", "held")  # the layers that can be interpolated
_NONE = np.empty(0, STATIC_REGION)


class StaticRegions:
    """Samples the steadied picture every few steps."""

    def __init__(self, first: np.ndarray, masked: np.ndarray, seconds: float) -> None:
        """`masked` marks the pixels that privacy masks keep black."""
        self._allocate(masked)
        self._table = _NONE
        self._lately = (np.empty(0, TRACK),) * (pixels.STATIC_SAMPLES + 1)
        self._labels = MovingLabels()
        self._sampled = self._stepped = self._active_at = seconds
        self._samples = self._unused_samples = 0
        self._break_seconds, self._confirm_at = 0.0, 0
        self._before_break: np.ndarray | None = None  # the memory, until the break is credited
        pixels.halve(first, self._rows)
        pixels.begin(self._rows, self._memory.shape[1])

    def adapt(self, picture: np.ndarray, masked: np.ndarray) -> None:
        """Go on at another size or with other masks, and keep the regions that stay visible."""
        rows, memory, was_masked = self._rows, self._memory, self._masked
        self._allocate(masked)
        height, width = self._memory.shape
        nearest = np.ix_(*map(_nearest, memory.shape, (height, width)))
        self._memory[:] = memory[nearest]
        self._memory["carrier"] *= height / len(memory)
        if self._before_break is not None:
            self._before_break = self._before_break[nearest]
        layers = _layers(self._rows, width)
        for name, old in _layers(rows, memory.shape[1]).items():
            layers[name][:] = cv2.resize(old, (width, height)) if name in _GREYS else old[nearest]
        pixels.halve(picture, self._rows)
        either = (self._masked | was_masked[nearest]).view(np.uint8)
        unknown = cv2.dilate(either, np.ones((3, 3), np.uint8)) > 0
        for name in ("last", "scene"):
            layers[name][unknown] = layers["now"][unknown]
        for name in ("hold", "known", "history", "trust"):
            layers[name][unknown] = 0

    def step(
        self, picture: np.ndarray, parts: np.ndarray, tracks: np.ndarray, seconds: float
    ) -> np.ndarray:
        """The table of static regions as of the latest sample."""
        if len(parts) or len(self._table) or self._unused_samples:
            self._active_at = seconds
        if seconds - self._stepped > BREAK_SECONDS:
            self._note_break(seconds - self._sampled - SAMPLE_SECONDS)
        self._stepped = seconds
        idle = seconds - self._active_at > pixels.VISIT * SAMPLE_SECONDS
        elapsed = seconds - self._sampled
        if elapsed > (IDLE_SECONDS if idle else SAMPLE_SECONDS) - STEP_SECONDS / 2:
            self._sampled = seconds
            tracks = self._labels.relabelled(tracks, picture.shape[0] / picture.shape[1])
            self._sample(picture, parts, tracks, min(elapsed, IDLE_SECONDS))
        return self._table

    def _allocate(self, masked: np.ndarray) -> None:
        height, width = masked.shape[0] // 2, masked.shape[1] // 2
        self._masked = masked[: 2 * height : 2, : 2 * width : 2]
        self._visible = int(np.count_nonzero(~self._masked))
        self._rows = np.zeros(height, pixels.ROW)
        self._memory = roomy_table(height * width, MEMORY).reshape(height, width)
        self._members = np.empty((self._memory.size, 2), np.int16)

    def _sample(
        self, picture: np.ndarray, parts: np.ndarray, tracks: np.ndarray, elapsed: float
    ) -> None:
        """While the picture is blank or mostly unlike the scene, all clocks stand still."""
        rows, width = self._rows, self._memory.shape[1]
        pixels.halve(picture, rows)
        gain, change, noise, contrast = pixels.survey(
            rows, width, self._visible < self._memory.size
        )
        if contrast < MIN_CONTRAST:
            return
        noise = min(noise, MAX_NOISE)
        least = max(contrast // CONTRAST_DIVISOR, MIN_DIFFERENCE) + 2 * noise
        sudden = change > SUDDEN_CHANGE + 2 * noise
        limit = MAX_DIFFERING_SUDDENLY if sudden or self._unused_samples else MAX_DIFFERING
        if pixels.compare(rows, width, gain, least) > limit * self._visible:
            self._unused_samples = 1 if sudden else self._unused_samples + 1
            if self._unused_samples > NEW_SCENE_SAMPLES:
                pixels.begin(rows, width)
            return
        self._samples, self._unused_samples = self._samples + 1, 0
        if abs(gain - pixels.UNIT) >= pixels.GAIN_STEP:
            pixels.expose(rows, width, gain)
        if self._before_break is not None and self._samples >= self._confirm_at:
            self._credit_break(self._before_break, least)
        self._lately = lately = (*self._lately[1:], tracks)
        pixels.note_movers(rows, width, parts)
        self._table = _NONE
        if pixels.update(rows, width, least, self._samples) >= MIN_PIXELS:
            self._table = review(rows, self._memory, self._members, lately, noise, least, elapsed)

    def _note_break(self, seconds: float) -> None:
        """Stop the clocks until it is known what is still there: see `_credit_break`."""
        self._sampled += seconds
        self._break_seconds += seconds
        self._memory["parted"] = 1  # an owner who is not seen again has left meanwhile
        layers = _layers(self._rows, self._memory.shape[1])
        square = np.ones((2 * OWNER_REACH + 1,) * 2, np.uint8)
        layers["visit"][cv2.dilate(layers["known"], square) > 0] = pixels.VISIT
        if self._before_break is None:
            self._confirm_at = self._samples + CONFIRMING_SAMPLES
            self._before_break = self._memory.copy()
            self._before_break["age"][layers["known"] == 0] = np.inf

    def _credit_break(self, before: np.ndarray, least: int) -> None:
        """Add the break to the age of the pixels that look as they did before it.

        It is added to `alone` only if the thing was alone before the break, and has been since.
        """
        seconds = min(self._break_seconds, MAX_BREAK_CREDIT)
        self._before_break, self._break_seconds = None, 0.0
        age, alone = self._memory["age"], self._memory["alone"]
        now, held, known = itemgetter("now", "held", "known")(_layers(self._rows, age.shape[1]))
        aged = age - before["age"]
        same = (known > 0) & (aged > 0) & (cv2.absdiff(now, held) <= least + held // 16)
        unattended = (before["alone"] > 0) & (alone - before["alone"] > aged - SAMPLE_SECONDS)
        credit = same * np.clip(MAX_CREDITED_AGE - age, 0, seconds)
        age += credit
        alone += credit * unattended


def _layers(rows: np.ndarray, width: int) -> dict[str, np.ndarray]:
    """Each layer as a picture that can be written to."""
    return {name: rows[name][:, :width] for name in rows.dtype.names or () if rows[name].ndim == 2}


def _nearest(old: int, new: int) -> np.ndarray:
    """For each of `new` pixels in a line, the nearest of `old` pixels."""
    return (2 * np.arange(new) + 1) * old // (2 * new)
