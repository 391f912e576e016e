"""The top level of the configuration, and its smaller tables."""

import re
import socket
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct, field

from edge.config.broker import Broker
from edge.config.camera import Camera
from edge.config.detect import Detect
from edge.config.names import check_name
from edge.errors import UserError

VERSION = 1
LONE_CAMERA = "camera"

Positive = Annotated[float, Meta(gt=0, le=1e6)]
PublicKey = Annotated[str, Meta(pattern=r"^ed25519:[A-Za-z0-9+/]{43}=\Z")]


class Storage(Struct, frozen=True, forbid_unknown_fields=True):
    outbox_mb: Positive = 100.0
    clips_mb: Annotated[float, Meta(ge=0, le=1e6)] = 500.0  # 0 keeps no clips
    clip_seconds: Annotated[float, Meta(ge=1, le=30)] = 5.0  # before the alert, and again after


class Budget(Struct, frozen=True, forbid_unknown_fields=True):
    """Over any of these, the service analyses fewer frames."""

    cpu_percent: Positive | None = None  # of one core
    watts: Positive | None = None
    celsius: Positive | None = None


class Power(Struct, frozen=True, forbid_unknown_fields=True):
    """The board's draw, for the estimate where it has no sensor. The defaults suit a mini PC."""

    idle_watts: Positive = 8.0
    busy_watts: Positive = 25.0  # with all cores at work


class Fleet(Struct, frozen=True, forbid_unknown_fields=True):
    """Who may update this device, and what it keeps for training."""

    keys: tuple[PublicKey, ...] = ()  # as `edgewatch keygen` prints them
    recordings_mb: Annotated[float, Meta(ge=0, le=1e6)] = 750.0  # for all cameras; 0 keeps none
    automatic_training: bool = False  # the hub may train the cameras that have no bundle yet
    home_assistant: bool = True  # announce the cameras to it
    unsigned_arming: bool = False  # obey whoever the broker lets write to a camera's arming topic


def _host_name() -> str:
    return re.sub(r"[^\w-]", "-", socket.gethostname().partition(".")[0]).strip("-") or "edgewatch"


class Config(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    version: int = VERSION
    device: str = field(default_factory=_host_name)
    identity: Path | None = None  # a file of this box's own keys, laid over these if it exists
    replace_cameras: bool = False  # in that file: its cameras are the only ones
    state_dir: Path | None = None
    health_seconds: Annotated[float, Meta(ge=0.1, le=3600)] = 30.0
    broker: Broker | None = None
    detect: Detect = Detect()
    cameras: Annotated[dict[str, Camera], Meta(max_length=64)] = {}
    storage: Storage = Storage()
    budget: Budget = Budget()
    power: Power = Power()
    fleet: Fleet = Fleet()

    def __post_init__(self) -> None:
        check_name(self.device, "device")
        for name in self.cameras:
            check_name(name, "camera")

    def pick(self, camera: str | None) -> str:
        """The name that `--camera` means: the one given, or else that of the only camera."""
        names = list(self.cameras) or [LONE_CAMERA]
        if camera is None and len(names) > 1:
            raise UserError(f"choose a camera with --camera: {', '.join(names)}")
        if camera is not None and self.cameras and camera not in names:
            raise UserError(f"no camera is named {camera}; there is {', '.join(names)}")
        return camera or names[0]

    def camera(self, name: str | None) -> Camera:
        return self.cameras.get(self.pick(name)) or Camera(detect=self.detect)

    def detect_for(self, camera: str | None) -> Detect:
        if camera is None and all(each.detect == self.detect for each in self.cameras.values()):
            return self.detect
        return self.camera(camera).detect
