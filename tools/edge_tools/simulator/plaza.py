"""The toll plaza as a camera sees it, with the ground truth of each scripted event."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cache
from pathlib import Path

import av
import cv2
import numpy as np

from edge.alerts.alert import Alert
from edge.core.boxes import Box
from edge_tools.simulator import scenery
from edge_tools.simulator.stage import Stage
from edge_tools.simulator.traffic import Event, Traffic

Frames = Iterator[tuple[np.ndarray, float]]  # each picture with its time in seconds
WARM_UP_SECONDS = 40  # of traffic before the first frame, so that the road does not start empty
HOURS, DARKNESS = (5.5, 6.5, 19, 20), (1, 0, 0, 1)  # dawn and dusk, interpolated; 1 is night
NIGHT_TRAFFIC = 0.35  # share of the daytime traffic


@dataclass
class Truth:
    """Where an event's car was, in each frame of the event."""

    event: Event
    boxes: dict[float, Box] = field(default_factory=dict)

    @property
    def start(self) -> float:
        return min(self.boxes)

    @property
    def end(self) -> float:
        return max(self.boxes)

    def explains(self, alert: Alert) -> bool:
        """Whether the alert was raised during the event, or a second after, and on its car."""
        if not self.boxes or not self.start <= alert.raised <= self.end + 1:
            return False
        box = self.boxes[min(self.boxes, key=lambda time: abs(time - alert.raised))]
        return all(box[i] < alert.box[i + 2] and alert.box[i] < box[i + 2] for i in (0, 1))


class Plaza:
    """The same arguments give the same frames.

    `hour` is the time of day of the first, or a function from each frame's time to its hour.
    From the time `roadworks` the outer open lane is moved, and from `nudge` the camera is.
    """

    def __init__(
        self,
        seed: int = 0,
        events: Sequence[Event] = (),
        *,
        hour: float | Callable[[float], float] = 12.0,
        roadworks: float = math.inf,
        nudge: float = math.inf,
    ) -> None:
        self._seed, self._roadworks, self._nudge = seed, roadworks, nudge
        self._hour = hour if callable(hour) else lambda time: hour + time / 3600
        self.truth = {event: Truth(event) for event in events}  # filled in as frames are made

    def frames(
        self, seconds: float, *, fps: int = 10, width: int = 320, colour: bool = False
    ) -> Frames:
        """Grey or BGR pictures, 16 by 9."""

        @cache
        def stage_for(roadworks: bool, nudged: bool) -> Stage:
            camera = scenery.NUDGED if nudged else scenery.CAMERA
            ground = scenery.ground(width, camera, roadworks=roadworks)
            layers = [ground, scenery.lamplight(width, camera)]
            ground, lamps = (x if colour else cv2.cvtColor(x, cv2.COLOR_BGR2GRAY) for x in layers)
            return Stage(camera, ground, lamps, self._seed)

        traffic = Traffic(self._seed, list(self.truth))
        for index in range(-WARM_UP_SECONDS * fps, round(seconds * fps)):
            time = index / fps
            darkness = float(np.interp(self._hour(time) % 24, HOURS, DARKNESS))
            roadworks = time >= self._roadworks
            if time >= self._roadworks - WARM_UP_SECONDS:  # so the old lane is empty by then
                traffic.divert()
            traffic.advance(time, 1 / fps, busy=1 - darkness * (1 - NIGHT_TRAFFIC))
            if index < 0:
                continue
            stage = stage_for(roadworks, time >= self._nudge)
            for event, placed in traffic.happening().items():
                if box := stage.box(placed):
                    self.truth[event].boxes[time] = box
            solids = [*scenery.FIXTURES, *(scenery.CONES if roadworks else ()), *traffic.scene()]
            # The camera stands beside the road, so a nearer lane hides all of a further one.
            yield stage.frame(sorted(solids, key=lambda p: (round(p.x), -p.y)), darkness), time


def write_video(path: Path, frames: Iterable[tuple[np.ndarray, float]], fps: int = 10) -> None:
    """H.264 as a camera sends it: a key frame every two seconds, and no frames out of order."""
    options = {"preset": "veryfast", "tune": "zerolatency", "crf": "23", "g": str(2 * fps)}
    with av.open(path, "w") as video:
        stream = video.add_stream("libx264", rate=fps, options=options)
        stream.codec_context.thread_count = 1  # more would make the result depend on the machine
        for index, (picture, time) in enumerate(frames):
            if index == 0:
                stream.codec_context.height, stream.codec_context.width = picture.shape[:2]
            frame = av.VideoFrame.from_ndarray(picture, "gray" if picture.ndim == 2 else "bgr24")
            frame.pts, frame.time_base = round(time * fps), Fraction(1, fps)
            video.mux(stream.encode(frame))
        video.mux(stream.encode())
