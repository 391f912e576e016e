"""Where the learned view lies in the camera's present picture."""

import cmath
import math
from functools import cached_property

import cv2
import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from numpy.typing import ArrayLike

from edge.core.boxes import Box, Point

CORNERS = ((0.0, 0.0), (1.0, 0.0), (1.0, 1.0), (0.0, 1.0))
# A pose is out by at most this share of the width, plus this share of the distance moved. The
# second is mostly a wide lens's distortion, which no homography follows.
BASE_ERROR, DISTORTION = 0.01, 0.25
# The most that is realigned: a tenth of the width and of the height, with room for error.
MAX_SHIFT, MAX_DEGREES, MAX_ZOOM = 0.115, 5.0, 0.1
MIN_MOVE = 0.012  # picture widths. Less is wind, heat or an infrared filter's change of focus

Row = tuple[float, float, float]


class Pose(Struct, frozen=True, dict=True):
    """A homography from fractions of the learned view to fractions of the picture."""

    rows: tuple[Row, Row, Row] = ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0))
    aspect: float = 1.0  # the picture's height over its width
    rough: bool = False  # it rests on few places, so may be out by twice as much

    @classmethod
    def of(cls, matrix: np.ndarray, aspect: float) -> "Pose":
        first, second, third = map(tuple, (matrix / matrix[2, 2]).tolist())
        return cls((first, second, third), aspect)

    @cached_property
    def inverse(self) -> "Pose":
        return self if self == HOME else Pose.of(cv2.invert(np.array(self.rows))[1], self.aspect)

    @cached_property
    def shift(self) -> Point:
        """How far the middle of the view has moved, right and down."""
        x, y = self.points([(0.5, 0.5)])[0]
        return x - 0.5, y - 0.5

    @cached_property
    def degrees(self) -> float:
        """How far the view has turned, clockwise."""
        return math.degrees(cmath.phase(self._horizontal))

    @cached_property
    def zoom(self) -> float:
        """By what share the view has grown."""
        return abs(self._horizontal) - 1

    @cached_property
    def _horizontal(self) -> complex:
        """What has become of a unit step to the right, in the middle of the view."""
        (left_x, left_y), (right_x, right_y) = self.points([(0.45, 0.5), (0.55, 0.5)])
        return complex(right_x - left_x, (right_y - left_y) * self.aspect) / 0.1

    @cached_property
    def is_nudge(self) -> bool:
        near = max(map(abs, self.shift)) <= MAX_SHIFT
        return near and abs(self.degrees) <= MAX_DEGREES and abs(self.zoom) <= MAX_ZOOM

    @cached_property
    def error(self) -> float:
        """In picture widths."""
        if self == HOME:
            return 0.0
        return (BASE_ERROR + DISTORTION * self.distance(HOME)) * (2 if self.rough else 1)

    def doubted(self) -> "Pose":
        return self if self == HOME else replace(self, rough=True)

    def distance(self, other: "Pose") -> float:
        """In picture widths: the shift between them, and what turn and zoom add at the sides."""
        if self == other:
            return 0.0
        aspect = other.aspect if self == HOME else self.aspect
        (x, y), (to_x, to_y) = self.shift, other.shift
        twist = abs(self._horizontal - other._horizontal)
        return math.hypot(x - to_x, (y - to_y) * aspect) + twist / 2

    def shifted(self, right: float, down: float, aspect: float) -> "Pose":
        if not (right or down):
            return self
        rows = np.array(self.rows)
        return replace(
            Pose.of(rows + np.outer((right, down, 0), rows[2]), aspect), rough=self.rough
        )

    def points(self, points: ArrayLike) -> tuple[Point, ...]:
        (a, b, c), (d, e, f), (g, h, _) = self.rows
        return tuple(
            ((a * x + b * y + c) / (depth := g * x + h * y + 1), (d * x + e * y + f) / depth)
            for x, y in np.reshape(points, (-1, 2)).tolist()
        )

    def box(self, box: Box) -> Box:
        """The box that holds it, within the picture. One of the whole picture stays so."""
        if self == HOME or tuple(box) == (0, 0, 1, 1):
            return box
        left, top, right, bottom = box
        x, y = (left + right) / 2, (top + bottom) / 2
        sides = np.clip(self.points([(left, y), (x, top), (right, y), (x, bottom)]), 0, 1)
        left, top, right, bottom = sides[range(4), (0, 1, 0, 1)].round(4).tolist()
        return left, top, right, bottom

    def undo(self, picture: np.ndarray, interpolation: int = cv2.INTER_LINEAR) -> np.ndarray:
        """The picture in the learned view, black where the camera no longer looks."""
        if self == HOME:
            return picture
        height, width = picture.shape[:2]
        to_pixels = np.array([[width, 0, -0.5], [0, height, -0.5], [0, 0, 1]])
        matrix = chained(to_pixels, np.array(self.rows), cv2.invert(to_pixels)[1])
        flags = interpolation | cv2.WARP_INVERSE_MAP
        return cv2.warpPerspective(picture, matrix, (width, height), flags=flags)


HOME = Pose()  # the camera has not moved


def chained(*matrices: np.ndarray) -> np.ndarray:
    """The product of three, without the BLAS library's megabytes."""
    return np.asarray(np.einsum("ij,jk,kl", *matrices))
