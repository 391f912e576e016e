"""A command's session with the broker: reading what is retained, and asking cameras."""

import logging
import secrets
import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from functools import partial
from queue import Empty, SimpleQueue

import msgspec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from edge.errors import UserError
from edge.fleet.commands import Clip, Reply, Request, Running
from edge.fleet.signing import HubKey, message_id, sign
from edge.mqtt import topics
from edge.mqtt.connection import Connection, Incoming
from edge_tools.fleet.roster import FILTERS, Roster, Target

log = logging.getLogger(__name__)

ANSWER_SECONDS = 60.0  # enough for a full reply at 50 kbit/s
SLOW_LINK = 6000  # bytes a second; a request that carries a bundle is waited for that much longer
MAX_TRIES = 5  # of a request whose counter another client has passed
MAX_COUNTER_LEAD = 100 * 365 * 86_400 * 10**6  # microseconds that a counter may be ahead of us
MAX_FILE_BYTES = 200 << 20  # of a clip or a bundle


def next_counter(*used: int) -> int:
    """Above all that are known to be used. Our clock, in microseconds, covers those that are not.

    A device's report is not signed, so it must not be able to use up the counters.
    """
    now = time.time_ns() // 1000
    if max(used, default=0) > now + MAX_COUNTER_LEAD:
        raise UserError("the camera reports an impossible counter; is this computer's clock set?")
    return max(now, max(used, default=0) + 1)


def send(connection: Connection, topic: str, payload: bytes, *, retain: bool = False) -> None:
    """Publish, and wait until the broker has it. A dead link ends the wait with Offline."""
    connection.publish(topic, payload, retain=retain).result()


def catch_up(connection: Connection) -> None:
    """Wait until the retained messages of all subscriptions so far have been handled."""
    topic, came = topics.echo(secrets.token_hex(8)), threading.Event()
    connection.subscribe(topic, lambda _: came.set())
    send(connection, topic, b"?")
    if not came.wait(ANSWER_SECONDS):
        raise UserError(f"the broker does not pass on {topics.ROOT}/# to this user; see its ACL")


def retained(connection: Connection, *filters: str) -> dict[str, bytes]:
    """By topic."""
    found: dict[str, bytes] = {}
    with Connection(connection.broker) as own:  # so that the subscriptions end with it
        for topic in filters:
            own.subscribe(topic, lambda one: found.update({one.topic: one.payload}))
        catch_up(own)
    return {topic: payload for topic, payload in found.items() if payload}


def follow_roster(connection: Connection) -> Roster:
    """The fleet as it is now. It stays up to date while the connection is open."""
    if not connection.limits.retain:
        raise UserError(f"{connection.address} retains no messages, which this command needs")
    roster = Roster()
    for topic in FILTERS:
        connection.subscribe(topic, warning_of_malformed(roster.take))
    catch_up(connection)
    return roster


def warning_of_malformed(handler: Callable[[Incoming], object]) -> Callable[[Incoming], None]:
    def handle(message: Incoming) -> None:
        try:
            handler(message)
        except UserError as error:
            log.warning("passed over %r: %.200s", message.topic, error)

    return handle


def forget(connection: Connection, device: str) -> None:
    """Take all that the broker retains of a device off it."""
    filters = f"{topics.ROOT}/{device}/#", topics.discovery(device, "+")
    for topic in sorted(retained(connection, *filters), key=lambda t: t == topics.status(device)):
        send(connection, topic, b"", retain=True)


class Remote:
    """One camera, asked one thing at a time."""

    def __init__(
        self, connection: Connection, key: Ed25519PrivateKey | HubKey, target: Target
    ) -> None:
        self.connection, self._key, self.target = connection, key, target
        self._counter = 0
        self._awaited: str | None = None  # the id of the request that is on its way
        self._replies: SimpleQueue[tuple[Reply, bytes]] = SimpleQueue()
        connection.subscribe(topics.reply(*target), self._hear)

    def ask(
        self, request: Request, attached: bytes = b"", *, seconds: float | None = None
    ) -> tuple[Reply, bytes]:
        """Waits `seconds` for the reply; by default, as long as a slow link may need."""
        for _ in range(MAX_TRIES):
            self._counter = next_counter(self._counter)
            payload = sign(self._key, *self.target, self._counter, request, attached)
            self._awaited = message_id(payload)
            send(self.connection, topics.request(*self.target), payload)
            reply, body = self._await(seconds or ANSWER_SECONDS + len(attached) / SLOW_LINK)
            if reply.counter is None:
                break
            self._counter = reply.counter
        if reply.error:
            raise UserError(f"{self.target}: {reply.error}")
        return reply, body

    def clip(self, alert: str) -> bytes:
        return self._whole("clip", partial(Clip, alert))

    def running_bundle(self) -> bytes:
        return self._whole("bundle", Running)

    def _whole(self, name: str, from_offset: Callable[[int], Request]) -> bytes:
        data = bytearray()
        while True:
            reply, part = self.ask(from_offset(len(data)))
            data += part
            if len(data) >= reply.size:
                return bytes(data)
            if not part or reply.size > MAX_FILE_BYTES:
                raise UserError(f"{self.target}: the {name} is cut short or too large to fetch")

    def _hear(self, message: Incoming) -> None:
        """Other clients' replies come on the same topic, and must not pile up here."""
        with suppress(msgspec.DecodeError, UnicodeDecodeError):
            reply, body = Reply.unpack(message.payload)
            if reply.to == self._awaited:
                self._replies.put((reply, body))

    def _await(self, seconds: float) -> tuple[Reply, bytes]:
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            with suppress(Empty):
                reply, body = self._replies.get(timeout=left)
                if reply.to == self._awaited:  # or it came too late for an earlier request
                    return reply, body
        raise UserError(f"{self.target} did not answer within {seconds:.0f} s")


OpenRemote = Callable[[Target], AbstractContextManager[Remote]]
