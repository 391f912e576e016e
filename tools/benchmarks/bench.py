"""What every row uses: scenes, bundles, clips of any size, and a way to state a figure."""

import os
import shutil
import subprocess
import sys
import time
import zlib
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import numpy as np
import psutil

from edge.capture.footage import Clip, find_clips
from edge.formats.bundle import Bundle
from edge.formats.recording import SUFFIX
from edge_tools.footage.observing import recordings
from edge_tools.simulator.plaza import Plaza, write_video
from edge_tools.training.trainer import train

EDGEWATCH = Path(sys.executable).with_name("edgewatch")
CACHE = Path(sys.prefix, "benchmarks")  # clips and peers that are slow to make; goes with .venv
UNSEEN_SEED = 4242  # traffic that no test and no tuning uses
SENSOR_NOISE = 2.0  # grey levels, added to an empty scene


class Missing(Exception):
    """A row cannot run on this machine, for the reason given."""


@dataclass(frozen=True)
class Figure:
    """A measurement. With a peer, the target is for the ratio of the two."""

    what: str
    value: float
    unit: str
    peer: tuple[str, float] | None = None
    most: float | None = None
    least: float | None = None
    note: str = ""  # shown where there is no peer

    @property
    def judged(self) -> float:
        return self.value / self.peer[1] if self.peer else self.value

    @property
    def missed(self) -> bool:
        too_high = self.most is not None and self.judged > self.most
        return too_high or (self.least is not None and self.judged < self.least)

    def __str__(self) -> str:
        peer = f"{self.judged:6.3f} of {self.peer[0]} ({_short(self.peer[1])})" if self.peer else ""
        verdict = "MISSED" if self.missed else "met"
        bounds = {"most": self.most, "least": self.least}.items()
        target = "".join(f"at {side} {at:g}: {verdict}" for side, at in bounds if at is not None)
        figure = f"{self.what:44}{_short(self.value):>7} {self.unit:3}"
        return f"{figure} {peer or self.note:38}{target}".rstrip()


def _short(value: float) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:.3g}"


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float  # the most held


def cost_of(*command: object) -> Cost:
    """Run a program to its end."""
    began, most = time.monotonic(), 0
    before = os.times()
    child = psutil.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    while True:
        # Sampled, as the kernel's own figure starts from this process's size at the fork.
        most = max(most, child.memory_info().rss)
        try:
            complaint = child.communicate(timeout=0.05)[1]
            break
        except subprocess.TimeoutExpired:
            continue
    if child.returncode:
        raise RuntimeError(f"{command[0]} failed: {complaint.decode()}")
    after = os.times()
    cpu = after.children_user + after.children_system - before.children_user
    return Cost(time.monotonic() - began, cpu - before.children_system, most / 1e6)


def need(*programs: str) -> None:
    for name in programs:
        if not shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin"):
            raise Missing(f"{name} is not installed")


class Bench:
    """Makes each thing once. A scene is a folder with normal/ and test/."""

    def __init__(self, scratch: Path, own: list[Path]) -> None:
        self.scratch = scratch
        self.own = {folder.resolve().name: folder for folder in own}
        footage = os.environ.get("EDGEWATCH_FOOTAGE")
        real = {one.parent.name: one.parent for one in Path(footage or "").glob("*/normal")}
        self.scenes = {"plaza": _plaza()} | (real if footage else {}) | self.own

    def either(self, name: str) -> str:
        """This real scene where there is footage, and otherwise the simulated one."""
        return name if name in self.scenes else "plaza"

    def clips(self, scene: str, part: str = "test") -> list[Clip]:
        return find_clips([self.scenes[scene] / part])

    def bundle(self, scene: str) -> Path:
        path = self.scratch / f"{scene}.bundle"
        if not path.exists():
            train(recordings(self.clips(scene, "normal"))).save(path)
        return path

    def empty(self, scene: str) -> Path:
        """Half a minute of the scene's view with nothing in it but noise."""
        path, view = self.scratch / f"{scene}-empty.mp4", Bundle.load(self.bundle(scene)).view
        if not path.exists():
            gray = cv2.cvtColor(view, cv2.COLOR_BGR2GRAY)[: len(view) // 2 * 2]
            noise = np.random.default_rng(0).normal(0, SENSOR_NOISE, (7, *gray.shape))
            noisy = (gray + noise).clip(0, 255).astype(np.uint8)
            write_video(path, ((noisy[number % 7], number / 10) for number in range(300)))
        return path

    def sized(self, source: Path, height: int, seconds: int, effect: str = "") -> Path:
        """The clip as a camera of this size sends it: 25 frames a second, a key frame in each.

        `effect` is a chain of FFmpeg's filters.
        """
        need("ffmpeg")
        folder = self.scratch if source.parent == self.scratch else CACHE
        name = f"{source.parent.parent.name}-{source.stem}-{height}p-{seconds}s"
        path = folder / (f"{name}-{zlib.crc32(effect.encode())}.mp4" if effect else f"{name}.mp4")
        if not path.exists():
            filters = f"fps=25,{effect or 'null'},scale=-2:{height}"
            options = f"-t {seconds} -vf {filters} -an -c:v libx264 -pix_fmt yuv420p"
            options += " -preset veryfast -crf 23 -g 25 -bf 0"
            staged = path.with_suffix(".part.mp4")
            cost_of("ffmpeg", "-y", "-stream_loop", -1, "-i", source, *options.split(), staged)
            staged.replace(path)
        return path

    def busy(self, scene: str, height: int, seconds: int) -> Path:
        """The scene's longest clip of ordinary traffic, at this size."""
        clips = self.clips(scene, "test" if scene == "plaza" else "normal")
        return self.sized(max(clips, key=lambda clip: clip.seconds or 0).path, height, seconds)


def fill_store(state: Path, camera: str, clip: Path, count: int) -> None:
    """Give a service's camera this many recordings of the clip, as of the last minutes."""
    (store := state / "cameras" / camera / "recordings").mkdir(parents=True)
    (state / "recording").write_bytes(_recording(clip))
    for ago in range(count):
        began = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime(time.time() - 60 * ago))
        (store / f"{began}-{ago:06}{SUFFIX}").hardlink_to(state / "recording")


@cache
def _recording(clip: Path) -> bytes:
    (only,) = recordings(find_clips([clip]))
    return replace(only, view=None).to_bytes()


def size_of(path: Path) -> str:
    with av.open(path) as video:
        return f"{video.streams.video[0].width}x{video.streams.video[0].height}"


def _plaza() -> Path:
    folder = CACHE / "plaza"
    if not (folder / "done").exists():
        for part, seed, seconds in (("normal", 0, 240), ("test", UNSEEN_SEED, 40)):
            (folder / part).mkdir(parents=True, exist_ok=True)
            frames = Plaza(seed).frames(seconds, fps=25 if part == "test" else 10, width=640)
            write_video(folder / part / "1.mp4", frames, 25 if part == "test" else 10)
        (folder / "done").touch()
    return folder
