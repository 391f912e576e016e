"""How much the hub keeps."""

import time
from dataclasses import dataclass
from sqlite3 import Connection

DAY = 86_400
PRUNE_ROWS = 2000  # deleted in one transaction, so that new alerts never wait long


@dataclass(frozen=True)
class Retention:
    days: float = 90.0
    alerts: int = 2_000_000
    snapshot_mb: float = 2000.0


def prune(sql: Connection, keep: Retention) -> bool:
    """Delete some of what is past the limits, oldest first. True if there may be more."""
    cutoff = time.time() - keep.days * DAY
    (count,) = sql.execute("SELECT count(*) FROM alerts").fetchone()
    oldest = sql.execute("SELECT number, time FROM alerts ORDER BY time LIMIT ?", (PRUNE_ROWS,))
    alerts = [(n,) for i, (n, at) in enumerate(oldest) if at < cutoff or count - i > keep.alerts]
    sql.executemany(
        """DELETE FROM snapshots
           WHERE (device, camera, id) = (SELECT device, camera, id FROM alerts WHERE number = ?)""",
        alerts,
    )
    sql.executemany("DELETE FROM alerts WHERE number = ?", alerts)

    (held,) = sql.execute("SELECT total(size) FROM snapshots").fetchone()
    pictures = []
    query = "SELECT rowid, time, size FROM snapshots ORDER BY time LIMIT ?"
    for rowid, at, size in sql.execute(query, (PRUNE_ROWS,)):
        if at < cutoff or held > keep.snapshot_mb * 1e6:
            pictures.append((rowid,))
            held -= size
    sql.executemany("DELETE FROM snapshots WHERE rowid = ?", pictures)
    return PRUNE_ROWS in (len(alerts), len(pictures))
