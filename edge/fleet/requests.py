"""A camera's answers to signed requests: its view, clips, observations and bundle."""

import logging
from functools import partial
from pathlib import Path

import msgspec
from msgspec.structs import replace

from edge.core.files import write_state
from edge.errors import UserError
from edge.fleet.arming import Arming
from edge.fleet.collector import Collector
from edge.fleet.commands import (
    CHUNK_BYTES,
    MAX_UPDATE_BYTES,
    Arm,
    Automatic,
    Clip,
    ConfirmMasks,
    Disarm,
    Fetch,
    List,
    Missed,
    Offer,
    Record,
    Relearn,
    Reply,
    Running,
    Snooze,
    StoreName,
    View,
    Watch,
    Withdraw,
)
from edge.fleet.link import Link, RunningCamera
from edge.fleet.live import LivePicture
from edge.fleet.missed import covers
from edge.fleet.moves import Moves
from edge.fleet.recordings import RecordingStore
from edge.fleet.redaction import Redactor
from edge.fleet.signing import Refused, message_id, read_grant
from edge.fleet.stores import Stores
from edge.fleet.updates import Updates
from edge.mqtt import topics
from edge.mqtt.connection import Incoming
from edge.mqtt.messages import decode, encode

log = logging.getLogger(__name__)

MAX_LISTED = 2000  # names in one reply


class _Saved(msgspec.Struct):
    """What must outlive a restart."""

    version: int = 1
    counter: int = 0
    record_seconds: float = 0.0
    granted: int = 0  # when the newest grant that has been seen was issued
    grant_counter: int = 0  # counted apart, so that the hub cannot use up the operator's counters


