"""`edgewatchd` on a real RTSP stream, with a real broker."""

import contextlib
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import psutil

from benchmarks.bench import EDGEWATCH, Bench, Figure, cost_of, need
from tests.helpers import peers

RATE = 25  # frames a second of the stream
SETTLE_SECONDS = 5.0
WINDOW_SECONDS = 20.0
HEALTH_SECONDS = 10.0
CAMERAS = 8
STARTS = 3
MEMORY_SAMPLES = 51
MOTION = f"""\
width 640
height 360
framerate {RATE}
picture_output off
movie_output off
webcontrol_port 0
stream_port 0
log_level 6
"""


def cpu(bench: Bench) -> Iterator[Figure]:
    """CPU for each frame of a live 360p stream, beside Debian's motion on it at the same time."""
    need("motion")
    scene = bench.either("avenue")
    quiet = bench.sized(bench.empty("plaza"), 360, 40)
    for what, trained, clip, most in (
        (scene, scene, _busy(bench), 0.6),
        ("empty scene", "plaza", quiet, 0.5),
    ):
        with _site(bench, clip, trained) as site:
            ours, theirs, decoding = _beside_peers(site)
        yield Figure(what, ours, "ms", ("motion", theirs), most)
        yield Figure("receiving and decoding it alone", decoding, "ms", ("motion", theirs))


def memory(bench: Bench) -> Iterator[Figure]:
    """Resident memory with one 360p camera and with eight, and the frames that eight drop."""
    held = []
    with _site(bench, _busy(bench), bench.either("avenue")) as site:
        for cameras in (1, CAMERAS):
            with site.service(cameras) as service:
                time.sleep(WINDOW_SECONDS - HEALTH_SECONDS)
                held.append(_median_memory(psutil.Process(service.child.pid)))
                dropped = sum(camera["dropped_frames"] for camera in site.cameras())
    one, eight = (each.rss / 1e6 for each in held)
    yield Figure("one camera", one, "MB", most=190)
    yield Figure("of that, not pages of libraries' files", one - held[0].shared / 1e6, "MB")
    yield Figure("each further camera", (eight - one) / (CAMERAS - 1), "MB", most=10)
    yield Figure(f"frames dropped by {CAMERAS}", dropped, "", most=0)


def start_up(bench: Bench) -> Iterator[Figure]:
    """The median time to the first live frame analysed, with kernels cached, and to `--help`."""
    waits = []
    with _site(bench, _busy(bench), bench.either("avenue")) as site:
        for _ in range(STARTS):
            began = time.monotonic()
            with site.service(health_seconds=0.1):
                waits.append(time.monotonic() - began)
    yield Figure(
        "first frame, with the wait for a key frame", statistics.median(waits), "s", most=3
    )
    for program in (EDGEWATCH, EDGEWATCH.with_name("edgewatchd")):
        wait = statistics.median(cost_of(program, "--help").seconds for _ in range(STARTS))
        yield Figure(f"{program.name} --help", wait, "s", most=0.5)


class _Site:
    """A camera, a broker, and someone who listens."""

    def __init__(self, folder: Path, bundle: Path, stack: contextlib.ExitStack, clip: Path) -> None:
        self.folder, self._bundle = folder, bundle
        self._server = stack.enter_context(peers.RtspServer(folder / "rtsp"))
        self._broker = stack.enter_context(peers.Mosquitto(folder / "mosquitto"))
        self._listener = stack.enter_context(peers.Listener(self._broker.url))
        stack.enter_context(self._server.camera(clip))
        peers.wait_for(lambda: "is publishing" in self._server.log, "the camera")
        self.url = self._server.url()

    def cameras(self) -> list[dict[str, Any]]:
        return list(self._listener.health().get("cameras", {}).values())

    @contextlib.contextmanager
    def service(self, cameras: int = 1, health_seconds: float = HEALTH_SECONDS) -> Iterator[Any]:
        """`edgewatchd`, from when it reports that it is analysing every camera."""
        config = self.folder / "config.toml"
        camera = f'source = "{self.url}"\nbundle = "{self._bundle}"\n'
        tables = "".join(f"[cameras.c{number}]\n{camera}" for number in range(cameras))
        config.write_text(f"health_seconds = {health_seconds}\n{tables}")
        self._listener.messages.clear()
        with peers.edgewatchd(self.folder, "--config", config, "--broker", self._broker.url) as one:
            peers.wait_for(lambda: sum(c["analysed_fps"] > 0 for c in self.cameras()) == cameras)
            yield one


@contextlib.contextmanager
def _site(bench: Bench, clip: Path, scene: str) -> Iterator[_Site]:
    need("mediamtx", "mosquitto")
    bundle = bench.bundle(scene)
    cost_of(EDGEWATCH.with_name("edgewatchd"), "--compile", "--bundle", bundle)
    with contextlib.ExitStack() as stack:
        yield _Site(Path(tempfile.mkdtemp(dir=bench.scratch)), bundle, stack, clip)


def _beside_peers(site: _Site) -> list[float]:
    """Milliseconds of CPU for each frame: ours, motion's, and a bare decoder's."""
    settings = site.folder / "motion.conf"
    settings.write_text(f"{MOTION}netcam_url {site.url}\ntarget_dir {site.folder}\n")
    motion = peers.Process(["motion", "-n", "-c", settings], site.folder / "motion.log")
    decoder = peers.Process(
        [sys.executable, "-m", "benchmarks.decoder", site.url], site.folder / "decoder.log"
    )
    with motion, decoder, site.service() as service:
        peers.wait_for(lambda: ") connected" in motion.log, "motion to connect")
        peers.wait_for(lambda: "connected" in decoder.log, "the decoder to connect")
        time.sleep(SETTLE_SECONDS)
        programs = service, motion, decoder
        before = list(map(_cpu_seconds, programs))
        time.sleep(WINDOW_SECONDS)
        return [
            1000 * (_cpu_seconds(each) - earlier) / WINDOW_SECONDS / RATE
            for each, earlier in zip(programs, before, strict=True)
        ]


def _median_memory(process: psutil.Process) -> Any:
    """From one health report to the next, since each gives back what has been freed."""
    samples = []
    for _ in range(MEMORY_SAMPLES):
        samples.append(process.memory_info())
        time.sleep(HEALTH_SECONDS / MEMORY_SAMPLES)
    return statistics.median_high(samples)  # they sort by resident size


def _busy(bench: Bench) -> Path:
    return bench.busy(bench.either("avenue"), 360, 40)


def _cpu_seconds(process: Any) -> float:
    if not process.running:
        raise RuntimeError(f"{process.command[0]} ended: {process.log}")
    threads = Path(f"/proc/{process.child.pid}/task").glob("*/schedstat")
    # In nanoseconds. The usual figure has steps of 10 ms, which is 3% of a window's CPU.
    return sum(int(each.read_text().split()[0]) for each in threads) / 1e9
