"""The renderer. Each solid is drawn once for each pose as a sprite, which is cached and scaled."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from edge.core.boxes import Box
from edge.jit import inlined, kernel
from edge_tools.simulator.shapes import (
    ASPECT,
    SHADOW,
    SUN,
    Camera,
    Solid,
    fill,
    rotation,
    shadow_of,
)

SUPERSAMPLING = 3  # sprites are drawn this many times larger, then shrunk, for anti-aliasing
POSE_METRES, POSE_RADIANS = 2.0, math.tau / 72  # poses are rounded to these steps
FULL_LIGHT = 64  # daylight, in the light map
NIGHT_LIGHT = 0.3  # of daylight, once the camera has raised its gain
DAY_NOISE, NIGHT_NOISE = 1.5, 4.0  # grey levels
NOISE_UNIT = 16  # of the stored noise, for one standard deviation


class Placed(NamedTuple):
    solid: Solid
    x: float = 0.0
    y: float = 0.0
    heading: float = 0.0  # radians to the left of the y axis
    lamps: bool = False  # whether it has headlights


@dataclass(frozen=True)
class Sprite:
    pixels: np.ndarray  # colours with premultiplied alpha, then alpha
    box: tuple[float, ...]  # where the solid is in it


class Stage:
    """Draws solids over a picture of the ground, at its size. A grey ground gives grey frames."""

    def __init__(
        self, camera: Camera, ground: np.ndarray, lamplight: np.ndarray | None = None, seed: int = 0
    ) -> None:
        self.camera, self._shape, self._width = camera, ground.shape, ground.shape[1]
        self._ground = np.atleast_3d(ground)
        self._lamplight = np.zeros_like(ground) if lamplight is None else lamplight
        self._random = np.random.default_rng(seed)
        noise = self._random.normal(0, NOISE_UNIT, 8 * ground.size)
        self._noise = noise.clip(-127, 127).astype(np.int8)
        self._ambient = lru_cache(1)(self._light_map)

    def box(self, placed: Placed) -> Box | None:
        """The part of the picture that a solid takes up, if any."""
        solid, x, y, heading, _ = placed
        box = _bounds(solid.outline, x, y, heading, self.camera.place, self.camera.matrix)
        left, top, right, bottom = (np.array(box) / [1, ASPECT, 1, ASPECT]).clip(0, 1).tolist()
        return (left, top, right, bottom) if left < right and top < bottom else None

    def frame(self, scene: list[Placed], darkness: float = 0.0) -> np.ndarray:
        """`scene` is ordered from far to near; `darkness` is 0 by day and 1 at night."""
        picture, light = self._ground.copy(), self._ambient(round(darkness * 256)).copy()
        camera, width, channels = self.camera, self._width, picture.shape[2]
        for solid, x, y, heading, lamps in scene:
            box = _bounds(solid.outline, x, y, heading, camera.place, camera.matrix)
            if box[2] < -0.3 or box[0] > 1.1 or box[3] < -0.1 or box[1] > ASPECT + 0.2:
                continue  # too far out even for its shadow or its beam
            pose = (round(x / POSE_METRES), round(y / POSE_METRES), round(heading / POSE_RADIANS))
            body = _body(solid, pose, camera, width, channels)
            _paste(picture, body.pixels, body.box, box, 256)
            if lamps and darkness:
                beam = _beam(solid, pose, camera, width, channels)
                _paste(light, beam.pixels, beam.box, box, round(darkness * 256))
        grain = (DAY_NOISE + darkness * (NIGHT_NOISE - DAY_NOISE)) * FULL_LIGHT / NOISE_UNIT
        noise = self._noise[self._random.integers(len(self._noise) - picture.size) :]
        _expose(picture.reshape(-1), light.reshape(-1), noise, round(grain))
        return picture.reshape(self._shape)

    def _light_map(self, darkness_256ths: int) -> np.ndarray:
        night = NIGHT_LIGHT * FULL_LIGHT + np.atleast_3d(self._lamplight)
        return (FULL_LIGHT + (night - FULL_LIGHT) * darkness_256ths / 256).round().astype(np.uint8)


class _SpriteCanvas:
    """A canvas that fits a solid in one pose, its shadow, and the further points in `reach`."""

    def __init__(
        self, solid: Solid, pose: tuple[int, ...], camera: Camera, width: int, reach: np.ndarray
    ) -> None:
        self.turn = rotation(pose[2] * POSE_RADIANS)
        self.place = np.array([pose[0], pose[1], 0]) * POSE_METRES
        self._camera, self._scale, self._origin = camera, width * SUPERSAMPLING, np.zeros(2)
        self.outline = self.world(solid.outline)
        held = self.pixels(np.r_[self.outline, shadow_of(self.outline), self.world(reach)])
        self._origin = held.min(axis=0) - 4 * SUPERSAMPLING
        columns, rows = (np.ptp(held, axis=0) // SUPERSAMPLING + 9).astype(int)
        self.canvas = np.zeros((rows * SUPERSAMPLING, columns * SUPERSAMPLING, 4), np.uint8)

    def world(self, points: np.ndarray) -> np.ndarray:
        return points @ self.turn + self.place

    def pixels(self, world: np.ndarray) -> np.ndarray:
        return self._camera.project(world) * self._scale - self._origin

    def sprite(self, channels: int, blur: float = 0) -> Sprite:
        small = cv2.resize(
            self.canvas,
            None,
            fx=1 / SUPERSAMPLING,
            fy=1 / SUPERSAMPLING,
            interpolation=cv2.INTER_AREA,
        )
        if blur:
            small = cv2.GaussianBlur(small, (0, 0), blur)
        if channels == 1:
            small = np.dstack([cv2.cvtColor(small, cv2.COLOR_BGRA2GRAY), small[..., 3]])
        seen = self.pixels(self.outline) / SUPERSAMPLING
        return Sprite(small, (*seen.min(axis=0).tolist(), *seen.max(axis=0).tolist()))


@lru_cache(8192)
def _body(solid: Solid, pose: tuple[int, ...], camera: Camera, width: int, channels: int) -> Sprite:
    sheet = _SpriteCanvas(solid, pose, camera, width, np.zeros((0, 3)))
    corners, normals = sheet.world(solid.corners), solid.normals @ sheet.turn
    for cast in sheet.pixels(shadow_of(corners)).astype(np.float32):
        fill(sheet.canvas, cv2.convexHull(cast.reshape(-1, 2))[:, 0], (0, 0, 0, 255 * SHADOW))
    facing = ((camera.place - corners[:, :, 0]) * normals).sum(axis=2) > 0
    shades = 0.68 + 0.38 * (normals @ SUN).clip(0)
    # Blocks that stand side by side hide each other by distance; stacked ones, by height.
    away = np.linalg.norm(corners.mean(axis=(1, 2)) - camera.place, axis=1)
    for index in np.lexsort((-away, solid.corners[:, 0, 0, 2])):
        for side in np.flatnonzero(facing[index]):
            face, shade = solid.blocks[index].faces[side], shades[index, side]
            for points, colour in [(face.points, face.colour), *face.marks]:
                lit = [value * shade for value in colour]
                fill(sheet.canvas, sheet.pixels(sheet.world(points)), [*lit, 255])
    return sheet.sprite(channels)


@lru_cache(8192)
def _beam(solid: Solid, pose: tuple[int, ...], camera: Camera, width: int, channels: int) -> Sprite:
    """What a vehicle adds to the light map: a pool on the road ahead, and its lamps' glare."""
    tail, nose = solid.outline[:, 1].min(), solid.outline[:, 1].max()
    turns = np.linspace(0, math.tau, 16, endpoint=False)
    pool = np.c_[np.sin(turns) * (1.7 - 0.5 * np.cos(turns)), 4.5 - 4.5 * np.cos(turns), 0 * turns]
    ahead = np.array([0, nose + 0.4, 0])
    sheet = _SpriteCanvas(solid, pose, camera, width, pool + ahead)
    for size in np.linspace(1, 0.3, 12):
        glow = np.array([0.85, 1, 1, 0]) * 90 * (1.03 - size)
        fill(sheet.canvas, sheet.pixels(sheet.world(pool * size + ahead)), glow.tolist())
    oncoming = (camera.place - sheet.place) @ sheet.turn[1] > 0
    end, colour = (nose, (255, 255, 255, 0)) if oncoming else (tail, (40, 40, 255, 0))
    for side in (-0.6, 0.6):
        lamp = np.c_[side + 0.3 * np.cos(turns), end + 0 * turns, 0.7 + 0.25 * np.sin(turns)]
        fill(sheet.canvas, sheet.pixels(sheet.world(lamp)), colour)
    return sheet.sprite(channels, blur=width / 400)