class Requests:
    """Belongs to the worker."""

    def __init__(
        self,
        link: Link,
        camera: RunningCamera,
        collector: Collector,
        stores: Stores,
        redactor: Redactor,
        updates: Updates,
        arming: Arming,
        moves: Moves,
    ) -> None:
        self._arming, self.live = arming, LivePicture(link, camera)
        self._link, self._camera, self._redactor = link, camera, redactor
        self._collector, self._stores, self._updates = collector, stores.named, updates
        self._missed, self._moves = stores.missed, moves
        self._path = link.folder / "requests.json"
        self._saved = _read(self._path)
        self._state, collector.seconds_left = self._saved, self._saved.record_seconds

    def receive(self, message: Incoming) -> None:
        to = message_id(message.payload)
        try:
            answer = self._answer(message.payload, to)
        except UserError as error:
            answer = Reply(to, error=str(error)).pack()
        except OSError as error:
            answer = Reply(to, error=f"the device cannot read it: {error.strerror}").pack()
        self.save()
        if answer:
            self._link.publish(topics.reply, answer)

    def save(self) -> None:
        """A full disk must not keep anyone from fetching what is on it."""
        state = replace(self._state, record_seconds=self._collector.seconds_left)
        try:
            if state != self._saved:
                write_state(self._path, encode(state))
                self._saved = state
        except OSError as error:
            log.warning("cannot write %s: %s", self._path, error.strerror)

    def _answer(self, payload: bytes, to: str) -> bytes | None:
        """The reply, or None if it is to follow."""
        automatic = self._updates.automatic
        command, body = self._link.verify(payload, MAX_UPDATE_BYTES, automatic=automatic)
        state, counter = self._state, command.counter
        if not (grant := read_grant(body)):
            last, state = state.counter, replace(state, counter=counter)
        elif grant.issued < state.granted:
            raise Refused("superseded: a newer key has been made for the hub")
        else:
            last = state.grant_counter if grant.issued == state.granted else 0
            state = replace(state, granted=grant.issued, grant_counter=counter)
        if counter <= last:
            return Reply(to, "replayed: a later request has been obeyed", last).pack()
        self._state = state
        match command.action:
            case Arm() | Disarm() | Snooze():
                self._arming.obey(command.action)
                return Reply(to).pack()
            case Record(seconds):
                if seconds and not self._stores["recordings"].max_bytes:
                    raise Refused("it keeps no recordings: its recordings_mb is 0")
                self._collector.seconds_left = seconds
                return Reply(to).pack()
            case List(store, after):
                self._link.device.call_soon(partial(self._cut_then_list, to, store, after))
                return None
            case Missed() | Withdraw():
                self._link.device.call_soon(partial(self._cut_then_report, to, command.action))
                return None
            case Fetch(store, names):
                return self._files(to, store, names)
            case Clip(alert, offset):
                return self._clip(to, alert, offset)
            case View():
                picture, detect = self._camera.picture()
                return Reply(to, detect=detect).pack(picture)
            case Watch(seconds):
                self.live.lease(seconds)
                return Reply(to).pack()
            case Automatic(on):
                self._updates.set_automatic(on)
                return Reply(to).pack()
            case Relearn():
                self._moves.relearn(to)
                return None
            case ConfirmMasks():
                self._moves.confirm(to, command.action)
                return None
            case Running(offset):
                bundle = self._updates.bundle_without_pictures()
                return Reply(to, size=len(bundle)).pack(bundle[offset : offset + CHUNK_BYTES])
            case Offer(replaces) if grant:
                self._updates.take_offer(body.partition(b"\n")[2], replaces, to)
                return Reply(to).pack()
        raise Refused("misaddressed: it is an update, not a request")

    def _cut_then_list(self, to: str, store: StoreName, after: str) -> None:
        """On the loop. The open recording is stored first, so that a pull has all up to now."""
        if store == "recordings" and not after:
            self._collector.cut()
        elif store == "recent" and not after:
            self._collector.cut_recent()
        self._link.worker.submit(partial(self._list, to, self._stores[store], after))

    def _list(self, to: str, store: RecordingStore, after: str) -> None:
        names = sorted(name for name in store.sizes if name > after)[:MAX_LISTED]
        reply = Reply(to, files={name: store.sizes[name] for name in names})
        self._link.publish(topics.reply, reply.pack())

    def _cut_then_report(self, to: str, request: Missed | Withdraw) -> None:
        """On the loop. The event may be in the minute that is not stored yet."""
        self._collector.cut_recent()
        self._link.worker.submit(partial(self._report, to, request))

    def _report(self, to: str, request: Missed | Withdraw) -> None:
        try:
            if isinstance(request, Withdraw):
                self._missed.withdraw(request.time)
            else:
                for name in [
                    one for one in self._stores["recent"].sizes if covers(request.time, one)
                ]:
                    self._redactor.before_sending("recent", name)
                self._missed.report(request.time)
        except (UserError, OSError) as error:
            self._link.publish(topics.reply, Reply(to, error=str(error)).pack())
        else:
            self._updates.publish_state()
            self._link.publish(topics.reply, Reply(to).pack())

    def _files(self, to: str, store: StoreName, names: tuple[str, ...]) -> bytes:
        sizes, body = {}, bytearray()
        for name in dict.fromkeys(names):
            self._redactor.before_sending(store, name)
            data = self._stores[store].read(name)
            sizes[name] = len(data)
            body += data
            if len(body) >= CHUNK_BYTES:
                break
        return Reply(to, files=sizes).pack(bytes(body))

    def _clip(self, to: str, alert: str, offset: int) -> bytes:
        self._redactor.before_sending("clips", alert)
        if not (path := self._link.device.clip_path(alert)):
            raise Refused(
                "the device has none: it is still being recorded, or was deleted to make room"
            )
        size = path.stat().st_size
        with path.open("rb") as file:
            file.seek(min(offset, size))
            return Reply(to, size=size).pack(file.read(CHUNK_BYTES))


def _read(path: Path) -> _Saved:
    try:
        return decode(path.read_bytes(), _Saved) if path.exists() else _Saved()
    except (OSError, UserError) as error:
        log.warning("cannot use %s: %s", path, error)
        return _Saved()
