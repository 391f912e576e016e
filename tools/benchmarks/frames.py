"""The pipeline on frames that are already decoded."""

import signal
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from types import FrameType

import cv2
import numpy as np

from benchmarks.bench import Bench, Figure
from edge.capture.footage import Clip, find_clips
from edge.pipeline import Pipeline, warm_up

MAX_PIXELS = 250e6  # of a scene, to bound the memory and MOG2's time
BATCH_PIXELS = 20e6  # the two take turns by so many, so that both meet the machine in one state
PROFILE_SECONDS = 4.0
MIN_SHOWN = 0.0005  # milliseconds; less is a handful of samples
HELPERS = {"patches", "boxes", "base", "running_score", "evidence"}  # their time is their caller's

Frames = list[tuple[np.ndarray, float]]


def pipeline(bench: Bench) -> Iterator[Figure]:
    """CPU in Pipeline.process for each frame, beside MOG2.apply (shadows off), one thread each."""
    first = bench.either("ped2")
    ours, theirs = _race(bench.bundle(first), bench.clips(first))
    peer, is_ped2 = ("MOG2", theirs.mean()), first == "ped2"
    yield Figure(f"{first}, mean", ours.mean(), "ms", peer, 0.18 if is_ped2 else None)
    slowest = float(np.percentile(ours, 99))
    yield Figure(f"{first}, 99th percentile", slowest, "ms", peer, 0.5 if is_ped2 else None)

    def mean(what: str, scene: str, clips: list[Clip], most: float | None = None) -> Figure:
        ours, theirs = _race(bench.bundle(scene), clips)
        height, width = next(clips[0].frames()).gray.shape
        what = f"{what}, {width}x{height}, {clips[0].rate:.0f} fps"
        return Figure(what, ours.mean(), "ms", ("MOG2", theirs.mean()), most)

    yield mean("empty scene", first, find_clips([bench.empty(first)]), 0.03)
    others = dict.fromkeys(["highway", "tree", "avenue", "motorway", "plaza", *bench.own])
    for scene in (name for name in others if name in bench.scenes and name != first):
        yield mean(scene, scene, bench.clips(scene))
    for height, seconds in ((1080, 12), (2160, 4)):
        yield mean("plaza", "plaza", find_clips([bench.busy("plaza", height, seconds)]))


def stages(bench: Bench) -> Iterator[Figure]:
    """Where the pipeline's CPU for a frame goes, by module, from a sampling profile."""
    first = bench.either("ped2")
    for what, clips in ((first, bench.clips(first)), ("empty", find_clips([bench.empty(first)]))):
        watcher, loaded = _warm(bench.bundle(first)), list(_load(clips))
        for name, milliseconds in _profile(watcher, loaded).items():
            if milliseconds >= MIN_SHOWN:
                yield Figure(f"{what}: {name}", 1000 * milliseconds, "us")


def _warm(bundle: Path) -> Pipeline:
    watcher = Pipeline.from_bundle(bundle)
    warm_up(watcher.bundle, watcher.settings)
    return watcher


def _load(clips: Sequence[Clip]) -> Iterator[Frames]:
    left = MAX_PIXELS
    for clip in clips:
        size = next(clip.frames()).gray.size
        frames = [(one.gray.copy(), one.time) for one in islice(clip.frames(), int(left // size))]
        left -= size * len(frames)
        if frames:
            yield frames


def _race(bundle: Path, clips: Sequence[Clip]) -> tuple[np.ndarray, np.ndarray]:
    """Milliseconds for each frame: ours, and MOG2's. Both start each clip afresh."""
    cv2.setNumThreads(1)
    watcher = _warm(bundle)
    ours: list[float] = []
    theirs: list[float] = []
    for frames in _load(clips):
        watcher.restart()
        mog2 = cv2.createBackgroundSubtractorMOG2(detectShadows=False)
        batch = max(int(BATCH_PIXELS // frames[0][0].size), 10)
        for first in range(0, len(frames), batch):
            some = frames[first : first + batch]
            ours += [_cpu_ms(watcher.process, gray, seconds) for gray, seconds in some]
            theirs += [_cpu_ms(mog2.apply, gray) for gray, _ in some]
    return np.array(ours), np.array(theirs)


def _cpu_ms(work: Callable[..., object], *arguments: object) -> float:
    before = time.thread_time()
    work(*arguments)
    return 1000 * (time.thread_time() - before)


def _profile(watcher: Pipeline, clips: list[Frames]) -> dict[str, float]:
    """Milliseconds a frame in each module. A kernel's time counts for the module that calls it."""
    samples: Counter[str] = Counter()

    def sample(_number: int, frame: FrameType | None) -> None:
        while frame:
            package, _, module = frame.f_globals["__name__"].partition(".")
            if package == "edge" and module.rpartition(".")[2] not in HELPERS:
                samples[module] += 1
                return
            frame = frame.f_back

    usual = signal.signal(signal.SIGPROF, signal.SIG_IGN)
    signal.setitimer(signal.ITIMER_PROF, 0.001, 0.001)
    spent, count = 0.0, 0
    while spent < PROFILE_SECONDS:
        for frames in clips:
            watcher.restart()
            signal.signal(signal.SIGPROF, sample)
            before = time.thread_time()
            for gray, seconds in frames:
                watcher.process(gray, seconds)
            spent, count = spent + time.thread_time() - before, count + len(frames)
            signal.signal(signal.SIGPROF, signal.SIG_IGN)
    signal.setitimer(signal.ITIMER_PROF, 0)
    signal.signal(signal.SIGPROF, usual)
    each = 1000 * spent / count / samples.total()
    return {module: hits * each for module, hits in samples.most_common()}
