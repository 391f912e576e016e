"""A thumbnail of the whole picture and its sharpness, from which tampering is detected.

A thumbnail cell of 0 shows nothing: it is under a privacy mask, or pure black.
"""

import math

import cv2
import numpy as np

from edge.jit import inlined, kernel
from edge.vision.observation import STEP_SECONDS, VIEW
from edge.vision.patches import AREA, SIDE, brightness, difference

ROWS, COLUMNS = VIEW["thumbnail"].shape
SAMPLE_SECONDS = 1.0
REPEAT_SECONDS = 40.0  # between thumbnails of an unchanged view: often enough to follow dusk
FOLLOW_SECONDS = 12.0  # after a change every sample is passed on, to show whether the change lasts
ALIKE = 0.5  # two samples of one view have a higher `likeness`, unless half of the view is hidden
BLANK = 18  # `detail` below which a picture is blank: noise alone has 7 to 16, a scene by day 40
NOISE_CHANGE = 1.5  # mean grey levels: thumbnails that differ by less are the same view
MAX_EXPOSURE_CHANGE = 60  # mean grey levels: thumbnails that differ by more are different views
REFOCUSED = 1.6  # the ratio of two sharpness values from which the view counts as changed
FOCUS_NOISE = 0.03  # sharpness values below this are all treated as equal
HALF_RESPONSE = 8  # grey levels: a corner this strong gets half of the greatest response
WIDE_STEP = 4  # pixels: across a blurred edge, a step this wide changes 4 times as much as one of 1
SHARPEST = 48  # patches that the sharpness is taken from; many more than a burnt-in clock covers
MIN_PATCHES = 8  # outside the masks; fewer cannot show that a picture is out of focus
_NONE = np.empty(0, VIEW)


class Views:
    """Samples the steadied picture once a second, and passes a sample on if the view changed."""

    def __init__(self, masked_cells: np.ndarray, near_mask: np.ndarray) -> None:
        """These mark the thumbnail cells to leave at 0, and the pixels to take no sharpness at."""
        self._masks = masked_cells, near_mask
        self.restart()

    def restart(self) -> None:
        """Pass on the next samples, whatever they show."""
        self._sampled = self._given_at = self._changed_at = -math.inf
        self._last = self._given = _NONE

    def step(self, picture: np.ndarray, before: np.ndarray, seconds: float) -> np.ndarray:
        """A table of one row, or usually of none. `before` is the frame before `picture`."""
        if seconds - self._sampled < SAMPLE_SECONDS - STEP_SECONDS / 2:
            return _NONE
        self._sampled, view = seconds, np.empty(1, VIEW)
        if _sample(picture, before, self._masks, self._last, self._given, view):
            self._changed_at = seconds
        self._last = view
        wanted = seconds - self._changed_at < FOLLOW_SECONDS
        if not (wanted or seconds - self._given_at >= REPEAT_SECONDS):
            return _NONE
        self._given, self._given_at = view, seconds
        return view


def is_blank(picture: np.ndarray) -> bool:
    """Whether a grey or BGR picture shows nothing, as in darkness or fog."""
    small = cv2.resize(picture, (COLUMNS, ROWS), interpolation=cv2.INTER_AREA)
    thumbnail = cv2.cvtColor(small, cv2.COLOR_BGR2GRAY) if small.ndim == 3 else small
    return bool(detail(corners(np.maximum(thumbnail, 1))) < BLANK)


@kernel
def corners(thumbnail: np.ndarray) -> np.ndarray:
    """The corner response at each cell, from -100 to 100 and nearly the same in any light.

    It is the mixed derivative, which ignores horizontal and vertical lines: a black border must not
    make two views alike. Beside a cell that shows nothing it is 0.
    """
    found = np.zeros((ROWS, COLUMNS), np.int8)
    for y in range(1, ROWS - 1):
        above, below, out = thumbnail[y - 1], thumbnail[y + 1], found[y, 1:]
        for x in range(COLUMNS - 2):
            shown = min(above[x], above[x + 2], below[x], below[x + 2]) > 0
            mixed = np.float32(
                (np.int32(above[x]) - above[x + 2] - below[x] + below[x + 2]) * shown
            )
            out[x] = np.int32(np.float32(100) * mixed / (abs(mixed) + np.float32(HALF_RESPONSE)))
    return found


@inlined
def _dot(a: np.ndarray, b: np.ndarray) -> int:
    total = np.int32(0)
    for index in range(min(len(a), len(b))):
        total = np.int32(total + np.int32(a[index]) * np.int32(b[index]))
    return int(total)


