"""How long the service's main loop is kept from the next frame by all else that it does."""

import contextlib
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import psutil

from benchmarks.bench import EDGEWATCH, Bench, Figure, cost_of, fill_store, need, size_of
from benchmarks.features import MASK, MAX_LINES, MAX_RULES, rules_and_lines
from edge.fleet.commands import Watch
from edge_tools.fleet.remote import Remote
from edge_tools.fleet.roster import Target
from tests.helpers import fleet, peers

MAX_PAUSE_MS = 50
CLIPS = 3  # that are made at once, by as many rules that everything meets
LIVE_PICTURES = 8
HEALTH_SECONDS = 2


def pauses(bench: Bench) -> Iterator[Figure]:
    """The main loop's longest pause, less its time without a core, beside the whole pause."""
    need("mediamtx", "mosquitto", "openssl")
    # Each has its picture's height, its stored recordings, and the rules and lines of its push.
    for scene, height, seconds, stored, rules, lines in (
        (bench.either("avenue"), 360, 40, 30, 2, 1),
        (bench.either("motorway"), 1080, 12, 300, MAX_RULES - 2 * CLIPS, MAX_LINES),
    ):
        clip = bench.busy(scene, height, seconds)
        with contextlib.ExitStack() as stack:
            box = _Box(Path(tempfile.mkdtemp(dir=bench.scratch)), clip, stored, stack)
            settings = box.folder / "settings.toml"
            settings.write_text(_alert_on_all("pushed") + rules_and_lines(rules, lines) + MASK)
            box.do("clips", box.film)
            box.do("live view", box.watch)
            box.do(f"pull of {stored}", box.command, "pull", "-o", box.folder / "pulled")
            box.do("push of a bundle", box.command, "push", "--bundle", bench.bundle(scene))
            box.do(f"push of a mask, {rules} rules", box.command, "push", "--config", settings)
            box.do("masked clips", box.film)
            time.sleep(2 * HEALTH_SECONDS)  # memory is given back with each report
            megabytes = psutil.Process(box.service.child.pid).memory_info().rss / 1e6
            for what, own, whole in box.longest_pauses():
                note = f"{whole:.0f} ms in all"
                yield Figure(f"{size_of(clip)}, {what}", own, "ms", most=MAX_PAUSE_MS, note=note)
            yield Figure(f"{size_of(clip)}, memory after all that", megabytes, "MB")


def _alert_on_all(name: str) -> str:
    return "".join(f'detect.rules.{name}{number} = "any any"\n' for number in range(CLIPS))


class _Box:
    """The probed service on an RTSP camera, at a site with keys and TLS."""

    def __init__(self, folder: Path, clip: Path, stored: int, stack: contextlib.ExitStack) -> None:
        self.folder, self._answers = folder, folder / "answers"
        self._spans: dict[str, tuple[float, float]] = {}
        self._site = stack.enter_context(fleet.Site(folder / "site"))
        server = stack.enter_context(peers.RtspServer(folder / "rtsp"))
        stack.enter_context(server.camera(clip))
        self._heard = stack.enter_context(peers.Listener(self._site.login("operator")))
        self.service = service = fleet.Box(self._site, folder / "box", server.url())
        probe = [sys.executable, "-m", "benchmarks.probe", str(self._answers)]
        service.command = probe + service.command[service.command.index("--config") :]
        service.config.write_text(
            f'identity = "{service.identity}"\nhealth_seconds = {HEALTH_SECONDS}\n'
            f'{_alert_on_all("own")}[cameras.yard]\nsource = "{server.url()}"\n'
        )
        fill_store(service.state, "yard", clip, stored)
        stack.enter_context(service)
        peers.wait_for(lambda: "yard is ok" in service.log, "the first frame")

    def do(self, what: str, work: Callable[..., None], *arguments: object) -> None:
        began = time.monotonic()
        work(*arguments)
        self._spans[what] = began, time.monotonic()

    def film(self) -> None:
        """Wait for some more clips. Each has the masks that are set when it is written."""

        def written() -> int:
            return len(list(self.service.state.glob("clips/[0-9]*.mp4")))

        before = written()
        peers.wait_for(lambda: written() >= before + CLIPS, "clips")

    def watch(self) -> None:
        remote = Remote(self._heard.connection, self._site.key, Target("gate", "yard"))
        remote.ask(Watch(60))
        peers.wait_for(lambda: len(self._heard.payloads("/live")) >= LIVE_PICTURES, "pictures")
        remote.ask(Watch(0))

    def command(self, name: str, *options: object) -> None:
        cost_of(EDGEWATCH, name, "gate", *options, "--home", self._site.home.folder)

    def longest_pauses(self) -> Iterator[tuple[str, float, float]]:
        """Stop the service. For each thing done: the milliseconds of its own, and the whole."""
        self.service.stop()
        times, whole, own = np.loadtxt(self._answers).T
        for what, (began, ended) in self._spans.items():
            during = (began <= times) & (times - whole <= ended)
            yield what, 1000 * own[during].max(), 1000 * whole[during].max()
