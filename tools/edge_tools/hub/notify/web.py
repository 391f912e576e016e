"""What the page asks about notifications."""

import msgspec
from flask import Blueprint, Response, abort, g, jsonify, request

from edge.errors import UserError
from edge_tools.hub import activity
from edge_tools.hub.asking import Slots
from edge_tools.hub.database import Database
from edge_tools.hub.notify import notices
from edge_tools.hub.notify.notifier import Notifier

MAX_TESTS = 2  # at once


class _Test(msgspec.Struct):
    name: str


def routes(database: Database, notifier: Notifier) -> Blueprint:
    api = Blueprint("notifications", __name__)
    tests = Slots(MAX_TESTS, "Other tests are under way.")

    @api.get("/api/receivers")
    def receivers() -> Response:
        return jsonify(
            [
                {
                    "name": name,
                    "service": sender.channel.service,
                    "failure": sender.failure,
                    "waiting": notices.count(database.sql, sender.receiver),
                }
                for name, sender in notifier.senders.items()
            ]
        )

    @api.post("/api/receivers/test")
    def test() -> Response:
        name = msgspec.json.decode(request.data, type=_Test).name
        sender = notifier.senders.get(name) or abort(404, "The hub has no such receiver.")
        with database.writing() as sql:
            activity.record(sql, g.user.name, "tested notifications to", name)
        try:
            with tests:
                sender.send_test()
        except UserError as error:
            abort(502, f"{error}.")
        return jsonify({})

    return api
