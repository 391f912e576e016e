"""The workstation's commands, whole."""

import contextlib
import io
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import av
import numpy as np

from benchmarks.bench import CACHE, EDGEWATCH, Bench, Figure, Missing, cost_of, size_of
from edge.capture.footage import find_clips
from edge.config.detect import Detect
from edge.formats.bundle import Bundle
from edge_tools.cli import main
from edge_tools.report.page import write_report

ROUNDS = 7  # in turns; the least of each is taken, as disturbance only ever adds
DECODING_TARGETS = {360: 1.25, 1080: 1.1}
LINEAR = 10.0
# Cores that one long file must keep at work. Past four, its one analysing thread sets the pace.
MIN_CORES = 0.75 * min(os.cpu_count() or 1, 4)

Work = Callable[[Path], float]  # reads a clip, and gives its CPU seconds


def scan(bench: Bench) -> Iterator[Figure]:
    """CPU of `edgewatch scan` for each frame after start-up, beside decoding and DVR-Scan."""
    eye_level, road = bench.either("avenue"), bench.either("motorway")
    cases = [
        (eye_level, eye_level, 360, bench.busy(eye_level, 360, 40)),
        ("empty scene", "plaza", 360, bench.sized(bench.empty("plaza"), 360, 40)),
        (road, road, 1080, bench.busy(road, 1080, 12)),
        ("plaza", "plaza", 2160, bench.busy("plaza", 2160, 4)),
    ]
    costs = {}
    for what, scene, height, clip in cases:
        what, bundle = f"{what}, {size_of(clip)}", bench.bundle(scene)
        # Start-up is all that the first second costs, for us as for DVR-Scan.
        start = bench.sized(clip, height, 1)
        scanning = partial(run, "scan", "--bundle", bundle)
        ours, decoding = after_start(clip, start, [scanning, _decode], ROUNDS)
        yield Figure(what, ours, "ms", ("decoding", decoding), DECODING_TARGETS.get(height))
        if height in DECODING_TARGETS:
            costs[what] = ours, clip, start
    peer = _dvr_scan()
    for what, (ours, clip, start) in costs.items():
        (theirs,) = after_start(clip, start, [peer], rounds=1)
        yield Figure(what, ours, "ms", ("DVR-Scan", theirs), 0.2)


def train(bench: Bench) -> Iterator[Figure]:
    """`edgewatch train` from start to exit, on a scene, on ten times that, and on one long file."""
    scene, output = bench.either("ped2"), bench.scratch / "timed.bundle"
    bench.bundle(scene)  # compiles the kernels
    clips = bench.clips(scene, "normal")
    once = cost_of(EDGEWATCH, "train", *(clip.path for clip in clips), "-o", output)
    tenfold = cost_of(EDGEWATCH, "train", _tenfold(bench, scene), "-o", output)
    footage = sum(clip.seconds or 0 for clip in clips)
    yield Figure(scene, once.seconds, "s", ("the footage", footage), 0.1)
    yield Figure("ten times the footage", tenfold.seconds, "s", ("once", once.seconds), LINEAR)
    yield Figure("its memory", tenfold.megabytes, "MB", ("once", once.megabytes))
    yield Figure("its cores at work", tenfold.cpu_seconds / tenfold.seconds, "")
    for name, height, seconds, minutes in (("avenue", 360, 40, 10), ("motorway", 1080, 12, 4)):
        clip, long = bench.busy(bench.either(name), height, seconds), bench.scratch / "long.mp4"
        looped = "-stream_loop", -1, "-i", clip, "-t", 60 * minutes, "-c", "copy"
        cost_of("ffmpeg", "-y", *looped, long)
        cost = cost_of(EDGEWATCH, "train", long, "-o", output)
        what = f"one file of {minutes} minutes, {size_of(clip)}"
        yield Figure(what, cost.seconds, "s", ("the footage", 60 * minutes), 0.1)
        yield Figure("its cores at work", cost.cpu_seconds / cost.seconds, "", least=MIN_CORES)
        core = min(os.sched_getaffinity(0))
        alone = cost_of("taskset", "-c", core, EDGEWATCH, "train", long, "-o", output)
        yield Figure("its time on one core", alone.seconds, "s", ("all cores", cost.seconds))


