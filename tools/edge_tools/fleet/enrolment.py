"""A new box's identity: its password for the broker, and the file that it reads at first boot."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from edge.config.broker import Broker
from edge.config.names import check_name
from edge.config.schema import LONE_CAMERA, Config
from edge.config.strict import convert
from edge.errors import UserError
from edge_tools.broker.access import new_password, password_hash
from edge_tools.broker.certificates import without_keys
from edge_tools.broker.site import CONTROL_PORT, DEVICE_PORT
from edge_tools.fleet.home import write_secret

IDENTITY_FILE = "edgewatch-identity.toml"
RESERVED = ("operator", "hub", "homeassistant")  # the broker's ACL gives these more than a device
DEVICE_PORTS = {CONTROL_PORT: DEVICE_PORT}


@dataclass(frozen=True)
class NewBox:
    name: str
    broker: Broker  # its URL and certificate; the box gets a login of its own
    keys: Sequence[str]
    cameras: Mapping[str, str] = field(default_factory=dict)  # sources by name
    automatic: bool = True  # the hub may train its cameras


def enrol(box: NewBox, identity: Path, passwords: Path | None = None) -> str:
    """Write the box's `identity` file, and give its line of Mosquitto's password file.

    The line is also added to `passwords`, if that is given.
    """
    name, password = box.name, new_password()
    _check(name)
    cameras = {camera: {"source": source} for camera, source in box.cameras.items()}
    convert({"fleet": {"keys": list(box.keys)}, "cameras": cameras}, Config, Path())
    line = f"{name}:{password_hash(password)}"
    text = _identity(box, password).encode()
    if passwords is None:
        write_secret(identity, text)
        return line
    # In place, to keep its owner and mode.
    with passwords.open("r+", encoding="utf-8", errors="replace") as file:
        known = file.read()
        if any(entry.partition(":")[0] == name for entry in known.splitlines()):
            raise UserError(
                f"{name} is enrolled already. To change its cameras, edit its {IDENTITY_FILE}; "
                f"to enrol it anew, delete that file and its line in {passwords}"
            )
        write_secret(identity, text)
        file.write(("\n" if known[-1:] not in "\n" else "") + line + "\n")
    return line


def device_url(broker: Broker) -> str:
    """Where a box reaches the operator's broker. It has none of the operator's credentials."""
    address = broker.address()
    port = address.port and DEVICE_PORTS.get(address.port, address.port)
    return f"{replace(address, port=port)}{address.path if address.scheme.startswith('ws') else ''}"


def named_sources(options: Sequence[str]) -> dict[str, str]:
    """From NAME=SOURCE, or SOURCE alone for a lone camera."""
    cameras: dict[str, str] = {}
    for option in options:
        named = re.fullmatch(r"([^=:/]*)=(.*)", option, re.DOTALL)
        name, source = named.groups() if named else (LONE_CAMERA, option)
        if name in cameras:
            raise UserError(f"two cameras are named {name}: write each as --camera NAME=SOURCE")
        if not (source and source.isprintable()):
            raise UserError(f"the source of camera {name} is empty or has control characters")
        cameras[name] = source if ":" in source else str(Path(source).absolute())
    return cameras


def _check(name: str) -> None:
    try:
        check_name(name, "device")
    except ValueError as error:
        raise UserError(str(error)) from None
    if name in RESERVED:
        raise UserError(f"{name} is not for a device: the broker gives that user further rights")
    if not re.fullmatch(r"[\w-]+", name, re.ASCII):
        raise UserError("keep the name to A-Z, a-z, 0-9, '_' and '-': Home Assistant takes no more")


def _identity(box: NewBox, password: str) -> str:
    broker = box.broker
    ca = broker.ca_file.read_text("utf-8", "replace") if broker.ca_file else broker.ca
    if ca and not without_keys(ca):
        raise UserError(f"{broker.ca_file or 'ca'} holds no certificate in PEM form")
    lines = [
        "# Put this file on the box's boot partition. It holds the box's password.",
        f'device = "{box.name}"',
        *(["replace_cameras = true"] if box.cameras else []),
        "",
        "[broker]",
        f"url = {_quoted(device_url(broker))}",
        f'username = "{box.name}"',
        f'password = "{password}"',
        *([f"ca = '''\n{without_keys(ca)}'''"] if ca else []),
        "",
        "[fleet]",
        f"keys = {json.dumps(list(box.keys))}",
        *(["automatic_training = true"] if box.automatic else []),
    ]
    for name, source in box.cameras.items():
        lines += ["", f"[cameras.{_quoted(name)}]", f"source = {_quoted(source)}"]
    return "\n".join(lines) + "\n"


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)  # TOML has no escapes for surrogate pairs
