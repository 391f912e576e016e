"""How much a camera has alerted lately, and how much of that was marked false."""

import time
from sqlite3 import Connection

from edge_tools.fleet.roster import Target
from edge_tools.hub.retention import DAY

DAYS = 7


def figures(sql: Connection, target: Target) -> dict[str, float]:
    """Over the last `days`: a week, or since the camera's first alert but at least a day."""
    now = time.time()
    row = target._asdict() | {"since": now - DAYS * DAY}
    own = "device = :device AND camera = :camera"
    first, alerts, marked, false = sql.execute(
        f"""SELECT (SELECT min(time) FROM alerts WHERE {own}),
                (SELECT count(*) FROM alerts WHERE {own} AND time > :since),
                total(verdict IN ('real', 'false')), total(verdict = 'false')
            FROM alerts INDEXED BY reviewed
            WHERE verdict IS NOT NULL AND {own} AND time > :since""",
        row,
    ).fetchone()
    days = min(max((now - first) / DAY, 1), DAYS) if first else DAYS
    return {"days": days, "alerts": alerts, "marked": int(marked), "false": int(false)}