@kernel
def likeness(a: np.ndarray, b: np.ndarray) -> float:
    """The correlation of two views' corners, at the best shift of up to one cell, for shake."""
    first, second = a.reshape(-1), b.reshape(-1)
    best = 0
    for dy in range(-1, 2):
        for dx in range(-1, 2):
            shift = dy * COLUMNS + dx  # the border of zeros stops one row matching the next
            best = max(best, _dot(first[max(shift, 0) :], second[max(-shift, 0) :]))
    return best / math.sqrt(max(_dot(first, first) * _dot(second, second), 1))


@kernel
def detail(shape: np.ndarray) -> float:
    """The mean absolute corner response."""
    return np.abs(shape).sum() / shape.size


@inlined
def _shrink(picture: np.ndarray, masked: np.ndarray, thumbnail: np.ndarray) -> None:
    height, width = picture.shape
    for row in range(ROWS):
        y = row * (height - SIDE) // (ROWS - 1)
        for column in range(COLUMNS):
            x = column * (width - SIDE) // (COLUMNS - 1)
            level = (brightness(picture, x, y) + AREA // 2) // AREA
            thumbnail[row, column] = 0 if masked[row, column] else level


@inlined
def _step(picture: np.ndarray, x: int, y: int, dx: int, dy: int, noise: int) -> float:
    """How much a patch differs from the one at this offset, less the noise."""
    return math.sqrt(max(difference(picture, x, y, picture, x + dx, y + dy) ** 2 - noise**2, 1))


@kernel
def _sharpness(picture: np.ndarray, before: np.ndarray, near_mask: np.ndarray) -> float:
    """From 0 to 1: how much of their contrast the strongest edges reach within one pixel."""
    ranked, grain = np.empty((2, picture.size // (4 * AREA)), np.int64)
    count = patches = 0
    for y in range(SIDE, picture.shape[0] - 2 * SIDE, 2 * SIDE):
        for x in range(SIDE, picture.shape[1] - 2 * SIDE, 2 * SIDE):
            patches += 1
            if near_mask[y, x]:
                continue
            across = difference(picture, x, y, picture, x + WIDE_STEP, y)
            down = difference(picture, x, y, picture, x, y + WIDE_STEP)
            ranked[count] = min(across, down) << 32 | y << 16 | x
            flicker = difference(picture, x, y, before, x, y)  # tells noise from fine texture
            grain[count] = min(difference(picture, x, y, picture, x + 1, y), flicker)
            count += 1
    if count < MIN_PATCHES:
        return 1.0
    noise = np.partition(grain[:count], count // 3)[count // 3]
    first = max(count - max(SHARPEST * count // patches, 1), 0)
    ratios = np.zeros(count - first)
    for index, rank in enumerate(np.partition(ranked[:count], first)[first:]):
        x, y = rank & 0xFFFF, rank >> 16 & 0xFFFF
        fine = coarse = 0.0
        for dx, dy in ((1, 0), (0, 1), (1, 1), (1, -1)):
            fine += _step(picture, x, y, dx, dy, noise)
            coarse += _step(picture, x, y, dx * WIDE_STEP, dy * WIDE_STEP, noise)
        ratios[index] = fine / coarse
    return min(max(np.median(ratios) * WIDE_STEP - 1, 0) / (WIDE_STEP - 1), 1)


@kernel
def _same(a: np.ndarray, b: np.ndarray) -> bool:
    change = shown = 0
    for y in range(ROWS):
        for x in range(COLUMNS):
            change += abs(np.int32(a[y, x]) - b[y, x])
            shown += max(a[y, x], b[y, x]) > 0
    if change < NOISE_CHANGE * max(shown, 1):
        return True
    return change < MAX_EXPOSURE_CHANGE * shown and likeness(corners(a), corners(b)) > ALIKE


@kernel
def _sample(
    picture: np.ndarray,
    before: np.ndarray,
    masks: tuple,
    last: np.ndarray,
    given: np.ndarray,
    out: np.ndarray,
) -> bool:
    """Fill in `out`. Returns whether the view has changed since `given`.

    A view that never stands still, such as noise at night, changes only as that begins and ends.
    """
    view, (masked_cells, near_mask) = out[0], masks
    _shrink(picture, masked_cells, view.thumbnail)
    view.sharpness = _sharpness(picture, before, near_mask)
    view.steady = not len(last) or _same(view.thumbnail, last[0].thumbnail)
    if not len(given):
        return True
    softer = min(view.sharpness, given[0].sharpness)
    refocused = max(view.sharpness, given[0].sharpness) > max(softer, FOCUS_NOISE) * REFOCUSED
    other = refocused or not given[0].steady or not _same(view.thumbnail, given[0].thumbnail)
    return other and (view.steady or given[0].steady)
