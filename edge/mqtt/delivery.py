"""From an alert to the broker's acceptance: through the outbox, one at a time and in order."""

import logging
import math
import time
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from edge.core.worker import Worker
from edge.mqtt import topics
from edge.mqtt.connection import Connection, Offline, TooLarge
from edge.mqtt.messages import AlertMessage, OutboxHealth, tag_snapshot
from edge.mqtt.outbox import Outbox
from edge.mqtt.shortening import alert_without_trail
from edge.mqtt.store import Item, ItemKind

MAX_JOBS = 10_000  # alerts that may wait for a disk that hangs
MAX_PICTURES = 64  # frames that may wait likewise, each of 1.4 MB at most
CLOSE_SECONDS = 5.0  # for a disk that hangs
REFUSAL_SECONDS = 30.0  # before a topic that was refused is tried again
OVERSIZE_SECONDS = 600.0  # before a size that was refused is tried again
ANSWER_SECONDS = 120.0  # after which a broker that keeps the link but says nothing is asked again
MAX_HANG_UPS = 3  # over one message, which is then taken as refused; MQTT 3.1.1 has no other way
# In the order of sending. A change goes first so that, in a backlog, it comes before its `end`.
TOPICS: dict[ItemKind, Callable[[str, str], str]] = {
    "change": topics.change,
    "alert": topics.alert,
    "snapshot": topics.snapshot,
}

log = logging.getLogger(__name__)


class _Hold(NamedTuple):
    """Keeps back what the broker would not take, so that the rest can pass."""

    until: float
    problem: str
    size: float = math.inf  # bytes from which any of its kind is kept back; if unset, one topic is


