"""Arming, disarming and snoozing from the page, and what is silenced now."""

import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import msgspec
from flask import Blueprint, Response, abort, g, jsonify, request

from edge.errors import UserError
from edge.fleet.commands import Disarm, Silencing, Snooze
from edge_tools.fleet.remote import Remote
from edge_tools.fleet.roster import Device, Roster, Target
from edge_tools.hub import activity
from edge_tools.hub.database import Database
from edge_tools.wording import length

MAX_WAITING = 2  # commands that wait for an answer: each holds one of the server's threads
FIRST_PROTOCOL = 2  # that can be silenced


def routes(
    database: Database, roster: Roster, remote: Callable[[Target], AbstractContextManager[Remote]]
) -> Blueprint:
    api = Blueprint("arming", __name__)
    waiting = threading.Semaphore(MAX_WAITING)

    @api.post("/api/cameras/<device>/<camera>/arming")
    def arming(device: str, camera: str) -> Response:
        target, command = Target(device, camera), msgspec.json.decode(request.data, type=Silencing)
        if not (box := roster.devices.get(device)) or camera not in box.cameras:
            abort(404, "The hub knows of no such camera.")
        if absence := box.absence():
            abort(409, f"{device} is {absence}.")
        if camera in box.states and box.states[camera].protocol < FIRST_PROTOCOL:
            abort(409, f"{device} needs a newer edgewatch for this, and is always armed.")
        if not waiting.acquire(blocking=False):
            abort(503, "Other cameras have yet to answer. Try again in a moment.")
        done, attempted, subject = _words(command, target)
        try:
            # Recorded first, so that nothing is silenced without a record.
            with database.writing() as sql:
                entry = activity.record(sql, g.user.name, attempted, subject)
            with remote(target) as asked:
                asked.ask(command)
        except UserError as error:
            abort(502, f"{error}.")
        finally:
            waiting.release()
        with database.writing() as sql:
            activity.amend(sql, entry, done)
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