def pictures(bench: Bench) -> Iterator[Figure]:
    """CPU for the report and the annotated video, at a usual size and at ten times that."""
    scene = bench.either("ped2")
    bundle, report = Bundle.load(bench.bundle(scene)), bench.scratch / "report.html"
    usual, tenfold = (
        min(_cpu(write_report, report, bundle, scene, Detect(), clips) for _ in range(ROUNDS))
        for clips in (bench.clips(scene, "normal"), find_clips([_tenfold(bench, scene)]))
    )
    yield Figure(f"report, {scene}", usual, "s")
    yield Figure("report, ten times the clips", tenfold, "s", ("once", usual), LINEAR)
    options = "--bundle", bench.bundle("plaza"), "--video", bench.scratch / "annotated.mp4"
    run("scan", bench.busy("plaza", 360, 1), *options)
    usual, tenfold = (run("scan", bench.busy("plaza", 360, length), *options) for length in (4, 40))
    yield Figure("scan --video, 4 s at 640x360", usual, "s")
    yield Figure("scan --video, 40 s", tenfold, "s", ("4 s", usual))


def fleet(_: Bench) -> Iterator[Figure]:
    """`pull` and `push`, at a usual size and at ten times that."""
    return _soaks("fleet_timings")


def hub(_: Bench) -> Iterator[Figure]:
    """The hub's page, counts, live picture, previews and notifications, at two sizes each."""
    stored = (f"million_alerts --alerts {count}" for count in (100_000, 1_000_000))
    return _soaks(*stored, "counts", "counts --lines 200", "cameras_view", "notifications")


def _soaks(*commands: str) -> Iterator[Figure]:
    for command in commands:
        subprocess.run([sys.executable, "-m", *f"tests.soak.{command}".split()], check=True)
    yield from ()  # they print their own


def after_start(clip: Path, start: Path, works: Sequence[Work], rounds: int) -> list[float]:
    """Each work's milliseconds for each frame by which `clip` is longer than `start`."""
    with av.open(clip) as whole, av.open(start) as part:
        frames = whole.streams.video[0].frames - part.streams.video[0].frames
    for work in works:
        work(start)  # whatever only a first run has to do
    costs = [[(work(clip), work(start)) for work in works] for _ in range(rounds)]
    return (1000 * (np.min(costs, axis=0) @ [1, -1]) / frames).tolist()


def _cpu(work: Callable[..., object], *arguments: object) -> float:
    before = time.process_time()
    work(*arguments)
    return time.process_time() - before


def run(*arguments: object) -> float:
    """The CPU seconds of an edgewatch command, in this process."""
    before = time.process_time()
    with contextlib.redirect_stdout(io.StringIO()):
        if main(list(map(str, arguments))):
            raise RuntimeError(f"edgewatch {arguments[0]} failed")
    return time.process_time() - before


def _decode(path: Path) -> float:
    before = time.process_time()
    with av.open(path) as video:
        video.streams.video[0].codec_context.thread_count = 1
        for _ in video.decode(video=0):
            pass
    return time.process_time() - before


def _tenfold(bench: Bench, scene: str) -> Path:
    """A folder with each of the scene's ordinary clips ten times, once under its own name."""
    folder = bench.scratch / f"{scene}-tenfold"
    if not folder.exists():
        folder.mkdir()
        for clip in bench.clips(scene, "normal"):
            for prefix in ("", *"abcdefghi"):
                (folder / f"{prefix}{clip.name}").symlink_to(clip.path.absolute())
    return folder


def _dvr_scan() -> Work:
    """In an environment of its own, as it brings another OpenCV."""
    program = CACHE / "dvr-scan/bin/dvr-scan"
    if not program.exists():
        try:
            cost_of(sys.executable, "-m", "venv", CACHE / "dvr-scan")
            cost_of(program.with_name("pip"), "install", "dvr-scan")
        except RuntimeError as error:
            raise Missing(f"DVR-Scan could not be installed: {error}") from None
    return lambda path: cost_of(program, "-i", path, "-so", "-q").cpu_seconds
