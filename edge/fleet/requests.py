"""A camera's answers to signed requests: its view, clips and observations."""

import logging
from functools import partial
from pathlib import Path

import msgspec

from edge.errors import UserError
from edge.files import write_atomically
from edge.fleet.commands import (
    CHUNK_BYTES,
    MOST_REQUEST_BYTES,
    Clip,
    Fetch,
    List,
    Record,
    Reply,
    ShelfName,
    View,
)
from edge.fleet.link import Link
from edge.fleet.shelves import Keeper, Shelf
from edge.fleet.signing import Refused, message_id
from edge.mqtt import topics
from edge.mqtt.connection import Incoming
from edge.mqtt.messages import decode, encode
from edge.snapshot import blank, jpeg

log = logging.getLogger(__name__)

MOST_LISTED = 2000  # names in one reply


class _Memory(msgspec.Struct):
    """What must outlive a restart."""

    version: int = 1
    counter: int = 0
    record_seconds: float = 0.0


class Requests:
    """Belongs to the worker."""

    def __init__(self, link: Link, keeper: Keeper, shelves: dict[ShelfName, Shelf]) -> None:
        self._link, self._keeper, self._shelves = link, keeper, shelves
        self._path = link.folder / "requests.json"
        self._saved = _read(self._path)
        self._counter, keeper.seconds_left = self._saved.counter, self._saved.record_seconds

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
        memory = _Memory(counter=self._counter, record_seconds=self._keeper.seconds_left)
        try:
            if memory != self._saved:
                self._path.parent.mkdir(parents=True, exist_ok=True)
                write_atomically(self._path, encode(memory))
                self._saved = memory
        except OSError as error:
            log.warning("cannot write %s: %s", self._path, error.strerror)

    def _answer(self, payload: bytes, to: str) -> bytes | None:
        """The reply, or None if it is to follow."""
        command, _ = self._link.verify(payload, MOST_REQUEST_BYTES)
        if command.counter <= self._counter:
            return Reply(to, "replayed: a later request has been obeyed", self._counter).pack()
        self._counter = command.counter
        match command.action:
            case Record(seconds):
                if seconds and not self._shelves["recordings"].most_bytes:
                    raise Refused("it keeps no recordings: its recordings_mb is 0")
                self._keeper.seconds_left = seconds
                return Reply(to).pack()
            case List(shelf, after):
                self._link.service.call_soon(partial(self._cut_then_list, to, shelf, after))
                return None
            case Fetch(shelf, names):
                return self._files(to, self._shelves[shelf], names)
            case Clip(alert, offset):
                return self._clip(to, alert, offset)
            case View():
                return self._view(to)
        raise Refused("misaddressed: it is an update, not a request")

    def _cut_then_list(self, to: str, shelf: ShelfName, after: str) -> None:
        """On the loop. The list is made behind the cut's writing, so a pull has all up to now."""
        if shelf == "recordings" and not after:
            self._keeper.cut()
        self._link.worker.submit(partial(self._list, to, self._shelves[shelf], after))

    def _list(self, to: str, shelf: Shelf, after: str) -> None:
        names = sorted(name for name in shelf.sizes if name > after)[:MOST_LISTED]
        reply = Reply(to, files={name: shelf.sizes[name] for name in names})
        self._link.publish(topics.reply, reply.pack())

    def _files(self, to: str, shelf: Shelf, names: tuple[str, ...]) -> bytes:
        sizes, body = {}, bytearray()
        for name in dict.fromkeys(names):
            data = shelf.get(name)
            sizes[name] = len(data)
            body += data
            if len(body) >= CHUNK_BYTES:
                break
        return Reply(to, files=sizes).pack(bytes(body))

    def _clip(self, to: str, alert: str, offset: int) -> bytes:
        if not (path := self._link.service.clips.path(alert)):
            raise Refused("the device has none: it is still being filmed, or has made room")
        size = path.stat().st_size
        with path.open("rb") as file:
            file.seek(min(offset, size))
            return Reply(to, size=size).pack(file.read(CHUNK_BYTES))

    def _view(self, to: str) -> bytes:
        watcher = self._link.watcher
        frame, detect, (state, _) = watcher.frame, watcher.pipeline.settings, watcher.reader.status
        if not frame or state != "ok":
            raise Refused(f"the camera gives no picture: it is {state}")
        return Reply(to, detect=detect).pack(jpeg(blank(frame.colour().copy(), detect)))


def _read(path: Path) -> _Memory:
    try:
        return decode(path.read_bytes(), _Memory) if path.exists() else _Memory()
    except (OSError, UserError) as error:
        log.warning("cannot use %s: %s", path, error)
        return _Memory()
