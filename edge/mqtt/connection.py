"""A connection to the broker that reconnects by itself, for devices and workstations alike."""

import logging
import math
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial

from paho.mqtt import client as paho

from edge.config.broker import Broker
from edge.core.backoff import Backoff
from edge.mqtt.session import (
    Limits,
    NotUnderstood,
    Offline,
    Refused,
    Session,
    TooLarge,
    describe,
    failed,
    tls_context,
    too_large,
)
from edge.mqtt.topics import ROOT

__all__ = ["Connection", "Incoming", "Offline", "Refused", "TooLarge"]

IDLE_SECONDS = 2.0  # between wake-ups with no traffic; well within any keep-alive
# A broker closes a connection when another arrives with its client id, and most do not say why.
MAX_DROPS = 4  # connections in a row that the broker closed early, from which that is suspected
STABLE_SECONDS = 60.0  # a connection that has lasted this long was not closed early
TAKEOVER_SECONDS = 10.0  # the wait before reconnecting then, so that both clients get their turn
# A broker may refuse a size by hanging up, with no limit announced. State is sent at each
# connection, so it would never stay connected: the size is halved until it does.
HANG_UP_SECONDS = 2.0  # after a message, within which a hang-up is put down to it
MAX_HANG_UPS = 2  # in a row, before the size is halved
MIN_STATE_BYTES = 1000  # a size that is never suspected
# An MQTT 5 broker counts a message's expiry down as it waits, which gives its age by no clock of
# the sender's or the receiver's.
DATED_EXPIRY = 2 * 365 * 86_400

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Incoming:
    topic: str
    payload: bytes
    retained: bool
    ack: Callable[[], object]  # a persistent connection must call it, from any thread
    age: float | None = None  # seconds at the broker, if it was published `dated`
    received: float = field(default_factory=lambda: time.time())


