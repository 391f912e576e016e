"""The hub's SQLite file: its tables, and a connection to it for each thread."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from edge.core.files import PRIVATE_FILE, PRIVATE_FOLDER, make_private
from edge.errors import UserError

VERSION = 3
MIN_SQLITE = (3, 24)  # for ON CONFLICT ... DO UPDATE
APPLICATION_ID = int.from_bytes(b"edge")
BUSY_SECONDS = 5.0  # of waiting for a lock; the hub's own transactions are far shorter

# Version 1. Each filter of the page, and each common pair of them, has an index that ends in time.
TABLES = """
CREATE TABLE hub (session TEXT NOT NULL);
CREATE TABLE alerts (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    device TEXT NOT NULL, camera TEXT NOT NULL, id TEXT NOT NULL,
    time REAL NOT NULL, seconds REAL, kind TEXT NOT NULL, score REAL NOT NULL,
    reason TEXT NOT NULL, area TEXT, rule TEXT, bundle TEXT, box TEXT NOT NULL, verdict TEXT,
    UNIQUE (device, camera, id)
);
CREATE INDEX by_time ON alerts (time);
CREATE INDEX by_kind ON alerts (kind, time);
CREATE INDEX by_camera ON alerts (device, camera, time);
CREATE INDEX by_camera_and_kind ON alerts (device, camera, kind, time);
CREATE INDEX reviewed ON alerts (time, verdict, device, camera, kind, id) WHERE verdict IS NOT NULL;
CREATE TABLE snapshots (
    device TEXT NOT NULL, camera TEXT NOT NULL, id TEXT NOT NULL,
    time REAL NOT NULL, size INTEGER NOT NULL, jpeg BLOB NOT NULL,
    UNIQUE (device, camera, id)
);
CREATE INDEX snapshots_by_time ON snapshots (time, size);
CREATE TABLE cameras (device TEXT, camera TEXT, PRIMARY KEY (device, camera)) WITHOUT ROWID;
CREATE TABLE samples (
    device TEXT, slot INTEGER, time REAL NOT NULL, cpu REAL, watts REAL,
    PRIMARY KEY (device, slot)
) WITHOUT ROWID;
CREATE TABLE streams (
    device TEXT, epoch TEXT, highest INTEGER NOT NULL, lost INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (device, epoch)
) WITHOUT ROWID;
CREATE TABLE gaps (
    device TEXT, epoch TEXT, first INTEGER, last INTEGER NOT NULL,
    PRIMARY KEY (device, epoch, first)
) WITHOUT ROWID;
INSERT INTO hub VALUES ('hub-' || lower(hex(randomblob(9))));
"""
# `clock` and `wall` are retention's clock, and the wall clock when that was last advanced; an
# alert's `received` and a snapshot's `time` are by the first. `device_time` is the time that the
# device gave, and `raised_as` the kind in the alert's `new`. `notices` wait to be sent, and
# `faults` are those that have been notified and are not over. The hub's `revision` counts alert
# messages; an alert's is that of its arrival, or of the last change to what filters match.
# `choices` are the rules and areas that alerts have named.
TO_VERSION_2 = """
ALTER TABLE hub ADD COLUMN clock REAL;
ALTER TABLE hub ADD COLUMN wall REAL;
ALTER TABLE hub ADD COLUMN revision INTEGER NOT NULL DEFAULT 0;
ALTER TABLE alerts ADD COLUMN received REAL;
ALTER TABLE alerts ADD COLUMN device_time REAL;
ALTER TABLE alerts ADD COLUMN raised_as TEXT;
ALTER TABLE alerts ADD COLUMN label TEXT;
ALTER TABLE alerts ADD COLUMN title TEXT;
ALTER TABLE alerts ADD COLUMN severity TEXT NOT NULL DEFAULT 'warning';
ALTER TABLE alerts ADD COLUMN interrupted INTEGER NOT NULL DEFAULT 0;
ALTER TABLE alerts ADD COLUMN acknowledged_by TEXT;
ALTER TABLE alerts ADD COLUMN revision INTEGER;
CREATE INDEX by_label ON alerts (label, time) WHERE label IS NOT NULL;
CREATE INDEX by_label_and_kind ON alerts (label, kind, time) WHERE label IS NOT NULL;
CREATE INDEX by_area ON alerts (area, time) WHERE area IS NOT NULL;
CREATE INDEX by_rule ON alerts (ifnull(title, rule), time) WHERE rule IS NOT NULL;
CREATE INDEX by_severity ON alerts (severity, time) WHERE severity != 'warning';
CREATE INDEX acknowledged ON alerts (time) WHERE acknowledged_by IS NOT NULL;
CREATE INDEX by_revision ON alerts (revision);
CREATE TABLE choices (field TEXT, value TEXT, PRIMARY KEY (field, value)) WITHOUT ROWID;
INSERT OR IGNORE INTO choices SELECT 'rule', rule FROM alerts UNION SELECT 'area', area FROM alerts;
CREATE TABLE activity (
    number INTEGER PRIMARY KEY AUTOINCREMENT, time REAL NOT NULL, received REAL NOT NULL,
    user TEXT NOT NULL, action TEXT NOT NULL, subject TEXT NOT NULL, alert INTEGER
);
CREATE INDEX activity_by_age ON activity (received);
UPDATE hub SET wall = (SELECT max(time) FROM (
    SELECT max(time) AS time FROM alerts
    UNION SELECT max(time) FROM snapshots UNION SELECT max(time) FROM samples
));
UPDATE hub SET clock = wall;
CREATE TABLE notices (
    number INTEGER PRIMARY KEY AUTOINCREMENT, receiver TEXT NOT NULL,
    level TEXT NOT NULL, source TEXT NOT NULL, heading TEXT NOT NULL, text TEXT NOT NULL,
    time REAL NOT NULL, alert INTEGER, queued REAL NOT NULL, received REAL NOT NULL
);
CREATE INDEX notices_by_receiver ON notices (receiver);
CREATE TABLE faults (device TEXT, camera TEXT, PRIMARY KEY (device, camera)) WITHOUT ROWID;
"""
# `count_totals` has the last message of each epoch of a camera's counts. A row of `counts` has a
# line's seconds `watched` and its `crossings`, as JSON, in a quarter of an hour or a longer outage.
# `masks` are each camera's privacy masks; `done` is the last id whose snapshot was rewritten with
# them, and null when there is nothing more to rewrite.
TO_VERSION_3 = """
CREATE TABLE count_totals (
    device TEXT, camera TEXT, epoch TEXT, time REAL NOT NULL, received REAL NOT NULL,
    message BLOB NOT NULL, PRIMARY KEY (device, camera, epoch)
);
CREATE TABLE lines (
    number INTEGER PRIMARY KEY, device TEXT NOT NULL, camera TEXT NOT NULL, name TEXT NOT NULL,
    directions TEXT NOT NULL, UNIQUE (device, camera, name)
);
CREATE TABLE counts (
    line INTEGER, start INTEGER, end INTEGER, received REAL NOT NULL, watched REAL NOT NULL,
    crossings TEXT NOT NULL, PRIMARY KEY (line, end, start)
) WITHOUT ROWID;
CREATE INDEX counts_by_age ON counts (received);
CREATE TABLE masks (
    device TEXT, camera TEXT, zones BLOB NOT NULL, received REAL NOT NULL, done TEXT,
    PRIMARY KEY (device, camera)
);
"""
MIGRATIONS = (TABLES, TO_VERSION_2, TO_VERSION_3)  # each from the version that is its index
SCHEMA = "".join(MIGRATIONS)


class ThreadConnection(sqlite3.Connection):
    """Closed when its thread ends, or the database is dropped: the web server owns the threads."""

    def __del__(self) -> None:
        self.close()


class Database:
    def __init__(self, path: Path) -> None:
        self._path, self._threads = path, threading.local()
        self.damage: str | None = None  # what a query found; it stays until the hub is restarted
        if sqlite3.sqlite_version_info < MIN_SQLITE:
            needed = ".".join(map(str, MIN_SQLITE))
            raise UserError(f"the hub needs SQLite {needed}; Python has {sqlite3.sqlite_version}")
        path.parent.mkdir(PRIVATE_FOLDER, parents=True, exist_ok=True)
        path.touch(PRIVATE_FILE)  # it holds pictures of people
        make_private(path.with_name(path.name + ending) for ending in ("", "-wal", "-shm"))
        try:
            self._prepare()
            # Random, since any client that knew it could take over the hub's queue at the broker.
            self.session: str = self.sql.execute("SELECT session FROM hub").fetchone()[0]
        except sqlite3.Error as error:
            raise self.unusable(error) from None

    def unusable(self, error: sqlite3.Error) -> UserError:
        return UserError(f"cannot use {self._path} as the hub's database: {error}")

    @property
    def sql(self) -> sqlite3.Connection:
        """This thread's connection."""
        if not hasattr(self._threads, "sql"):
            sql = sqlite3.connect(
                self._path,
                timeout=BUSY_SECONDS,
                isolation_level=None,
                check_same_thread=False,
                factory=ThreadConnection,
            )
            sql.row_factory = sqlite3.Row
            sql.execute("PRAGMA synchronous = FULL")  # what is acknowledged survives a power cut
            sql.execute("PRAGMA secure_delete = ON")  # no picture stays behind in a free page
            self._threads.sql = sql
        return self._threads.sql

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """One transaction."""
        with self.sql as sql:
            sql.execute("BEGIN IMMEDIATE")
            yield sql

    def _prepare(self) -> None:
        sql = self.sql
        if not sql.execute("SELECT 1 FROM sqlite_master").fetchone():
            sql.execute("PRAGMA journal_mode = WAL")
            self._migrate(0)
        if sql.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
            raise sqlite3.DatabaseError("it belongs to another program")
        if (version := sql.execute("PRAGMA user_version").fetchone()[0]) > VERSION:
            raise sqlite3.DatabaseError(f"it is of a newer format ({version}); upgrade edgewatch")
        if version < VERSION:
            self._migrate(version)

    def _migrate(self, version: int) -> None:
        with self.sql as sql:
            sql.executescript(
                f"BEGIN IMMEDIATE; {''.join(MIGRATIONS[version:])}"
                f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {VERSION}; COMMIT"
            )

    def note(self, error: Exception) -> None:
        """Remember damage: other queries may well succeed, and must not hide it."""
        if type(error) is sqlite3.DatabaseError:
            self.damage = (
                f"The hub's database is damaged ({error}). Stop the hub and move {self._path} "
                "aside: a new one fetches what the devices still hold."
            )
