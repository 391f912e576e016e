"""Alerts, snapshots, verdicts and health samples in the hub's database."""

import json
import time
from sqlite3 import Connection, Row
from typing import get_args

from msgspec import structs

from edge.core.kinds import Kind
from edge.fleet.commands import Review, Verdicts
from edge.mqtt.messages import AlertMessage, Health
from edge_tools.fleet.roster import MAX_CLOCK_ERROR, Target
from edge_tools.hub.retention import DAY

EARLIEST, LATEST = 1_700_000_000, 4_000_000_000  # Unix time; a clock outside these is not set
REFILE_SECONDS = 600.0  # alerts this recent may have come before the report that shows a slow clock
SAMPLE_SECONDS = 60  # health is kept once for each of these, for a day
MAX_VERDICTS = 5000  # of one camera, the latest, that go to training
UNDONE = "undone"  # a verdict that was taken back, which training must hear of too
KINDS = " ".join(get_args(Kind))  # the earlier in this, the more specific
RECEIVED = "(SELECT ifnull(clock, :now) FROM hub)"  # by retention's clock


def corrected_time(by_device: float, clock_error: float) -> float:
    """A device's time by our clock, or the present if it is plainly wrong."""
    now = time.time()
    likely = [by_device + clock_error] if abs(clock_error) > MAX_CLOCK_ERROR else []
    latest = now + MAX_CLOCK_ERROR if now > EARLIEST else LATEST  # or our own clock is not set
    return next((at for at in (*likely, by_device) if EARLIEST < at < latest), now)


def add_alert(sql: Connection, alert: AlertMessage, clock_error: float = 0.0) -> None:
    """Any phase may come first, and any number of times. `clock_error` is the device's."""
    now = time.time()
    raised = alert.time.timestamp() - (0 if alert.end is None else alert.end - alert.raised)
    row = structs.asdict(alert) | {
        "now": now,
        "time": corrected_time(raised, clock_error),
        "device_time": raised,
        "seconds": None if alert.end is None else min(max(alert.end - alert.start, 0), now),
        "box": json.dumps(alert.box),
        "raised_as": alert.kind if alert.phase == "new" else None,
        "kinds": KINDS,
    }
    sql.execute("INSERT OR IGNORE INTO cameras VALUES (:device, :camera)", row)
    sql.execute(
        "INSERT OR IGNORE INTO choices VALUES ('rule', ifnull(:title, :rule)), ('area', :area)", row
    )  # a null is ignored too
    sql.execute("UPDATE hub SET revision = revision + 1")
    sql.execute(
        f"""INSERT INTO alerts (device, camera, id, time, seconds, kind, score, reason, area, rule,
                bundle, box, device_time, received, label, title, severity, interrupted, revision)
            VALUES (:device, :camera, :id, :time, :seconds, :kind, :score, :reason, :area, :rule,
                :bundle, :box, :device_time, {RECEIVED}, :label, :title, :severity, :interrupted,
                (SELECT revision FROM hub))
            ON CONFLICT (device, camera, id) DO UPDATE SET
                seconds = :seconds, kind = :kind, score = :score, reason = :reason,
                area = ifnull(:area, area), rule = :rule, label = ifnull(:label, label),
                title = :title, severity = :severity, interrupted = :interrupted,
                revision = CASE WHEN (kind, label, area, rule) IS (:kind, :label, :area, :rule)
                    THEN revision ELSE excluded.revision END
            WHERE :seconds IS NOT NULL
                OR seconds IS NULL AND instr(:kinds, :kind) < instr(:kinds, kind)""",
        row,
    )
    sql.execute(
        """UPDATE alerts SET raised_as = :raised_as
           WHERE device = :device AND camera = :camera AND id = :id AND :raised_as IS NOT NULL""",
        row,
    )


