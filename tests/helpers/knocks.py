"""Real footage through a simulated camera that is knocked.

The camera sees the middle of the footage, so a move brings real things into view. It has two
privacy masks, drawn with no room to spare, and no bundle.
"""

from itertools import islice
from typing import NamedTuple

import cv2
import numpy as np
from msgspec.structs import replace

from edge.capture.footage import find_clips
from edge.config.detect import Ignore
from edge.pipeline import Pipeline
from edge.vision.alignment.pose import HOME
from edge.vision.masks import Masks, paint
from tests.helpers.walkway import only

SECONDS, RATE = 16, 10
KNOCK_AT = 4.0
SWING = (0.3, 0.8, 1.2, 0.9)  # shares of the move, frame by frame, before the camera rests
SEEN = 0.72  # of the footage's width and height
SECRETS = (
    ((0.7, 0.15), (0.85, 0.15), (0.85, 0.35), (0.7, 0.35)),
    ((0.05, 0.7), (0.15, 0.7), (0.15, 0.9), (0.05, 0.9)),
)
SETTINGS = replace(only("tamper"), ignore=tuple(Ignore(one, blank=True) for one in SECRETS))
MASKS = Masks.of(SETTINGS)


class Move(NamedTuple):
    """Of what the picture shows, in fractions of it."""

    right: float = 0.0
    down: float = 0.0
    degrees: float = 0.0
    zoom: float = 0.0
    barrel: float = 0.0  # the lens's: a place at the side is drawn this much nearer the middle

    def source(self, x, y, share, aspect):
        """The place in the footage that a place in the picture shows, this far into the move."""
        x, y = x - 0.5, (y - 0.5) * aspect
        bend = (1 + 4 * self.barrel * (x * x + y * y)) / (1 + self.barrel * (1 + aspect**2))
        scale = 1 / (1 + self.barrel * (1 + aspect**2))  # of the middle
        right, down = self.right * scale, self.down * aspect * scale
        place = x * bend - share * right + 1j * (y * bend - share * down)
        place = place * np.exp(-1j * np.radians(share * self.degrees)) / (1 + share * self.zoom)
        place = SEEN * (place + (right + 1j * down) / 2)
        return np.float32(place.real + 0.5), np.float32(place.imag / aspect + 0.5)


class Outcome(NamedTuple):
    delay: float  # seconds from the knock to the first realignment
    error: float  # in picture widths, at the end: the mean over the picture
    tamper: bool
    leaks: int  # pictures that show a pixel of a secret
    hidden: float  # share of the last picture


def pictures_of(scene):
    """Grey, at RATE, and as wide as leaves the camera at most 320 pixels."""
    clip = find_clips([scene / "test"])[-1]
    pictures = []
    for frame in clip.frames():
        scale = min(320 / SEEN / frame.gray.shape[1], 1)
        while len(pictures) <= frame.time * RATE:
            pictures.append(cv2.resize(frame.gray, None, None, scale, scale, cv2.INTER_AREA))
        if frame.time > SECONDS:
            break
    return (pictures + pictures[::-1]) * 2  # a short clip goes back and forth


def filmed(pictures, move):
    """Each picture of the camera, its time, and which of its pixels show a secret."""
    height, width = pictures[0].shape
    shape, aspect = (round(height * SEEN), round(width * SEEN)), height / width
    y, x = (np.indices(shape) + 0.5) / np.reshape(shape, (2, 1, 1))
    outlines = (_outline(np.array(one)) for one in SECRETS)
    secrets = [np.transpose(move.source(*one.T, 0, aspect)) for one in outlines]
    secret, maps = paint(secrets, (height, width)).view(np.uint8), {}
    shares = [0] * round(KNOCK_AT * RATE) + [*SWING] + [1] * SECONDS * RATE
    for number, (picture, share) in enumerate(
        islice(zip(pictures, shares, strict=False), SECONDS * RATE)
    ):
        if share not in maps:
            across, down = move.source(x, y, share, aspect)
            maps[share] = across * width - 0.5, down * height - 0.5
        seen = cv2.remap(picture, *maps[share], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
        seen = cv2.blur(seen, (5, 3)) if share in SWING and any(move) else seen
        yield seen, number / RATE, cv2.remap(secret, *maps[share], cv2.INTER_NEAREST) > 0


def _outline(corners):
    return np.concatenate(np.linspace(corners, np.roll(corners, -1, 0), 8, axis=1))


def knocked(pictures, move):
    pipeline, delay, tamper, leaks = Pipeline(None, SETTINGS), np.inf, False, 0
    for picture, time, secret in filmed(pictures, move):
        result = pipeline.process(picture, time)
        tamper |= bool(result.alerts)
        if pipeline.viewpoint.pose != HOME:
            delay = min(delay, time - KNOCK_AT)
        if result.viewpoint:
            shown = result.viewpoint.conceal(np.maximum(picture, 1), MASKS) > 0
            leaks += bool(np.any(shown & secret))
    places, aspect = (
        np.mgrid[0.15:0.85:5j, 0.15:0.85:5j].reshape(2, -1),
        len(picture) / len(picture.T),
    )
    now = np.transpose(pipeline.viewpoint.pose.points(places.T))
    across, down = np.subtract(move.source(*now, 1, aspect), move.source(*places, 0, aspect))
    error = np.hypot(across, down * aspect).mean() / SEEN
    return Outcome(delay, error, tamper, leaks, 1 - shown.mean())
