"""Sending one receiver's notices until they are accepted, on a thread of its own."""

import logging
import sqlite3
import threading
import time
from collections.abc import Sequence

from edge.errors import UserError
from edge_tools.hub import masking
from edge_tools.hub.database import Database
from edge_tools.hub.notify import notices
from edge_tools.hub.notify.channel import Channel
from edge_tools.hub.notify.cooldown import Cooldown
from edge_tools.hub.notify.message import Message, compose
from edge_tools.hub.notify.notices import FAULT, RECOVERY, Notice
from edge_tools.hub.notify.receivers import Receiver

log = logging.getLogger(__name__)

POLL_SECONDS = 0.25
SNAPSHOT_SECONDS = 5.0  # an alert waits this long for its snapshot, which follows it
# The wait before a retry is a share of the time that the receiver has been failing.
RETRY_SHARE, MIN_RETRY_SECONDS, MAX_RETRY_SECONDS = 0.25, 1.0, 120.0
TEXT_ONLY_SECONDS = 30.0  # of failing, after which it may be the pictures that are refused
# Each has a cooldown of its own, so that lesser news never holds back graver.
LEVELS = (("critical",), (FAULT, RECOVERY), ("warning",), ("info",))


class Sender:
    def __init__(self, receiver: Receiver, database: Database, stopping: threading.Event) -> None:
        self.receiver, self._database, self._stopping = receiver, database, stopping
        self.channel = Channel(receiver)
        self.page = ""  # the address that links begin with
        self.failure: str | None = None  # why the last message was not sent
        self._cooldowns = {levels: Cooldown(receiver.cooldown_seconds) for levels in LEVELS}
        self._started = self._worked = time.monotonic()  # the second: when a round last succeeded
        self._delivered: set[Notice] = set()  # sent, but not yet removed from the queue

    def send_test(self) -> None:
        """At once, past the queue and the cooldown. Raises UserError if that fails."""
        body = f"Notifications from this hub reach you.\n{self.page}"
        Channel(self.receiver).send(Message("Test from edgewatch", body), {})

    def run(self) -> None:
        pause = 0.0
        while not self._stopping.wait(pause):
            try:
                self._send_due()
            except (UserError, sqlite3.Error) as error:
                if not self.failure:
                    log.warning("cannot notify %r, and will retry: %s", self.receiver.name, error)
                self.failure = str(error)
                share = RETRY_SHARE * (time.monotonic() - self._worked)
                pause = min(max(share, MIN_RETRY_SECONDS), MAX_RETRY_SECONDS)
            else:
                self.failure, self._worked, pause = None, time.monotonic(), POLL_SECONDS

    def _send_due(self) -> None:
        self._remove_delivered()  # first: a database that fails must not cause repeats
        ready = list(filter(self._is_ready, notices.waiting(self._database.sql, self.receiver)))
        for levels, cooldown in self._cooldowns.items():
            if due := cooldown.due([one for one in ready if one.level in levels], time.monotonic()):
                self._send(due)
                cooldown.sent(due, time.monotonic())
                self._delivered.update(due)
                self._remove_delivered()

    def _remove_delivered(self) -> None:
        if self._delivered:
            with self._database.writing() as sql:
                notices.remove(sql, self._delivered)
            self._delivered.clear()

    def _is_ready(self, notice: Notice) -> bool:
        if notice.alert is None or notice.has_snapshot or not self.receiver.snapshots:
            return True
        # After a restart, the snapshot may still be queued at the broker.
        waited = min(abs(time.time() - notice.queued), time.monotonic() - self._started)
        return waited >= SNAPSHOT_SECONDS

    def _send(self, due: Sequence[Notice]) -> None:
        message = compose(due, self.page)
        snapshots = {
            number: jpeg
            for number in message.alerts
            if self.receiver.snapshots and (jpeg := masking.snapshot(self._database.sql, number))
        }
        try:
            self.channel.send(message, snapshots)
        except UserError:
            if not snapshots or time.monotonic() - self._worked < TEXT_ONLY_SECONDS:
                raise
            self.channel.send(message, {})
