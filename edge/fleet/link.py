"""What one camera's updates and requests both need of the service."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from edge.fleet.commands import Command
from edge.fleet.signing import verify
from edge.watcher import Watcher
from edge.worker import Worker

if TYPE_CHECKING:
    from edge.service import Service


class Link:
    def __init__(self, service: "Service", worker: Worker, camera: str) -> None:
        self.service, self.worker, self.camera = service, worker, camera
        self.folder = service.state_dir / "cameras" / camera

    @property
    def watcher(self) -> Watcher:
        return self.service.watchers[self.camera]

    def verify(self, payload: bytes, most_bytes: int) -> tuple[Command, bytes]:
        config = self.service.config
        return verify(payload, config.fleet.keys, config.device, self.camera, most_bytes)

    def publish(
        self, topic: Callable[[str, str], str], payload: bytes, *, retain: bool = False
    ) -> None:
        """Best effort: state is told again at each connection, and a request can be repeated."""
        if connection := self.service.connection:
            own = topic(self.service.config.device, self.camera)
            connection.publish(own, payload, retain=retain)
