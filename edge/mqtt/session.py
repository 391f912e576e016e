"""One network connection to the broker, kept within the limits that the broker announces."""

import os
import socket
import ssl
import time
import traceback
import weakref
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, InvalidStateError
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from paho.mqtt import client as paho
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import MQTTException, Properties

from edge.config.address import Address
from edge.config.broker import BROKER_PORTS, Broker
from edge.errors import UserError

CONNECT_SECONDS = 10.0
PACKET_OVERHEAD = 16  # bytes of a PUBLISH beside its topic and payload, at most
FOR_EVER = 0xFFFF_FFFF  # as a session's expiry
MAX_TRACKED = 64  # of the latest messages, whose sizes are kept
UNUSED_TOPIC = "edgewatch/-unused"  # nobody subscribes to it


class Offline(UserError):
    """There is no connection, or it ended before the broker answered."""


class NotUnderstood(Offline):
    """The broker may not know this version of the protocol."""


class Refused(UserError):
    """The broker will not take this message."""


class TooLarge(Refused):
    """The message is past the broker's limit."""


class Limits(NamedTuple):
    """What the broker allows. Only MQTT 5 announces it."""

    retain: bool = True
    qos: int = 2
    in_flight: int = 20  # messages that may await their acknowledgement
    keepalive: int = 30  # seconds; a dead link is noticed within twice this
    packet_bytes: int = 1 << 28

    @classmethod
    def announced(cls, connack: Properties | None) -> "Limits":
        usual = cls()
        return cls(
            bool(getattr(connack, "RetainAvailable", usual.retain)),
            getattr(connack, "MaximumQoS", usual.qos),
            min(getattr(connack, "ReceiveMaximum", usual.in_flight), usual.in_flight),
            min(getattr(connack, "ServerKeepAlive", 0) or usual.keepalive, usual.keepalive),
            getattr(connack, "MaximumPacketSize", usual.packet_bytes),
        )

    def room(self, topic: str) -> int:
        """The largest payload on this topic, in bytes."""
        return self.packet_bytes - len(topic.encode()) - PACKET_OVERHEAD


