"""The service: one loop that analyses every camera's frames, and the parts around it."""

import gc
import logging
import math
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue

from msgspec import structs

from edge.alerts.alert import Alert
from edge.alerts.lookback import snapshot_with_owner
from edge.alerts.snapshot import MAX_WIDTH, privacy_masks, remasked
from edge.capture.frame import Frame
from edge.capture.live import LiveReader, is_live
from edge.capture.reader import FileReader
from edge.config.camera import Camera
from edge.config.detect import Detect
from edge.config.schema import Config
from edge.core import clock
from edge.core.worker import Worker
from edge.errors import UserError
from edge.fleet.agent import Agent
from edge.fleet.link import Device
from edge.mqtt import store, topics
from edge.mqtt.connection import Connection
from edge.mqtt.delivery import Delivery
from edge.mqtt.messages import AlertMessage, CameraHealth, Phase
from edge.mqtt.shortening import health_within
from edge.pipeline import warm_up
from edge.service.clips import Clips, PendingClip
from edge.service.health import systemd
from edge.service.health.governor import Governor
from edge.service.health.report import Reporter
from edge.service.memory import release_memory
from edge.service.running import RunningFile
from edge.service.tamper_flag import TamperFlag
from edge.service.watcher import Watcher
from edge.vision.observer import RATE

BEAT_SECONDS = 1.0  # between rounds of housekeeping
TEND_BEATS = 5  # between looks at the outbox
MAX_CHORES = 64
HUNG_SECONDS = 300.0  # on one job; past it a worker counts as hung, and the watchdog goes unfed
STOP_SECONDS = 5.0  # for each step of a clean stop

log = logging.getLogger(__name__)


