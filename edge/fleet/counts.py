"""A camera's running totals of line crossings, kept on disk and published as retained state.

A total says the same however often it is delivered, and the next one makes up for any that was
missed. Totals are stored before they are published, so within an epoch they never fall. The time
for which each line was watched is a total too, so a reader can tell "nobody" from "not known".
"""

import logging
import math
import secrets
import time
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from edge.config.detect import Line
from edge.core import clock
from edge.core.files import write_state
from edge.detectors.rules.lines import Crossing
from edge.errors import UserError
from edge.fleet.link import Link
from edge.mqtt import topics
from edge.mqtt.messages import CountsMessage, Total, decode, encode
from edge.vision.observation import BREAK_SECONDS

SAVE_SECONDS = 5.0  # at least, between writes: it spares an SD card, and is what a crash can lose
IDLE_SAVE_SECONDS = 60.0  # between writes while nothing crosses

log = logging.getLogger(__name__)


class Counts:
    """`publish` is for the worker, and the other methods are for the loop."""

    def __init__(self, link: Link) -> None:
        self._link, self._path = link, link.folder / "counts.json"
        self.latest = self._resume()
        self._totals = Counter(
            {Crossing(one.line, one.direction, one.label): one.count for one in self.latest.totals}
        )
        self._lines: list[str] = []
        self._watched = dict(self.latest.watched)
        self._unsaved, self._unsaved_seconds = False, 0.0
        self._saved_at = self._stepped_at = -math.inf

    def watch(self, lines: Iterable[Line]) -> None:
        """Begin any new line's totals at 0. Those of a line that was removed are kept."""
        self.flush()
        known, self._lines = len(self._totals), []
        for line in lines:
            self._lines.append(line.name)
            self._totals.update({Crossing(line.name, way, None): 0 for way in line.directions})
        self._unsaved |= len(self._totals) > known
        self.flush()

    def add(self, crossings: Iterable[Crossing], *, blind: bool = False) -> None:
        """Call at every step. Time does not count as watched while the camera is `blind`."""
        if not self._lines:
            return
        now = time.monotonic()
        if not blind and now - self._stepped_at <= BREAK_SECONDS:
            self._unsaved_seconds += now - self._stepped_at
        self._stepped_at = now
        for crossing in crossings:
            self._totals[crossing] += 1
            self._unsaved = True
        if now - self._saved_at >= (SAVE_SECONDS if self._unsaved else IDLE_SAVE_SECONDS):
            self.flush()

    def flush(self) -> None:
        if not (self._unsaved or self._unsaved_seconds):
            return
        self._watched = self._watched | {
            line: round(self._watched.get(line, 0.0) + self._unsaved_seconds, 3)
            for line in self._lines
        }
        self._unsaved, self._unsaved_seconds, self._saved_at = False, 0.0, time.monotonic()
        totals = tuple(Total(*crossing, count) for crossing, count in self._totals.items())
        taken = {"time": clock.now(), "totals": totals, "watched": self._watched}
        self._link.worker.submit(partial(self._save, **taken), always=True)

    def publish(self) -> None:
        if self.latest.totals and (connection := self._link.device.connection):
            topic = topics.counts(self.latest.device, self.latest.camera)
            connection.publish_state(topic, encode(self.latest))

    def _save(self, **taken: object) -> None:
        self.latest = replace(self.latest, sequence=self.latest.sequence + 1, **taken)
        try:
            write_state(self._path, encode(self.latest))
        except OSError as error:
            log.warning("cannot write %s: %s", self._path, error.strerror)
            with suppress(OSError):  # a restart must not go on from lower totals in this epoch
                self._path.unlink()
        self.publish()

    def _resume(self) -> CountsMessage:
        """The stored totals, or a new epoch if they are missing or may be out of date."""
        device, camera = self._link.device.config.device, self._link.camera
        try:
            stored = decode(self._path.read_bytes(), CountsMessage)
            self._path.touch()  # fails on a disk that has turned read-only
            return replace(stored, device=device, camera=camera)
        except FileNotFoundError:
            pass
        except (OSError, UserError) as error:
            log.warning("cannot use %s, so the counts begin again: %s", self._path, error)
        now, epoch = clock.now(), secrets.token_hex(6)
        return CountsMessage(device=device, camera=camera, time=now, epoch=epoch, began=now)