def correct_recent_times(sql: Connection, device: str, health: Health, clock_error: float) -> None:
    """For the alerts that a device sent just before the report that shows its clock to be slow."""
    by_device = health.time.timestamp()
    sql.execute(
        f"""UPDATE alerts SET time = device_time + :error
            WHERE device = :device AND time = device_time AND time BETWEEN :started AND :latest
                AND received > {RECEIVED} - :recent""",
        {
            "device": device,
            "error": clock_error,
            "started": by_device - health.uptime - MAX_CLOCK_ERROR,
            "latest": by_device + MAX_CLOCK_ERROR,
            "recent": REFILE_SECONDS,
            "now": time.time(),
        },
    )


def correct_future_times(sql: Connection) -> None:
    """Alerts that were filed while the hub's own clock was ahead go back to their device's time."""
    sql.execute(
        """UPDATE alerts SET time = device_time
           WHERE time > :latest AND device_time BETWEEN :earliest AND :latest""",
        {"latest": time.time() + MAX_CLOCK_ERROR, "earliest": EARLIEST},
    )


def add_snapshot(sql: Connection, target: Target, alert: str, jpeg: bytes) -> None:
    row = target._asdict() | {"id": alert, "now": time.time(), "size": len(jpeg), "jpeg": jpeg}
    values = f":device, :camera, :id, {RECEIVED}, :size, :jpeg"
    sql.execute(f"INSERT OR IGNORE INTO snapshots VALUES ({values})", row)


def add_health(sql: Connection, device: str, health: Health, at: float) -> None:
    slot = int(at % DAY // SAMPLE_SECONDS)  # yesterday's gives way, so the table never grows
    sample = (device, slot, at, health.cpu_percent, health.watts)
    sql.execute("INSERT OR REPLACE INTO samples VALUES (?, ?, ?, ?, ?)", sample)
    cameras = [(device, camera) for camera in health.cameras]
    sql.executemany("INSERT OR IGNORE INTO cameras VALUES (?, ?)", cameras)


def forget_device(sql: Connection, device: str) -> None:
    """Its alerts stay until they are old."""
    for table in ("samples", "gaps", "faults"):
        sql.execute(f"DELETE FROM {table} WHERE device = ?", (device,))


def devices(sql: Connection) -> list[str]:
    return [name for (name,) in sql.execute("SELECT DISTINCT device FROM samples")]


def cameras(sql: Connection) -> list[Target]:
    return [Target(*row) for row in sql.execute("SELECT device, camera FROM cameras")]


def samples(sql: Connection, device: str) -> list[Row]:
    query = "SELECT time, cpu, watts FROM samples WHERE device = ? AND time > ? ORDER BY time"
    return sql.execute(query, (device, time.time() - DAY)).fetchall()


def alert(sql: Connection, number: int) -> Row | None:
    return sql.execute("SELECT * FROM alerts WHERE number = ?", (number,)).fetchone()


def heading(alert: Row) -> str:
    """Its rule's title, or else its kind and its rule's name."""
    kind = alert["kind"].replace("_", " ").capitalize()
    return alert["title"] or f"{kind} {alert['rule'] or ''}".strip()


def review(sql: Connection, number: int, verdict: Review | None) -> None:
    sql.execute("UPDATE alerts SET verdict = ? WHERE number = ?", (verdict or UNDONE, number))


def acknowledge(sql: Connection, number: int, user: str | None) -> None:
    sql.execute("UPDATE alerts SET acknowledged_by = ? WHERE number = ?", (user, number))


def verdicts(sql: Connection, only: Target | None = None) -> dict[Target, Verdicts]:
    """Those of each camera that has any."""
    found: dict[Target, Verdicts] = {}
    for device, camera, alert_id, verdict in sql.execute(
        f"""SELECT device, camera, id, nullif(verdict, ?) FROM alerts INDEXED BY reviewed
            WHERE verdict IS NOT NULL {"AND device = ? AND camera = ?" if only else ""}
            ORDER BY time DESC""",
        (UNDONE, *(only or ())),
    ):
        alerts = found.setdefault(Target(device, camera), Verdicts({})).alerts
        if len(alerts) < MAX_VERDICTS:
            alerts[alert_id] = verdict
    return found
