"""The pre-roll buffer: a camera's last few seconds of video, kept in memory for clips."""

import math
import threading
from collections import deque
from typing import NamedTuple

import av

from edge.capture.frame import Frame

MAX_BYTES = 16 << 20  # of one camera's packets
HIGH_BYTES = 12 << 20  # of packets, from which pictures are kept too; also the pictures' budget
MAX_EXCERPT_BYTES = 2 * MAX_BYTES  # a full buffer before the alert, and as much again after it
FALLBACK_SECONDS = 600.0  # for which pictures are still kept: several key-frame intervals
SLACK_SECONDS = 1.5  # kept beyond what is asked, since analysis runs up to this far behind
PICTURE_RATE = 5.0  # frames a second, where pictures are kept
PICTURE_SIDE = 640  # pixels of a kept picture's longer side, at most


class Coding(NamedTuple):
    """What it takes to copy a camera's packets into a file."""

    codec: str
    header: bytes  # parameter sets that the camera sent apart from the stream


class Entry(NamedTuple):
    stamp: float  # presentation time in seconds
    key: bool
    data: bytes | Frame
    size: int  # bytes


class Excerpt:
    """What the buffer held at an alert, and all that follows until `close`. Entries are shared."""

    def __init__(self, entries: list[Entry], coding: Coding | None) -> None:
        self.entries, self.coding = entries, coding
        self.before = len(entries)  # how many entries precede the alert
        self.open = True
        self._bytes = sum(entry.size for entry in entries)

    def add(self, entry: Entry) -> None:
        self._bytes += entry.size
        if self._bytes > MAX_EXCERPT_BYTES:
            self.close()
        if self.open:
            self.entries.append(entry)

    def close(self) -> None:
        self.open = False


class PreRoll:
    """Keeps the camera's packets if it has a `coding`, and small pictures where those will not do.

    Packets are of use only from a key frame on. When key frames are too far apart for the buffer
    to reach back to one, the clip is made from the pictures. One thread adds, and any may read.
    """

    def __init__(self, seconds: float, coding: Coding | None = None) -> None:
        self.coding = coding
        self.size = (0, 0)  # of the camera's pictures: width, height
        self._seconds = seconds
        self._packets = _Buffer(seconds + SLACK_SECONDS)
        self._pictures = _Buffer(seconds + SLACK_SECONDS)
        self._pictures_until = self._picture_due = -math.inf
        self._expects_packet = coding is not None  # the first picture is offered before its packet
        self._lock = threading.Lock()

    @property
    def held_bytes(self) -> int:
        return self._packets.bytes + self._pictures.bytes

    def add_packet(self, packet: av.Packet, stamp: float) -> None:
        if self._seconds:
            with self._lock:
                self._packets.add(Entry(stamp, packet.is_keyframe, bytes(packet), packet.size))

    def add_picture(self, frame: Frame) -> None:
        """Offer every analysed frame. It costs nothing while the packets are enough."""
        if not (self._expects_packet or 0 < self._packets.bytes <= HIGH_BYTES):
            self._pictures_until = frame.time + FALLBACK_SECONDS
        self._expects_packet = False
        if frame.time > self._pictures_until:
            if self._pictures.bytes:
                with self._lock:
                    self._pictures.clear()
        elif self._seconds and frame.time >= self._picture_due:
            small = frame.reduced(PICTURE_SIDE)
            size = small.gray.size * 3 // 2
            affordable = self._pictures.seconds * size / HIGH_BYTES  # a long pre-roll gets fewer
            self._picture_due = frame.time + max(0.9 / PICTURE_RATE, affordable)
            with self._lock:
                self._pictures.add(Entry(frame.time, True, small, size))

    def excerpt(self) -> Excerpt:
        """Of the packets, unless only the pictures reach back far enough."""
        with self._lock:
            if self._packets.bytes and self._packets.span >= min(
                self._seconds, self._pictures.span
            ):
                return self._packets.excerpt(self.coding)
            return self._pictures.excerpt(None)


class _Buffer:
    """The last `seconds` of entries, from a key frame on, in at most `MAX_BYTES`."""

    def __init__(self, seconds: float) -> None:
        self.seconds, self.bytes = seconds, 0
        self._groups: deque[list[Entry]] = deque()  # each a key frame and what depends on it
        self._excerpts: list[Excerpt] = []

    @property
    def span(self) -> float:
        """Seconds from the first entry to the last."""
        return abs(self._groups[-1][-1].stamp - self._groups[0][0].stamp) if self._groups else 0.0

    def add(self, entry: Entry) -> None:
        if self._excerpts:
            self._excerpts = [excerpt for excerpt in self._excerpts if excerpt.open]
            for excerpt in self._excerpts:
                excerpt.add(entry)
        groups = self._groups
        if entry.key:
            groups.append([entry])
        elif groups:
            groups[-1].append(entry)
        else:
            return
        self.bytes += entry.size
        while self.bytes > MAX_BYTES or (
            len(groups) > 1 and abs(entry.stamp - groups[1][0].stamp) >= self.seconds
        ):
            self.bytes -= sum(old.size for old in groups.popleft())

    def excerpt(self, coding: Coding | None) -> Excerpt:
        excerpt = Excerpt([entry for group in self._groups for entry in group], coding)
        self._excerpts = [*(each for each in self._excerpts if each.open), excerpt]
        return excerpt

    def clear(self) -> None:
        self._groups.clear()
        self._excerpts, self.bytes = [], 0
