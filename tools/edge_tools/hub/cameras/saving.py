"""Sending a page's changes to a camera as a signed push, under the user's name."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from edge.config.broker import Broker
from edge.config.patch import Patch
from edge.errors import UserError
from edge.fleet.commands import State, Update
from edge.fleet.signing import message_id
from edge.mqtt import topics
from edge.mqtt.connection import Connection
from edge_tools.fleet.home import Home
from edge_tools.fleet.pushing import POLL_SECONDS, Pusher, outcome_of
from edge_tools.fleet.remote import retained
from edge_tools.fleet.roster import Roster, Target
from edge_tools.hub import activity
from edge_tools.hub.cameras.edits import Changes, edited, summary
from edge_tools.hub.database import Database

ANSWER_SECONDS = 10.0  # for which a save waits until the camera has its update on trial
MAX_SAVES = 2  # at a time: each holds one of the server's threads


class Saver:
    def __init__(self, broker: Broker, home: Home, roster: Roster, database: Database) -> None:
        self._broker, self._home, self._roster, self._database = broker, home, roster, database
        self._saving: set[Target] = set()
        self._lock = threading.Lock()

    @property
    def can_sign(self) -> bool:
        """Cameras take settings only under the operator's key, which a hub need not have."""
        return self._home.key_file.exists()

    def save(self, target: Target, changes: Changes, user: str) -> str:
        """Gives the update's message id, which the camera's state names with its outcome."""
        key = self._home.operator_key()
        with self._turn(target), Connection(self._broker) as connection:
            # Changes are compared with the camera's state, which lacks an update that still waits.
            for waiting in retained(connection, topics.update(*target)).values():
                if not outcome_of(self._state(target), message_id(waiting)):
                    raise UserError(f"{target} has yet to take an earlier update")
            before = self._state(target).detect
            patch = Patch.between(before, edited(before, changes)[0])
            if patch == Patch():
                raise UserError("the camera has these settings already")
            subject = f"{target}: {summary(before, patch)}"
            with self._database.writing() as sql:  # first, so that nothing changes unrecorded
                entry = activity.record(sql, user, "tried to change", subject)
            pusher = Pusher(connection, key, self._roster)
            [delivery] = pusher.push({target: Update(patch=patch)}, seconds=0)
            if not delivery.message:
                raise UserError(delivery.words)
            self._await_answer(target, delivery.message)
        with self._database.writing() as sql:
            activity.amend(sql, entry, "sent a change to")
        return delivery.message

    def _await_answer(self, target: Target, message: str) -> None:
        """Raises UserError if the camera refuses. With no answer, the broker keeps the update."""
        deadline = time.monotonic() + ANSWER_SECONDS
        while not (outcome := outcome_of(self._state(target), message)):
            if time.monotonic() >= deadline:
                return
            time.sleep(POLL_SECONDS)
        if outcome.result == "refused":
            raise UserError(f"{target} {outcome.words()}")

    def _state(self, target: Target) -> State:
        device = self._roster.devices.get(target.device)
        if not device or target.camera not in device.states:
            raise UserError(f"{target} has not reported its settings")
        return device.states[target.camera]

    @contextmanager
    def _turn(self, target: Target) -> Iterator[None]:
        with self._lock:
            if target in self._saving or len(self._saving) >= MAX_SAVES:
                raise UserError("somebody else is saving; try again in a moment")
            self._saving.add(target)
        try:
            yield
        finally:
            self._saving.discard(target)
