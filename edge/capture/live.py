"""Live cameras: reconnecting, keeping up, and noticing what goes wrong."""

import logging
import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import av

from edge.capture import sources, stream
from edge.capture.backlog import REAL_WAIT, Backlog
from edge.capture.decoding import Decoder
from edge.capture.frame import Frame
from edge.capture.freeze import Freeze
from edge.capture.preroll import Coding, PreRoll
from edge.capture.rate import TOO_SLOW, RateMeter
from edge.capture.reader import MAX_WAITING, Reader
from edge.capture.sources import is_live
from edge.capture.state import CameraState
from edge.capture.stream import Ended, Refused, Stalled, Stream
from edge.config.camera import Camera
from edge.core.backoff import Backoff
from edge.errors import UserError

__all__ = ["LiveReader", "frames", "is_live", "reading"]

MAX_BACKOFF = 10.0  # seconds between tries
REFUSED_SECONDS = 60.0  # before a refused login is tried again; a camera may just be booting
KEY_FRAME_SECONDS = 90.0  # with packets but no first picture; past the longest key-frame interval
THAW_SECONDS = 300.0  # between reconnections to a frozen camera, in case one mends it
MAX_BATCH = 32  # packets; more than a rest gathers at 60 frames a second
# Frames that may wait in the decoder's own memory: as many as a rest gathers. Copying them costs
# more than it saves, but a longer queue would enlarge the decoder's pool for good.
POOLED = 5
START_CODES = (b"\0\0\1", b"\0\0\0\1")  # H.264 and H.265 as cameras send them
SMEARED = "its video is damaged: alerts about still objects wait for the next key frame"

log = logging.getLogger(__name__)

# A packet, its timestamp, when it was read, whether it was waited for, and whether it is too late.
_Arrival = tuple[av.Packet, float | None, float, bool, bool]


