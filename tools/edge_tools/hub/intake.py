"""From the broker into the database. A message is acknowledged only once it is stored."""

import logging
import secrets
import sqlite3
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from queue import Empty, Queue
from typing import TypeVar

import msgspec

from edge.config.broker import Broker
from edge.errors import UserError
from edge.fleet.commands import MAX_AT_ONCE, Span, Spans
from edge.mqtt import topics
from edge.mqtt.connection import Connection, Incoming
from edge.mqtt.messages import AlertMessage, CountsMessage, decode, encode, snapshot_alert_id
from edge_tools.fleet.roster import FILTERS, MAX_CLOCK_ERROR, Roster, Target
from edge_tools.hub import gaps, masking, store
from edge_tools.hub.counts import storing
from edge_tools.hub.database import Database
from edge_tools.hub.notify import notices
from edge_tools.hub.notify.receivers import Receiver
from edge_tools.hub.retention import Retention, advance_clock, prune

log = logging.getLogger(__name__)

OF_CAMERAS = (topics.alert, topics.change, topics.snapshot, topics.counts)
HEARD = (*(topic("+", "+") for topic in OF_CAMERAS), topics.lost("+"), *FILTERS)
BATCH = 1000  # messages in one transaction at most, and in memory behind it
MAX_ALERT_BYTES = 64 << 10
MAX_COUNTS_BYTES = 256 << 10
MAX_SNAPSHOT_BYTES = 2 << 20
TICK_SECONDS = 2.0  # between looks for gaps, and tries of a database that fails
ASK_AGAIN_SECONDS = 30.0
PRUNE_SECONDS = 60.0
STORING = "store alerts, so they wait at the broker"

Numbered = TypeVar("Numbered", AlertMessage, CountsMessage)


