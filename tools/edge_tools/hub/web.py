"""The hub's web application: the page, the state of the fleet, and how errors are answered."""

import sqlite3
import time
from typing import Any

import msgspec
from flask import Flask, Response, g, jsonify, render_template, request
from werkzeug.exceptions import HTTPException

from edge.fleet.commands import Counter
from edge_tools.fleet.remote import OpenRemote
from edge_tools.fleet.roster import Device
from edge_tools.hub import (
    activity,
    alerts_web,
    arming_web,
    gaps,
    search,
    store,
    training_web,
    view_web,
)
from edge_tools.hub.asking import Asker
from edge_tools.hub.counts import web as counts
from edge_tools.hub.database import Database
from edge_tools.hub.guard import protect
from edge_tools.hub.intake import Intake
from edge_tools.hub.logins import Logins
from edge_tools.hub.notify import web as notifications
from edge_tools.hub.notify.notifier import Notifier
from edge_tools.retraining.loop import TrainingLoop

PAGE_ACTIONS = 100
MAX_BODY_BYTES = 256 << 10  # of a request; changes to dozens of shapes with many corners fit


def make_app(
    database: Database,
    intake: Intake,
    notifier: Notifier,
    training: TrainingLoop,
    remote: OpenRemote,
    logins: Logins,
) -> Flask:
    app = Flask(__name__, static_folder="page", static_url_path="/page", template_folder="page")
    app.config["MAX_CONTENT_LENGTH"] = MAX_BODY_BYTES
    protect(app, logins)
    app.register_blueprint(counts.routes(database))
    app.register_blueprint(notifications.routes(database, notifier))
    app.register_blueprint(training_web.routes(database, intake.roster, training, remote))
    app.register_blueprint(alerts_web.routes(database, intake, remote))
    asker = Asker(database, intake.roster, remote)
    app.register_blueprint(arming_web.routes(asker))
    app.register_blueprint(view_web.routes(asker))

    def describe(error: sqlite3.Error) -> str:
        database.note(error)
        return f"The hub cannot use its database ({error})."

    @app.get("/")
    def page() -> str:
        return render_template("index.html")

    @app.get("/api/fleet")
    def fleet() -> Response:
        lost, choices, failure = {}, {}, []
        try:
            lost, choices = gaps.lost(database.sql), search.choices(database.sql)
        except sqlite3.Error as error:  # the problems must be shown most of all then
            failure = [describe(error)]
        return jsonify(
            {
                "problems": [*intake.problems(), *notifier.problems(), *failure],
                "devices": [
                    _shown(one, lost.get(one.name, 0), training) for one in intake.roster.sorted()
                ],
                "silenced": [
                    each for one in intake.roster.sorted() for each in arming_web.silenced(one)
                ],
                "connected": intake.connection.connected,
                "choices": choices,
                "user": g.user._asdict(),
            }
        )

    @app.get("/api/history")
    def history() -> Response:
        samples = store.samples(database.sql, request.args["device"])
        return jsonify({"now": time.time(), "samples": [dict(sample) for sample in samples]})

    @app.get("/api/activity")
    def actions() -> Response:
        before = msgspec.convert(request.args.get("before", (1 << 63) - 1), Counter, strict=False)
        rows = activity.latest(database.sql, PAGE_ACTIONS + 1, before)
        page = [dict(row) for row in rows[:PAGE_ACTIONS]]
        return jsonify(actions=page, next=page[-1]["number"] if rows[PAGE_ACTIONS:] else None)

    @app.errorhandler(HTTPException)
    def refuse(error: HTTPException) -> Response:
        return Response(error.description, error.code, mimetype="text/plain")

    @app.errorhandler(sqlite3.Error)
    def failed(error: sqlite3.Error) -> Response:
        return Response(describe(error), 503, mimetype="text/plain")

    @app.errorhandler(msgspec.DecodeError)
    @app.errorhandler(UnicodeDecodeError)  # which older versions of msgspec let through
    @app.errorhandler(RecursionError)  # from JSON that is nested too deeply
    def malformed(error: Exception) -> Response:
        return Response(str(error), 400, mimetype="text/plain")

    return app


def _shown(device: Device, lost: int, training: TrainingLoop) -> dict[str, Any]:
    return {
        "name": device.name,
        "problems": device.problems(),
        "figures": device.figures() + ([f"{lost} alert messages never came"] if lost else []),
        "estimated": not device.health or device.health.watts_estimated,
        "cameras": [
            {
                **device.camera_row(name),
                **view_web.describe(device, name),
                "training": training.describe(device, name),
            }
            for name in device.cameras
        ],
    }
