"""Privacy masks: the `ignore` zones with `blank = true`, under which vision sees nothing."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import cv2
import numpy as np
from msgspec import Struct

from edge.config.detect import Detect
from edge.core.boxes import Point
from edge.vision.alignment.pose import CORNERS, HOME, Pose
from edge.vision.observation import VIEW, Observation

MARGIN = 2  # pixels hidden around a mask, since scaling and colour conversion mix neighbours
CELLS = 256  # across and down the raster on which an observation's rows are looked up
# The most of the picture's width or height that one thumbnail cell (8 pixels) and one block (10)
# span. Observations do not state the picture's size, so these allow for one of 120 pixels.
THUMBNAIL_CELL, BLOCK_SPAN = 8 / 120, 10 / 120
_SUBPIXEL_BITS = 4

Polygon = tuple[Point, ...]


def paint(polygons: Sequence[Sequence[Point]], shape: tuple[int, ...]) -> np.ndarray:
    """Which pixels of a picture of this shape lie in any of the polygons."""
    mask = np.zeros(shape[:2], np.uint8)
    for polygon in polygons:  # one by one: drawn together, their overlaps would cancel
        corners = (np.array(polygon) * (shape[1], shape[0]) - 0.5) * (1 << _SUBPIXEL_BITS)
        cv2.fillPoly(mask, [corners.round().astype(np.int32)], 1, shift=_SUBPIXEL_BITS)
    return mask.view(bool)


def blacken(picture: np.ndarray, hidden: np.ndarray) -> np.ndarray:
    """In place. Assigning by the mask is 13 times as slow, and holds up the other threads."""
    return cv2.copyTo(np.zeros_like(picture), hidden.view(np.uint8), picture)


def _grown(mask: np.ndarray, pixels: int) -> np.ndarray:
    square = np.ones((2 * pixels + 1,) * 2, np.uint8)
    return cv2.dilate(mask.view(np.uint8), square).view(bool) if pixels else mask


class Masks(Struct, frozen=True, dict=True):
    """What is hidden of one camera's picture. False if nothing is."""

    polygons: tuple[Polygon, ...] = ()
    margin: float = 0.0  # in picture widths, by which the polygons are grown
    windows: tuple[Polygon, ...] = ()  # all that lies outside any of these is hidden too

    @classmethod
    def of(cls, settings: Detect) -> "Masks":
        return cls(tuple(zone.polygon for zone in settings.ignore if zone.blank))

    def __bool__(self) -> bool:
        return bool(self.polygons or self.windows)

    def moved(self, pose: Pose) -> "Masks":
        """On the picture of a camera in this pose. What was not in the learned view is hidden."""
        if pose == HOME or not self:
            return self
        windows = (*self.windows, CORNERS)
        return Masks(
            tuple(map(pose.points, self.polygons)),
            self.margin + pose.error,
            tuple(map(pose.points, windows)),
        )

    def realigned(self, pose: Pose) -> "Masks":
        """On a picture that `pose.undo` has made. What the camera no longer sees is hidden."""
        if pose == HOME:
            return self
        windows = (*self.windows, pose.inverse.points(CORNERS))
        return Masks(self.polygons, self.margin + pose.error, windows)

    def pixels(self, shape: tuple[int, ...], within: int = 0) -> np.ndarray:
        """Which pixels of a picture of this shape are hidden, or `within` pixels of one that is."""
        if not self:
            return np.zeros(shape[:2], bool)
        hidden = _grown(paint(self.polygons, shape), math.ceil(self.margin * shape[1]))
        for window in self.windows:
            hidden |= ~paint([window], shape)
        return _grown(hidden, MARGIN + within)

    def black_out(self, picture: np.ndarray) -> np.ndarray:
        """A copy of the picture, black under the masks."""
        return blacken(picture.copy(), self.pixels(picture.shape))

    @cached_property
    def thumbnail_cells(self) -> np.ndarray:
        """Which cells of a view's thumbnail may show anything hidden."""
        rows, columns = VIEW["thumbnail"].shape
        if not self:
            return np.zeros((rows, columns), bool)
        top, left = (np.linspace(0, 1 - THUMBNAIL_CELL, count) for count in (rows, columns))
        return self._touch(left[None, :], top[:, None], THUMBNAIL_CELL)

    def hide(self, boxes: np.ndarray) -> np.ndarray:
        """Which of these boxes have their middle under a mask."""
        middles = (boxes[:, :2] + boxes[:, 2:]) / 2
        return self._touch(middles[:, 0], middles[:, 1], 0)

    def strip(self, observation: Observation) -> Observation:
        """The observation without the objects, regions, blocks and thumbnail cells under a mask."""
        parts, blocks = observation.parts, observation.blocks
        regions, views = observation.static_regions, observation.views
        if len(tracks := observation.tracks):
            tracks = tracks[~self.hide(tracks["box"])]
        if len(parts):
            parts = parts[~self.hide(parts["box"])]
        if len(blocks):
            hidden = self._touch(blocks["x"] / 256, blocks["y"] / 256, BLOCK_SPAN)
            blocks = blocks[~hidden & (blocks["object"][:, None] == parts["id"]).any(axis=1)]
        if len(regions):
            regions = regions[~self.hide(regions["box"])]
        if len(views):
            views = views.copy()
            views["thumbnail"][:, self.thumbnail_cells] = 0
        return replace(
            observation,
            parts=parts,
            tracks=tracks,
            blocks=blocks,
            static_regions=regions,
            views=views,
        )

    @cached_property
    def _integral(self) -> np.ndarray:
        return cv2.integral(self.pixels((CELLS, CELLS)).view(np.uint8))

    def _touch(self, left: np.ndarray, top: np.ndarray, side: float) -> np.ndarray:
        """Which squares with these top left corners hold anything hidden."""
        x, y, right, bottom = (
            np.minimum(np.maximum((edge * CELLS).astype(np.intp), 0), CELLS - 1)
            for edge in (left, top, left + side, top + side)
        )
        sums, right, bottom = self._integral, right + 1, bottom + 1
        return sums[bottom, right] - sums[y, right] - sums[bottom, x] + sums[y, x] > 0


NO_MASKS = Masks()
EVERYTHING = Masks((CORNERS,))
