"""Live pictures. The hub holds a camera's lease while a page asks for its picture, and no longer.

Each feed has its own connection to the broker, so no alert waits behind pictures. Only the latest
picture is kept, in memory.
"""

import math
import threading
import time
from collections import deque
from contextlib import suppress
from typing import NamedTuple

import msgspec

from edge.config.detect import Detect
from edge.config.patch import masks, zone_name
from edge.errors import UserError
from edge.fleet.commands import Live, Watch
from edge.mqtt import topics
from edge.mqtt.connection import Incoming
from edge_tools.fleet.remote import OpenRemote, Remote
from edge_tools.fleet.roster import Target

LEASE_SECONDS = 30.0
RENEW_SECONDS = 20.0  # seldom, since the box writes each request's counter to its card
UNWATCHED_SECONDS = 4.0  # since a page last asked; a reload takes less
SILENT_SECONDS = 3.0  # with no message, after which the lease is taken to be lost, as in a restart
ANSWER_SECONDS = 10.0
TICK_SECONDS = 0.25
MAX_FEEDS = 16
MAX_PICTURE_BYTES = 1 << 20
DELAY_SAMPLES = 240  # two minutes of messages, over which the two clocks do not drift apart


class Picture(NamedTuple):
    jpeg: bytes
    taken: float  # by our monotonic clock
    masks: frozenset[str]


class Feed:
    def __init__(self) -> None:
        self.looked = time.monotonic()  # when a page last asked
        self.heard = -math.inf  # when the camera last sent anything
        self.problem: str | None = None
        self._picture: Picture | None = None
        self._sent = -math.inf
        self._offsets: deque[float] = deque(maxlen=DELAY_SAMPLES)

    def picture(self, settings: Detect) -> Picture | None:
        """The latest, unless it was made before one of the camera's present masks."""
        picture, needed = self._picture, set(map(zone_name, masks(settings)))
        return picture if picture and needed <= picture.masks else None

    def take(self, message: Incoming) -> None:
        try:
            head, jpeg = Live.unpack(message.payload)
        except (msgspec.DecodeError, UnicodeDecodeError):
            return
        if message.retained or len(message.payload) > MAX_PICTURE_BYTES:
            return
        if head.sent < self._sent:  # the box was restarted
            self._offsets.clear()
        self.heard, self._sent, self.problem = time.monotonic(), head.sent, head.error
        # The quickest message relates the two clocks, so one that was held up shows its true age.
        self._offsets.append(self.heard - head.sent)
        if jpeg.startswith(b"\xff\xd8") and head.taken is not None:
            self._picture = Picture(jpeg, head.taken + min(self._offsets), frozenset(head.masks))


class Feeds:
    def __init__(self, remote: OpenRemote) -> None:
        self._remote = remote
        self._running: dict[Target, tuple[Feed, threading.Thread]] = {}
        self._lock, self._closing = threading.Lock(), threading.Event()

    def look(self, target: Target) -> Feed:
        """Start the camera's feed, or keep it going. It does not wait."""
        with self._lock:
            if target not in self._running:
                if len(self._running) >= MAX_FEEDS:
                    raise UserError(f"the hub shows at most {MAX_FEEDS} cameras at a time")
                feed = Feed()
                thread = threading.Thread(target=self._run, args=(target, feed), daemon=True)
                self._running[target] = feed, thread
                thread.start()
            feed, _ = self._running[target]
            feed.looked = time.monotonic()
            return feed

    def close(self) -> None:
        self._closing.set()
        deadline = time.monotonic() + ANSWER_SECONDS
        for _, thread in self._running.copy().values():
            thread.join(max(deadline - time.monotonic(), 0))

    def _is_wanted(self, feed: Feed) -> bool:
        return time.monotonic() - feed.looked < UNWATCHED_SECONDS and not self._closing.is_set()

    def _run(self, target: Target, feed: Feed) -> None:
        try:
            while self._is_wanted(feed):
                try:
                    with self._remote(target) as camera:
                        self._hold_lease(camera, feed)
                except (UserError, OSError) as error:
                    feed.problem = str(error)
                    self._closing.wait(SILENT_SECONDS)
        finally:
            with self._lock:
                del self._running[target]

    def _hold_lease(self, camera: Remote, feed: Feed) -> None:
        camera.connection.subscribe(topics.live(*camera.target), feed.take)
        asked = -math.inf
        while self._is_wanted(feed):
            now = time.monotonic()
            if now - asked >= RENEW_SECONDS or now - max(asked, feed.heard) >= SILENT_SECONDS:
                camera.ask(Watch(LEASE_SECONDS), seconds=ANSWER_SECONDS)
                asked = time.monotonic()
            self._closing.wait(TICK_SECONDS)
        with suppress(UserError):  # the lease runs out by itself
            camera.ask(Watch(0), seconds=TICK_SECONDS)