class Delivery:
    """Has a thread of its own, so no other work can hold up an alert. Call it from any thread."""

    def __init__(
        self, device: str, path: Path, megabytes: float, connection: Connection | None
    ) -> None:
        self.worker = Worker("outbox", MAX_JOBS)
        self._device, self._connection = device, connection
        self._outbox = Outbox(path, megabytes)
        self._holds: dict[tuple[str, str | None], _Hold] = {}  # by kind, and camera or size
        self._flight: tuple[Future[None], Item, float] | None = None
        self._hang_ups: dict[str, tuple[int, int]] = {}  # by kind: the sequence, and how often
        self._left_out = 0  # alerts that never reached the outbox
        self._closed = False
        # Given a camera and its stored snapshot: the snapshot with newer masks, if there are any.
        self.remask: Callable[[str, bytes], bytes | None] = lambda _camera, _snapshot: None
        if connection:
            connection.on_connect(self.tend)

    def reloaded(
        self, device: str, path: Path, megabytes: float, connection: Connection | None
    ) -> "Delivery":
        """The delivery for new settings: this one if it can be, so what is in memory stays."""
        if path != self._outbox.path:
            self.close(CLOSE_SECONDS)
            return Delivery(device, path, megabytes, connection)

        def change() -> None:
            self._device, self._outbox.megabytes = device, megabytes
            self._holds, self._hang_ups = {}, {}

        self._connection = connection
        self.worker.submit(change, always=True)
        if connection:
            connection.on_connect(self.tend)
        return self

    def send(self, message: AlertMessage, snapshot: Callable[[], bytes] | None = None) -> None:
        """The outbox fills in the epoch and the sequence."""
        if snapshot and self.worker.waiting >= MAX_PICTURES:
            snapshot = None
            self.worker.submit(partial(self._outbox.count_lost, 0, 1))
        self._left_out += not self.worker.submit(partial(self._keep, message, snapshot))

    def tend(self) -> None:
        """Call every few seconds, for what is waiting to be tried again."""
        self.worker.submit(self._tend)

    def resend(self, epoch: str, first: int, last: int) -> list[int]:
        """Send these again, and say which are still here. It waits, so not on the loop."""
        found = self.worker.ask(partial(self._outbox.resend, epoch, first, last)).result()
        self.tend()
        return found

    def camera_of(self, alert: str) -> str | None:
        """Which camera raised this alert, if it is still here. It waits, so not on the loop."""
        return self.worker.ask(partial(self._outbox.camera_of, alert)).result()

    def stored_snapshots(self, camera: str) -> list[int]:
        """Their numbers, for `remask_stored`. Both wait, so not on the loop."""
        return self.worker.ask(partial(self._outbox.snapshots, camera)).result()

    def remask_stored(self, number: int) -> None:
        self.worker.ask(partial(self._outbox.edit_snapshot, number, self._remasked)).result()

    def health(self) -> Future[tuple[OutboxHealth, list[str]]]:
        """The outbox's figures, and a sentence for each problem."""
        return self.worker.ask(self._health)

    @property
    def outbox_problem(self) -> str | None:
        return self._outbox.problem

    def flush(self, seconds: float) -> None:
        """Wait until all that can be sent has been, or the broker has proved to be away."""
        deadline = time.monotonic() + seconds
        while self._connection and time.monotonic() < deadline:
            try:
                idle = self.worker.ask(lambda: self._flight is None and not self._next())
                if idle.result(deadline - time.monotonic()) or self._connection.problem:
                    return
            except TimeoutError:
                return
            time.sleep(0.02)

    def close(self, seconds: float) -> None:
        if not self._closed:
            self._closed = True
            self.worker.submit(self._close, always=True)
            self.worker.close(seconds)

    def _close(self) -> None:
        self._outbox.count_lost(self._left_out)
        self._outbox.close()

    def _keep(self, message: AlertMessage, snapshot: Callable[[], bytes] | None) -> None:
        try:
            item = self._outbox.add(message)
        except Exception:
            self._left_out += 1
            raise
        log.info(
            "alert %s %s: %s on %s: %s",
            *(message.id, message.phase, message.kind, message.camera, message.reason),
        )
        self._send_next()
        if snapshot:
            self._outbox.add_snapshot(item, tag_snapshot(snapshot(), message.id))
            self._send_next()

    def _tend(self) -> None:
        self._outbox.tend()
        if self._flight and time.monotonic() - self._flight[2] > ANSWER_SECONDS:
            item, self._flight = self._flight[1], None
            self._hold(item, "the broker does not answer")
        self._send_next()

    def _next(self) -> Item | None:
        now = time.monotonic()
        self._holds = {key: hold for key, hold in self._holds.items() if hold.until > now}
        for again, kind in product((False, True), TOPICS):  # what is new never waits for history
            size = self._holds[kind, None].size if (kind, None) in self._holds else math.inf
            held = [camera for each, camera in self._holds if camera and each == kind]
            if item := self._outbox.next(kind, held, size, again):
                return item
        return None

    def _send_next(self) -> None:
        if self._flight or not (self._connection and self._connection.connected):
            return
        if item := self._next():
            topic, payload = self._topic(item), item.payload
            if item.kind == "snapshot":
                payload = self._remasked(item) or payload
            # An old snapshot must not take the place of the latest.
            retain = item.kind == "snapshot" and self._outbox.is_latest(item)
            too_large = len(payload) > self._connection.limits.room(topic)
            suspect = self._hang_ups_over(item) >= MAX_HANG_UPS - 1
            if item.kind != "snapshot" and (too_large or suspect):
                payload = alert_without_trail(payload)
            answer = self._connection.publish(topic, payload, retain=retain)
            self._flight = answer, item, time.monotonic()
            # A callback that held `answer` would be a cycle, and keep the payload in memory.
            answer.add_done_callback(
                lambda done: self.worker.submit(partial(self._on_answer, done, item), always=True)
            )

    def _remasked(self, snapshot: Item) -> bytes | None:
        masked = self.remask(snapshot.camera, snapshot.payload)
        return masked and tag_snapshot(masked, snapshot.alert)

    def _on_answer(self, answer: Future[None], item: Item) -> None:
        if self._flight and self._flight[0] is answer:
            self._flight = None
        error = answer.exception()
        if error is None:
            self._outbox.accepted(item)
        elif isinstance(error, TooLarge):
            self._hold(item, str(error), for_size=True)
        elif not isinstance(error, Offline):
            self._hold(item, str(error))
        elif self._count_hang_up(item) >= MAX_HANG_UPS:
            self._hold(item, "the broker hangs up on it", for_size=item.kind == "snapshot")
        self._send_next()

    def _hang_ups_over(self, item: Item) -> int:
        sequence, count = self._hang_ups.get(item.kind, (0, 0))
        return count if sequence == item.sequence else 0

    def _count_hang_up(self, item: Item) -> int:
        self._hang_ups[item.kind] = item.sequence, self._hang_ups_over(item) + 1
        return self._hang_ups_over(item)

    def _hold(self, item: Item, why: str, *, for_size: bool = False) -> None:
        problem = f"{self._topic(item)} is kept back: {why}"
        log.warning("%s is kept back: %s", self._topic(item), why)
        now = time.monotonic()
        if for_size:
            self._holds[item.kind, None] = _Hold(now + OVERSIZE_SECONDS, problem, len(item.payload))
        else:
            self._holds[item.kind, item.camera] = _Hold(now + REFUSAL_SECONDS, problem)

    def _topic(self, item: Item) -> str:
        return TOPICS[item.kind](self._device, item.camera)

    def _health(self) -> tuple[OutboxHealth, list[str]]:
        health = self._outbox.health()
        health = structs.replace(health, lost_alerts=health.lost_alerts + self._left_out)
        problems = [self._outbox.problem, *(hold.problem for hold in self._holds.values())]
        return health, [problem for problem in problems if problem]