class Connection:
    """Speaks MQTT 5, or 3.1.1 where the broker has only that, and reconnects for ever.

    Nothing is queued while it is down: what must arrive belongs in the outbox. Handlers and
    hooks run on the network thread, so they must be quick.
    """

    def __init__(
        self,
        broker: Broker,
        client_id: str = "",
        *,
        will: tuple[str, bytes] | None = None,  # retained, where the broker can
        persistent: bool = False,  # the broker keeps messages until each is acknowledged
    ) -> None:
        self.broker, self.address = broker, broker.address()
        self.problem: str | None = None  # why it is not connected
        self.limits, self.protocol = Limits(), paho.MQTTv5  # as of the latest connection
        self._tls = tls_context(broker) if broker.uses_tls else None
        self._client_id, self._will, self._persistent = client_id, will, persistent
        self._handlers: list[tuple[str, Callable[[Incoming], object]]] = []
        self._hooks: list[Callable[[], object]] = []
        self._refusals: dict[str, str] = {}  # a sentence for each topic that is being refused
        self._drops = self._hang_ups = 0
        self._state_bytes = self.limits.packet_bytes  # the limit that was learned from hang-ups
        self._last_large = -math.inf, 0  # when a large state message was sent, and its bytes
        self._session: Session | None = None
        self._tried = threading.Event()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="mqtt", daemon=True)

    @property
    def connected(self) -> bool:
        return self._session is not None

    def problems(self) -> list[str]:
        """A sentence for each thing that is wrong, whether it is connected or not."""
        # Home Assistant's topics are only logged: many brokers have no use for them.
        own = [text for topic, text in self._refusals.copy().items() if topic.startswith(ROOT)]
        return [problem for problem in (self.problem or self._takeover(), *own) if problem]

    def subscribe(self, topic: str, handler: Callable[[Incoming], object]) -> None:
        """At QoS 1, now and after each reconnection. `topic` may hold wildcards."""
        self._handlers.append((topic, handler))
        if session := self._session:
            session.subscribe(topic)

    def on_connect(self, hook: Callable[[], object]) -> None:
        """Call `hook` after each connection, once the subscriptions have been asked for."""
        self._hooks.append(hook)

    def publish(
        self, topic: str, payload: bytes, *, qos: int = 1, retain: bool = False, dated: bool = False
    ) -> Future[None]:
        """Never blocks. The future ends when the broker accepts, or with Offline or Refused.

        `qos` and `retain` are lowered to what the broker allows.
        """
        if session := self._session:
            return session.publish(topic, payload, qos, retain, DATED_EXPIRY if dated else None)
        return failed(Offline(self.problem or f"not connected to {self.address}"))

    def publish_unqueued(self, topic: str, payload: bytes) -> Future[None]:
        """At QoS 0, so that the broker keeps it for nobody. The future ends when it has arrived."""
        session, sent = self._session, self.publish(topic, payload, qos=0)
        return session.round_trip() if session and not (sent.done() and sent.exception()) else sent

    def publish_state(self, topic: str, payload: bytes, *, qos: int = 1) -> Future[None]:
        """Publish a retained message that nobody waits for. A refusal shows in `problems`."""
        if len(payload) > (room := self.room(topic)):
            answer = failed(too_large(payload, room))
        else:
            if len(payload) > MIN_STATE_BYTES and self.connected:
                self._last_large = time.monotonic(), len(payload)
            answer = self.publish(topic, payload, qos=qos, retain=True, dated=not qos)
        answer.add_done_callback(partial(self._answered, topic))
        return answer

    def room(self, topic: str) -> int:
        """The largest payload that `publish_state` takes on this topic, in bytes."""
        return min(self.limits.room(topic), self._state_bytes)

    def start(self) -> None:
        """Connect in the background, however long that takes."""
        self._thread.start()

    def close(self) -> None:
        """Leave cleanly, so the broker does not publish the will."""
        self._closing.set()
        if session := self._session:
            session.client.disconnect()
            self._thread.join(2 * IDLE_SECONDS)

    def __enter__(self) -> "Connection":
        """For commands: connect now, or raise Offline with the reason."""
        self.start()
        self._tried.wait()
        if self.problem:
            self.close()
            raise Offline(self.problem)
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def open_session(self) -> Session:
        """Connect once, with no thread. The caller steps the session, and ends it."""
        # First without the will: its flags depend on the broker's limits, and on a will of
        # MQTT 5 some older brokers hang instead of refusing.
        try:
            session = self._open(paho.MQTTv5, Limits(), None)
        except NotUnderstood:
            return self._open(paho.MQTTv311, Limits(), self._will)
        limits, usual = session.limits, Limits()
        if self._will or limits.in_flight < usual.in_flight or limits.keepalive < usual.keepalive:
            session.leave()  # paho takes all three only before it connects
            return self._open(paho.MQTTv5, limits, self._will)
        return session

    def _open(
        self, protocol: paho.MQTTProtocolVersion, limits: Limits, will: tuple[str, bytes] | None
    ) -> Session:
        login = self.address, self._tls, self._client_id
        return Session(*login, protocol, limits, will=will, persistent=self._persistent)

    def _run(self) -> None:
        backoff = Backoff(most=15.0)
        while not self._closing.is_set():
            try:
                with backoff.attempt():
                    reason = self._serve(self.open_session())
            except Exception as error:  # whatever it is, this thread must live to try again
                reason = describe(error)
                # The broker is away, and may come back with other settings.
                self._drops, self._state_bytes = 0, Limits().packet_bytes
            if not self._closing.is_set():
                self.problem = self._takeover() or f"broker {self.address}: {reason}"
                if self._tried.is_set():
                    log.warning("%s", self.problem)
            self._tried.set()
            self._closing.wait(TAKEOVER_SECONDS if self._takeover() else backoff.next())

    def _serve(self, session: Session) -> str:
        """Until the connection ends. Gives the reason."""
        session.client.on_message = self._dispatch
        session.on_refused_subscription = self._refused_subscription
        self.limits, self.protocol, self._refusals = session.limits, session.protocol, {}
        self._session, self.problem = session, None
        stable_at = time.monotonic() + STABLE_SECONDS
        try:
            log.info("connected to the broker %s", self.address)
            for topic, _ in self._handlers:
                session.subscribe(topic)
            for hook in self._hooks:
                with _survived("connecting"):
                    hook()
            self._tried.set()
            if self._closing.is_set():
                session.client.disconnect()
            while session.step(IDLE_SECONDS):
                if time.monotonic() >= stable_at:
                    self._drops = 0
            self._learn_from_end(session)
        finally:
            self._session = None
            session.end()
        return (
            f"it disconnected ({session.farewell})"
            if session.farewell
            else "the connection was lost"
        )

    def _learn_from_end(self, session: Session) -> None:
        sent_at, size = self._last_large
        blamed = (
            time.monotonic() - sent_at < HANG_UP_SECONDS and session.largest_unconfirmed >= size
        )
        if session.farewell == "Session taken over":
            self._drops += 1
        elif blamed:
            self._hang_ups += 1
            if self._hang_ups >= MAX_HANG_UPS:
                self._hang_ups, self._state_bytes = 0, max(size // 2, MIN_STATE_BYTES)
        else:
            self._hang_ups = 0
            # With a message unanswered, the broker may have hung up to refuse it.
            self._drops += not session.farewell and session.idle

    def _takeover(self) -> str | None:
        if self._drops < MAX_DROPS:
            return None
        return (
            f"broker {self.address}: it keeps closing the connection, as it does when another "
            "device has the same name or broker user; give each its own"
        )

    def _dispatch(self, client: paho.Client, _: object, message: paho.MQTTMessage) -> None:
        ack = partial(client.ack, message.mid, message.qos)
        left = getattr(message.properties, "MessageExpiryInterval", 0)
        # A broker that shortens expiries to a limit of its own leaves far less than half.
        age = DATED_EXPIRY - left if DATED_EXPIRY / 2 < left <= DATED_EXPIRY else None
        incoming = Incoming(message.topic, bytes(message.payload), bool(message.retain), ack, age)
        for topic, handler in self._handlers:
            if paho.topic_matches_sub(topic, incoming.topic):
                with _survived(f"a message on {topic}"):
                    handler(incoming)

    def _answered(self, topic: str, answer: Future[None]) -> None:
        if isinstance(error := answer.exception(), Refused):
            self._note_refusal(topic, f"{topic} is not published: {error}")
        elif not error:
            self._refusals.pop(topic, None)

    def _refused_subscription(self, topic: str, reason: str) -> None:
        self._note_refusal(topic, f"the broker refuses a subscription to {topic} ({reason})")

    def _note_refusal(self, topic: str, problem: str) -> None:
        if topic not in self._refusals:
            log.warning("%s", problem)
        self._refusals[topic] = problem


@contextmanager
def _survived(what: str) -> Iterator[None]:
    try:
        yield
    except Exception:
        log.exception("failed on %s", what)
