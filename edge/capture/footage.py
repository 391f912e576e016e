"""Recorded footage: video files and folders of numbered images, as clips of timed frames."""

import logging
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import av
import cv2
import numpy as np
from natsort import natsorted, ns

from edge.capture.frame import Frame
from edge.capture.video_file import (
    TOO_LARGE,
    Clock,
    decoded,
    is_cut_off,
    is_raw,
    open_video,
    picture_stream,
    stamp_of,
    stated_seconds,
)
from edge.config.address import may_hold_password
from edge.errors import UserError

log = logging.getLogger(__name__)

VIDEO_ENDINGS = re.compile(
    r"\.(3gp|asf|avi|dav|flv|h?26[45]|hevc|m2?ts|m4v|mjpe?g|mkv|mov|mp4|mpe?g|ogv|ts|webm|wmv|y4m)",
    re.IGNORECASE,
)
IMAGE_ENDINGS = re.compile(r"\.(bmp|jpe?g|pgm|png|ppm|tiff?|webp)", re.IGNORECASE)
IMAGE_RATE = 10.0  # frames a second, for images whose rate is not given
MIN_RATE, MAX_RATE = 0.01, 1000.0  # frames a second that anyone could mean
LEAD_IN = 10.0  # seconds to seek early by, as some formats land past the key frame

Warn = Callable[[str], None]


class UnknownRate(UserError):
    """A video is sound, but only the user can say how fast it was filmed."""


@dataclass(frozen=True)
class Clip:
    """One video file, or one folder's run of images."""

    name: str
    path: Path
    seconds: float | None  # the length that it states, if any
    rate: float  # frames a second; a video's own timestamps come first
    images: tuple[Path, ...] = ()

    def frames(self, warn: Warn = log.warning, threads: int = 1) -> Iterator[Frame]:
        """Every frame that can be read, at rising times from 0. Damage goes to `warn`.

        More `threads` decode the same pictures sooner, for a little more CPU.
        """
        return self._image_frames(warn) if self.images else self._video_frames(warn, threads)

    def frame_at(self, seconds: float) -> Frame | None:
        """The frame at this time, found by seeking; None where the file does not allow that."""
        if self.images:
            index = min(round(seconds * self.rate), len(self.images) - 1)
            return _image(self.images[index], seconds)
        with open_video(self.path) as container:
            stream = picture_stream(container, self.path)
            tick, start = float(stream.time_base or 1), stream.start_time or 0
            try:
                if seconds > LEAD_IN:
                    container.seek(start + int((seconds - LEAD_IN) / tick), stream=stream)
            except av.FFmpegError:
                return None
            for picture in filter(None, decoded(container, stream)):
                if is_raw(container) or (stamp := stamp_of(container, picture)) is None:
                    break
                frames_late = ((stamp - start) * tick - seconds) * self.rate
                if frames_late > -0.5:
                    return Frame(picture, seconds, _aspect(stream)) if frames_late < 2 else None
        return None

    def _image_frames(self, warn: Warn) -> Iterator[Frame]:
        unread = []
        for index, path in enumerate(self.images):
            if frame := _image(path, index / self.rate):
                yield frame
            else:
                unread.append(path.name)
        if len(unread) == len(self.images):
            raise UserError(f"none of the images in {self.path} can be read")
        if unread:
            warn(f"{self.path}: skipped {len(unread)} unreadable image(s), first {unread[0]}")

    def _video_frames(self, warn: Warn, threads: int) -> Iterator[Frame]:
        with open_video(self.path) as container:
            stream = picture_stream(container, self.path, threads)
            clock = Clock(float(stream.time_base or 0), 1 / self.rate)
            damaged, length, raw = False, 0, is_raw(container)
            aspect = _aspect(stream)
            for picture in decoded(container, stream):
                damaged = damaged or picture is None or picture.is_corrupt
                if picture is not None:
                    stamp = None if raw else stamp_of(container, picture)
                    yield Frame(picture, clock.time(stamp), aspect)
                    length = 0 if raw else picture.duration
            end = (clock.last or 0) + max(length * clock.tick, clock.interval)
            if damaged or is_cut_off(container, stream, self.path, end):
                warn(f"{self.path} is cut off or damaged: used as far as it goes, {end:.1f} s")


def _aspect(stream: av.VideoStream) -> float:
    return float(stream.sample_aspect_ratio or 1)


def _image(path: Path, seconds: float) -> Frame | None:
    data = np.fromfile(path, np.uint8)
    try:
        pixels = cv2.imdecode(data, cv2.IMREAD_ANYCOLOR) if data.size else None
    except cv2.error:  # its check of the size; it returns None for any other fault
        raise UserError(f"{path} has {TOO_LARGE}") from None
    if pixels is None:
        return None
    layout = "gray" if pixels.ndim == 2 else "bgr24"
    return Frame(av.VideoFrame.from_ndarray(np.asarray(pixels, np.uint8), layout), seconds)


