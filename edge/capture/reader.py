"""A thread for each camera, which passes on its frames and reports its state."""

import itertools
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator

from edge.capture import sources
from edge.capture.footage import find_clips
from edge.capture.frame import Frame
from edge.capture.preroll import PreRoll
from edge.capture.rate import Thinner
from edge.capture.state import CameraState
from edge.capture.timing import Timeline
from edge.config.camera import Camera
from edge.errors import UserError

MAX_WAITING = 12  # frames; about a second's worth, so delay cannot build up


class Reader:
    """Calls `wake` for each frame that can be taken, and at each break in the stream."""

    def __init__(
        self, name: str, camera: Camera, wake: Callable[[], object], clip_seconds: float = 0.0
    ) -> None:
        self.name, self.camera = name, camera
        self.thinner = Thinner()
        self.stretch = 0  # rises at each break: frames of two stretches cannot be compared
        self.timeline = Timeline()  # of a live stream; a reload hands it to the next reader
        self.received = self.dropped = self.reconnects = 0
        self.size = (0, 0)  # of the latest frame: width, height
        self.preroll = PreRoll(clip_seconds)
        self.finished = False
        self._wake, self._clip_seconds = wake, clip_seconds
        self._status: tuple[CameraState, str | None] = ("connecting", None)
        self._waiting: deque[tuple[int, Frame]] = deque(maxlen=MAX_WAITING)
        self._lock = threading.Lock()
        self._unannounced = 0
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name=f"camera {name}", daemon=True)

    @property
    def status(self) -> tuple[CameraState, str | None]:
        """The state and, if something is wrong, a few words on it."""
        return self._status

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()

    def join(self, seconds: float) -> None:
        if self._thread.is_alive():
            self._thread.join(seconds)

    def take(self) -> tuple[int, Frame] | None:
        """The oldest frame that waits, with the number of its stretch."""
        with self._lock:
            return self._waiting.popleft() if self._waiting else None

    def _run(self) -> None:
        raise NotImplementedError

    def _hand_on(self, frame: Frame) -> None:
        self.thinner.chose(frame.time)
        with self._lock:
            full = len(self._waiting) == MAX_WAITING
            self._waiting.append((self.stretch, frame))
        if full:
            self.dropped += 1  # the oldest; the wake-up sent for it now serves this one
        else:
            self._unannounced += 1

    def _announce(self) -> None:
        for _ in range(self._unannounced):
            self._wake()
        self._unannounced = 0

    def _break(self) -> None:
        self.stretch += 1
        self.thinner.restart()
        self._announce()
        self._wake()

    def _report(self, state: CameraState, problem: str | None = None) -> None:
        self._status = state, problem


class FileReader(Reader):
    """Plays footage in real time. A file can wait, so it loses no frame to a slow machine."""

    speed = 1.0
    repeat = False  # the footage never ends; for the demo

    def _run(self) -> None:
        try:
            clips = find_clips([self.camera.source])
            for clip in itertools.cycle(clips) if self.repeat else clips:
                if self._stopping.is_set():
                    break
                self._play(clip.frames())
                self._break()
            self._report("ended")
        except (UserError, OSError) as error:
            self._report("failed", sources.explain(error))
        finally:
            self.finished = True
            self._break()

    def _play(self, frames: Iterator[Frame]) -> None:
        self.preroll, began = PreRoll(self._clip_seconds), time.monotonic()
        for frame in frames:
            self.received += 1
            if not self.thinner.due(frame.time):
                continue
            if self._stopping.wait(began + frame.time / self.speed - time.monotonic()):
                return
            while len(self._waiting) == MAX_WAITING and not self._stopping.wait(0.001):
                pass
            self.size = frame.gray.shape[1], frame.gray.shape[0]
            self.preroll.add_picture(frame)
            self._report("ok")
            self._hand_on(frame)
            self._announce()
