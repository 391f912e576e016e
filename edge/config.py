"""The configuration file. A relative path in it is taken from the file's own folder."""

import os
import re
import socket
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from msgspec import Meta, Struct, field, structs

from edge.address import Address
from edge.errors import UserError
from edge.grammar import compile_rules
from edge.settings import Detect
from edge.strict import convert, read_toml

VERSION = 1
LONE_CAMERA = "camera"
NAME = re.compile(r"\w[\w.-]{0,63}")  # safe as a level of a topic and as a file's name
BROKER_PORTS = {"mqtt": 1883, "mqtts": 8883}

Positive = Annotated[float, Meta(gt=0, le=1e6)]
PublicKey = Annotated[str, Meta(pattern=r"^ed25519:[A-Za-z0-9+/]{43}=\Z")]
PASSWORD_KEYS = {"password", "password_file", "password_credential"}


def check_name(name: str, of: str) -> None:
    """Raise ValueError unless `name` will do for a device or a camera."""
    if not NAME.fullmatch(name):
        raise ValueError(f"the {of} name {name!r} must be 1 to 64 letters, digits, '_', '-' or '.'")


class Login(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """Credentials. They are taken as written, and win over those in a URL."""

    username: str | None = None
    password: str | None = None
    password_file: Path | None = None
    password_credential: str | None = None  # the name given to systemd's LoadCredential=

    def __repr__(self) -> str:
        return f"{type(self).__name__}(...)"

    def moved(self, url: str | None, other: str) -> Self:
        """For use at the `other` address: kept only for the same host, and if that has no login."""
        if url and "://" in url and "://" in other:
            old, new = Address.parse(url), Address.parse(other)
            if new.username or old.host != new.host:
                return structs.replace(self, username=None, **dict.fromkeys(PASSWORD_KEYS))
        return self

    def _signed_in(self, url: str) -> Address:
        return Address.parse(url).signed_in(self.username, self._password())

    def _password(self) -> str | None:
        file = self.password_file
        if self.password_credential:
            if not (folder := os.environ.get("CREDENTIALS_DIRECTORY")):
                raise UserError(f"systemd has passed no credential {self.password_credential}")
            file = Path(folder, self.password_credential)
        return self.password if file is None else read_password(file)


def read_password(file: Path) -> str:
    try:
        return file.read_text(encoding="utf-8-sig").rstrip("\n")
    except OSError as error:
        raise UserError(f"cannot read the password file {file}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise UserError(f"the password file {file} is not UTF-8 text") from None


class Broker(Login, frozen=True, kw_only=True):
    url: str  # mqtt://HOST[:PORT], or mqtts:// for TLS
    ca_file: Path | None = None  # trusted in place of the system's store
    ca: str | None = None  # the same as PEM text, so that one file can set up a box
    cert_file: Path | None = None
    key_file: Path | None = None

    def __post_init__(self) -> None:
        scheme = self.url.strip().partition("://")[0].lower()
        if scheme not in BROKER_PORTS:
            raise ValueError("the broker's URL must start with mqtt:// or mqtts://")
        if scheme == "mqtt" and (self.ca_file or self.ca or self.cert_file):
            raise ValueError("certificates are given, so the URL must start with mqtts://")
        if self.key_file and not self.cert_file:
            raise ValueError("key_file needs cert_file")

    def address(self) -> Address:
        return self._signed_in(self.url)


class Camera(Login, frozen=True, kw_only=True):
    source: str = ""  # a workstation's file need not say
    bundle: Path | None = None
    transport: Literal["tcp", "udp"] = "tcp"  # RTSP only; UDP loses packets, and smears
    width: Annotated[int, Meta(ge=64, le=4096)] = 640  # these three are asked of USB and CSI
    height: Annotated[int, Meta(ge=64, le=4096, multiple_of=2)] = 360
    fps: Annotated[int, Meta(ge=1, le=120)] = 10
    detect: Detect = Detect()  # the file's [detect], with this camera's own laid over it

    def address(self) -> Address:
        return self._signed_in(self.source)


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
    recordings_mb: Annotated[float, Meta(ge=0, le=1e6)] = 500.0  # for all cameras; 0 keeps none
    home_assistant: bool = True  # announce the cameras to it


def _host_name() -> str:
    return re.sub(r"[^\w-]", "-", socket.gethostname().partition(".")[0]).strip("-") or "edgewatch"


class Config(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    version: int = VERSION
    device: str = field(default_factory=_host_name)
    identity: Path | None = None  # a file of this box's own keys, laid over these if it exists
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


def load_config(path: Path | str) -> Config:
    """Read and check the file. UserError names the file, the key and what would be right."""
    path = Path(path)
    table = read_toml(path)
    config = _convert(table, path)
    if config.identity and config.identity.exists():
        config = _convert(_overlay(table, read_toml(config.identity)), config.identity)
    return config


def _convert(table: dict[str, Any], path: Path) -> Config:
    folder = path.absolute().parent
    try:
        if isinstance(table.get("version"), int) and table["version"] > VERSION:
            raise UserError(f"version {table['version']} needs a newer edgewatch")
        convert(table, Config, folder)  # first as written, so that a fault is named where it is
        cameras = {
            name: _overlay({"detect": table.get("detect", {})}, own) | _file_source(own, folder)
            for name, own in table.get("cameras", {}).items()
        }
        config = convert(table | {"cameras": cameras}, Config, folder)
        for detect in [camera.detect for camera in config.cameras.values()] or [config.detect]:
            compile_rules(detect)
    except UserError as error:
        raise UserError(f"{path}: {error}") from None
    return config


def _file_source(camera: dict[str, Any], folder: Path) -> dict[str, str]:
    source = camera.get("source", "")
    return {"source": str(folder / source)} if source and ":" not in source else {}


def _overlay(under: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    """Tables merge key by key; any other value replaces the one beneath it."""
    if PASSWORD_KEYS & over.keys():  # three ways to say one thing
        under = {key: value for key, value in under.items() if key not in PASSWORD_KEYS}
    return under | {
        key: _overlay(under[key], value)
        if isinstance(value, dict) and isinstance(under.get(key), dict)
        else value
        for key, value in over.items()
    }
