"""The outbox's SQLite database."""

import json
import sqlite3
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec import Struct, ValidationError, convert, structs

VERSION = 1
SCHEMA = f"""
BEGIN;
CREATE TABLE counters (epoch TEXT, sequence INT, lost_alerts INT, lost_snapshots INT);
CREATE TABLE items (
    id INTEGER PRIMARY KEY, kind TEXT, epoch TEXT, sequence INT, camera TEXT, alert TEXT,
    boot TEXT, booted REAL, sent INT, size INT, UNIQUE (epoch, sequence, kind)
);
CREATE INDEX queue ON items (sent, kind);
-- Apart, so that marking an item as sent does not write its payload to the card again.
CREATE TABLE payloads (id INTEGER PRIMARY KEY REFERENCES items ON DELETE CASCADE, payload BLOB);
PRAGMA user_version = {VERSION};
COMMIT;
"""
SELECT = """SELECT kind, epoch, sequence, camera, alert, boot, booted, sent, payload
    FROM items CROSS JOIN payloads USING (id) WHERE"""
ONE = "epoch = ? AND sequence = ? AND kind = ?"
AGAIN = 2  # a value of `sent`, beside 0 and 1: sent once, and asked for again
FAULTS = (sqlite3.Error, UnicodeDecodeError)  # the second, when the schema itself is damaged

# A spare is an open alert's `end`, written beforehand for the case of a crash.
ItemKind = Literal["alert", "snapshot", "spare"]


class Item(NamedTuple):
    kind: ItemKind
    epoch: str
    sequence: int  # a snapshot and a spare have that of their alert's `new`
    camera: str
    alert: str
    boot: str  # the kernel's id for the boot in which it was made
    booted: float  # when that boot began, by the clock as it then stood
    sent: bool
    payload: bytes


class Counters(Struct, array_like=True):
    epoch: str
    sequence: int = 0
    lost_alerts: int = 0
    lost_snapshots: int = 0


class Store:
    """Raises sqlite3.Error when the disk or the file fails. Changes last from `commit` on."""

    def __init__(self, path: Path | None) -> None:
        self._db = db = sqlite3.connect(path or ":memory:", check_same_thread=False)
        try:
            db.executescript(
                """PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL;
                PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON; PRAGMA cache_size = -256;
                PRAGMA wal_autocheckpoint = 256; PRAGMA secure_delete = OFF;"""
            )
            version = self._number("PRAGMA user_version")
            if version > VERSION:
                raise sqlite3.NotSupportedError(f"version {version} needs a newer edgewatch")
            if not version:
                db.executescript(SCHEMA)
        except FAULTS:
            db.close()
            raise

    def close(self) -> None:
        self._db.close()

    def counters(self) -> Counters | None:
        row = self._db.execute("SELECT * FROM counters").fetchone()
        try:
            return convert(row, Counters) if row else None
        except ValidationError as error:
            raise sqlite3.DataError(error) from None

    def commit(self, counters: Counters) -> None:
        if counters != self.counters():
            self._db.execute("DELETE FROM counters")
            self._db.execute("INSERT INTO counters VALUES (?, ?, ?, ?)", structs.astuple(counters))
        self._db.commit()

    def roll_back(self) -> None:
        self._db.rollback()

    def put(self, item: Item) -> None:
        """Add it, or bring it up to date where it stands."""
        (number,) = self._db.execute(
            """INSERT INTO items VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE
            SET booted = excluded.booted, sent = excluded.sent RETURNING id""",
            (*item[:-1], len(item.payload)),
        ).fetchone()
        self._db.execute("INSERT OR REPLACE INTO payloads VALUES (?, ?)", (number, item.payload))

    def mark_sent(self, item: Item) -> None:
        self._db.execute(f"UPDATE items SET sent = 1 WHERE {ONE}", _key(item))

    def mark_again(self, epoch: str, first: int, last: int) -> list[int]:
        rows = self._db.execute(
            f"""UPDATE items SET sent = iif(sent, {AGAIN}, 0) WHERE epoch = ?
            AND sequence BETWEEN ? AND ? AND kind != 'spare' RETURNING kind, sequence""",
            (epoch, first, last),
        )
        return sorted(sequence for kind, sequence in rows if kind == "alert")

    def delete(self, item: Item) -> None:
        self._db.execute(f"DELETE FROM items WHERE {ONE}", _key(item))

    def unsent(
        self,
        kind: ItemKind,
        but_cameras: Collection[str] = (),
        below_bytes: float = float("inf"),
        again: bool = False,
    ) -> Iterator[Item]:
        """Oldest first. With `again`, those that were sent and have been asked for."""
        where = (
            "sent = ? AND kind = ? AND size < ? AND camera NOT IN (SELECT value FROM json_each(?))"
        )
        return self._items(where, AGAIN * again, kind, below_bytes, json.dumps(list(but_cameras)))

    def made_before_clock_was_set(self, boot: str, booted: float) -> list[Item]:
        where = "sent = 0 AND kind != 'snapshot' AND boot = ? AND booted < ?"
        return list(self._items(where, boot, booted))

    def salvage(self) -> Iterator[Item | None]:
        """Each alert and spare that is unsent, with None for one that cannot be read."""
        numbers = set()
        for way in ("INDEXED BY queue", "NOT INDEXED"):  # either may be what is damaged
            with suppress(*FAULTS):
                query = f"SELECT id FROM items {way} WHERE sent = 0 AND kind IN ('alert', 'spare')"
                for (number,) in self._db.execute(query):
                    numbers.add(number)
        for number in sorted(number for number in numbers if isinstance(number, int)):
            try:
                yield next(self._items("items.id = ?", number), None)
            except FAULTS:
                yield None

    def has(self, item: Item) -> bool:
        return bool(self._number(f"SELECT count(*) FROM items WHERE {ONE}", *_key(item)))

    def everything(self) -> Iterator[Item]:
        return self._items("1")

    def evict_sent(self) -> bool:
        """Delete the oldest item that was sent, if there is one."""
        oldest = " UNION ALL ".join(
            f"SELECT min(id) AS id FROM items WHERE sent = {sent} AND kind = '{kind}'"
            for sent in (1, AGAIN)
            for kind in ("alert", "snapshot", "spare")
        )
        deleted = self._db.execute(f"DELETE FROM items WHERE id = (SELECT min(id) FROM ({oldest}))")
        return bool(deleted.rowcount)

    def depth(self) -> int:
        return self._number("SELECT count(*) FROM items WHERE sent = 0 AND kind = 'alert'")

    def highest_sent(self, epoch: str) -> int:
        return self._number(
            """SELECT (SELECT sequence FROM items WHERE epoch = ? AND +sent AND +kind = 'alert'
            ORDER BY sequence DESC LIMIT 1)""",
            epoch,
        )

    def size(self) -> int:
        """Bytes in use. SQLite fills free pages before it lets the file grow."""
        pages = self._number("PRAGMA page_count") - self._number("PRAGMA freelist_count")
        return pages * self._number("PRAGMA page_size")

    def _items(self, where: str, *values: object) -> Iterator[Item]:
        return map(Item._make, self._db.execute(f"{SELECT} {where} ORDER BY items.id", values))

    def _number(self, query: str, *values: object) -> int:
        return self._db.execute(query, values).fetchone()[0] or 0


def _key(item: Item) -> tuple[str, int, str]:
    return item.epoch, item.sequence, item.kind
