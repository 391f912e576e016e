"""Shorter forms of messages, for brokers that take only small packets."""

import msgspec
from msgspec import structs

from edge.mqtt.messages import AlertMessage, CameraHealth, Health, decode, encode


def alert_without_trail(payload: bytes) -> bytes:
    return encode(structs.replace(decode(payload, AlertMessage), trail=()))


def health_within(health: Health, max_bytes: int) -> bytes:
    """Leaves out the cameras' figures, then the cameras, then the last problems, until it fits."""
    if len(payload := encode(health)) <= max_bytes:
        return payload
    fields = msgspec.to_builtins(health)
    problems = [*health.problems, f"health is shortened: the broker takes {max_bytes} bytes"]
    states = {name: _essentials(camera) for name, camera in health.cameras.items()}
    forms = [(states, problems), *(({}, problems[:n]) for n in range(len(problems), 0, -1))]
    for cameras, kept in forms:
        payload = msgspec.json.encode(fields | {"cameras": cameras, "problems": kept})
        if len(payload) <= max_bytes:
            break
    return payload


def _essentials(camera: CameraHealth) -> dict[str, object]:
    """Its state, and what silences it."""
    silenced = camera.arming != "armed" or camera.off_schedule
    names = ("state", "arming", "snooze_seconds", "off_schedule") if silenced else ("state",)
    return {name: getattr(camera, name) for name in names}
