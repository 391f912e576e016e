"""From a camera's running totals to rows of what crossed each line in each quarter of an hour.

A message is compared with the last one of its epoch, in the transaction that stores both. So one
that comes again adds nothing, and the one after a lost message makes up for it.
"""

import json
import math
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from sqlite3 import Connection

import msgspec

from edge.mqtt.messages import CountsMessage, decode, encode
from edge_tools.fleet.roster import MAX_CLOCK_ERROR
from edge_tools.hub.store import RECEIVED, corrected_time

SLOT = 900  # seconds; every time zone's hours begin on one of these
# Seconds, twice the longest time between a camera's messages. If one was missed in so short a time,
# its crossings are still dated by the next.
MAX_LAG = 120.0

Series = tuple[str, str]  # a direction, and a label or ""
Crossings = Counter[Series]


def add(sql: Connection, message: CountsMessage, clock_error: float = 0.0) -> None:
    """`clock_error` is the device's."""
    stream = {"device": message.device, "camera": message.camera, "epoch": message.epoch}
    row = sql.execute(
        """SELECT time, message FROM count_totals
           WHERE device = :device AND camera = :camera AND epoch = :epoch""",
        stream,
    ).fetchone()
    last = decode(row["message"], CountsMessage) if row else None
    end = corrected_time(message.time.timestamp(), clock_error)
    if not last or message.sequence > last.sequence:
        start = row["time"] if row else end - (message.time - message.began).total_seconds()
        _add_difference(sql, last, message, max(min(start, end), 0), end)
    elif (message.time - last.time).total_seconds() < MAX_CLOCK_ERROR:
        return  # seen before. A later one is from a box restored from a backup, and starts afresh
    sql.execute(
        f"""INSERT OR REPLACE INTO count_totals
            VALUES (:device, :camera, :epoch, :time, {RECEIVED}, :message)""",
        stream | {"time": end, "now": time.time(), "message": encode(message)},
    )


def add_packed(crossings: Crossings, text: str) -> Crossings:
    """Add a stored row's crossings, in place."""
    for direction, label, count in msgspec.json.decode(text):
        crossings[direction, label] += count
    return crossings


def _add_difference(
    sql: Connection, last: CountsMessage | None, message: CountsMessage, start: float, end: float
) -> None:
    """After missed messages, as when a box was offline, the row spans the whole outage."""
    timed = message.sequence == (last.sequence if last else 0) + 1 or end - start <= MAX_LAG
    before, watched_before = (_by_line(last), last.watched) if last else ({}, {})
    for name, totals in _by_line(message).items():
        crossings = totals - before.get(name, Counter())
        watched = max(message.watched.get(name, 0.0) - watched_before.get(name, 0.0), 0.0)
        if not (crossings or watched):
            continue
        line = _line_number(sql, message, name, sorted({direction for direction, _ in totals}))
        if not timed:
            _add_row(sql, line, _slot(start), _slot(end) + SLOT, watched, crossings)
            continue
        for slot, seconds in _spread(watched, end):
            own = crossings if slot == _slot(end) else Counter()
            _add_row(sql, line, slot, slot + SLOT, seconds, own)


def _by_line(message: CountsMessage) -> dict[str, Crossings]:
    lines: dict[str, Crossings] = defaultdict(Counter)
    for total in message.totals:
        lines[total.line][total.direction, total.label or ""] = total.count
    return lines


def _slot(at: float) -> int:
    return math.floor(at / SLOT) * SLOT


def _spread(seconds: float, end: float) -> Iterator[tuple[int, float]]:
    """The seconds before `end`, by slot. A box reports well within one, so they touch two."""
    late = min(seconds, end - _slot(end))
    yield _slot(end), late
    if seconds > late:
        yield _slot(end) - SLOT, min(seconds - late, SLOT)


def _line_number(sql: Connection, message: CountsMessage, name: str, directions: list[str]) -> int:
    key = message.device, message.camera, name
    sql.execute(
        """INSERT INTO lines (device, camera, name, directions) VALUES (?, ?, ?, ?)
           ON CONFLICT (device, camera, name) DO UPDATE SET directions = excluded.directions""",
        (*key, json.dumps(directions)),
    )
    query = "SELECT number FROM lines WHERE device = ? AND camera = ? AND name = ?"
    return sql.execute(query, key).fetchone()[0]


def _add_row(
    sql: Connection, line: int, start: int, end: int, watched: float, crossings: Crossings
) -> None:
    row: dict[str, object] = {"line": line, "start": start, "end": end, "now": time.time()}
    query = "SELECT watched, crossings FROM counts WHERE (line, end, start) = (:line, :end, :start)"
    if held := sql.execute(query, row).fetchone():
        watched += held["watched"]
        crossings = add_packed(crossings.copy(), held["crossings"])
    packed = json.dumps([[*series, n] for series, n in crossings.items()], separators=(",", ":"))
    sql.execute(
        f"""INSERT OR REPLACE INTO counts
            VALUES (:line, :start, :end, {RECEIVED}, :watched, :crossings)""",
        row | {"watched": watched, "crossings": packed},
    )
