"""The fleet as the broker reports it, and what is wrong with each device."""

import difflib
import fnmatch
import math
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec import structs

from edge.errors import UserError
from edge.fleet.commands import State
from edge.mqtt import topics
from edge.mqtt.connection import Incoming
from edge.mqtt.messages import CameraHealth, Health, decode

FILTERS = (topics.status("+"), topics.health("+"), topics.state("+", "+"))
MAX_BYTES = 1 << 20  # of one message; a state holds a camera's areas
# Intervals with no report, 48 s by default. The last will of a box that hangs comes later than
# that, and a broker that crashed sends none.
SILENT_REPORTS = 1.6
MIN_SILENCE = 30.0  # seconds
MAX_CLOCK_ERROR = 300.0  # seconds by which a device's clock may differ from ours unremarked
REPORT_SLACK = 1.2  # times a device's interval: how long its next report is waited for
MAX_WAIT = 120.0  # seconds, likewise


class Target(NamedTuple):
    device: str
    camera: str

    def __str__(self) -> str:
        return f"{self.device}/{self.camera}"


@dataclass
class Device:
    name: str
    online: bool = False
    health: Health | None = None
    heard: float = 0.0  # when that came, in Unix time
    states: dict[str, State] = field(default_factory=dict)  # by camera
    clock_error: float = 0.0  # seconds by which its clock is behind ours, as far as is known
    # An old report of unknown age may come from a slow clock. Until this time, by the monotonic
    # clock, a new one may yet show that the device is not silent.
    doubt_until: float = 0.0

    @property
    def cameras(self) -> list[str]:
        """From health if there is any, since a removed camera leaves its state on the broker."""
        return list(self.health.cameras if self.health else self.states)

    def absence(self) -> str | None:
        """Why nothing that the device last said can be relied on, if that is so."""
        if not self.health:
            return None if self.online else "offline"
        quiet = time.time() - self.heard
        if not self.online:
            return f"offline, last heard {_duration(quiet)} ago"
        return f"silent for {_duration(quiet)}" if self._overdue and not self.in_doubt else None

    @property
    def in_doubt(self) -> bool:
        """Whether it is either silent or has a slow clock, and its next report will tell."""
        return self.online and self._overdue and time.monotonic() < self.doubt_until

    @property
    def _overdue(self) -> bool:
        interval = self.health.interval if self.health else math.inf
        return time.time() - self.heard > max(SILENT_REPORTS * interval, MIN_SILENCE)

    def take_health(self, health: Health, message: Incoming) -> None:
        if health.cpu_percent == 0 and health.uptime < health.interval:
            health = structs.replace(health, cpu_percent=None)  # older boxes' "not measured yet"
        if message.retained and health == self.health:  # seen before a reconnection
            return
        self.health, self.doubt_until = health, 0.0
        by_device, age = health.time.timestamp(), message.age if message.retained else 0.0
        if age is None:
            self.heard = min(by_device, message.received)
            self.doubt_until = time.monotonic() + min(REPORT_SLACK * health.interval + 1, MAX_WAIT)
        else:
            self.heard = message.received - age
            if age < MAX_CLOCK_ERROR:  # a longer one may span a step of the broker's clock
                self.clock_error = self.heard - by_device

    def problems(self) -> list[str]:
        if absence := self.absence():
            return [absence]
        found = list(self.health.problems) if self.health else []
        if abs(self.clock_error) > MAX_CLOCK_ERROR:
            way = "behind" if self.clock_error > 0 else "ahead of"
            found.append(f"its clock is {_duration(abs(self.clock_error))} {way} this computer's")
        return found

    def figures(self) -> list[str]:
        if not (health := self.health) or self.absence():
            return []
        about = "about " if health.watts_estimated else ""
        return [
            *([] if health.cpu_percent is None else [f"CPU {health.cpu_percent:.0f}%"]),
            *([] if health.watts is None else [f"{about}{health.watts:.1f} W"]),
            *([] if health.celsius is None else [f"{health.celsius:.0f} °C"]),
            f"{health.memory_mb:.0f} MB",
            *([f"{health.outbox.depth} waiting"] if health.outbox.depth else []),
        ]

    def camera_row(self, name: str) -> dict[str, str]:
        """One camera in words, for a table."""
        health = self.health.cameras[name] if self.health else None
        state = self.states.get(name, State())
        row = {"name": name, "state": "unknown", "fps": "", "update": ""}
        row["bundle"] = (
            state.bundle if name in self.states else health and health.bundle
        ) or "none"
        if health and not self.absence():
            lost = health.state == "ok" and not health.view_known
            row["state"] = "view not recognised" if lost else health.state
            row["state"] += "".join(f", {each}" for each in _view_words(health))
            row["state"] += "" if health.arming == "armed" else f", {health.arming}"
            row["fps"] = f"{health.fps:.1f}"
        if outcome := state.refused or state.accepted:
            row["update"] = outcome.words()
        return row