class LiveReader(Reader):
    """Reads a camera until it is stopped, reconnecting whenever that is needed."""

    def __init__(
        self, name: str, camera: Camera, wake: Callable[[], object], clip_seconds: float = 0.0
    ) -> None:
        super().__init__(name, camera, wake, clip_seconds)
        self.meter, self._freeze = RateMeter(), Freeze()
        # By the monotonic clock: when it was started, and when the last picture came.
        self._started, self._seen = math.inf, 0.0

    def start(self) -> None:
        self._started = time.monotonic()
        super().start()

    @property
    def status(self) -> tuple[CameraState, str | None]:
        state, now = self._status[0], time.monotonic()
        if state == "ok" and now - self._seen > stream.STALL_SECONDS:
            return "stalled", str(Stalled())
        if state == "connecting" and now - self._started > stream.CONNECT_SECONDS:
            return state, "it has sent no picture yet"
        return self._status

    def _run(self) -> None:
        backoff = Backoff(MAX_BACKOFF)
        while not self._stopping.is_set():
            seen, began, pause = self._seen, time.monotonic(), 0.0
            try:
                with backoff.attempt(), sources.open_source(self.camera, self._stopping) as opened:
                    self._read(opened)
            except Exception as error:  # whatever it is, this thread must live to try again
                if sources.is_timeout(error, time.monotonic() - max(self._seen, began)):
                    error = Stalled()
                state: CameraState = "stalled" if isinstance(error, Stalled) else "down"
                if not self._stopping.is_set():
                    self._report(state, sources.explain(error))
                pause = REFUSED_SECONDS if isinstance(error, Refused) else 0.0
            if self._seen != seen:
                self.reconnects += 1
                self._break()
            self._stopping.wait(pause or backoff.next())

    def _read(self, source: Stream) -> None:
        """Until the stream fails, or it is time to stop or to try a new connection."""
        self._source, self._decoder = source, Decoder(source.decoder)
        self._pixel_aspect = 1.0
        self.preroll = PreRoll(self._clip_seconds, _coding(source.decoder))
        self.timeline.reconnected()
        self.meter.restart()
        self._opened = now = time.monotonic()
        backlog, behind = Backlog(now), False
        batch: list[_Arrival] = []
        rested = False
        try:
            for packet in source.packets:
                asked, now = now, time.monotonic()
                thaw = self._freeze.frozen and now - self._opened > THAW_SECONDS
                if thaw or self._stopping.is_set():
                    return
                if not packet.size:
                    continue
                self._require_pictures(asked, now, behind)
                stamp, fresh = self._stamp(packet.pts), now - asked > REAL_WAIT
                late = backlog.late(stamp, now - asked, now)
                behind = late or (behind and not packet.is_keyframe)
                batch.append((packet, stamp, now, fresh, late))
                rest = backlog.rest(packet.size, now)
                # Reading all that came during a rest, and then decoding it, suits the CPU's cache.
                if rested and not fresh and len(batch) < MAX_BATCH:
                    continue
                self._take_in(batch)
                # Only timestamps can tell apart the frames that arrive during a rest.
                if rested := bool(rest and source.buffered and self.timeline.trusts_stamps):
                    self._stopping.wait(now + rest - time.monotonic())
                now = time.monotonic()
        finally:
            self._take_in(batch)
        raise Ended

    def _take_in(self, batch: list[_Arrival]) -> None:
        """Decode these packets and keep them for clips, which empties the list."""
        decoder, arrivals = self._decoder, batch.copy()
        batch.clear()
        for packet, stamp, now, fresh, late in arrivals:
            decoder.in_sync = (decoder.in_sync or packet.is_keyframe) and not late
            self.received += 1
            if decoder.in_sync:
                self._decode(packet, now, fresh)
            elif self._seen > self._opened:  # waiting for the first key frame is no loss
                self.dropped += 1
            if self.preroll.coding:
                self.preroll.add_packet(packet, self.timeline.estimate(stamp, now))
            if self._unannounced > MAX_WAITING // 2:
                self._announce()
        self._announce()  # once for a batch, so that the loop too wakes seldom

    def _require_pictures(self, asked: float, now: float, behind: bool) -> None:
        """Give up on a connection that yields none: on a new one, most cameras send a key frame."""
        running = self._seen > self._opened
        # When a read times out, FFmpeg first hands over the packet that it was holding back.
        if running and now - asked >= stream.STALL_SECONDS:
            raise Stalled
        patience = stream.STALL_SECONDS if running else KEY_FRAME_SECONDS
        if now - max(self._seen, self._opened) > patience:
            slow = "this box cannot decode it fast enough: use its substream"
            raise Stalled(slow if behind else "it sends no picture that can be decoded")

    def _stamp(self, pts: int | None) -> float | None:
        return pts * self._source.tick if self._source.tick and pts is not None else None

    def _decode(self, packet: av.Packet, now: float, fresh: bool) -> None:
        decoder, seconds = self._decoder, None
        if decoder.separate:  # so those that will not be analysed need no decoding
            seconds = self.timeline.time(self._stamp(packet.pts), now, fresh)
            if not self.thinner.due(seconds) and now - self._seen < stream.STALL_SECONDS / 2:
                self.meter.count(now, fresh)
                return
        pictures = decoder.decode(packet, now)
        self.dropped += decoder.failed
        for picture in pictures:
            self.meter.count(now, fresh)
            if (key := picture.key_frame) or not any(self.preroll.size):
                self._pixel_aspect = self._source.pixel_aspect or decoder.pixel_aspect
            if seconds is None or not decoder.separate:
                seconds = self.timeline.time(self._stamp(picture.pts), now, fresh)
            if (size := (picture.width, picture.height)) != self.preroll.size:
                self._resize(size)
            self._seen = now
            if key or self.thinner.due(seconds) or self._freeze.due(seconds, key):
                frame = Frame(picture, seconds, self._pixel_aspect)
                frame.smeared = decoder.smeared(now)
                self._on_frame(frame, key)

    def _on_frame(self, frame: Frame, key: bool) -> None:
        if self._freeze.due(frame.time, key):
            was_frozen = self._freeze.frozen
            self._freeze.update(frame.gray, frame.time, key)
            if was_frozen and not self._freeze.frozen:
                self._break()
        if self._freeze.frozen:
            self._report("frozen", "it repeats one picture, with not even the noise changing")
        else:
            self._report("ok", TOO_SLOW if self.meter.slow else SMEARED if frame.smeared else None)
        if self.thinner.due(frame.time):
            if len(self._waiting) >= POOLED:
                frame.detach()
            self.preroll.add_picture(frame)
            self._hand_on(frame)

    def _resize(self, size: tuple[int, int]) -> None:
        if any(self.preroll.size):
            log.info("%s: the resolution is now %dx%d", self.name, *size)
            coding = self.preroll.coding and self.preroll.coding._replace(header=b"")
            self.preroll = PreRoll(self._clip_seconds, coding)
            self._break()
        self.size = self.preroll.size = size


def _coding(decoder: av.VideoCodecContext) -> Coding | None:
    """How to copy this stream's packets into a clip, if they can be copied."""
    header = decoder.extradata or b""
    if decoder.name in ("h264", "hevc") and (not header or header.startswith(START_CODES)):
        return Coding(decoder.name, header)
    return None


@contextmanager
def reading(camera: Camera) -> Iterator[tuple[LiveReader, Iterator[Frame | None]]]:
    """A running reader, and its frames for ever, with a None whenever none has come for a moment.

    The frames raise UserError if the camera fails before the first of them.
    """
    news = threading.Event()
    reader = LiveReader("camera", camera, news.set)

    def taken() -> Iterator[Frame | None]:
        started = False
        while True:
            state, problem = reader.status
            if item := reader.take():
                started = True
                yield item[1]
            elif not started and state in ("down", "stalled"):
                raise UserError(f"cannot read {sources.shown(camera)}: {problem}")
            else:
                yield None
                news.wait(0.1)
                news.clear()

    reader.start()
    try:
        yield reader, taken()
    finally:
        reader.stop()
        reader.join(stream.STALL_SECONDS)


def frames(camera: Camera, seconds: float) -> Iterator[Frame]:
    """The camera's frames for `seconds` from the first, at times from 0.

    An outage shows as a gap in their times. UserError if the camera cannot be opened at all.
    """
    end = None
    with reading(camera) as (_, taken):
        for frame in taken:
            if end and time.monotonic() >= end:
                return
            if frame:
                end = end or time.monotonic() + seconds
                yield frame