class Intake:
    def __init__(
        self,
        broker: Broker,
        database: Database,
        retention: Retention,
        receivers: Sequence[Receiver],
    ) -> None:
        self._database, self._retention, self._receivers = database, retention, receivers
        try:
            self.roster = Roster(store.devices(database.sql))
        except sqlite3.Error as error:
            raise database.unusable(error) from None
        self.connection = Connection(broker, database.session, persistent=True)
        self._failures: dict[str, str] = {}  # the error, for each job that is failing
        self._inbox: Queue[Incoming] = Queue(BATCH)
        self._echo = topics.echo(database.session)
        self._probe: tuple[bytes, float] = (b"", 0.0)  # the echo on its way, and when it left
        self._suspects: dict[str, list[Span]] = {}  # the gaps at that time
        self._asked: dict[str, float] = {}  # when each device was last asked
        self._prune_at, self._masking = 0.0, False
        self._publishing = threading.Lock()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="intake", daemon=True)
        for topic in (*HEARD, self._echo):
            self.connection.subscribe(topic, self._inbox.put)
        self.connection.on_connect(self._connected)

    def problems(self) -> list[str]:
        """A sentence for each thing that is wrong with the hub itself."""
        found = [f"The hub cannot {job} ({why})." for job, why in self._failures.copy().items()]
        lead = "The hub" if self.connection.connected else "The hub hears nothing"
        found += [f"{lead}: {problem}" for problem in self.connection.problems()]
        return [*filter(None, [self._database.damage]), *found]

    def start(self) -> None:
        self._thread.start()
        self.connection.start()

    def stop(self) -> None:
        self.connection.close()
        self._stopping.set()
        self._thread.join()

    def publish_verdicts(self, only: Target | None = None) -> None:
        """Leave them on the broker, where `edgewatch pull` finds them."""
        with self._publishing:  # or an older list could overtake a newer
            for target, verdicts in store.verdicts(self._database.sql, only).items():
                self.connection.publish(topics.verdicts(*target), encode(verdicts), retain=True)

    def _connected(self) -> None:
        self._probe, self._asked = (b"", 0.0), {}
        self._attempt("publish the reviews", self.publish_verdicts)

    def _run(self) -> None:
        batch: list[Incoming] = []
        probe_at = 0.0
        while not self._stopping.is_set():
            batch = batch or self._gather()
            if time.monotonic() >= self._prune_at:  # first, as it may be what makes room
                self._attempt("write to its database", self._prune)
            if self._masking:
                self._attempt("mask its stored snapshots", self._mask)
            if batch and not self._attempt(STORING, partial(self._store, batch)):
                self._stopping.wait(TICK_SECONDS)
                continue
            batch = []
            if time.monotonic() >= probe_at:
                probe_at = time.monotonic() + TICK_SECONDS
                self._attempt("look for missed alerts", self._send_probe)

    def _attempt(self, job: str, work: Callable[[], object]) -> bool:
        """A failure is shown as a problem until the same job succeeds."""
        try:
            work()
        except Exception as error:  # whatever it is, this thread must live to store alerts
            if job not in self._failures:
                log.error("cannot %s: %s", job, error)
            self._failures[job] = str(error)
            self._database.note(error)
            return False
        self._failures.pop(job, None)
        return True

    def _prune(self) -> None:
        self._prune_at, self._masking = time.monotonic() + PRUNE_SECONDS, True
        with self._database.writing() as sql:  # apart, so that it runs even if pruning fails
            advance_clock(sql, self._retention)
        with self._database.writing() as sql:
            store.correct_future_times(sql)
            if prune(sql, self._retention):
                self._prune_at = 0.0

    def _mask(self) -> None:
        self._masking = False
        with self._database.writing() as sql:
            self._masking = masking.rewrite(sql)

    def _gather(self) -> list[Incoming]:
        batch: list[Incoming] = []
        with suppress(Empty):
            batch.append(self._inbox.get(timeout=0.2))
            while len(batch) < BATCH:
                batch.append(self._inbox.get_nowait())
        return batch

    def _store(self, batch: list[Incoming]) -> None:
        with self._database.writing() as sql:
            for message in batch:
                try:
                    self._take(sql, message)
                except (sqlite3.OperationalError, sqlite3.InternalError):
                    raise
                except Exception as error:  # a bad message; trying it again would not help
                    if type(error) is sqlite3.DatabaseError:  # a damaged file
                        raise
                    log.warning("passed over %.200r: %.200s", message.topic, error)
        for message in batch:
            message.ack()

    def _take(self, sql: sqlite3.Connection, message: Incoming) -> None:
        _, device, *camera, kind = message.topic.split("/")
        payload, sender = message.payload, self.roster.devices.get(device)
        clock_error = sender.clock_error if sender else 0.0
        if message.topic == self._echo:
            if payload == self._probe[0]:
                self._ask_for_gaps(sql)
        elif kind in ("alert", "change"):
            alert = _read(payload, AlertMessage, Target(device, *camera), MAX_ALERT_BYTES)
            with notices.queueing(sql, self._receivers, alert):
                store.add_alert(sql, alert, clock_error)
            if kind == "alert":
                gaps.arrived(sql, device, alert.epoch, alert.sequence)
        elif kind == "snapshot":
            if payload:
                store.add_snapshot(sql, Target(device, *camera), _shown(payload), payload)
        elif kind == "counts":
            if payload:
                totals = _read(payload, CountsMessage, Target(device, *camera), MAX_COUNTS_BYTES)
                storing.add(sql, totals, clock_error)
        elif kind == "lost":
            if lost := sum(gaps.give_up(sql, device, one) for one in decode(payload, Spans).spans):
                log.warning("%d alert messages of %.80r never came, and are gone", lost, device)
        elif not (known := self.roster.take(message)):
            store.forget_device(sql, device)
        elif kind == "state" and payload:
            masking.take(sql, Target(device, *camera), known.states[camera[0]].detect)
        elif kind == "health" and known.health:
            store.add_health(sql, device, known.health, known.heard)
            if known.clock_error > MAX_CLOCK_ERROR:
                store.correct_recent_times(sql, device, known.health, known.clock_error)
            if (outbox := known.health.outbox).accepted:
                _check_number(outbox.epoch, outbox.accepted)
                gaps.expect(sql, device, outbox.epoch, outbox.accepted)

    def _send_probe(self) -> None:
        """Missing messages may just be queued at the broker. Those still missing once a message
        to ourselves has come back are asked for.
        """
        now = time.monotonic()
        if self._probe[0] and now < self._probe[1] + ASK_AGAIN_SECONDS:
            return
        self._suspects = {
            name: spans
            for name, spans in gaps.awaited(self._database.sql).items()
            if now >= self._asked.get(name, -ASK_AGAIN_SECONDS) + ASK_AGAIN_SECONDS
            and (device := self.roster.devices.get(name))
            and device.online
        }
        if self._suspects:
            self._probe = (secrets.token_hex(4).encode(), now)
            self.connection.publish(self._echo, self._probe[0])

    def _ask_for_gaps(self, sql: sqlite3.Connection) -> None:
        self._probe = (b"", 0.0)
        for device, spans in gaps.awaited(sql).items():
            known = {span.epoch: span.last for span in self._suspects.get(device, ())}
            if real := [span for span in spans if span.last <= known.get(span.epoch, 0)]:
                self._asked[device] = time.monotonic()
                wanted = Spans(tuple(real[:MAX_AT_ONCE]))
                self.connection.publish(topics.resend(device), encode(wanted))


def _read(payload: bytes, kind: type[Numbered], sender: Target, max_bytes: int) -> Numbered:
    if len(payload) > max_bytes:
        raise UserError("an oversized message")
    message = decode(payload, kind)
    if (message.device, message.camera) != sender:  # the broker's ACL vouches for the topic alone
        raise UserError("a message in another camera's name")
    _check_number(message.epoch, message.sequence)
    return message


def _check_number(epoch: str, sequence: int) -> None:
    msgspec.convert({"epoch": epoch, "first": sequence, "last": sequence}, Span)


def _shown(jpeg: bytes) -> str:
    """The id of the alert that a snapshot shows."""
    alert = snapshot_alert_id(jpeg)
    if not alert or len(jpeg) > MAX_SNAPSHOT_BYTES or not jpeg.startswith(b"\xff\xd8"):
        raise UserError("not a snapshot of an alert")
    return alert
