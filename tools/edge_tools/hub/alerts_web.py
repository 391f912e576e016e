"""What the page asks about alerts, and the marks that it sets on them."""

import time
from collections.abc import Iterable
from sqlite3 import Row
from typing import Annotated, Any

import msgspec
from flask import Blueprint, Response, abort, g, jsonify, request
from msgspec import UNSET, Meta, Struct, UnsetType

from edge.errors import UserError
from edge.fleet.commands import Counter, Review
from edge_tools.fleet.remote import OpenRemote
from edge_tools.fleet.roster import MAX_CLOCK_ERROR, Target
from edge_tools.hub import activity, masking, search, store
from edge_tools.hub.asking import Slots
from edge_tools.hub.database import Database
from edge_tools.hub.export import alerts_csv
from edge_tools.hub.guard import changes_nothing
from edge_tools.hub.intake import Intake

PAGE_ALERTS = 50
MAX_SHOWN = 2 * PAGE_ALERTS  # a page, and as many that came late
MAX_NEWS = 999  # new alerts that are counted
MAX_CLIPS = 3  # fetched at once
NO_CLIP = "the device has none"  # in every release's refusal of a clip that is not on disk
FRESH_SECONDS = 120 + MAX_CLOCK_ERROR  # the age up to which an alert's clip may yet be written
ALERT = f"/api/alerts/<int(max={(1 << 63) - 1}):number>"
GONE = "The hub no longer has this alert."
VERDICTS = {"real": "marked as real", "false": "marked as a false alarm", None: "unmarked"}

Numbers = Annotated[list[Counter], Meta(max_length=MAX_SHOWN)]


class _Verdict(Struct):
    verdict: Review | None


class _Marks(Struct, forbid_unknown_fields=True):
    alerts: Numbers
    verdict: Review | UnsetType | None = UNSET
    acknowledged: bool | UnsetType = UNSET


def routes(database: Database, intake: Intake, remote: OpenRemote) -> Blueprint:
    api = Blueprint("alerts", __name__)
    clips = Slots(MAX_CLIPS, "The hub is fetching other clips.")

    def shown(rows: Iterable[Row]) -> list[dict[str, Any]]:
        return [dict(row, state=_state(row, intake)) for row in rows]

    @api.get("/api/alerts")
    def alerts() -> Response:
        revision = search.revision(database.sql)  # first, so that no alert falls between the two
        place = _listed("before", tuple[float, Counter])
        rows = search.find(database.sql, _filter("before"), PAGE_ALERTS + 1, place)
        page = rows[:PAGE_ALERTS]
        following = f"{page[-1]['time']!r},{page[-1]['number']}" if rows[PAGE_ALERTS:] else None
        return jsonify(alerts=shown(page), next=following, revision=revision)

    @api.get("/api/alerts/news")
    def news() -> Response:
        """The alerts on show as they are now, and the numbers of those past a revision."""
        numbers = search.numbers(database.sql, _filter("shown"), MAX_NEWS + 1)
        rows = search.numbered(database.sql, _listed("shown", Numbers) or [])
        return jsonify(alerts=shown(rows), numbers=numbers[:MAX_NEWS], more=len(numbers) > MAX_NEWS)

    @api.get("/alerts.csv")
    def export() -> Response:
        return alerts_csv(search.find_all(database.sql, _filter("before")))

    @api.get(f"{ALERT}/snapshot")
    def snapshot(number: int) -> Response:
        jpeg = masking.snapshot(database.sql, number) or abort(404)
        return Response(jpeg, mimetype="image/jpeg")

    @api.post("/api/marks")
    def marks() -> Response:
        wanted = msgspec.json.decode(request.data, type=_Marks)
        _mark(database, intake, wanted)
        return jsonify(shown(search.numbered(database.sql, wanted.alerts)))

    @api.post(f"{ALERT}/verdict")
    def verdict(number: int) -> Response:
        given = msgspec.json.decode(request.data, type=_Verdict).verdict
        _mark(database, intake, _Marks([number], given))
        return jsonify(verdict=given)

    @api.post(f"{ALERT}/clip")
    @changes_nothing
    def clip(number: int) -> Response:
        alert = store.alert(database.sql, number) or abort(404, GONE)
        try:
            with clips, remote(Target(alert["device"], alert["camera"])) as camera:
                video = camera.clip(alert["id"])
        except UserError as error:
            coming = NO_CLIP in str(error) and time.time() - alert["time"] < FRESH_SECONDS
            return Response(f"No clip: {error}.", 202 if coming else 502, mimetype="text/plain")
        return Response(video, mimetype="video/mp4")

    return api


def _mark(database: Database, intake: Intake, marks: _Marks) -> None:
    """On all of the alerts or on none. What changes is recorded under the user's name."""
    user = g.user.name
    with database.writing() as sql:
        rows = search.numbered(sql, marks.alerts)
        if len(rows) < len(set(marks.alerts)):
            abort(404, GONE)
        for row in rows:
            verdict = None if row["verdict"] == store.UNDONE else row["verdict"]
            if marks.verdict is not UNSET and marks.verdict != verdict:
                store.review(sql, row["number"], marks.verdict)
                activity.record(sql, user, VERDICTS[marks.verdict], row)
            if marks.acknowledged not in (UNSET, row["acknowledged_by"] is not None):
                store.acknowledge(sql, row["number"], user if marks.acknowledged else None)
                action = "acknowledged" if marks.acknowledged else "unacknowledged"
                activity.record(sql, user, action, row)
    if marks.verdict is not UNSET:
        for target in {Target(row["device"], row["camera"]) for row in rows}:
            intake.publish_verdicts(target)


def _state(alert: Row, intake: Intake) -> str:
    """Whether it has ended. That is unknown if its device crashed, or cannot be heard."""
    if alert["seconds"] is not None:
        return "unknown" if alert["interrupted"] else "ended"
    device = intake.roster.devices.get(alert["device"])
    heard = intake.connection.connected and device and not device.absence()
    return "ongoing" if heard else "unknown"


def _filter(but: str) -> search.Filter:
    given = {name: value for name, value in request.args.items() if value and name != but}
    return msgspec.convert(given, search.Filter, strict=False)


def _listed(name: str, kind: Any) -> Any:
    """The argument's values, which commas separate; None if there are none."""
    text = request.args.get(name)
    return msgspec.convert(text.split(","), kind, strict=False) if text else None
