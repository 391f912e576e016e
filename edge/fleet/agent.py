"""Joins updates, requests, recordings, counts, arming and discovery to the service."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from edge.capture.frame import Frame
from edge.config.detect import Ignore
from edge.config.patch import masks
from edge.core.files import PRIVATE_FOLDER, make_private
from edge.core.worker import Worker
from edge.fleet import home_assistant
from edge.fleet.arming import Arming
from edge.fleet.collector import Collector
from edge.fleet.commands import StoreName
from edge.fleet.counts import Counts
from edge.fleet.link import Device, Link, RunningCamera
from edge.fleet.masks import Inheritance
from edge.fleet.moves import Moves
from edge.fleet.redaction import Redactor
from edge.fleet.requests import Requests
from edge.fleet.resending import answer_resend
from edge.fleet.stores import Stores
from edge.fleet.updates import Updates
from edge.fleet.versions import Setup
from edge.fleet.view import CameraView
from edge.formats.recording import VIEW_WIDTH, Recording
from edge.mqtt import topics
from edge.mqtt.connection import Connection, Incoming
from edge.mqtt.delivery import Delivery
from edge.pipeline import Pipeline, Result
from edge.vision.masks import Masks

JOBS_PER_CAMERA = 32
STOP_SECONDS = 5.0


class CameraAgent:
    """One camera's updates, requests and recordings. Its methods are called on the loop."""

    def __init__(
        self,
        link: Link,
        delivery: Delivery,
        camera: RunningCamera,
        configured: Setup,
        inherited: tuple[Ignore, ...],  # masks
    ) -> None:
        config = link.device.config
        max_bytes = config.fleet.recordings_mb * 1e6 / len(config.cameras)
        self._link, self._worker = link, link.worker
        self.arming, self.counts = Arming(link), Counts(link)
        stores = Stores(link.folder, max_bytes)
        self.sample, self._stores = stores.sample, stores.named
        self.collector = Collector(link.camera, self._keep, self.sample.stride)
        self._camera, self._redactor = camera, Redactor(link, delivery, self._stores)
        self.updates = Updates(link, self._swap, configured, inherited, stores.missed.reports)
        self.view = CameraView(link, self.updates.view, stores.clear)
        moves = Moves(link, camera, self.view, self.updates, stores.clear)
        self.requests = Requests(
            link, camera, self.collector, stores, self._redactor, self.updates, self.arming, moves
        )
        self._lines = self.updates.setup.detect.lines or ()
        self.counts.watch(self._lines)
        self._redactor.apply(self.updates.setup.detect)

    def analysed(self, pipeline: Pipeline, frame: Frame, result: Result) -> None:
        if result.observation:
            self.counts.add(result.crossings, blind=pipeline.tamper.tampered)
            self.updates.stepped(result.observation)
            self.view.save()
            if not (observation := self.view.recordable(result.observation)):
                self.collector.restart()
                return
            viewpoint, settings = pipeline.viewpoint, pipeline.settings
            self.collector.add(
                observation,
                lambda: viewpoint.realign(frame.reduced(VIEW_WIDTH).colour(), Masks.of(settings)),
                untrained=pipeline.bundle is None,
            )
        if result.alerts:
            self.collector.follow(result.alerts, pipeline.viewpoint.pose)

    def restarted(self) -> None:
        """The stream broke off, or the pipeline was replaced."""
        self.counts.flush()
        self.collector.restart()

    def failed(self, error: Exception) -> None:
        """The pipeline has raised."""
        self.updates.failed(error)

    def publish_state(self) -> None:
        """On the worker, at each connection."""
        self.updates.publish_state()
        self.counts.publish()
        self._redactor.clear_retained_snapshot()

    def announce(self) -> None:
        """Tell Home Assistant of the camera. Any thread may call this."""
        config, connection = self._link.device.config, self._link.device.connection
        if connection and config.fleet.home_assistant:
            entities = self._lines, self.counts.latest.totals, config.fleet.unsigned_arming
            home_assistant.announce(connection, config.device, self._link.camera, *entities)

    def _swap(self, setup: Setup) -> None:
        self._camera.swap(setup)
        if (lines := setup.detect.lines or ()) != self._lines:
            self._lines = lines
            self.counts.watch(lines)
            self.announce()
        if masks(setup.detect) != masks(self.updates.setup.detect):
            self.collector.restart()  # what it holds is stored, and so is redacted with the rest
            self._worker.submit(partial(self._redactor.apply, setup.detect), always=True)

    def _keep(self, store: StoreName, name: str, recording: Recording) -> None:
        rolling = store == "recordings" and not self.collector.eager
        put = self.sample.renew if rolling else self._stores[store].put
        self._worker.submit(partial(put, name, recording))


