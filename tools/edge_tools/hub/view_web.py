"""Relearning a moved camera's view and confirming its masks, from the page."""

from typing import Any

import msgspec
from flask import Blueprint, Response, jsonify

from edge.fleet.commands import ConfirmMasks, Relearn, State
from edge.mqtt.messages import CameraHealth
from edge_tools.fleet.roster import Device, Target
from edge_tools.hub.asking import CAMERA, Asker

FIELDS = "view_known", "realigned", "masks_confirmed", "relearning"


def routes(asker: Asker) -> Blueprint:
    api = Blueprint("view", __name__)

    @api.post(f"{CAMERA}/relearn")
    def relearn(device: str, camera: str) -> Response:
        asker.device_of(target := Target(device, camera))
        words = "relearned the view of", "tried to relearn the view of"
        asker.ask(target, Relearn(), *words, str(target))
        return jsonify({})

    @api.post(f"{CAMERA}/confirm-masks")
    def confirm_masks(device: str, camera: str) -> Response:
        state = asker.device_of(target := Target(device, camera)).states.get(camera, State())
        words = "confirmed the masks of", "tried to confirm the masks of"
        asker.ask(target, ConfirmMasks.of(state.detect), *words, str(target))
        return jsonify({})

    return api


def describe(device: Device, camera: str) -> dict[str, Any]:
    """For the hub's JSON, as the camera last reported it."""
    health = device.health.cameras.get(camera) if device.health else None
    health = health or CameraHealth(state="down")
    return {field: msgspec.to_builtins(getattr(health, field)) for field in FIELDS}
