"""Things that have come to rest, and places that things have left."""

import numpy as np

from edge.vision import still_pixels as pixels
from edge.vision.observation import OBJECT, STEP_SECONDS, STILL
from edge.vision.still_memory import MEMORY, review
from edge.vision.still_pixels import LOOK_SECONDS
from edge.vision.still_regions import LEAST_PIXELS

IDLE_SECONDS = 3.0  # between looks while nothing stands or has lately moved
BLANK = 8  # grey levels of contrast below which there is no picture
FAINTEST = 16  # a difference counts from this fraction of that contrast, beyond noise
LEAST_DIFFERENCE = 3  # grey levels, however flat the picture
MOST_NOISE = 6  # grey levels; more is something that passes
STEADY = 3  # grey levels of change between looks, beyond noise, in a picture that is not changing
UPHEAVAL = 0.4  # of the picture that differs, from which no pixel is believed
SUDDEN_UPHEAVAL = 0.1  # the same, when the whole picture has just changed: the lights, say
NEW_SCENE_LOOKS = 5  # for which a strange picture must be steady to be the scene; a lorry is not
_NONE = np.empty(0, STILL)


class Stills:
    """Looks at the steadied picture every few steps."""

    def __init__(self, first: np.ndarray, seconds: float) -> None:
        self._rows = np.zeros(first.shape[0] // 2, pixels.ROW)
        self._memory = np.zeros((len(self._rows), first.shape[1] // 2), MEMORY)
        self._members = np.empty((self._memory.size, 2), np.int16)
        self._table = _NONE
        self._lately = (np.empty(0, OBJECT),) * (pixels.SETTLE - 1)
        self._looked = self._stirred = seconds
        self._looks = self._strange_looks = 0
        pixels.halve(first, self._rows)
        pixels.begin(self._rows, self._memory.shape[1])

    def step(self, picture: np.ndarray, objects: np.ndarray, seconds: float) -> np.ndarray:
        """The table of still regions as of the latest look."""
        if len(objects) or len(self._table) or self._strange_looks:
            self._stirred = seconds
        idle = seconds - self._stirred > pixels.VISIT * LOOK_SECONDS
        elapsed = seconds - self._looked
        if elapsed > (IDLE_SECONDS if idle else LOOK_SECONDS) - STEP_SECONDS / 2:
            self._looked = seconds
            self._look(picture, objects, min(elapsed, IDLE_SECONDS))
        return self._table

    def _look(self, picture: np.ndarray, objects: np.ndarray, elapsed: float) -> None:
        """While the picture is blank or strange, everything waits as it was."""
        rows, width = self._rows, self._memory.shape[1]
        pixels.halve(picture, rows)
        gain, change, noise, contrast = pixels.survey(rows, width)
        if contrast < BLANK:
            return
        noise = min(noise, MOST_NOISE)
        least = max(contrast // FAINTEST, LEAST_DIFFERENCE) + 2 * noise
        sudden = change > STEADY + 2 * noise
        limit = SUDDEN_UPHEAVAL if sudden or self._strange_looks else UPHEAVAL
        if pixels.compare(rows, width, gain, least) > limit * self._memory.size:
            self._strange_looks = 1 if sudden else self._strange_looks + 1
            if self._strange_looks > NEW_SCENE_LOOKS:
                pixels.begin(rows, width)
            return
        self._looks, self._strange_looks = self._looks + 1, 0
        if abs(gain - pixels.UNIT) >= pixels.GAIN_STEP:
            pixels.expose(rows, width, gain)
        self._lately = lately = (*self._lately[1:], objects)
        pixels.note_movers(rows, width, objects)
        self._table = _NONE
        if pixels.settle(rows, width, least, self._looks) >= LEAST_PIXELS:
            self._table = review(rows, self._memory, self._members, lately, noise, least, elapsed)