class Agent:
    """It has a worker of its own, so that trying a bundle or a long pull holds up no alert."""

    def __init__(self, device: Device, delivery: Delivery) -> None:
        self._device, self._delivery = device, delivery
        self._worker = Worker("fleet worker", JOBS_PER_CAMERA * max(len(device.config.cameras), 1))
        self._cameras: dict[str, CameraAgent] = {}
        sources = {name: camera.source for name, camera in device.config.cameras.items()}
        _make_state_private(device.state_dir)
        self._inheritance = Inheritance(device.state_dir / "cameras", sources)
        if device.connection:
            self._listen(device.connection)

    def add(self, name: str, camera: RunningCamera, configured: Setup) -> CameraAgent:
        """Take on a camera. It is to start with the result's `updates.setup`."""
        link = Link(self._device, self._worker, name)
        self._cameras[name] = CameraAgent(
            link, self._delivery, camera, configured, self._inheritance.masks[name]
        )
        if len(self._cameras) == len(self._device.config.cameras):
            self._inheritance.finish()
        return self._cameras[name]

    def close(self) -> None:
        """Call while the connection is still there."""
        for camera in self._cameras.values():
            camera.restarted()
            camera.requests.live.lease(0)
            self._worker.submit(camera.requests.save, always=True)
        self._worker.close(STOP_SECONDS)

    def _listen(self, connection: Connection) -> None:
        config = self._device.config

        def subscribe(topic: str, handler: Callable[[Incoming], object]) -> None:
            connection.subscribe(topic, lambda one: self._worker.submit(partial(handler, one)))

        subscribe(topics.update(config.device, "+"), self._command)
        subscribe(topics.request(config.device, "+"), self._command)
        subscribe(
            topics.resend(config.device),
            partial(answer_resend, connection, config.device, self._delivery.resend),
        )
        connection.on_connect(lambda: self._worker.submit(self._publish_states, always=True))
        if config.fleet.unsigned_arming:
            subscribe(topics.arming(config.device, "+"), self._unsigned_arming)
        if config.fleet.home_assistant:
            connection.on_connect(self._announce)
            subscribe(home_assistant.BIRTH, self._home_assistant_status)

    def _home_assistant_status(self, message: Incoming) -> None:
        if message.payload == topics.ONLINE:
            self._announce()

    def _announce(self) -> None:
        for camera in self._cameras.values():
            camera.announce()

    def _unsigned_arming(self, message: Incoming) -> None:
        if camera := self._cameras.get(message.topic.split("/")[-2]):
            camera.arming.receive_unsigned(message)

    def _command(self, message: Incoming) -> None:
        *_, name, kind = message.topic.split("/")
        if camera := self._cameras.get(name):
            (camera.updates if kind == "update" else camera.requests).receive(message)

    def _publish_states(self) -> None:
        for camera in self._cameras.values():
            camera.publish_state()


def _make_state_private(folder: Path) -> None:
    """For files that an earlier version wrote. The folder may hold other people's too."""
    with suppress(OSError):
        (folder / "cameras").mkdir(PRIVATE_FOLDER)
    for pattern in ("outbox.*", "clips", "clips/*", "cameras", "cameras/**/*"):
        make_private(folder.glob(pattern))
