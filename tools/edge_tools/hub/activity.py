"""The record of who did what."""

import time
from sqlite3 import Connection, Row

from edge_tools.hub.store import RECEIVED, heading


def record(sql: Connection, user: str, action: str, subject: str | Row) -> int | None:
    """Gives the entry's number. `subject` is a name, or an alert, which the entry may outlast."""
    row = {"now": time.time(), "user": user, "action": action, "subject": subject, "alert": None}
    if isinstance(subject, Row):
        row["subject"] = f"{heading(subject)} at {subject['device']}/{subject['camera']}"
        row["alert"] = subject["number"]
    return sql.execute(
        f"""INSERT INTO activity (time, received, user, action, subject, alert)
            VALUES (:now, {RECEIVED}, :user, :action, :subject, :alert)""",
        row,
    ).lastrowid


def amend(sql: Connection, entry: int | None, action: str) -> None:
    sql.execute("UPDATE activity SET action = ? WHERE number = ?", (action, entry))


def latest(sql: Connection, most: int, before: int) -> list[Row]:
    query = "SELECT * FROM activity WHERE number < ? ORDER BY number DESC LIMIT ?"
    return sql.execute(query, (before, most)).fetchall()