def _warn_skipped(fault: str) -> None:
    log.warning("skipped: %s", fault)


def find_clips(
    paths: Iterable[Path | str], fps: float | None = None, skipped: Warn = _warn_skipped
) -> list[Clip]:
    """The clips in these files and folders, each under a name of its own.

    `fps` is the rate of images, and of video that has no timestamps. `skipped` is told of each
    video in a folder that cannot be read.
    """
    if fps is not None and not MIN_RATE <= fps <= MAX_RATE:
        raise UserError(f"--fps must be from {MIN_RATE:g} to {MAX_RATE:g}, not {fps:g}")
    found: dict[Path, Clip] = {}
    for given in paths:
        if may_hold_password(str(given)):
            raise UserError(
                "there is no such file; its name is not shown, as it may be a URL with a password. "
                "A camera's URL has the form SCHEME://[USER:PASSWORD@]HOST[:PORT]"
            )
        path = Path(given)
        clips = (
            _folder_clips(path, fps, skipped) if path.is_dir() else [_video(path, path.name, fps)]
        )
        for clip in clips:
            found.setdefault(clip.path.absolute(), clip)
    clips = list(found.values())
    if fps is None and any(clip.images for clip in clips):
        log.warning("images are taken as %g frames a second: --fps gives another rate", IMAGE_RATE)
    names = Counter(clip.name for clip in clips)
    unique = (str(clip.path) if names[clip.name] > 1 else clip.name for clip in clips)
    # A name that an old recorder wrote in another encoding cannot be printed or stored as it is.
    texts = (os.fsencode(name).decode(errors="backslashreplace") for name in unique)
    return [replace(clip, name=text) for clip, text in zip(clips, texts, strict=True)]


def files_in(folder: Path) -> list[Path]:
    """The files in a folder and below it, bar hidden ones, with `frame2` before `frame10`."""

    def walk(here: Path, above: frozenset[Path]) -> Iterator[Path]:
        for path in here.glob("[!.]*"):
            if path.is_file():
                yield path
            elif path.is_dir() and path.resolve() not in above:  # a link may lead in a circle
                yield from walk(path, above | {path.resolve()})

    return natsorted(sorted(walk(folder, frozenset([folder.resolve()]))), str, alg=ns.IGNORECASE)


def _folder_clips(folder: Path, fps: float | None, skipped: Warn) -> list[Clip]:
    """A folder's videos or, if it has none, its runs of images."""
    files = files_in(folder)
    clips, faults = [], {}
    for path in files:
        if VIDEO_ENDINGS.fullmatch(path.suffix):
            try:
                clips.append(_video(path, path.relative_to(folder).as_posix(), fps))
            except UnknownRate:
                raise
            except UserError as fault:
                faults[path] = fault
    clips = clips or _image_runs(folder, files, fps or IMAGE_RATE)
    if not clips:
        raise next(iter(faults.values()), UserError(f"{folder} has no videos or numbered images"))
    for path, problem in faults.items():
        (skipped if path.stat().st_size else _warn_skipped)(str(problem))  # empty: nothing is lost
    return clips


def _video(path: Path, name: str, fps: float | None) -> Clip:
    with open_video(path) as container:
        if IMAGE_ENDINGS.fullmatch(path.suffix):
            raise UserError(f"{path} is one picture: give the folder of numbered images")
        stream = picture_stream(container, path)
        if not any(decoded(container, stream)):
            raise UserError(f"{path} has no frame that can be decoded: damaged, or {TOO_LARGE}")
        if not is_raw(container):
            rate = float(stream.guessed_rate or fps or IMAGE_RATE)
            return Clip(name, path, stated_seconds(container, stream), rate)
        rate = fps or float(stream.codec_context.framerate or 0)  # as its own headers state it
    if not MIN_RATE <= rate <= MAX_RATE:
        raise UnknownRate(f"{path} does not state its frame rate: give it with --fps")
    return Clip(name, path, _count_frames(path) / rate, rate)


def _count_frames(path: Path) -> int:
    with open_video(path) as container:
        return sum(packet.size > 0 for packet in container.demux(picture_stream(container, path)))


def _image_runs(folder: Path, files: list[Path], rate: float) -> list[Clip]:
    """In each folder, the most images whose names start alike and go on with a number."""
    folders: dict[Path, dict[str, list[Path]]] = {}
    for path in files:
        numbered = re.match(r"(\D*)\d", path.stem.casefold())
        if numbered and IMAGE_ENDINGS.fullmatch(path.suffix):
            folders.setdefault(path.parent, {}).setdefault(numbered[1], []).append(path)
    clips = []
    for parent, runs in folders.items():
        images = max(runs.values(), key=len)
        name = folder.resolve().name if parent == folder else parent.relative_to(folder).as_posix()
        if len(images) > 1:
            clips.append(Clip(name, parent, len(images) / rate, rate, tuple(images)))
    return clips
