"""Sending a camera a request on behalf of the page's user, and keeping a record of it."""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager

from flask import abort, g

from edge.errors import UserError
from edge.fleet.commands import Request
from edge_tools.fleet.remote import Remote
from edge_tools.fleet.roster import Device, Roster, Target
from edge_tools.hub import activity
from edge_tools.hub.database import Database

MAX_WAITING = 2  # requests that wait for an answer: each holds one of the server's threads


class Asker:
    """Its methods end the HTTP request with a sentence if they cannot go on."""

    def __init__(
        self,
        database: Database,
        roster: Roster,
        remote: Callable[[Target], AbstractContextManager[Remote]],
    ) -> None:
        self._database, self._roster, self._remote = database, roster, remote
        self._waiting = threading.Semaphore(MAX_WAITING)

    def device_of(self, target: Target) -> Device:
        """The camera's device, if it can be asked now."""
        device = self._roster.devices.get(target.device)
        if not device or target.camera not in device.cameras:
            abort(404, "The hub knows of no such camera.")
        if absence := device.absence():
            abort(409, f"{device.name} is {absence}.")
        return device

    def ask(self, target: Target, request: Request, done: str, tried: str, subject: str) -> None:
        """The record says `tried` until the camera has obeyed, so nothing happens without one."""
        if not self._waiting.acquire(blocking=False):
            abort(503, "Other cameras have yet to answer. Try again in a moment.")
        try:
            with self._database.writing() as sql:
                entry = activity.record(sql, g.user.name, tried, subject)
            with self._remote(target) as asked:
                asked.ask(request)
        except UserError as error:
            abort(502, f"{error}.")
        finally:
            self._waiting.release()
        with self._database.writing() as sql:
            activity.amend(sql, entry, done)
