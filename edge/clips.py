"""A short video around each alert, kept on the device within a disk budget."""

import io
import logging
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from edge.capture.frame import Frame
from edge.capture.reel import PICTURE_WIDTH, Coding, Reel, Shot
from edge.config import NAME
from edge.files import write_atomically
from edge.memory import release_memory
from edge.settings import Detect
from edge.snapshot import blank, has_blanks

RESERVE_BYTES = 64 << 20  # of the disk, left to the outbox and the system
TICK = Fraction(1, 90_000)  # seconds
MOST_STEP = 10.0  # seconds; a longer one is a jump of the camera's clock
ENCODER_OPTIONS = {"preset": "ultrafast", "crf": "26", "threads": "1"}

log = logging.getLogger(__name__)


class Take:
    """A clip in the making: what the reel held at the alert, and later what came after."""

    def __init__(self, alert_id: str, reel: Reel, settings: Detect) -> None:
        self.alert_id, self._reel, self._settings = alert_id, reel, settings
        self._shots = reel.shots()

    def cut(self) -> None:
        """Add what has come since."""
        last = self._shots[-1].number if self._shots else -1
        self._shots += [shot for shot in self._reel.shots() if shot.number > last]

    def mp4(self) -> bytes:
        """Empty if there was nothing to keep."""
        file, coding = io.BytesIO(), self._reel.coding
        with av.open(file, "w", format="mp4") as output:
            if coding and not has_blanks(self._settings):
                _copy(_packets(self._shots, coding), coding, self._reel.size, output)
            else:
                _encode(_frames(self._shots, coding), self._settings, output)
        return file.getvalue()


class Clips:
    """The folder of clips. The oldest go first, by an order that no clock can upset."""

    def __init__(self, folder: Path, megabytes: float) -> None:
        self._folder, self._budget = folder, megabytes * 1e6

    def path(self, alert_id: str) -> Path | None:
        found = self._folder.glob(f"{'?' * 10}-{alert_id}.mp4") if NAME.fullmatch(alert_id) else ()
        return next(iter(found), None)

    def save(self, take: Take) -> None:
        try:
            if video := take.mp4():
                self._store(take.alert_id, video)
        except (OSError, av.FFmpegError) as error:
            log.warning("cannot keep a clip in %s: %s", self._folder, error.strerror)
        release_memory()  # an encoder takes megabytes

    def _store(self, alert_id: str, video: bytes) -> None:
        if len(video) > self._budget:
            log.warning("a clip of %.1f MB is larger than clips_mb", len(video) / 1e6)
            return
        self._folder.mkdir(parents=True, exist_ok=True)
        for unfinished in self._folder.glob(".*.part"):
            unfinished.unlink()
        kept = sorted(self._folder.glob(f"{'[0-9]' * 10}-*.mp4"))
        number = int(kept[-1].name[:10]) + 1 if kept else 1
        sizes = [path.stat().st_size for path in kept]
        free = shutil.disk_usage(self._folder).free - RESERVE_BYTES
        room = min(self._budget - sum(sizes), free) - len(video)
        if room + sum(sizes) < 0:
            log.warning("cannot keep a clip in %s: the disk is nearly full", self._folder)
            return
        for path, size in zip(kept, sizes, strict=True):
            if room < 0:
                path.unlink()
                room += size
        write_atomically(self._folder / f"{number:010}-{alert_id}.mp4", video)


def _packets(shots: Sequence[Shot], coding: Coding) -> Iterator[av.Packet]:
    """The shots with clean timestamps from 0; cameras repeat theirs, and jump."""
    if not shots:
        return
    steps = np.diff([shot.stamp for shot in shots], prepend=shots[0].stamp)
    stamps = np.cumsum(np.where(np.abs(steps) > MOST_STEP, 0, steps))
    order = np.argsort(stamps, kind="stable")
    rising = np.rint(stamps[order] / float(TICK)).astype(int) + np.arange(len(shots))
    shown = rising[np.argsort(order)] - rising[0]
    decoded = np.sort(shown) - (np.sort(shown) - shown).max()  # never after it is shown
    for index, shot in enumerate(shots):
        assert isinstance(shot.data, bytes)
        packet = av.Packet(shot.data if index else coding.header + shot.data)
        packet.pts, packet.dts, packet.time_base = int(shown[index]), int(decoded[index]), TICK
        packet.is_keyframe = shot.key
        yield packet


def _copy(
    packets: Iterator[av.Packet],
    coding: Coding,
    size: tuple[int, int],
    output: av.container.OutputContainer,
) -> None:
    stream = output.add_mux_stream(coding.codec, width=size[0], height=size[1], time_base=TICK)
    for packet in packets:
        packet.stream = stream
        output.mux(packet)


def _frames(shots: Sequence[Shot], coding: Coding | None) -> Iterator[Frame]:
    if not coding:
        yield from (shot.data for shot in shots if isinstance(shot.data, Frame))
        return
    decoder = av.CodecContext.create(coding.codec, "r")
    assert isinstance(decoder, av.VideoCodecContext)
    decoder.thread_count = 1
    for packet in [*_packets(shots, coding), None]:
        with suppress(av.FFmpegError):
            for picture in decoder.decode(packet):
                yield Frame(picture, float((picture.pts or 0) * TICK))


def _encode(
    frames: Iterator[Frame], settings: Detect, output: av.container.OutputContainer
) -> None:
    stream = output.add_stream("libx264", options=ENCODER_OPTIONS)
    stream.codec_context.time_base = TICK
    first, last = None, -1
    for frame in frames:
        colour = blank(frame.colour(), settings)
        if first is None:
            first, scale = frame.time, min(PICTURE_WIDTH / max(colour.shape), 1)
            stream.height, stream.width = (round(side * scale / 2) * 2 for side in colour.shape[:2])
        colour = cv2.resize(colour, (stream.width, stream.height), interpolation=cv2.INTER_AREA)
        picture = av.VideoFrame.from_ndarray(np.asarray(colour, np.uint8), "bgr24")
        picture.pts = last = max(round((frame.time - first) / TICK), last + 1)
        picture.time_base = TICK
        output.mux(stream.encode(picture))
    if first is not None:
        output.mux(stream.encode(None))
