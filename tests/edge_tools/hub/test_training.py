"""Asking the hub's training loop for things."""

import pytest

from edge.fleet.commands import State
from edge.mqtt import topics
from edge.mqtt.messages import encode
from edge_tools.retraining import loop
from tests.helpers.fleet import health_message, report
from tests.helpers.peers import PATIENCE, wait_for

CAMERA = "/api/cameras/gate/yard"


@pytest.fixture(autouse=True)
def _quick(monkeypatch):
    monkeypatch.setattr(loop, "POLL_SECONDS", 0.05)


def training(client):
    devices = client.get("/api/fleet").json["devices"]
    return devices[0]["cameras"][0]["training"] if devices and devices[0]["cameras"] else {}


def test_retrain_starts_a_round_that_was_not_due(hub, gate, monkeypatch):
    monkeypatch.setattr(loop, "ROUND", ("echo", '{"outcome": "unchanged", "reason": "Same."}'))
    client = hub.app.test_client()
    assert "no camera gate/yard" in client.post(f"{CAMERA}/retrain", json={}).text
    report(gate, health_message())
    wait_for(lambda: hub.intake.roster.targets() and hub.intake.roster.sorted()[0].online)
    refused = client.post(f"{CAMERA}/retrain", json={})
    assert refused.status_code == 409 and "edgewatch automatic gate/yard" in refused.text

    state = encode(State(automatic=True))
    gate.publish(topics.state("gate", "yard"), state, retain=True).result(PATIENCE)
    wait_for(lambda: training(client).get("automatic"))
    assert training(client)["result"] is None
    assert client.post(f"{CAMERA}/retrain", json={}).status_code == 200
    assert wait_for(lambda: training(client)["result"])["reason"] == "Same."
    assert not training(client)["requested"]
    [action] = client.get("/api/activity").json["actions"]
    assert (action["action"], action["subject"]) == ("asked to retrain", "gate/yard")
