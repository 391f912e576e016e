"""A video of scanned footage with what the pipeline saw drawn on it."""

import textwrap
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from edge.alerts.alert import Alert
from edge.alerts.snapshot import FONT, MAX_WIDTH, MIN_WIDTH, RED, WHITE, draw_alert, pixels
from edge.capture.containers import open_input
from edge.capture.footage import Clip
from edge.capture.frame import Frame
from edge.core.kinds import LABELS
from edge.errors import UserError
from edge.pipeline import Pipeline, Result
from edge.vision.masks import Masks
from edge.vision.observation import TRACK
from edge_tools.wording import clock

TICK = Fraction(1, 90_000)  # seconds; the unit of the video's timestamps
LINE = 20  # pixels for each line of text under the picture
LINES = 3  # the clip and its time, then the reason for the newest alert
LETTER = 8  # pixels that a letter takes, at most on average
GAUGE = 120  # pixels; the threshold is at its middle
GREEN, GREY = (110, 200, 90), (90, 90, 90)  # BGR
MARK = "annotated by edgewatch"
ENCODING = {"preset": "veryfast", "crf": "23"}


class AnnotatedVideo:
    """A viewer for `scan` that writes H.264 in MP4, as browsers play it, clip after clip."""

    def __init__(self, path: Path, pipeline: Pipeline) -> None:
        if path.suffix.lower() != ".mp4":
            raise UserError(f"the annotated video's name must end in .mp4, and {path} does not")
        self._pipeline = pipeline
        self._file = av.open(str(path.absolute()), "w", options={"movflags": "faststart"})
        self._file.metadata["comment"] = MARK
        self._stream: av.VideoStream | None = None
        self._clip: Clip | None = None
        self._offset = self._next = 0.0  # in the video: where this clip began; its next frame
        self._tracks = np.empty(0, TRACK)
        self._placed: list[Alert] = []
        self._open: dict[str, Alert] = {}

    def __enter__(self) -> "AnnotatedVideo":
        return self

    def __exit__(self, *_: object) -> None:
        with self._file:
            if self._stream:
                self._file.mux(self._stream.encode())

    def __call__(self, clip: Clip, frame: Frame, result: Result) -> None:
        if clip is not self._clip:
            self._clip, self._offset = clip, self._next
            self._tracks, self._placed, self._open = np.empty(0, TRACK), [], {}
        self._note(result)
        viewpoint = result.viewpoint or self._pipeline.viewpoint.of_another_frame()
        colour = viewpoint.conceal(frame.colour(), Masks.of(self._pipeline.settings))
        stream = self._stream = self._stream or self._add_stream(colour, clip.rate)
        canvas = np.zeros((stream.codec_context.height, stream.codec_context.width, 3), np.uint8)
        picture = self._drawn(
            _fitted(colour, stream.codec_context.width, stream.codec_context.height - LINES * LINE)
        )
        canvas[: picture.shape[0], : picture.shape[1]] = picture
        self._caption(canvas[-LINES * LINE :], f"{clip.name}  {clock(frame.time)}", result.score)

        planes = np.asarray(cv2.cvtColor(canvas, cv2.COLOR_BGR2YUV_I420), np.uint8)
        encoded = av.VideoFrame.from_ndarray(planes, "yuv420p")
        encoded.pts, encoded.time_base = round((self._offset + frame.time) / TICK), TICK
        self._file.mux(stream.encode(encoded))
        self._next = self._offset + frame.time + 1 / clip.rate

    def _add_stream(self, colour: np.ndarray, rate: float) -> av.VideoStream:
        height, width = colour.shape[:2]
        scale = max(MIN_WIDTH / width, min(MAX_WIDTH / max(width, height), 1))
        stream = self._file.add_stream("libx264", Fraction(rate).limit_denominator(1001), ENCODING)
        assert isinstance(stream, av.VideoStream)
        stream.codec_context.width = 2 * round(width * scale / 2)
        stream.codec_context.height = 2 * round(height * scale / 2) + LINES * LINE
        stream.codec_context.time_base = TICK
        return stream

    def _note(self, result: Result) -> None:
        if result.observation:
            self._tracks, self._placed = result.observation.tracks, self._pipeline.current()
        for alert in result.alerts:
            if alert.end is None:
                self._open[alert.id] = alert
            else:
                self._open.pop(alert.id, None)

    def _drawn(self, picture: np.ndarray) -> np.ndarray:
        pose = self._pipeline.viewpoint.pose
        for line in self._pipeline.settings.lines or ():
            ends = pixels(pose.points(line.points), picture)
            cv2.polylines(picture, [ends], False, WHITE, 1, cv2.LINE_AA)
        for track in self._tracks:
            box = pose.box(track["box"].tolist())
            first, last = pixels([box[:2], box[2:]], picture).tolist()
            cv2.rectangle(picture, first, last, GREEN, 2)
            name = "group" if track["group"] else LABELS[track["label"]] or ""
            corner = first[0], max(first[1] - 4, LINE // 2)
            cv2.putText(picture, f"{track['id']} {name}", corner, FONT, 0.4, GREEN, 1, cv2.LINE_AA)
        for alert in self._placed:
            draw_alert(picture, alert)
        return picture

    def _caption(self, strip: np.ndarray, title: str, score: float) -> None:
        share, left = score / self._pipeline.threshold, strip.shape[1] - GAUGE - 8
        cv2.rectangle(strip, (left, 6), (left + GAUGE, LINE - 4), GREY, cv2.FILLED)
        filled = (left + round(min(share / 2, 1) * GAUGE), LINE - 4)
        cv2.rectangle(strip, (left, 6), filled, RED if share >= 1 else GREEN, cv2.FILLED)
        cv2.line(strip, (left + GAUGE // 2, 3), (left + GAUGE // 2, LINE - 1), WHITE)
        reason = [*self._open.values()][-1].reason if self._open else ""
        lines = textwrap.wrap(reason, strip.shape[1] // LETTER, max_lines=LINES - 1)
        for row, line in enumerate([title[-(left // LETTER) :], *lines], 1):
            cv2.putText(strip, line, (8, row * LINE - 5), FONT, 0.5, WHITE, 1, cv2.LINE_AA)


def is_footage(path: Path) -> bool:
    """Whether the file is a video, and not one that was written here."""
    try:
        with open_input(str(path.absolute())) as video:
            return video.metadata.get("comment") != MARK
    except av.FFmpegError:
        return False


def _fitted(picture: np.ndarray, width: int, height: int) -> np.ndarray:
    scale = min(width / picture.shape[1], height / picture.shape[0])
    size = (max(round(picture.shape[1] * scale), 1), max(round(picture.shape[0] * scale), 1))
    return cv2.resize(picture, size)
