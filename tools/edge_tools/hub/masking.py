"""Applies a camera's privacy masks to the snapshots that the hub stored before they were set.

From the moment that the camera reports a mask, no snapshot is given out without it. The stored
snapshots are rewritten a day later: a mask drawn by mistake, or reported by a stolen box, must not
destroy the evidence at once.
"""

import re
import time
from sqlite3 import Connection

import msgspec

from edge.config.detect import Detect
from edge.config.patch import masks
from edge.fleet.masks import WHOLE_PICTURE
from edge.mqtt.messages import tag_snapshot
from edge_tools.fleet.roster import Target
from edge_tools.hub.retention import DAY
from edge_tools.hub.store import RECEIVED

GRACE_SECONDS = DAY
BATCH = 5  # snapshots in one transaction, so that new alerts never wait long
MAX_PIXELS = 20_000_000  # far above any snapshot's; a small file can claim gigabytes
FRAME_HEADER = re.compile(rb"\xff[\xc0-\xc2\xc9\xca]\x00.\x08(..)(..)", re.DOTALL)  # height, width


def take(sql: Connection, target: Target, settings: Detect) -> None:
    """Note the masks that a camera reports."""
    zones = masks(settings)
    row = target._asdict() | {"now": time.time(), "zones": msgspec.json.encode({"ignore": zones})}
    sql.execute(
        "DELETE FROM masks WHERE (device, camera) = (:device, :camera) AND zones != :zones", row
    )
    if zones:
        row["done"] = None if WHOLE_PICTURE in zones else ""  # that stands in for lost masks
        values = f":device, :camera, :zones, {RECEIVED}, :done"
        sql.execute(f"INSERT OR IGNORE INTO masks VALUES ({values})", row)


def snapshot(sql: Connection, number: int) -> bytes | None:
    """An alert's snapshot, as it may be shown now."""
    row = sql.execute(
        """SELECT id, jpeg, zones FROM alerts JOIN snapshots USING (device, camera, id)
           LEFT JOIN masks USING (device, camera) WHERE number = ?""",
        (number,),
    ).fetchone()
    return row and (_masked(*row) if row["zones"] else row["jpeg"])


def rewrite(sql: Connection) -> bool:
    """Mask a few stored snapshots for good. True if there may be more."""
    due = sql.execute(
        f"SELECT * FROM masks WHERE done IS NOT NULL AND received < {RECEIVED} - :grace",
        {"now": time.time(), "grace": GRACE_SECONDS},
    ).fetchone()
    if not due:
        return False
    camera = due["device"], due["camera"]
    rows = sql.execute(
        """SELECT rowid, id, jpeg FROM snapshots WHERE device = ? AND camera = ? AND id > ?
           ORDER BY id LIMIT ?""",
        (*camera, due["done"], BATCH),
    ).fetchall()
    for rowid, alert, stored in rows:
        if not (masked := _masked(alert, stored, due["zones"])):
            sql.execute("DELETE FROM snapshots WHERE rowid = ?", (rowid,))
        elif masked is not stored:
            query = "UPDATE snapshots SET jpeg = ?, size = ? WHERE rowid = ?"
            sql.execute(query, (masked, len(masked), rowid))
    done = rows[-1]["id"] if rows else None
    sql.execute("UPDATE masks SET done = ? WHERE device = ? AND camera = ?", (done, *camera))
    return True


def _masked(alert: str, stored: bytes, zones: bytes) -> bytes | None:
    """None if it cannot be masked."""
    from edge.alerts.snapshot import remasked  # with OpenCV, which a site with no masks can spare

    sizes = [int.from_bytes(h) * int.from_bytes(w) for h, w in FRAME_HEADER.findall(stored)]
    if not sizes or max(sizes) > MAX_PIXELS:
        return None
    try:
        masked = remasked(stored, msgspec.json.decode(zones, type=Detect))
    except (ValueError, ZeroDivisionError):  # it does not have the layout that it claims
        return None
    return tag_snapshot(masked, alert) if masked else stored
