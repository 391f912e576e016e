"""What the page asks of the training loop."""

from flask import Blueprint, Response, abort, g, jsonify

from edge.errors import UserError
from edge_tools.fleet.roster import Target
from edge_tools.hub import activity
from edge_tools.hub.database import Database
from edge_tools.retraining.loop import TrainingLoop

CAMERA = "/api/cameras/<device>/<camera>"


def routes(database: Database, training: TrainingLoop) -> Blueprint:
    api = Blueprint("training", __name__)

    @api.post(f"{CAMERA}/retrain")
    def retrain(device: str, camera: str) -> Response:
        target = Target(device, camera)
        try:
            described = training.request(target)
        except UserError as error:
            abort(409, f"Cannot retrain: {error}.")
        with database.writing() as sql:
            activity.record(sql, g.user.name, "asked to retrain", str(target))
        return jsonify(described)

    return api
