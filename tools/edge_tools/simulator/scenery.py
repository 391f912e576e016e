"""The plaza's layout, its ground and its buildings."""

import math
from collections.abc import Iterable
from functools import cache

import cv2
import numpy as np

from edge_tools.simulator.shapes import ASPECT, Block, Camera, Colour, Solid, fill
from edge_tools.simulator.stage import FULL_LIGHT, SUPERSAMPLING, Placed
from edge_tools.simulator.vehicles import BLUE, GLASS, RED, SILVER, WHITE, YELLOW

CAMERA = Camera((17, -4, 16), yaw=35, pitch=27, view=52)
NUDGED = Camera((17, -4, 16), yaw=38, pitch=28, view=52)  # the picture moves by 5% and 3%
TOLL_LANES = (-2.0, -8.0)  # x of each; their traffic comes towards the camera and stops to pay
OPEN_LANES = (2.0, 6.0)  # their traffic drives away without stopping
# Roadworks divert the outer open lane over the verge: the corners of its middle line.
DIVERSION_X, DIVERSION_Y = (6.0, 12.0, 12.0, 6.0), (12.0, 22.0, 32.0, 44.0)
NEAR, FAR = -2.0, 84.0  # y at which the road is out of the picture
BARRIER = 21.0  # y
STREET_LAMPS = ((-5, 24), (-11, 24), (8, 18), (8, 42), (-11, 52))  # where their light falls
ASPHALT, GRASS, CONCRETE, PAINT = (104, 100, 98), (72, 122, 98), (165, 170, 172), (222, 226, 226)
ORANGE = (30, 110, 240)


def diverted(y: float) -> tuple[float, float]:
    """The diversion's x at this y, and its heading there in radians to the left of the y axis."""
    behind, here, ahead = np.interp((y - 2, y, y + 2), DIVERSION_Y, DIVERSION_X).tolist()
    return (behind + here + ahead) / 3, math.atan2(behind - ahead, 4)


def paint_ground(
    camera: Camera, width: int, patches: Iterable[tuple[float, float, float, float, Colour]]
) -> np.ndarray:
    """Grass under these rectangles (left, right, near, far, colour), all mottled in perspective."""
    canvas = np.full(
        (round(width * ASPECT) * SUPERSAMPLING, width * SUPERSAMPLING, 3), GRASS, np.uint8
    )
    for left, right, near, far, colour in patches:
        corners = np.array([[left, near, 0], [right, near, 0], [right, far, 0], [left, far, 0]])
        fill(canvas, camera.project(corners) * width * SUPERSAMPLING, colour)
    ground = cv2.resize(
        canvas, None, fx=1 / SUPERSAMPLING, fy=1 / SUPERSAMPLING, interpolation=cv2.INTER_AREA
    )
    x, y = _ground_coordinates(camera, width)
    grain = np.random.default_rng(0).normal(size=(256, 256)).astype(np.float32)
    mottle = sum(
        depth * cv2.remap(grain, x / size, y / size, cv2.INTER_CUBIC, borderMode=cv2.BORDER_WRAP)
        for size, depth in ((5, 0.025), (1.2, 0.018), (0.25, 0.025))
    )
    roughness = np.where(ground[..., 1] > ground[..., 0] + 30, 2.6, 1)  # grass is the rougher
    return (ground * (1 + mottle * roughness)[..., None]).clip(0, 255).astype(np.uint8)


def _ground_coordinates(camera: Camera, width: int) -> np.ndarray:
    """The world's x and y under each pixel."""
    rows, columns = (np.indices((round(width * ASPECT), width)) + 0.5) / width
    rays = np.dstack([columns, rows, np.ones_like(rows)]) @ np.linalg.inv(camera.matrix).T
    places = camera.place - rays * camera.place[2] / rays[..., 2:]
    return places.transpose(2, 0, 1)[:2].astype(np.float32)


