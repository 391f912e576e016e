"""Sending a camera a request on behalf of the page's user, and keeping a record of it."""

import threading

from flask import abort, g

from edge.errors import UserError
from edge.fleet.commands import Request
from edge_tools.fleet.remote import OpenRemote
from edge_tools.fleet.roster import Device, Roster, Target
from edge_tools.hub import activity
from edge_tools.hub.database import Database

CAMERA = "/api/cameras/<device>/<camera>"  # how the route of each request about one begins
MAX_WAITING = 2  # requests that wait for an answer


class Slots:
    """Refuses a `with` past `most` at a time, since each wait holds one of the server's threads."""

    def __init__(self, most: int, busy: str) -> None:
        self._free, self._busy = threading.Semaphore(most), busy

    def __enter__(self) -> None:
        if not self._free.acquire(blocking=False):
            abort(503, f"{self._busy} Try again in a moment.")

    def __exit__(self, *_: object) -> None:
        self._free.release()


def known_device(roster: Roster, target: Target) -> Device:
    device = roster.devices.get(target.device)
    if not device or target.camera not in device.cameras:
        abort(404, "The hub knows of no such camera.")
    return device


class Asker:
    """Its methods end the HTTP request with a sentence if they cannot go on."""

    def __init__(
        self,
        database: Database,
        roster: Roster,
        remote: OpenRemote,
    ) -> None:
        self._database, self._roster, self._remote = database, roster, remote
        self._waiting = Slots(MAX_WAITING, "Other cameras have yet to answer.")

    def device_of(self, target: Target) -> Device:
        """The camera's device, if it can be asked now."""
        device = known_device(self._roster, target)
        if absence := device.absence():
            abort(409, f"{device.name} is {absence}.")
        return device

    def ask(self, target: Target, request: Request, done: str, tried: str, subject: str) -> None:
        """The record says `tried` until the camera has obeyed, so nothing happens without one."""
        try:
            with self._waiting:
                with self._database.writing() as sql:
                    entry = activity.record(sql, g.user.name, tried, subject)
                with self._remote(target) as asked:
                    asked.ask(request)
        except UserError as error:
            abort(502, f"{error}.")
        with self._database.writing() as sql:
            activity.amend(sql, entry, done)