class Roster:
    def __init__(self, names: Iterable[str] = ()) -> None:
        self.devices = {name: Device(name) for name in names}

    def take(self, message: Incoming) -> Device | None:
        """Learn from a message on one of FILTERS. Gives its device, or None if it is forgotten."""
        _, name, *camera, kind = message.topic.split("/")
        if len(message.payload) > MAX_BYTES:
            raise UserError("an oversized message")
        if not message.payload:
            if kind == "status":
                self.devices.pop(name, None)
            return self.devices.get(name)
        device = self.devices.get(name) or Device(name)
        if kind == "status":
            device.online = message.payload == topics.ONLINE
        elif kind == "health":
            device.take_health(decode(message.payload, Health), message)
        else:
            device.states = device.states | {camera[0]: decode(message.payload, State)}
        self.devices[name] = device
        return device

    def resolve_doubts(self) -> None:
        """Wait for the next report of each device that only seems silent, or until it is due."""
        while any(device.in_doubt for device in self.sorted()):
            time.sleep(0.05)

    def sorted(self) -> list[Device]:
        return sorted(self.devices.copy().values(), key=lambda device: device.name)

    def targets(self) -> list[Target]:
        return [Target(each.name, camera) for each in self.sorted() for camera in each.cameras]

    def find(self, patterns: Iterable[str]) -> list[Target]:
        """The cameras meant by DEVICE/CAMERA or DEVICE, in which * stands for anything."""
        known = {str(target): target for target in self.targets()}
        found: dict[Target, None] = {}
        for pattern in patterns:
            names = fnmatch.filter(known, full_pattern(pattern))
            if not names:
                near = difflib.get_close_matches(pattern, [*known, *self.devices], n=1)
                hint = f"did you mean {near[0]}?" if near else "edgewatch devices lists them"
                raise UserError(f"the broker knows of no camera {pattern}; {hint}")
            found |= dict.fromkeys(known[name] for name in names)
        return list(found)

    def find_online(self, pattern: str) -> Target:
        """The one camera that is meant, if it can be asked now."""
        target, *others = found = self.find([pattern])
        if others:
            raise UserError(f"name one camera: {', '.join(map(str, found[:10]))}")
        if not self.devices[target.device].online:
            raise UserError(f"{target.device} is offline")
        return target


def _view_words(health: CameraHealth) -> Iterator[str]:
    if moved := health.realigned:
        across = f"{abs(moved.right):.0%} {'right' if moved.right > 0 else 'left'}"
        down = f"{abs(moved.down):.0%} {'down' if moved.down > 0 else 'up'}"
        zoom = f"{abs(moved.zoom):.0%} {'larger' if moved.zoom > 0 else 'smaller'}"
        parts = across, down, f"{abs(moved.degrees):.0f}°", zoom
        yield f"realigned ({', '.join(part for part in parts if not part.startswith('0'))})"
    if health.relearning:
        yield "relearning its view"
    if not health.masks_confirmed:
        yield "masks not confirmed"


def full_pattern(pattern: str) -> str:
    return pattern if "/" in pattern else f"{pattern}/*"


def _duration(seconds: float) -> str:
    for unit, size in (("days", 86_400), ("hours", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{seconds:.0f} s"
