"""Applying a camera's masks to what was stored before they were set.

Files are rewritten one at a time in the background, and any that is asked for is rewritten first.
"""

import logging
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from contextlib import suppress
from functools import partial

import msgspec

from edge.config.detect import Detect
from edge.config.patch import masks, zone_name
from edge.core.files import write_state
from edge.errors import UserError
from edge.fleet.commands import StoreName
from edge.fleet.link import Link
from edge.fleet.masks import WHOLE_PICTURE
from edge.fleet.recordings import RecordingStore
from edge.fleet.signing import Refused
from edge.mqtt import topics
from edge.mqtt.delivery import Delivery
from edge.mqtt.messages import decode, encode
from edge.vision.masks import Masks

log = logging.getLogger(__name__)

MAX_PAUSE_SECONDS = 0.2  # after each file, for as long as it took, to leave the analysis its share


class _Saved(msgspec.Struct):
    masks: frozenset[str] = frozenset()  # those that every stored file is known to respect
    broker: frozenset[str] = frozenset()  # and that the retained snapshot respects
    version: int = 1


class Redactor:
    """Belongs to the worker once it is made."""

    def __init__(
        self, link: Link, delivery: Delivery, stores: Mapping[StoreName, RecordingStore]
    ) -> None:
        self._link, self._delivery, self._stores = link, delivery, stores
        self._path = link.folder / "redacted.json"
        self._names: frozenset[str] = frozenset()  # of the present masks
        self._jobs: dict[tuple[str, str], Callable[[], object]] = {}  # by store and file
        self._withheld = self._running = False
        try:
            self._saved = decode(self._path.read_bytes(), _Saved)
        except (OSError, UserError):
            self._saved = _Saved()

    def apply(self, detect: Detect) -> None:
        """Call at the start, and when the masks have changed and all made before is stored."""
        camera, self._names = self._link.camera, frozenset(map(zone_name, masks(detect)))
        self._save(masks=self._saved.masks & self._names, broker=self._saved.broker & self._names)
        self.clear_retained_snapshot()
        self._jobs = {}
        # That mask stands in for others that were lost, so it must not destroy what is stored.
        self._withheld = WHOLE_PICTURE in detect.ignore
        if self._names == self._saved.masks or self._withheld:
            return
        hidden, device = Masks.of(detect), self._link.device
        for number in self._delivery.stored_snapshots(camera):
            self._jobs["outbox", str(number)] = partial(self._delivery.remask_stored, number)
        for kind, store in self._stores.items():
            self._jobs |= {
                (kind, name): partial(store.redact, name, hidden) for name in store.sizes
            }
        for alert in device.clip_alerts():  # finding a clip masks it
            self._jobs["clips", alert] = partial(device.clip_path, alert)
        if not self._running:
            self._running = True  # by way of the loop, so not before the service is whole
            device.call_soon(partial(self._link.worker.submit, self._step, always=True))

    def clear_retained_snapshot(self) -> None:
        """If it may be older than a mask. Call at each connection too."""
        device, names = self._link.device, self._names
        if names == self._saved.broker or not (device.connection and device.connection.connected):
            return

        def cleared(answer: Future[None]) -> None:
            if not answer.exception():
                self._link.worker.submit(lambda: self._save(broker=names & self._names))

        topic = topics.snapshot(device.config.device, self._link.camera)
        device.connection.publish(topic, b"", retain=True).add_done_callback(cleared)

    def before_sending(self, store: str, name: str) -> None:
        """Raises unless the file may now be sent."""
        if self._withheld:
            raise Refused("withheld: the whole picture is masked")
        if job := self._jobs.get((store, name)):
            job()
            del self._jobs[store, name]

    def _step(self) -> None:
        if not self._jobs:
            self._running = False
            if not self._withheld:
                self._save(masks=self._names)
            return
        began, key = time.monotonic(), next(iter(self._jobs))
        try:
            self._jobs[key]()
        except UserError as error:  # a damaged clip, which cannot be sent either
            log.warning("%s: cannot mask %s: %s", self._link.camera, "/".join(key), error)
        except Exception:  # the rest stay pending, so they are still masked when asked for
            self._running = False
            raise
        del self._jobs[key]
        time.sleep(min(time.monotonic() - began, MAX_PAUSE_SECONDS))
        self._link.worker.submit(self._step, always=True)

    def _save(self, **changes: frozenset[str]) -> None:
        before, self._saved = self._saved, msgspec.structs.replace(self._saved, **changes)
        try:
            if self._saved != before:
                write_state(self._path, encode(self._saved))
        except OSError as error:
            log.warning("cannot write %s: %s", self._path, error.strerror)
            with suppress(OSError):  # so that the next start goes through all the files again
                self._path.unlink()