@kernel
def _bounds(
    outline: np.ndarray, x: float, y: float, heading: float, eye: np.ndarray, matrix: np.ndarray
) -> tuple[float, float, float, float]:
    cos, sin = math.cos(heading), math.sin(heading)
    left, top, right, bottom = np.inf, np.inf, -np.inf, -np.inf
    for i in range(len(outline)):
        dx = x + outline[i, 0] * cos - outline[i, 1] * sin - eye[0]
        dy = y + outline[i, 0] * sin + outline[i, 1] * cos - eye[1]
        dz = outline[i, 2] - eye[2]
        depth = matrix[2, 0] * dx + matrix[2, 1] * dy + matrix[2, 2] * dz
        across = (matrix[0, 0] * dx + matrix[0, 1] * dy + matrix[0, 2] * dz) / depth
        down = (matrix[1, 0] * dx + matrix[1, 1] * dy + matrix[1, 2] * dz) / depth
        left, right = min(left, across), max(right, across)
        top, bottom = min(top, down), max(bottom, down)
    return left, top, right, bottom


@kernel
def _paste(picture: np.ndarray, sprite: np.ndarray, own: tuple, box: tuple, share: int) -> None:
    """Lay `share` 256ths of a sprite over the picture, stretched so that `own` falls on `box`."""
    height, width, channels = picture.shape
    step_x = (own[2] - own[0]) / ((box[2] - box[0]) * width)
    step_y = (own[3] - own[1]) / ((box[3] - box[1]) * width)
    from_x = own[0] + (0.5 - box[0] * width) * step_x - 0.5
    from_y = own[1] + (0.5 - box[1] * width) * step_y - 0.5
    first, last = math.ceil(-from_x / step_x), int((sprite.shape[1] - 1 - from_x) / step_x)
    top, bottom = math.ceil(-from_y / step_y), int((sprite.shape[0] - 1 - from_y) / step_y)
    first, last = max(first, 0), min(last, width)
    if first >= last:
        return
    places = ((from_x + np.arange(first, last) * step_x) * 256).astype(np.uint32)
    rows, lines = sprite.reshape(len(sprite), -1), picture.reshape(height, -1)
    mixed = np.empty(rows.shape[1], np.uint16)
    for y in range(max(top, 0), min(bottom, height)):
        row, down = divmod(int((from_y + y * step_y) * 256), 256)
        for i in range(len(mixed)):
            mixed[i] = rows[row, i] * np.uint16(256 - down) + rows[row + 1, i] * np.uint16(down)
        line = lines[y, first * channels :]
        if channels == 1:  # as a constant, it unrolls the loop over channels
            _paste_row(line, mixed, places, share, 1)
        else:
            _paste_row(line, mixed, places, share, channels)


@inlined
def _paste_row(
    line: np.ndarray, mixed: np.ndarray, places: np.ndarray, share: int, channels: int
) -> None:
    """`mixed` is a row of the sprite, and `places` each pixel's column in it, both in 256ths."""
    for x, place in enumerate(places):
        here, across, clear = (place >> 8) * (channels + 1), place & 255, 255
        for channel in range(channels, -1, -1):  # opacity first
            left, right = np.uint64(here + channel), np.uint64(here + channel + channels + 1)
            value = mixed[left] * (256 - across) + mixed[right] * across
            value = (value * share + (1 << 23)) >> 24
            if channel == channels:
                clear = 256 - value - (value >> 7)
            else:
                at = np.uint64(x * channels + channel)
                line[at] = min((line[at] * clear >> 8) + value, 255)


@kernel
def _expose(pixels: np.ndarray, light: np.ndarray, noise: np.ndarray, grain: int) -> None:
    for i in range(len(pixels)):
        lit = np.int32(np.int32(pixels[i]) * light[i] + np.int32(noise[i]) * np.int32(grain))
        pixels[i] = min(max(np.int32((lit + FULL_LIGHT // 2) // FULL_LIGHT), 0), 255)
