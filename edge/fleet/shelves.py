"""Observations kept on the device for training, within a disk budget."""

import logging
import secrets
import shutil
import time
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from edge.alerts import Alert
from edge.files import write_atomically
from edge.fleet.commands import ShelfName
from edge.recording import SUFFIX, Recorder, Recording
from edge.vision.observation import STEP_SECONDS, Observation

log = logging.getLogger(__name__)

SPARE_BYTES = 200 << 20  # left free on the disk, since the outbox matters more
DAILY_BYTES = 65e6  # of recordings: some three hours of a crowd; training samples only four
BURST_BYTES = 30e6  # on top of that, so that the first half hour is kept whole
FIRST_VIEWS = 3  # recordings that keep their picture: enough for a median without passers-by
VIEW_EVERY = 10  # after those one in this many does, as pictures would be most of what is written
LEAD_SECONDS = 5.0  # before an event's start: what the detectors remembered when it began
REACH_SECONDS = 30.0  # the most of an event that is kept on either side of its alert


class Shelf:
    """A folder from which the oldest files go when it is full."""

    def __init__(self, folder: Path, most_bytes: float) -> None:
        self._folder, self.most_bytes = folder, most_bytes
        for leftover in folder.glob(".*.part"):
            with suppress(OSError):  # the card may have gone read-only
                leftover.unlink()
        found = [(path.stat(), path.name) for path in folder.glob(f"*{SUFFIX}")]
        found.sort(key=lambda entry: (entry[0].st_mtime, entry[1]))
        self.sizes = {name: stat.st_size for stat, name in found}  # oldest first

    def put(self, name: str, recording: Recording) -> None:
        if not self.most_bytes:
            return
        data = recording.to_bytes()
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            held = sum(self.sizes.values())
            room = min(self.most_bytes, held + shutil.disk_usage(self._folder).free - SPARE_BYTES)
            if len(data) > room:
                log.warning("no room for observations in %s", self._folder)
                return
            while held + len(data) > room:
                oldest = next(iter(self.sizes))
                (self._folder / oldest).unlink(missing_ok=True)
                held -= self.sizes.pop(oldest)
            write_atomically(self._folder / name, data)
            self.sizes[name] = len(data)
        except OSError as error:
            log.warning("cannot keep observations in %s: %s", self._folder, error.strerror)

    def get(self, name: str) -> bytes:
        """Empty for a file that is not on the shelf."""
        try:
            return (self._folder / name).read_bytes() if name in self.sizes else b""
        except FileNotFoundError:
            del self.sizes[name]
            return b""


class SamplingShelf(Shelf):
    """Leaves out whole recordings of a busy scene, evenly, so that the shelf spans days."""

    _credit, _kept = BURST_BYTES, 0

    def put(self, name: str, recording: Recording) -> None:
        self._credit = min(self._credit + DAILY_BYTES * recording.seconds / 86_400, BURST_BYTES)
        if self._credit > 0:
            if self._kept >= FIRST_VIEWS and self._kept % VIEW_EVERY:
                recording = replace(recording, view=None)
            super().put(name, recording)
            self._credit -= self.sizes.get(name, 0)
            self._kept += 1


@dataclass
class _Open:
    alert: Alert
    steps: list[Observation]


class Keeper:
    """Cuts one camera's stream into recordings and lessons. It runs on the analysis loop."""

    def __init__(self, camera: str, keep: Callable[[ShelfName, str, Recording], None]) -> None:
        """`keep` is given the shelf, the file's name and its contents, and must not block."""
        self._camera, self._keep = camera, keep
        self.seconds_left = 0.0  # of a recording that was asked for
        self._recorder = Recorder(camera)
        self._recent: deque[Observation] = deque(maxlen=round(REACH_SECONDS / STEP_SECONDS))
        self._open: dict[str, _Open] = {}

    def add(
        self, observation: Observation, colour: Callable[[], np.ndarray], *, always: bool
    ) -> None:
        """With `always`, as for a camera without a bundle, it records unasked."""
        self._recent.append(observation)
        for lesson in list(self._open.values()):
            lesson.steps.append(observation)
            if observation.time - lesson.alert.raised >= REACH_SECONDS:
                self._close(lesson.alert.id)
        if always or self.seconds_left > 0:
            self.seconds_left = max(self.seconds_left - STEP_SECONDS, 0.0)
            self._shelve(self._recorder.add(observation, colour))
        else:
            self.cut()

    def follow(self, alerts: Iterable[Alert]) -> None:
        """Open a lesson for each alert that began, and close that of each that ended."""
        for alert in alerts:
            if alert.end is None:
                steps = [step for step in self._recent if step.time >= alert.start - LEAD_SECONDS]
                self._open[alert.id] = _Open(alert, steps)
            elif alert.id in self._open:
                self._close(alert.id)

    def cut(self) -> None:
        """Shelve the recording so far."""
        self._shelve(self._recorder.finish())

    def restart(self) -> None:
        """The stream broke off: nothing from before belongs with what comes after."""
        self.cut()
        for alert in list(self._open):
            self._close(alert)
        self._recent.clear()

    def _shelve(self, recording: Recording | None) -> None:
        if recording:
            began = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime(time.time() - recording.seconds))
            recording.name = f"{self._camera} {began}"
            # The token keeps names apart when the clock has been set back.
            self._keep("recordings", f"{began}-{secrets.token_hex(3)}{SUFFIX}", recording)

    def _close(self, alert_id: str) -> None:
        lesson = self._open.pop(alert_id)
        box, kind = lesson.alert.box, lesson.alert.kind
        recording = Recording(f"alert {alert_id}", lesson.steps, box=box, kind=kind)
        self._keep("lessons", alert_id + SUFFIX, recording)
