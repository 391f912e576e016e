"""What updates and requests need of the service, which hands it over in these forms."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from edge.config.detect import Detect
from edge.config.schema import Config
from edge.core.worker import Worker
from edge.fleet.commands import Command
from edge.fleet.signing import verify
from edge.fleet.versions import Setup
from edge.mqtt.connection import Connection


class RunningCamera(Protocol):
    frame_seen: float  # when its latest frame came, by the monotonic clock

    @property
    def tampered(self) -> bool: ...

    def start_afresh(self) -> None:
        """On the loop: end every alert, tampering too, and forget what has been seen."""

    def swap(self, setup: Setup) -> None:
        """On the loop: go on with this. If it is unusable this raises, and nothing has changed."""

    def picture(self, side: int | None = None) -> tuple[bytes, Detect]:
        """The present view as a JPEG, and the settings that masked it. UserError if it has none.

        It is reduced to at most `side` pixels either way. Any thread may ask.
        """


@dataclass(frozen=True)
class Device:
    """The parts of the service that all cameras share."""

    config: Config
    state_dir: Path
    connection: Connection | None
    call_soon: Callable[[Callable[[], object]], None]  # runs a call on the analysis loop
    clip_path: Callable[[str], Path | None]  # of an alert's id, with the present masks applied
    clip_alerts: Callable[[], list[str]]  # the ids of all alerts that have a clip


@dataclass(frozen=True)
class Link:
    """One camera's access to the broker, the disk and the fleet's worker."""

    device: Device
    worker: Worker
    camera: str

    @property
    def folder(self) -> Path:
        return self.device.state_dir / "cameras" / self.camera

    def verify(
        self, payload: bytes, max_bytes: int, *, automatic: bool = False
    ) -> tuple[Command, bytes]:
        config = self.device.config
        return verify(
            payload, config.fleet.keys, config.device, self.camera, max_bytes, automatic=automatic
        )

    def publish(
        self, topic: Callable[[str, str], str], payload: bytes, *, retain: bool = False
    ) -> None:
        """Best effort: state is sent again at each connection, and a request can be repeated."""
        if connection := self.device.connection:
            own = topic(self.device.config.device, self.camera)
            connection.publish(own, payload, retain=retain)