class Service:
    """Runs once. Other threads and signal handlers reach it through `call_soon` and `stop`."""

    def __init__(self, config: Config, state_dir: Path, earlier: "Service | None" = None) -> None:
        """It goes on with the streams of `earlier`, the service that a reload has stopped."""
        self.config, self.state_dir = config, state_dir
        self.problem: str | None = None  # one more sentence for the health report
        self.connection = connection_for(config)
        self.worker = Worker("worker", MAX_CHORES)
        self.clips = Clips(
            state_dir / "clips",
            config.storage,
            self._masks,
            lambda alert: self.delivery.camera_of(alert),
        )
        self.delivery: Delivery = (earlier.delivery.reloaded if earlier else Delivery)(
            config.device, state_dir / store.FILE, config.storage.outbox_mb, self.connection
        )
        self._calls: SimpleQueue[Callable[[], object]] = SimpleQueue()
        self._running_file = RunningFile(state_dir, config)
        self._governor = Governor(config.budget, RATE)
        self._reporter = Reporter(config, state_dir, self._governor)
        self._statuses: dict[str, tuple[str, str | None]] = {}
        self._news: list[object] = []
        self._report_at = time.monotonic() + config.health_seconds
        self._report_soon = self._stopping = False
        self.successor: Config | None = None  # what a reload goes on with
        device = Device(
            config, state_dir, self.connection, self._calls.put, self.clips.path, self.clips.alerts
        )
        self._agent = Agent(device, self.delivery)
        self.watchers = {name: self._watcher(name, each) for name, each in config.cameras.items()}
        for name, watcher in earlier.watchers.items() if earlier else ():
            if watcher.goes_on_as(config.cameras.get(name)):
                self.watchers[name].take_over(watcher)
        self.delivery.remask = lambda camera, stored: remasked(stored, self._masks(camera))

    def call_soon(self, call: Callable[[], object]) -> None:
        """Have the loop make this call between two frames."""
        self._calls.put(call)

    def report_health(self) -> None:
        """On the next beat, out of turn."""
        self._report_soon = True

    def stop(self, successor: Config | None = None) -> None:
        self._stopping, self.successor = True, successor
        self.call_soon(lambda: None)

    def run(self) -> None:
        """Until `stop`, or until every source is a file that has ended."""
        try:
            self._start()
            beats, beat_at = 0, time.monotonic() + min(BEAT_SECONDS, self.config.health_seconds)
            while not self._stopping:
                self._serve_until(beat_at)
                beats += 1
                self._beat(beats)
                beat_at = time.monotonic() + min(BEAT_SECONDS, self.config.health_seconds)
        finally:
            self._shut_down()

    def _watcher(self, name: str, camera: Camera) -> Watcher:
        reader = (LiveReader if is_live(camera.source) else FileReader)(
            name,
            camera,
            lambda: self.call_soon(self.watchers[name].step),
            self.clips.seconds,
        )
        flag = TamperFlag(self.state_dir / "tampered" / name, self.worker)
        return Watcher(reader, self._agent, self._raise, flag)

    def _start(self) -> None:
        if self.connection:
            self.connection.on_connect(self._connected)
            self.connection.start()
        else:
            log.warning("no broker is set: alerts are logged, and wait in the outbox")
        live = [each for each in self.watchers.values() if isinstance(each.reader, LiveReader)]
        for watcher in live:  # they connect meanwhile, but hand on nothing
            watcher.reader.thinner.min_gap = math.inf
            watcher.reader.start()
        for watcher in self.watchers.values():
            try:
                warm_up(watcher.pipeline.bundle, watcher.pipeline.settings)
            except Exception as error:  # real frames will fail likewise, and that is reported
                log.warning("%s: the trial run failed: %s", watcher.name, error)
        gc.collect()  # of the trial runs' pipelines
        release_memory()
        for watcher in self.watchers.values():
            watcher.set_rate(self._governor.limit)
            if watcher not in live:
                watcher.reader.start()
        self._reporter.start_measuring()
        systemd.notify("READY=1")
        log.info("%s is watching %s", self.config.device, ", ".join(self.watchers))

    def _serve_until(self, deadline: float) -> None:
        while not self._stopping and (seconds := deadline - time.monotonic()) > 0:
            try:
                self._calls.get(timeout=seconds)()
            except Empty:
                return
            except Exception:
                log.exception("a call on the loop failed")

    def _beat(self, number: int) -> None:
        now = time.monotonic()
        workers = self.worker, self.delivery.worker, self.clips.worker
        if max(worker.busy_seconds for worker in workers) < HUNG_SECONDS:
            systemd.notify("WATCHDOG=1")
        if number % TEND_BEATS == 0:
            self.delivery.tend()
        self.clips.cut(now)
        regular = now >= self._report_at
        if regular:
            self._report_at = now + self.config.health_seconds - BEAT_SECONDS / 2
        news: list[object] = [watcher.news for watcher in self.watchers.values()]
        if news != self._news:
            self._news = news
            self.report_health()
        if self._statuses_changed() or regular or self._report_soon:
            self._report(regular=regular)
        for watcher in self.watchers.values():
            watcher.set_rate(self._governor.limit)
        if all(watcher.reader.finished for watcher in self.watchers.values()):
            self.call_soon(self.stop)  # behind the frames that still wait

    def _raise(self, watcher: Watcher, alert: Alert, phase: Phase, frame: Frame | None) -> None:
        assert watcher.frame
        happened = alert.raised if alert.end is None else alert.end
        happened = watcher.frame.time if phase == "change" else happened
        ago = watcher.frame.time - happened + time.monotonic() - watcher.frame_seen
        bundle = watcher.pipeline.bundle
        message = AlertMessage(
            **structs.asdict(alert),
            device=self.config.device,
            camera=watcher.name,
            bundle=bundle.id if bundle else None,
            time=clock.now(seconds_ago=ago),
            phase=phase,
            epoch="",
            sequence=0,
        )
        self.delivery.send(message, self._illustrate(watcher, alert, frame) if frame else None)

    def _illustrate(self, watcher: Watcher, alert: Alert, frame: Frame) -> Callable[[], bytes]:
        """Begin the alert's clip, and give the function that makes its snapshot."""
        name, settings = watcher.name, watcher.pipeline.settings
        earlier, viewpoint = watcher.lookback.pictures(alert), watcher.pipeline.viewpoint
        if self.clips.seconds:
            excerpt, aligner = watcher.reader.preroll.excerpt(), watcher.pipeline.aligner
            present = watcher.lookback.present(frame, settings, viewpoint)
            self.clips.add(PendingClip(name, alert, settings, excerpt, present, earlier, aligner))
        small = frame.reduced(MAX_WIDTH)
        return partial(snapshot_with_owner, small, alert, settings, earlier, viewpoint)

    def _masks(self, camera: str | None) -> Detect:
        """The camera's present privacy masks and those of a reload; if unknown, every camera's."""
        coming = self.successor.cameras if self.successor else {}
        settings = [(name, each.pipeline.settings) for name, each in self.watchers.items()]
        settings += [(name, each.detect) for name, each in coming.items()]
        return privacy_masks(
            *(each for name, each in settings if name == camera or camera not in self.watchers)
        )

    def _statuses_changed(self) -> bool:
        before, self._statuses = self._statuses, {n: w.status for n, w in self.watchers.items()}
        for name, (state, problem) in self._statuses.items():
            if before.get(name) != (state, problem):
                level = logging.WARNING if problem else logging.INFO
                log.log(level, "%s is %s%s", name, state, f": {problem}" if problem else "")
        return before != self._statuses

    def _connected(self) -> None:
        assert self.connection
        self.connection.publish_state(topics.status(self.config.device), topics.ONLINE)
        self.report_health()

    def _report(self, *, regular: bool = False) -> None:
        self._report_soon = False
        cameras = {
            name: structs.replace(watcher.health(), lost_clips=self.clips.lost[name])
            for name, watcher in self.watchers.items()
        }
        self.worker.submit(partial(self._publish_health, cameras, regular))

    def _publish_health(self, cameras: dict[str, CameraHealth], regular: bool) -> None:
        outbox, problems = self.delivery.health().result()
        connection, device = self.connection, self.config.device
        problems += connection.problems() if connection else []
        connected = bool(connection and connection.connected)
        self._running_file.update(connected, problems, self.delivery.outbox_problem)
        problems += [self.problem] if self.problem else []
        problems += filter(None, [self.clips.problem])
        if regular:
            release_memory()
        health = self._reporter.report(cameras, outbox, problems, regular=regular)
        working = sum(camera.state == "ok" for camera in cameras.values())
        summary = "; ".join([f"{working} of {len(cameras)} cameras ok", *health.problems])
        systemd.notify(f"STATUS={' '.join(summary.split())}")
        if connection:
            topic = topics.health(device)
            connection.publish_state(topic, health_within(health, connection.room(topic)), qos=0)
            if regular and not connection.limits.retain:  # for subscribers that came later
                connection.publish_state(topics.status(device), topics.ONLINE)

    def _shut_down(self) -> None:
        systemd.notify("RELOADING=1" if self.successor else "STOPPING=1")
        successor = self.successor
        # Alerts stay open for the successor if it will end them on the same topics.
        cameras = successor.cameras if successor and _seat(successor) == _seat(self.config) else {}
        for name, watcher in self.watchers.items():
            watcher.reader.stop()
            if not watcher.goes_on_as(cameras.get(name)):
                watcher.finish()
        self._agent.close()
        self.clips.cut(math.inf)
        self.delivery.flush(STOP_SECONDS)
        self.clips.close(STOP_SECONDS)
        self._statuses_changed()
        self._report()
        self.worker.close(STOP_SECONDS)
        if self.connection:
            if not self.successor or _seat(self.successor) != _seat(self.config):
                status = topics.status(self.config.device)
                with suppress(UserError, TimeoutError):
                    self.connection.publish(status, topics.OFFLINE, retain=True).result(2)
            self.connection.close()
        if not self.successor:
            self.delivery.close(STOP_SECONDS)
        deadline = time.monotonic() + STOP_SECONDS
        for watcher in self.watchers.values():
            watcher.reader.join(max(deadline - time.monotonic(), 0))


def _seat(config: Config) -> tuple[str, str | None]:
    """Where a device's status stands. A reload that keeps it need not say `offline`."""
    return config.device, config.broker.url if config.broker else None


def connection_for(config: Config) -> Connection | None:
    """Not yet started. Raises UserError if a password or a certificate cannot be read."""
    will = topics.status(config.device), topics.OFFLINE
    client_id = f"edgewatch-{config.device}"
    return Connection(config.broker, client_id, will=will) if config.broker else None
