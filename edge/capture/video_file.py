"""One video file: opening it, decoding it, and the times of its frames."""

import re
from collections.abc import Iterator
from pathlib import Path

import av
from av.container import InputContainer

from edge.capture.containers import open_input
from edge.core.limits import MAX_PIXELS
from edge.errors import UserError

SHORTFALL = 0.5  # seconds by which a whole file's frames may end before its stated length
DISORDER = 2.0  # seconds by which a timestamp may step back and the clock still be the same
TS_PACKETS = (188, 192, 204)  # bytes; a whole transport stream is a multiple of one of them
TOO_LARGE = f"more than {MAX_PIXELS // 10**6} megapixels"


class Clock:
    """Turns a file's timestamps into times that start at 0 and always rise."""

    def __init__(self, tick: float, interval: float) -> None:
        self.tick, self.interval = tick, interval
        self.last: float | None = None
        self._origin: float | None = None

    def time(self, stamp: int | None) -> float:
        seconds = 0.0 if self.last is None else self.last + self.interval
        if stamp is not None:
            stated = stamp * self.tick
            if self._origin is None or stated - self._origin < seconds - DISORDER:
                self._origin = stated - seconds  # the first, or the camera's clock began again
            seconds = round(stated - self._origin, 6)
            if self.last is not None and seconds <= self.last:
                seconds = self.last + self.interval / 2  # short, so that the stamps catch up
        self.last = round(seconds, 6)  # so that frame 30 at 10 a second is 3.0, not 2.999...
        return self.last


def is_raw(container: InputContainer) -> bool:
    """Whether it is a bare stream, such as .h265 or .mjpeg, whose timestamps FFmpeg makes up."""
    kind = container.format
    untimed = kind.flags & av.format.Flags.no_timestamps.value
    return bool(untimed) or kind.name.endswith(("_pipe", "jpeg"))


def stamp_of(container: InputContainer, picture: av.VideoFrame) -> int | None:
    # AVI stores no presentation times, and those guessed for it come out of order.
    return picture.dts if container.format.name == "avi" else picture.pts


def open_video(path: Path) -> InputContainer:
    try:
        # A playlist must not send the reader to the network.
        options = {"protocol_whitelist": "file", "max_pixels": str(MAX_PIXELS)}
        return open_input(str(path.absolute()), options=options)
    except av.FFmpegError as error:
        if isinstance(error, FileNotFoundError | PermissionError):
            raise UserError(f"cannot read {path}: {error.strerror}") from None
    with path.open("rb") as file:
        if file.read(8).endswith(b"ftyp"):
            raise UserError(
                f"{path} is an MP4 or MOV cut off before its index was written, so no frame can "
                "be found in it (MKV and TS recordings survive a power failure)"
            )
    raise UserError(f"{path} is not a video, or its pictures have {TOO_LARGE}")


def picture_stream(container: InputContainer, path: Path, threads: int = 1) -> av.VideoStream:
    for stream in container.streams.video:
        cover = stream.disposition & av.stream.Disposition.attached_pic
        # FFmpeg offers to play any text file as a film of a terminal.
        if stream.codec_context and not cover and container.format.name != "tty":
            decoder = stream.codec_context
            if decoder.width * decoder.height > MAX_PIXELS:
                raise UserError(f"{path} is {decoder.width}x{decoder.height}: {TOO_LARGE}")
            decoder.options = {"max_pixels": str(MAX_PIXELS)}  # a header may understate the size
            decoder.thread_count, decoder.thread_type = threads, "FRAME"
            return stream
    raise UserError(f"{path} is not a video")


def decoded(container: InputContainer, stream: av.VideoStream) -> Iterator[av.VideoFrame | None]:
    """The stream's pictures, with None wherever something could not be read."""
    try:
        for packet in container.demux(stream):
            if packet.is_corrupt:
                yield None
            try:
                yield from stream.decode(packet)
            except av.FFmpegError:
                yield None
    except av.FFmpegError:
        yield None
        yield from stream.decode(None)


def is_cut_off(container: InputContainer, stream: av.VideoStream, path: Path, end: float) -> bool:
    """Whether the file shows that it was meant to go on after `end` seconds."""
    kind = container.format.name
    if is_raw(container):
        return False
    if kind == "mpegts":
        return all(path.stat().st_size % size for size in TS_PACKETS)
    if kind == "avi":  # the count is written last, and a cut-off file's length is only a guess
        return not stream.frames or stream.frames * float(stream.time_base or 0) > end + SHORTFALL
    stated = stated_seconds(container, stream)
    return kind.startswith("matroska") if stated is None else stated > end + SHORTFALL


def stated_seconds(container: InputContainer, stream: av.VideoStream) -> float | None:
    tick = float(stream.time_base or 0)
    if stream.duration:
        return stream.duration * tick
    start = (stream.start_time or 0) * tick
    # Matroska keeps each track's end in a tag; the file's own may be that of a longer sound track.
    if tag := re.fullmatch(r"(\d+):(\d+):(\d+\.?\d*)", stream.metadata.get("DURATION", "")):
        return int(tag[1]) * 3600 + int(tag[2]) * 60 + float(tag[3]) - start
    return container.duration / av.time_base - start if container.duration else None