class Session:
    """Connects when made, or raises. Nothing is read or written except in `step`.

    Each has a new paho client, since paho would resend for ever what broke the last link.
    """

    def __init__(
        self,
        address: Address,
        tls: ssl.SSLContext | None,
        client_id: str,
        protocol: paho.MQTTProtocolVersion,
        limits: Limits,  # those that are known so far
        *,
        will: tuple[str, bytes] | None,
        persistent: bool,
    ) -> None:
        self.protocol, self.limits = protocol, limits
        self.farewell: str | None = None  # the reason that the broker gave for disconnecting
        self.on_refused_subscription: Callable[[str, str], object] = lambda *_: None
        self._connack: tuple[Any, Any] | None = None
        self._answers: dict[int, Future[None]] = {}  # by packet id
        # The answer, which QoS 0 has not, and the size of the latest messages.
        self._sent: deque[tuple[Future[None] | None, int]] = deque(maxlen=MAX_TRACKED)
        self._subscribing: dict[int | None, str] = {}
        self._ended = False
        options: dict[str, Any] = {}
        if protocol == paho.MQTTv5:
            options = {"clean_start": not persistent}
            if persistent:
                options["properties"] = Properties(PacketTypes.CONNECT)
                options["properties"].SessionExpiryInterval = FOR_EVER
        self.client = client = paho.Client(
            CallbackAPIVersion.VERSION2,
            client_id,
            clean_session=None if options else not persistent,
            protocol=protocol,
            transport="websockets" if address.scheme.startswith("ws") else "tcp",
            reconnect_on_failure=False,
            manual_ack=persistent,
        )
        client.connect_timeout, client.max_inflight_messages = CONNECT_SECONDS, limits.in_flight
        client.ws_set_options(address.path or "/mqtt")
        if address.username:
            client.username_pw_set(address.username, address.password)
        if tls:
            client.tls_set_context(tls)
        if will:
            client.will_set(*will, qos=min(1, limits.qos), retain=limits.retain)
        # With this set, paho leaves all writing to the thread that calls `step`.
        client.on_socket_register_write = lambda *_: None
        port = address.port or BROKER_PORTS[address.scheme]
        # Left to the garbage collector, paho's wake-up sockets may be found before their owner.
        weakref.finalize(self, client.__del__).atexit = False
        with _closing_on_failure():
            client.connect(address.host, port, limits.keepalive, **options)
        self._listen()
        self._await_connack()

    def step(self, seconds: float) -> bool:
        """Read and write what is ready, waiting at most this long. False once it is over."""
        try:
            return self.client.loop(seconds) == paho.MQTT_ERR_SUCCESS
        except (KeyError, ValueError, MQTTException):
            return False  # such as Mosquitto's "too large" in a PUBACK, where it is not allowed

    @property
    def idle(self) -> bool:
        """Whether every message has been answered."""
        return not self._answers

    @property
    def largest_unconfirmed(self) -> int:
        """Bytes in the largest message that was sent and has not been acknowledged."""
        waiting = [size for answer, size in self._sent.copy() if not (answer and answer.done())]
        return max(waiting, default=0)

    def subscribe(self, topic: str) -> None:
        self._subscribing[self.client.subscribe(topic, qos=min(1, self.limits.qos))[1]] = topic

    def publish(
        self, topic: str, payload: bytes, qos: int, retain: bool, expiry: int | None
    ) -> Future[None]:
        limits, properties = self.limits, None
        if len(payload) > (room := limits.room(topic)):
            return failed(too_large(payload, room))
        if expiry and self.protocol == paho.MQTTv5:
            properties = Properties(PacketTypes.PUBLISH)
            properties.MessageExpiryInterval = expiry
        sent = self.client.publish(
            topic, payload, min(qos, limits.qos), retain and limits.retain, properties
        )
        answer = self._answer(sent.mid)
        if qos > limits.qos:
            answer = self.round_trip()
        if not self._ended:
            self._sent.append((answer if qos else None, len(payload)))
        return answer

    def round_trip(self) -> Future[None]:
        """Ends once the broker has read all that was sent before. It stands in for a PUBACK."""
        return self._answer(self.client.unsubscribe(UNUSED_TOPIC)[1] or 0)

    def leave(self) -> None:
        """Disconnect cleanly, so the broker does not publish the will."""
        self.client.disconnect()
        self.step(0)
        self.end()

    def end(self) -> None:
        self._ended, client = True, self.client
        if link := client.socket():
            link.close()
        # These refer back to the session; without them paho closes its descriptors at once.
        client.on_connect = client.on_disconnect = client.on_message = None
        client.on_publish = client.on_subscribe = client.on_unsubscribe = None
        self._sent.clear()
        self._abandon()

    def _listen(self) -> None:
        client = self.client
        client.on_connect = lambda _c, _u, _f, *connack: setattr(self, "_connack", connack)
        client.on_disconnect = self._disconnected
        client.on_publish = self._answered
        client.on_subscribe = self._subscribed
        client.on_unsubscribe = lambda _c, _u, number, *_: self._future(number).set_result(None)
        # Or each reply that follows an acknowledgement is delayed by 40 ms. It is set through the
        # descriptor, because paho's WebSocket has no `setsockopt`.
        with socket.socket(fileno=os.dup(client.socket().fileno())) as link:  # type: ignore[union-attr]
            link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def _await_connack(self) -> None:
        deadline = time.monotonic() + CONNECT_SECONDS
        while not self._connack and time.monotonic() < deadline and self.step(1.0):
            pass
        reason, properties = self._connack or (None, None)
        if reason is not None and not reason.is_failure:
            announced = Limits.announced(properties)
            # A keep-alive is announced only when the one that was asked for is too long.
            keepalive = min(announced.keepalive, self.limits.keepalive)
            self.limits = announced._replace(keepalive=keepalive)
            return
        self.end()
        if reason is None or reason == "Unsupported protocol version":
            raise NotUnderstood("it did not answer; check the port, TLS and client certificate")
        is_login = str(reason) in ("Not authorized", "Bad user name or password")
        advice = "; check name and password" if is_login else ""
        raise Offline(f"it refused the connection ({reason}){advice}")

    def _future(self, number: int) -> Future[None]:
        """The sender and the answer may each be first to ask."""
        return self._answers.setdefault(number, Future())

    def _answer(self, number: int) -> Future[None]:
        answer = self._future(number)
        answer.add_done_callback(lambda _: self._answers.pop(number, None))
        if self._ended:
            self._abandon()
        return answer

    def _abandon(self) -> None:
        why = f" ({self.farewell})" if self.farewell else ""
        for answer in list(self._answers.values()):
            with suppress(InvalidStateError):
                answer.set_exception(Offline(f"the connection to the broker was lost{why}"))

    def _answered(self, _c: object, _u: object, number: int, reason: Any, _p: object) -> None:
        if reason.is_failure:
            self._future(number).set_exception(Refused(f"the broker refused a message ({reason})"))
        else:
            self._future(number).set_result(None)

    def _subscribed(self, _c: object, _u: object, number: int, reasons: Any, _p: object) -> None:
        topic = self._subscribing.pop(number, "a topic")
        if reasons[0].is_failure:
            self.on_refused_subscription(topic, str(reasons[0]))

    def _disconnected(self, _c: object, _u: object, flags: Any, reason: Any, _p: object) -> None:
        if flags.is_disconnect_packet_from_server and reason.is_failure:
            self.farewell = str(reason)


def failed(error: UserError) -> Future[None]:
    future: Future[None] = Future()
    future.set_exception(error)
    return future


def too_large(payload: bytes, room: int) -> TooLarge:
    return TooLarge(f"a message has {len(payload)} bytes, and the broker takes {room}")


@contextmanager
def _closing_on_failure() -> Iterator[None]:
    """When a TLS or WebSocket handshake fails, paho drops the open socket: the traceback has it."""
    try:
        yield
    except Exception as error:
        for frame, _ in traceback.walk_tb(error.__traceback__):
            for value in frame.f_locals.values():
                if isinstance(value, socket.socket):
                    value.close()
        raise


def describe(error: Exception) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"its certificate is not accepted: {error.verify_message}"
    if isinstance(error, paho.WebsocketConnectionError):
        return "it has no MQTT WebSocket there; check the port and the path"
    return getattr(error, "strerror", None) or str(error) or type(error).__name__


def tls_context(broker: Broker) -> ssl.SSLContext:
    loading = broker.ca_file or "the broker's CA"
    try:
        context = ssl.create_default_context(cafile=broker.ca_file, cadata=broker.ca)
        if broker.cert_file:
            loading = f"{broker.cert_file} with its key"
            context.load_cert_chain(broker.cert_file, broker.key_file, password="")
    except (OSError, ValueError, TypeError) as error:
        raise UserError(f"cannot load {loading}: {describe(error)}") from None
    # From Python 3.13 the default demands extensions that a CA made by Mosquitto's manual lacks.
    # The chain, the dates and the name are checked without it.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context
