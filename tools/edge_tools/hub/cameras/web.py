"""What the Cameras view asks of the hub."""

import time

import msgspec
from flask import Blueprint, Response, g, request
from msgspec import Struct

from edge.config.patch import Patch
from edge.errors import UserError
from edge.fleet.commands import PROTOCOL, State
from edge_tools.fleet.roster import Device, Roster, Target
from edge_tools.fleet.settings import push_by_hand
from edge_tools.hub.asking import CAMERA, known_device
from edge_tools.hub.cameras.edits import Changes, editable, edited
from edge_tools.hub.cameras.feeds import Feeds
from edge_tools.hub.cameras.figures import figures
from edge_tools.hub.cameras.preview import Previewer
from edge_tools.hub.cameras.saving import Saver
from edge_tools.hub.database import Database
from edge_tools.hub.guard import changes_nothing


class _Look(Struct):
    shown: float | None = None  # the `taken` of the picture that the page has


class _Draft(Struct, forbid_unknown_fields=True):
    changes: Changes
    rule: str = ""  # the one to preview


def routes(
    database: Database, roster: Roster, feeds: Feeds, saver: Saver, previewer: Previewer
) -> Blueprint:
    api = Blueprint("cameras", __name__, url_prefix=CAMERA)

    def find(device: str, camera: str) -> tuple[Device, State]:
        box = known_device(roster, Target(device, camera))
        if not (state := box.states.get(camera)):
            raise UserError(f"{device}/{camera} has not reported its settings")
        return box, state

    def reach(device: str, camera: str) -> tuple[Device, State]:
        box, state = find(device, camera)
        if problem := _unreachable(box, state):
            raise UserError(problem)
        return box, state

    @api.post("/live")
    @changes_nothing
    def live(device: str, camera: str) -> Response:
        shown = msgspec.json.decode(request.data, type=_Look).shown
        box, state = find(device, camera)
        if state.protocol < PROTOCOL:
            return _json(problem=_unreachable(box, state))
        feed = feeds.look(Target(device, camera))
        problem = _unreachable(box, state) or feed.problem
        if not (picture := feed.picture(state.detect)):
            return _json(problem=problem)
        age, jpeg = time.monotonic() - picture.taken, picture.jpeg
        return _json(
            problem=problem,
            taken=picture.taken,
            age=age,
            jpeg=None if picture.taken == shown else jpeg,
        )

    @api.get("/settings")
    def settings(device: str, camera: str) -> Response:
        _, state = find(device, camera)
        outcomes = [each for each in (state.accepted, state.refused) if each]
        return _json(entries=editable(state.detect), outcomes=outcomes, can_save=saver.can_sign)

    @api.post("/check")
    def check(device: str, camera: str) -> Response:
        _, state = find(device, camera)
        after, warnings = edited(state.detect, _draft().changes)
        patch = Patch.between(state.detect, after)
        by_hand = push_by_hand(Target(device, camera), patch)
        return _json(warnings=warnings, done=patch == Patch(), by_hand=by_hand)

    @api.post("/settings")
    def save(device: str, camera: str) -> Response:
        reach(device, camera)
        return _json(message=saver.save(Target(device, camera), _draft().changes, g.user.name))

    @api.post("/preview")
    def preview(device: str, camera: str) -> Response:
        (box, state), draft = reach(device, camera), _draft()
        after = edited(state.detect, draft.changes)[0]
        if draft.rule not in after.rules:
            raise UserError(f"the camera has no rule {draft.rule[:80]!r}")
        return _json(**msgspec.structs.asdict(previewer.run(box, camera, after, draft.rule)))

    @api.get("/figures")
    def recent(device: str, camera: str) -> Response:
        return _json(**figures(database.sql, Target(device, camera)))

    @api.errorhandler(UserError)
    def refuse(error: UserError) -> Response:
        return Response(f"{error}.", 409, mimetype="text/plain")

    return api


def _unreachable(box: Device, state: State) -> str | None:
    if state.protocol < PROTOCOL:
        return f"{box.name} needs a newer edgewatch for this"
    return f"{box.name} is {absence}" if (absence := box.absence()) else None


def _draft() -> _Draft:
    return msgspec.json.decode(request.data, type=_Draft)


def _json(**fields: object) -> Response:
    """Unlike Flask's own, this takes structs, gives bytes as base64 and keeps the keys' order."""
    return Response(msgspec.json.encode(fields), mimetype="application/json")
