"""Joins updates, requests, recordings and discovery to the service."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from edge.bundle import Bundle
from edge.capture.frame import Frame
from edge.fleet import home_assistant
from edge.fleet.commands import ShelfName
from edge.fleet.link import Link
from edge.fleet.requests import Requests
from edge.fleet.resending import answer_resend
from edge.fleet.shelves import Keeper, SamplingShelf, Shelf
from edge.fleet.updates import Updates
from edge.fleet.versions import Setup
from edge.mqtt import topics
from edge.mqtt.connection import Connection, Incoming
from edge.pipeline import Result
from edge.recording import Recording
from edge.settings import Detect
from edge.snapshot import blank
from edge.watcher import Hooks, Watcher
from edge.worker import Worker

if TYPE_CHECKING:
    from edge.service import Service

LESSON_SHARE = 0.2  # of a camera's budget; by default that is room for a thousand alerts or so
JOBS_A_CAMERA = 32
STOP_SECONDS = 5.0


class _Camera:
    def __init__(self, link: Link, configured: Setup, most_bytes: float) -> None:
        self._worker = link.worker
        self._shelves: dict[ShelfName, Shelf] = {
            "recordings": SamplingShelf(
                link.folder / "recordings", most_bytes * (1 - LESSON_SHARE)
            ),
            "lessons": Shelf(link.folder / "lessons", most_bytes * LESSON_SHARE),
        }
        self.keeper = Keeper(link.camera, self._keep)
        self.updates = Updates(link, configured)
        self.requests = Requests(link, self.keeper, self._shelves)

    def _keep(self, shelf: ShelfName, name: str, recording: Recording) -> None:
        self._worker.submit(partial(self._shelves[shelf].put, name, recording))


class Agent(Hooks):
    """It has a worker of its own, so that trying a bundle or a long pull holds up no alert."""

    def __init__(self, service: "Service") -> None:
        self._service = service
        self._worker = Worker("fleet worker", JOBS_A_CAMERA * max(len(service.config.cameras), 1))
        self._cameras: dict[str, _Camera] = {}
        if service.connection:
            self._listen(service.connection)

    def choose(
        self, name: str, bundle: Bundle | None, detect: Detect
    ) -> tuple[Bundle | None, Detect]:
        config = self._service.config
        most_bytes = config.fleet.recordings_mb * 1e6 / len(config.cameras)
        link = Link(self._service, self._worker, name)
        camera = self._cameras[name] = _Camera(link, Setup(bundle, detect), most_bytes)
        return camera.updates.setup.bundle, camera.updates.setup.detect

    def analysed(self, watcher: Watcher, frame: Frame, result: Result) -> None:
        camera, pipeline = self._cameras[watcher.name], watcher.pipeline
        if result.observation:
            camera.updates.stepped()
            camera.keeper.add(
                result.observation,
                lambda: blank(frame.colour().copy(), pipeline.settings),
                always=pipeline.bundle is None,
            )
        camera.keeper.follow(result.alerts)

    def restarted(self, watcher: Watcher) -> None:
        self._cameras[watcher.name].keeper.restart()

    def failed(self, watcher: Watcher, error: Exception) -> None:
        self._cameras[watcher.name].updates.failed(error)

    def stopping(self) -> None:
        for camera in self._cameras.values():
            camera.keeper.restart()
            self._worker.submit(camera.requests.save, always=True)
        self._worker.close(STOP_SECONDS)

    def _listen(self, connection: Connection) -> None:
        config = self._service.config

        def subscribe(topic: str, handler: Callable[[Incoming], object]) -> None:
            connection.subscribe(topic, lambda one: self._worker.submit(partial(handler, one)))

        subscribe(topics.update(config.device, "+"), self._command)
        subscribe(topics.request(config.device, "+"), self._command)
        subscribe(
            topics.resend(config.device),
            partial(answer_resend, connection, config.device, self._service.delivery.resend),
        )
        connection.on_connect(lambda: self._worker.submit(self._tell_states, always=True))
        if config.fleet.home_assistant:
            announce = partial(home_assistant.announce, connection, config.device, config.cameras)
            connection.on_connect(announce)
            subscribe(home_assistant.BIRTH, lambda one: one.payload == topics.ONLINE and announce())

    def _command(self, message: Incoming) -> None:
        *_, name, kind = message.topic.split("/")
        if camera := self._cameras.get(name):
            (camera.updates if kind == "update" else camera.requests).receive(message)

    def _tell_states(self) -> None:
        for camera in self._cameras.values():
            camera.updates.tell()
