"""Observations kept on the device for training, within a disk budget."""

import logging
import math
import re
import time
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from itertools import islice
from pathlib import Path

from edge.core.folder import BoundedFolder
from edge.errors import UserError
from edge.formats.recording import SECONDS, SUFFIX, Recording, without_masked
from edge.vision.masks import Masks

log = logging.getLogger(__name__)

RESERVE_BYTES = 200 << 20  # left free on the disk, since the outbox matters more
DAILY_BYTES = 65e6  # written at most: about three hours of a crowd, and training uses four
BURST_BYTES = 30e6  # on top of that when footage is wanted soon, so its first half hour is whole
MIN_STRIDE = 19  # a trained camera records one minute in this many; a prime misses no timetable
MIN_DAYS = 7  # that the budget must last, so that the sample has every day of the week
ROLLING_SECONDS = 86_400.0  # of footage that a trained camera holds: 19 days at MIN_STRIDE
BUSY_QUANTILE = 0.8  # of recent minutes' sizes: a busy one, but not one of the few with a picture
SHORTEST = 5.0  # seconds; the size of a shorter recording is mostly overhead
MINUTES_A_DAY = 1440
FIRST_VIEWS = 3  # recordings that keep their picture: enough for a median without passers-by
VIEW_EVERY = 10  # after those one in this many does, as pictures would be most of what is written
# A recording's name is its start in UTC, a random token and, if it is under a minute, its length.
_STAMP = "%Y%m%dT%H%M%SZ"
_DATED, _SHORT = re.compile(r"\d{8}T\d{6}Z"), re.compile(r"-(\d+)s\.")


class RecordingStore(BoundedFolder):
    def __init__(self, path: Path, max_bytes: float) -> None:
        super().__init__(path, f"*{SUFFIX}", max_bytes, RESERVE_BYTES)

    def put(self, name: str, recording: Recording) -> None:
        try:
            if self.max_bytes:
                self.write(name, recording.to_bytes())
        except OSError as error:
            log.warning("cannot keep observations in %s: %s", self.path, error.strerror)

    def clear(self) -> None:
        try:
            for name in list(self.sizes):
                BoundedFolder.replace(self, name, b"")
        except OSError as error:
            log.warning("cannot empty %s: %s", self.path, error.strerror)

    def redact(self, name: str, masks: Masks) -> None:
        """Take out what is under the masks. A file that cannot be rewritten is deleted."""
        if name not in self.sizes:
            return
        try:
            kept = without_masked(Recording.from_bytes(self.read(name), name), masks)
            self.replace(name, kept.to_bytes() if kept.observations else b"")
        except (UserError, OSError) as error:
            log.warning("deleting %s, which cannot be masked: %s", self.path / name, error)
            self.replace(name, b"")


class SampleStore(RecordingStore):
    """A camera's recent footage. It belongs to the worker; the loop may read its figures."""

    def __init__(self, path: Path, max_bytes: float) -> None:
        super().__init__(path, max_bytes)
        self._stored = 0  # recordings, since the service started
        self._burst_bytes = BURST_BYTES  # what is left of them
        self._measure()

    def stride(self, eager: bool) -> float:
        """One minute in this many is to be recorded. `eager`: footage is wanted soon.

        It follows the size of a busy minute, and so is the same by day and by night. A limit on
        each hour's bytes would keep more of the quiet hours, and the forecast would be too low.
        """
        if not self.max_bytes:
            return math.inf
        if eager and self._burst_bytes > 0:
            return 1
        daily_bytes = min(DAILY_BYTES, self.max_bytes / MIN_DAYS)
        return max(self._busy_bytes * MINUTES_A_DAY / daily_bytes, 1 if eager else MIN_STRIDE)

    def put(self, name: str, recording: Recording) -> None:
        if self._stored >= FIRST_VIEWS and self._stored % VIEW_EVERY:
            recording = replace(recording, view=None)
        super().put(name, recording)
        self._stored += 1
        self._burst_bytes -= self.sizes.get(name, 0)
        self._measure()

    def clear(self) -> None:
        super().clear()
        self._stored, self._burst_bytes = 0, BURST_BYTES
        self._measure()

    def renew(self, name: str, recording: Recording) -> None:
        """Put it in the place of the oldest footage, once there is enough.

        Old footage goes no faster than time passes, and no clock is trusted to say what is old.
        """
        with suppress(OSError):  # `put` reports a failing disk
            for oldest in list(islice(self.sizes, MIN_STRIDE)):
                if self.seconds >= ROLLING_SECONDS:
                    super().replace(oldest, b"")
                    self.seconds -= _length(oldest)
        self.put(name, recording)
        self._burst_bytes = BURST_BYTES

    def replace(self, name: str, data: bytes) -> None:
        super().replace(name, data)
        if not data:
            self._measure()

    def _measure(self) -> None:
        self.seconds = float(sum(map(_length, self.sizes)))
        self.span = 0.0  # seconds from the start of the oldest recording to the end of the newest
        if dated := [name for name in self.sizes if _DATED.match(name)]:
            self.span = time_of(max(dated)) + _length(max(dated)) - time_of(min(dated))
        recent = islice(reversed(self.sizes.items()), MINUTES_A_DAY)
        minutes = sorted(size * SECONDS / max(_length(name), SHORTEST) for name, size in recent)
        self._busy_bytes = minutes[int(BUSY_QUANTILE * len(minutes))] if minutes else 0.0


def stamp(seconds: float) -> str:
    """A Unix time as it stands in a file's name."""
    return time.strftime(_STAMP, time.gmtime(seconds))


def time_of(name: str) -> int:
    """The Unix time in a file's name, or 0 if it has none."""
    with suppress(ValueError):
        if found := _DATED.search(name):
            return int(datetime.fromisoformat(found[0]).timestamp())
    return 0


def span_of(name: str) -> tuple[float, float] | None:
    """When a recording of the sample or of the recent past began and ended."""
    return (time_of(name), time_of(name) + _length(name)) if _DATED.match(name) else None


def _length(name: str) -> float:
    return int(found[1]) if (found := _SHORT.search(name)) else SECONDS
