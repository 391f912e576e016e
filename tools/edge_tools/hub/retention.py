"""How much the hub keeps.

Age counts from arrival, by a clock of its own that follows the wall clock but skips its large
steps. So neither a device's wrong clock nor the hub's can make young alerts look old.
"""

import time
from dataclasses import dataclass
from sqlite3 import Connection

DAY = 86_400
MAX_STEP_SHARE = 0.1  # of the days kept: the largest step believed, and the most that one can cost
PRUNE_ROWS = 2000  # deleted in one transaction, so that new alerts never wait long


@dataclass(frozen=True)
class Retention:
    days: float = 90.0
    alerts: int = 2_000_000
    snapshot_mb: float = 2000.0


def advance_clock(sql: Connection, keep: Retention) -> float:
    """Bring retention's clock up to date, and give its time."""
    now = time.time()
    clock, wall = sql.execute(
        "SELECT ifnull(clock, ?), ifnull(wall, ?) FROM hub", (now, now)
    ).fetchone()
    if abs(now - wall) <= MAX_STEP_SHARE * keep.days * DAY:
        clock += now - wall
    sql.execute("UPDATE hub SET clock = ?, wall = ?", (clock, now))
    return clock


def prune(sql: Connection, keep: Retention) -> bool:
    """Delete some of what is past the limits, oldest first. True if there may be more."""
    cutoff = advance_clock(sql, keep) - keep.days * DAY
    (count,) = sql.execute("SELECT count(*) FROM alerts").fetchone()
    query = "SELECT number, ifnull(received, time) FROM alerts ORDER BY number LIMIT ?"
    oldest = sql.execute(query, (PRUNE_ROWS,))
    alerts = [(n,) for i, (n, at) in enumerate(oldest) if at < cutoff or count - i > keep.alerts]
    sql.executemany(
        """DELETE FROM snapshots
           WHERE (device, camera, id) = (SELECT device, camera, id FROM alerts WHERE number = ?)""",
        alerts,
    )
    sql.executemany("DELETE FROM alerts WHERE number = ?", alerts)
    for table in ("notices", "activity"):
        sql.execute(f"DELETE FROM {table} WHERE received < ?", (cutoff,))

    (held,) = sql.execute("SELECT total(size) FROM snapshots").fetchone()
    pictures = []
    query = "SELECT rowid, time, size FROM snapshots ORDER BY time LIMIT ?"
    for rowid, at, size in sql.execute(query, (PRUNE_ROWS,)):
        if at < cutoff or held > keep.snapshot_mb * 1e6:
            pictures.append((rowid,))
            held -= size
    sql.executemany("DELETE FROM snapshots WHERE rowid = ?", pictures)
    return PRUNE_ROWS in (len(alerts), len(pictures), _prune_counts(sql, cutoff))


def _prune_counts(sql: Connection, cutoff: float) -> int:
    """A camera's latest totals stay, or its retained message would be counted again."""
    query = "SELECT line, end, start FROM counts WHERE received < ? LIMIT ?"
    old = sql.execute(query, (cutoff, PRUNE_ROWS)).fetchall()
    sql.executemany("DELETE FROM counts WHERE (line, end, start) = (?, ?, ?)", old)
    sql.execute("DELETE FROM lines WHERE NOT EXISTS (SELECT 1 FROM counts WHERE line = number)")
    sql.execute(
        """DELETE FROM count_totals WHERE received < ?
           AND rowid NOT IN (SELECT max(rowid) FROM count_totals GROUP BY device, camera)""",
        (cutoff,),
    )
    return len(old)