@cache
def ground(width: int, camera: Camera = CAMERA, *, roadworks: bool = False) -> np.ndarray:
    far, worn = FAR + 40, (94, 91, 89)
    patches = [(-13.0, 9.2, 0.0, far, CONCRETE), (-12.2, 8.4, 0, far, ASPHALT)]
    for lane in (*TOLL_LANES, *OPEN_LANES):
        patches += [(lane + side - 0.3, lane + side + 0.3, 0, far, worn) for side in (-0.8, 0.8)]
    patches += [(x - 0.06, x + 0.06, 0, far, PAINT) for x in (-11.8, 8.0)]
    patches += [(x - 0.05, x + 0.05, 0, far, YELLOW) for x in (-0.15, 0.15)]
    patches += [(3.94, 4.06, y, y + 2.5, PAINT) for y in range(0, int(far), 7)]
    patches += [(-5.06, -4.94, y, y + 2.5, PAINT) for y in range(35, int(far), 7)]
    patches += [(x - 1.7, x + 1.7, BARRIER + 0.5, BARRIER + 0.9, PAINT) for x in TOLL_LANES]
    if roadworks:
        for y in np.arange(10, 46, 0.25):
            x = diverted(y)[0]
            patches += [
                (x - 1.9, x + 1.9, y, y + 0.3, YELLOW),
                (x - 1.8, x + 1.8, y - 0.1, y + 0.3, worn),
            ]
    return paint_ground(camera, width, patches)


@cache
def lamplight(width: int, camera: Camera = CAMERA) -> np.ndarray:
    """What the street lamps add to the light map at night."""
    x, y = _ground_coordinates(camera, width)
    pools = sum(
        (1 + ((x - at_x) ** 2 + (y - at_y) ** 2) / 70) ** -1.5 for at_x, at_y in STREET_LAMPS
    )
    return (np.atleast_3d(pools) * [0.2, 0.38, 0.48] * FULL_LIGHT).astype(np.uint8)


def _booth() -> Solid:
    island = Block((-1, 1), (-3.5, 6), (0, 0.2), CONCRETE)
    hut = Block((-0.8, 0.8), (-1.3, 1.3), (0.2, 2.6), WHITE)
    for wall in (hut.left, hut.right, hut.front, hut.back):
        wall.mark((0, 1), (0, 0.3), BLUE)
        wall.mark((0.08, 0.47), (0.45, 0.88), GLASS)
        wall.mark((0.53, 0.92), (0.45, 0.88), GLASS)
    roof = Block((-1.1, 1.1), (-1.7, 1.7), (2.6, 2.85), BLUE, (0.15, 0.15, 0.15))
    roof.top.mark((0.3, 0.7), (0.35, 0.65), SILVER)
    buffer = Block((-0.6, 0.6), (4.2, 5.6), (0.2, 1), YELLOW, (0.1, 0.6, 0.2))
    post = Block((0.55, 0.95), (-3.2, -2.8), (0.2, 1.2), YELLOW)
    return Solid([island, hut, buffer, post, roof])


@cache
def arm(degrees: int) -> Solid:
    """The barrier of a lane, raised by this angle."""
    bar = Block((0, 3.6), (-0.06, 0.06), (-0.09, 0.09), WHITE)
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    for face in bar.faces:
        face.points = face.points @ [[cos, 0, sin], [0, 1, 0], [-sin, 0, cos]] + [-2.1, 0, 1.05]
    for face in (bar.back, bar.top):
        for start in (0.15, 0.48, 0.82):
            face.mark((start, start + 0.17), (0, 1), RED)
    return Solid([bar])


def _office() -> Solid:
    walls = Block((-3, 3), (-6, 6), (0, 3), (150, 178, 205))
    for start in (0.07, 0.3, 0.53):
        walls.right.mark((start, start + 0.16), (0.38, 0.78), GLASS)
    walls.right.mark((0.8, 0.9), (0, 0.75), BLUE)
    walls.back.mark((0.3, 0.7), (0.38, 0.78), GLASS)
    return Solid([walls, Block((-3.4, 3.4), (-6.4, 6.4), (3, 4.4), (70, 82, 140), (2, 2, 3.3))])


def _cone() -> Solid:
    cone = Block((-0.25, 0.25), (-0.25, 0.25), (0, 0.8), ORANGE, (0.2, 0.2, 0.2))
    for side in (cone.left, cone.right, cone.front, cone.back):
        side.mark((0, 1), (0.4, 0.65), WHITE)
    return Solid([cone])


BOOTH, CONE = _booth(), _cone()
CONES = tuple(Placed(CONE, OPEN_LANES[1], y) for y in range(19, 39, 4))  # close the old lane
FIXTURES = (Placed(_office(), -20, 32), *(Placed(BOOTH, x - 3, BARRIER + 3) for x in TOLL_LANES))
