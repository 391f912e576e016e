"""What the page asks of training: a round now, and learning from a missed event."""

from typing import Annotated

import msgspec
from flask import Blueprint, Response, abort, g, jsonify, request
from msgspec import Meta, Struct

from edge.errors import UserError
from edge.fleet.commands import Missed, State, Withdraw
from edge_tools.fleet.missed import Site, report
from edge_tools.fleet.remote import OpenRemote
from edge_tools.fleet.roster import Device, Roster, Target
from edge_tools.hub import activity
from edge_tools.hub.asking import CAMERA, Slots, known_device
from edge_tools.hub.database import Database
from edge_tools.retraining.loop import TrainingLoop


class _Report(Struct, forbid_unknown_fields=True):
    when: Annotated[str, Meta(max_length=100)]


def routes(
    database: Database,
    roster: Roster,
    training: TrainingLoop,
    remote: OpenRemote,
) -> Blueprint:
    api = Blueprint("training", __name__)
    waiting = Slots(1, "Another camera has yet to answer.")

    def record(action: str, subject: str) -> None:
        with database.writing() as sql:
            activity.record(sql, g.user.name, action, subject)

    def locate(device: str, camera: str) -> tuple[Device, Site]:
        """The page gives the browser's time zone as `zone`."""
        box = known_device(roster, Target(device, camera))
        try:
            return box, Site.of(box, camera, request.args.get("zone"))
        except UserError as error:
            abort(400, f"{error}.")

    def tell(box: Device, camera: str, site: Site, news: Missed | Withdraw, done: str) -> Response:
        target, when = Target(box.name, camera), site.shown(news.time)
        if absence := box.absence():
            abort(409, f"{box.name} is {absence}. Try again when it is back.")
        try:
            with waiting, remote(target) as asked:
                report(asked, box, news)
        except UserError as error:
            abort(502, f"{when}: {error}.")
        record(done, f"{target}, {when}")
        return jsonify(time=news.time, when=when)

    @api.post(f"{CAMERA}/retrain")
    def retrain(device: str, camera: str) -> Response:
        target = Target(device, camera)
        try:
            described = training.request(target)
        except UserError as error:
            abort(409, f"Cannot retrain: {error}.")
        record("asked to retrain", str(target))
        return jsonify(described)

    @api.get(f"{CAMERA}/missed")
    def reports(device: str, camera: str) -> Response:
        box, site = locate(device, camera)
        state, target = box.states.get(camera, State()), Target(device, camera)
        listed = [
            {"time": one, "when": site.shown(one), "outcome": training.outcome(target, state, one)}
            for one in reversed(state.standing_reports())
        ]
        return jsonify(reports=listed, zone=site.zone and str(site.zone))

    @api.post(f"{CAMERA}/missed")
    def missed(device: str, camera: str) -> Response:
        box, site = locate(device, camera)
        try:
            time = site.box_time(msgspec.json.decode(request.data, type=_Report).when)
        except UserError as error:
            abort(400, f"{error}.")
        return tell(box, camera, site, Missed(time), "reported a missed event at")

    @api.post(f"{CAMERA}/missed/<int:time>/withdraw")
    def withdraw(device: str, camera: str, time: int) -> Response:
        box, site = locate(device, camera)
        if time not in box.states.get(camera, State()).standing_reports():
            abort(404, "The camera has no such report.")
        return tell(box, camera, site, Withdraw(time), "withdrew the missed event at")

    return api
