"""Arming, disarming and snoozing from the page, and what is silenced now."""

import time
from typing import Any

import msgspec
from flask import Blueprint, Response, abort, jsonify, request

from edge.fleet.commands import Disarm, Silencing, Snooze
from edge_tools.fleet.roster import Device, Target
from edge_tools.hub.asking import CAMERA, Asker
from edge_tools.wording import length

FIRST_PROTOCOL = 2  # that can be silenced


def routes(asker: Asker) -> Blueprint:
    api = Blueprint("arming", __name__)

    @api.post(f"{CAMERA}/arming")
    def arming(device: str, camera: str) -> Response:
        target, command = Target(device, camera), msgspec.json.decode(request.data, type=Silencing)
        box = asker.device_of(target)
        if camera in box.states and box.states[camera].protocol < FIRST_PROTOCOL:
            abort(409, f"{device} needs a newer edgewatch for this, and is always armed.")
        asker.ask(target, command, *_words(command, target))
        return jsonify({})

    return api


def silenced(device: Device) -> list[dict[str, Any]]:
    """Its cameras that hold back some or all of their alerts, as it last reported."""
    age = max(time.time() - device.heard, 0.0)
    return [
        {
            "name": str(Target(device.name, name)),
            "arming": camera.arming,
            "snooze_seconds": camera.snooze_seconds and max(camera.snooze_seconds - age, 0.0),
            "off_schedule": camera.off_schedule,
        }
        for name, camera in (device.health.cameras if device.health else {}).items()
        if camera.arming != "armed" or camera.off_schedule
    ]


def _words(command: Silencing, target: Target) -> tuple[str, str, str]:
    """For the record: what was done, what was tried, and to what."""
    if isinstance(command, Snooze):
        return "snoozed", "tried to snooze", f"{target} for {length(command.seconds)}"
    verb = "disarm" if isinstance(command, Disarm) else "arm"
    return f"{verb}ed", f"tried to {verb}", str(target)
