"""A wall with a secret on it, seen by a camera that can be moved."""

from functools import cache

import cv2
import numpy as np

from edge.config.detect import Ignore
from tests.helpers.tiles import texture

WIDTH, HEIGHT = 320, 240
SECRET = (0.62, 0.2, 0.8, 0.45)  # in the unmoved picture: a window, the only green thing
MASK = Ignore(((0.61, 0.19), (0.81, 0.19), (0.81, 0.46), (0.61, 0.46)), blank=True)


@cache
def wall(seed=0):
    """In BGR, three pictures wide and high."""
    size = 3 * WIDTH, 3 * HEIGHT
    slabs = cv2.resize(texture(seed, (size[1] // 4, size[0] // 4), 14), size)
    grey = (135 + slabs + texture(seed + 1, size[::-1], 6)).clip(0, 255).astype(np.uint8)
    colour = cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR)
    left, top, right, bottom = np.int32((np.array(SECRET) + 1) * (WIDTH, HEIGHT, WIDTH, HEIGHT))
    colour[top:bottom, left:right] = 0, 255, 0
    return colour


def seen(right=0.0, down=0.0, degrees=0.0, scene=None):
    """The picture, when what it shows has moved by these fractions and turned clockwise."""
    scene = wall() if scene is None else scene
    move = cv2.getRotationMatrix2D((1.5 * WIDTH - 0.5, 1.5 * HEIGHT - 0.5), -degrees, 1)
    move[:, 2] += (right - 1) * WIDTH, (down - 1) * HEIGHT
    return cv2.warpAffine(scene, move, (WIDTH, HEIGHT))


def grey(picture):
    return cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)


def shows_secret(picture):
    blue, green, red = cv2.split(picture.astype(np.int16))
    return bool(np.any(green - np.maximum(blue, red) > 100))


def black_share(picture):
    return float(np.mean(picture.max(axis=2) < 20))
