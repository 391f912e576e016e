"""What the page asks about counts, and their export."""

import time
from collections.abc import Iterator
from datetime import date, datetime
from sqlite3 import Row
from zoneinfo import ZoneInfo

import msgspec
from flask import Blueprint, Response, abort, jsonify, request

from edge.errors import UserError
from edge_tools.hub.counts.storing import MAX_LAG, Series
from edge_tools.hub.counts.summing import Period, Step, Sums, boundaries, lines, summed
from edge_tools.hub.database import Database
from edge_tools.hub.export import csv_response
from edge_tools.labels.tables import as_text

MAX_BARS = 2400  # 100 days by the hour
MAX_EXPORTED = 366 * 96  # periods of each line: a year by the quarter hour
YEARS = range(1971, 9999)
COLUMNS = ("start", "end", "device", "camera", "line", "direction", "label", "count", "watched")


class _Query(msgspec.Struct, forbid_unknown_fields=True):
    first: date
    last: date
    step: Step = "hour"
    zone: str = "UTC"
    camera: str | None = None  # DEVICE/CAMERA
    line: str | None = None
    direction: str | None = None
    label: str | None = None  # "none" for the objects that have none

    def chooses(self, line: Row) -> bool:
        camera = f"{line['device']}/{line['camera']}"
        return self.camera in (None, camera) and self.line in (None, line["name"])

    def series(self, sums: Sums) -> list[Series]:
        """A label that nothing had is still a series, of zeros."""
        ways = sorted({way for way, _ in sums.series if self.direction in (None, way)})
        if self.label:
            return [(way, "" if self.label == "none" else self.label) for way in ways]
        return [one for one in sums.series if one[0] in ways]


def routes(database: Database) -> Blueprint:
    api = Blueprint("counts", __name__)

    @api.get("/api/lines")
    def names() -> Response:
        found = lines(database.sql)
        return jsonify(
            [{"camera": f"{r['device']}/{r['camera']}", "line": r["name"]} for r in found]
        )

    @api.get("/api/counts")
    def chart() -> Response:
        query, _, edges = _asked(MAX_BARS)
        line = next(filter(query.chooses, lines(database.sql)), None)
        sums = summed(database.sql, line or abort(404, "The hub has no such line."), edges)
        series, now = query.series(sums), time.time()
        outages = [(one, sum(one.crossings[each] for each in series)) for one in sums.outages]
        return jsonify(
            starts=edges[:-1],
            watched=[_share_watched(period, now) for period in sums.periods],
            series=[
                {
                    "direction": one[0],
                    "label": one[1],
                    "counts": [p.count(one) for p in sums.periods],
                }
                for one in series
            ],
            outages=[{"start": one.start, "end": one.end, "count": n} for one, n in outages if n],
        )

    @api.get("/counts.csv")
    def export() -> Response:
        query, zone, edges = _asked(MAX_EXPORTED)
        chosen = filter(query.chooses, lines(database.sql))
        batches = (_rows(one, summed(database.sql, one, edges), query, zone) for one in chosen)
        return csv_response("counts.csv", COLUMNS, batches)

    return api


def _asked(most: int) -> tuple[_Query, ZoneInfo, list[int]]:
    query = msgspec.convert({name: text for name, text in request.args.items() if text}, _Query)
    if query.first.year not in YEARS or query.last.year not in YEARS:
        abort(400, f"Choose days from {YEARS[0]} to {YEARS[-1]}.")
    try:
        zone = ZoneInfo(query.zone)
    except (KeyError, ValueError, OSError):
        abort(400, "The hub does not know that time zone.")
    try:
        return query, zone, boundaries(query.first, query.last, query.step, zone, most)
    except UserError as error:
        abort(400, str(error))


def _share_watched(period: Period, now: float) -> float:
    """Of the part of it that a camera should have reported by now."""
    return round(min(period.watched / max(min(period.end, now - MAX_LAG) - period.start, 1), 1), 3)


def _rows(line: Row, sums: Sums, query: _Query, zone: ZoneInfo) -> Iterator[list[object]]:
    names = [as_text(line[column]) for column in ("device", "camera", "name")]
    series = [(one, [*map(as_text, one)]) for one in query.series(sums)]
    for period in sorted((*sums.periods, *sums.outages), key=lambda one: (one.start, one.end)):
        span = [datetime.fromtimestamp(at, zone).isoformat() for at in (period.start, period.end)]
        for one, words in series:
            yield [*span, *names, *words, period.count(one), round(period.watched)]
