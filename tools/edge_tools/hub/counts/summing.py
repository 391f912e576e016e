"""A line's counts, summed by the quarter hours, hours or days of a time zone."""

import json
import time
from bisect import bisect_right
from collections import Counter
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from itertools import pairwise
from sqlite3 import Connection, Row
from typing import Literal
from zoneinfo import ZoneInfo

from edge.errors import UserError
from edge_tools.hub.counts.storing import SLOT, Crossings, Series, add_packed
from edge_tools.hub.retention import DAY

Step = Literal["quarter", "hour", "day"]
STEP_SECONDS: dict[Step, int] = {"quarter": SLOT, "hour": 3600, "day": DAY}


@dataclass(slots=True)
class Period:
    start: int  # Unix time
    end: int
    watched: float = 0.0  # seconds
    crossings: Crossings = field(default_factory=Counter)

    def count(self, series: Series) -> int | None:
        """None, not 0, if nothing is known of the period."""
        return self.crossings[series] if self.watched or self.crossings else None


@dataclass(frozen=True)
class Sums:
    series: list[Series]
    periods: list[Period]
    outages: list[Period]  # whose crossings came afterwards in one sum, and fit no one period


def lines(sql: Connection) -> list[Row]:
    return sql.execute("SELECT * FROM lines ORDER BY device, camera, name").fetchall()


def boundaries(first: date, last: date, step: Step, zone: ZoneInfo, most: int) -> list[int]:
    """Of the periods from the start of one day to the end of another, or to the present."""
    if last < first:
        raise UserError("The last day is before the first.")
    days = (last - first).days + 1
    if days * DAY > most * STEP_SECONDS[step]:
        raise UserError(f"That is over {most:,} periods. Choose fewer days or a longer step.")
    midnight = datetime(first.year, first.month, first.day, tzinfo=zone)
    midnights = [int((midnight + timedelta(day)).timestamp()) for day in range(days + 1)]
    starts = midnights[:-1]
    if step != "day":
        starts = [at for day in pairwise(midnights) for at in range(*day, STEP_SECONDS[step])]
    return [*starts, midnights[-1]][: bisect_right(starts, time.time()) + 1]


def summed(sql: Connection, line: Row, edges: list[int]) -> Sums:
    periods, outages = [Period(*pair) for pair in pairwise(edges)], []
    for start, end, watched, text in sql.execute(
        """SELECT start, end, watched, crossings FROM counts
           WHERE line = ? AND end > ? AND start < ?""",
        (line["number"], edges[0], edges[-1]),
    ):
        index = bisect_right(edges, start) - 1
        if index >= 0 and end <= edges[index + 1]:
            periods[index].watched += watched
            add_packed(periods[index].crossings, text)
        elif crossings := add_packed(Counter(), text):
            outages.append(Period(start, end, watched, crossings))
    series = {one for period in (*periods, *outages) for one in period.crossings}
    uncrossed = set(json.loads(line["directions"])) - {direction for direction, _ in series}
    return Sums(sorted(series | {(direction, "") for direction in uncrossed}), periods, outages)
