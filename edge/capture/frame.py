"""One decoded picture and its time."""

import copy
import threading

import av
import numpy as np
from av.video.reformatter import VideoReformatter

# Layouts whose first plane is one byte of luma for each pixel, and so is read in place.
LUMA_FIRST = frozenset(
    ["gray", "nv12", "nv16", "nv21", "yuva420p"]
    + [f"yuv{full}{chroma}p" for full in ("", "j") for chroma in (411, 420, 422, 440, 444)]
)
MAX_STRETCH = 4.0  # of a pixel either way; a camera that states more has a wrong header


class _Converters(threading.local):
    """Setting one up costs more than converting a small picture, so each thread keeps its own."""

    def __init__(self) -> None:
        self.colour, self.size = VideoReformatter(), VideoReformatter()


_converters = _Converters()


class Frame:
    """A picture, upright, at `time` seconds of stream time. Pixels are fetched only on request."""

    __slots__ = ("_gray", "_picture", "_reduced", "pixel_aspect", "smeared", "time")

    def __init__(self, picture: av.VideoFrame, time: float, pixel_aspect: float = 1.0) -> None:
        self.time = time
        # A stored pixel's width over its height: the sample aspect ratio.
        self.pixel_aspect = pixel_aspect if 1 / MAX_STRETCH <= pixel_aspect <= MAX_STRETCH else 1.0
        self.smeared = False  # whether it may show the lasting marks of a damaged frame
        self._picture = picture
        self._gray: np.ndarray | None = None
        self._reduced: dict[int, av.VideoFrame] = {}  # by the side that was asked for

    @property
    def gray(self) -> np.ndarray:
        """The luma, 2-D uint8. It may be the decoder's own memory: do not write to it."""
        if self._gray is None:
            picture = self._picture
            if picture.format.name not in LUMA_FIRST:
                picture = picture.reformat(format="yuv420p", threads=1)
            plane = picture.planes[0]
            rows = np.frombuffer(plane, np.uint8).reshape(-1, plane.line_size)
            self._gray = self._upright(rows[:, : plane.width])
        return self._gray

    @property
    def aspect(self) -> float | None:
        """Height over width of the picture as it is shown; None if its pixels are square."""
        if self.pixel_aspect == 1:
            return None
        aspect = self._picture.height / (self._picture.width * self.pixel_aspect)
        return 1 / aspect if round(self._picture.rotation / 90) % 2 else aspect

    def colour(self) -> np.ndarray:
        """The picture in BGR with square pixels, the caller's own to draw on."""
        width = self._picture.width
        if self.pixel_aspect != 1:
            width = max(round(width * self.pixel_aspect / 2) * 2, 2)  # encoders want it even
        picture = _converters.colour.reformat(self._picture, width, format="bgr24", threads=1)
        pixels = self._upright(picture.to_ndarray())
        return pixels.copy() if picture is self._picture else np.ascontiguousarray(pixels)

    def reduced(self, side: int) -> "Frame":
        """The same frame in 4:2:0, with at most `side` stored pixels either way."""
        picture, small = self._picture, copy.copy(self)
        scale = min(side / max(picture.width, picture.height), 1)
        width, height = (max(round(each * scale), 1) for each in (picture.width, picture.height))
        if side not in self._reduced:  # many alerts may begin on one frame, and each asks
            self._reduced[side] = _converters.size.reformat(
                picture, width, height, "yuv420p", threads=1
            )
        small._picture, small._gray, small._reduced = self._reduced[side], None, {}
        return small

    def detach(self) -> None:
        """Copy the pixels out of the decoder's pool, which never shrinks. `gray` must be let go."""
        self._gray = None
        self._picture.make_writable()

    def _upright(self, pixels: np.ndarray) -> np.ndarray:
        degrees = self._picture.rotation
        return np.rot90(pixels, round(degrees / 90)) if degrees else pixels
