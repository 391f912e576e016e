"""Which of each device's numbered messages have not come."""

from sqlite3 import Connection

from edge.fleet.commands import Span


def expect(sql: Connection, device: str, epoch: str, sequence: int) -> None:
    """The device has sent all messages up to this one."""
    stream = (device, epoch)
    row = sql.execute("SELECT highest FROM streams WHERE device = ? AND epoch = ?", stream)
    (highest,) = row.fetchone() or (0,)
    if sequence > highest:
        sql.execute("INSERT INTO gaps VALUES (?, ?, ?, ?)", (*stream, highest + 1, sequence))
        sql.execute(
            """INSERT INTO streams (device, epoch, highest) VALUES (?, ?, ?)
               ON CONFLICT (device, epoch) DO UPDATE SET highest = excluded.highest""",
            (*stream, sequence),
        )


def arrived(sql: Connection, device: str, epoch: str, sequence: int) -> None:
    expect(sql, device, epoch, sequence)
    _close(sql, device, Span(epoch, sequence, sequence))


def give_up(sql: Connection, device: str, span: Span) -> int:
    """The device no longer has these. Gives how many of them were still awaited."""
    lost = _close(sql, device, span)
    query = "UPDATE streams SET lost = lost + ? WHERE device = ? AND epoch = ?"
    sql.execute(query, (lost, device, span.epoch))
    return lost


def awaited(sql: Connection) -> dict[str, list[Span]]:
    """By device."""
    spans: dict[str, list[Span]] = {}
    for device, *span in sql.execute("SELECT device, epoch, first, last FROM gaps"):
        spans.setdefault(device, []).append(Span(*span))
    return spans


def lost(sql: Connection) -> dict[str, int]:
    """How many messages of each device will never come."""
    query = "SELECT device, total(lost) FROM streams WHERE lost > 0 GROUP BY device"
    return {device: int(count) for device, count in sql.execute(query)}


def _close(sql: Connection, device: str, span: Span) -> int:
    """Take a span out of the gaps, and give how much of it was in them."""
    stream, closed = (device, span.epoch), 0
    while True:
        gap = sql.execute(
            """SELECT first, last FROM gaps WHERE device = ? AND epoch = ? AND first <= ?
               ORDER BY first DESC LIMIT 1""",
            (*stream, span.last),
        ).fetchone()
        if not gap or gap["last"] < span.first:
            return closed
        first, last = gap
        query = "DELETE FROM gaps WHERE device = ? AND epoch = ? AND first = ?"
        sql.execute(query, (*stream, first))
        for low, high in ((first, span.first - 1), (span.last + 1, last)):
            if low <= high:
                sql.execute("INSERT INTO gaps VALUES (?, ?, ?, ?)", (*stream, low, high))
        closed += min(last, span.last) - max(first, span.first) + 1
