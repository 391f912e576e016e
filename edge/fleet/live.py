"""A camera's live picture, which is sent only while a lease lasts.

A lease has a thread of its own, so the analysis loop does nothing for it, and with no lease there
is no cost. A picture is sent once the broker has the one before. So on a slow link fewer are sent,
and an alert waits behind one picture at most.
"""

import logging
import math
import threading
import time

from edge.config.patch import masks, zone_name
from edge.errors import UserError
from edge.fleet.commands import Live
from edge.fleet.link import Link, RunningCamera
from edge.mqtt import topics
from edge.mqtt.connection import TooLarge

log = logging.getLogger(__name__)

GAP_SECONDS = 0.5  # between two pictures
SIDE = 640  # pixels at most either way: about 40 kB a picture, which a mobile link can carry


class LivePicture:
    def __init__(self, link: Link, camera: RunningCamera) -> None:
        self._link, self._camera = link, camera
        self._until = -math.inf  # the end of the lease, by the monotonic clock
        self._sender: threading.Thread | None = None
        self._lock = threading.Lock()  # or a lease could be renewed just as its thread ends

    def lease(self, seconds: float) -> None:
        """Send pictures for this long from now. 0 stops them."""
        with self._lock:
            self._until = time.monotonic() + seconds
            if seconds and not self._sender:
                self._sender = threading.Thread(target=self._run, name="live", daemon=True)
                self._sender.start()

    def _run(self) -> None:
        shown = -math.inf
        while self._leased():
            began, seen = time.monotonic(), self._camera.frame_seen
            try:
                self._send_picture(seen, is_new=seen != shown)
            except Exception as error:  # the hub asks again if somebody still looks
                log.warning("%s: the live picture has stopped: %s", self._link.camera, error)
                self.lease(0)
            shown = seen
            time.sleep(max(began + GAP_SECONDS - time.monotonic(), 0))

    def _leased(self) -> bool:
        with self._lock:
            if time.monotonic() >= self._until:
                self._sender = None
            return bool(self._sender)

    def _send_picture(self, seen: float, *, is_new: bool) -> None:
        try:
            picture, detect = self._camera.picture(SIDE)
        except UserError as error:
            self._send(Live(time.monotonic(), error=str(error)))
            return
        head = Live(time.monotonic(), seen, tuple(map(zone_name, masks(detect))))
        try:
            self._send(head, picture if is_new else b"")
        except TooLarge as error:
            self._send(Live(head.sent, error=f"the picture is too large: {error}"))

    def _send(self, head: Live, picture: bytes = b"") -> None:
        if connection := self._link.device.connection:
            topic = topics.live(self._link.device.config.device, self._link.camera)
            connection.publish_unqueued(topic, head.pack(picture)).result()
