"""Asking the hub's training loop for things."""

import pytest

from edge.fleet.commands import State
from edge.formats.recording import Recording
from edge.mqtt import topics
from edge.mqtt.messages import encode
from edge_tools.retraining import loop
from tests.helpers.centre import run
from tests.helpers.fleet import Box, film, health_message, looped, report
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


def test_a_missed_event_is_reported_listed_pulled_and_withdrawn(hub, site, tmp_path, capsys):
    client, missed = hub.app.test_client(), f"{CAMERA}/missed"
    source = looped(tmp_path / "street", film(tmp_path / "road.mp4", 5))
    settings = '[detect]\ntime_zone = "Asia/Tokyo"'
    with Box(site, tmp_path / "box", source, settings, speed=2) as box:
        wait_for(lambda: client.post(missed, json={"when": "now"}).status_code == 200, "footage")
        [listed] = wait_for(lambda: client.get(missed).json["reports"])
        assert listed["when"].endswith("JST") and "next pull" in listed["outcome"]
        [action] = client.get("/api/activity").json["actions"]
        assert action["subject"] == f"gate/yard, {listed['when']}"
        too_old = client.post(missed, json={"when": "3 hours ago"})
        assert too_old.status_code == 502 and "oldest that it holds is 3 hours" in too_old.text
        assert "is not a time" in client.post(missed, json={"when": "teatime"}).text

        pulled = tmp_path / "pulled"
        assert run(site.home, "pull", "gate", "-o", pulled) == 0
        [example] = pulled.glob("*.observations")  # and no recording of that time
        assert Recording.load(example).verdict == "missed"
        assert client.post(f"{missed}/{listed['time']}/withdraw", json={}).status_code == 200
        assert run(site.home, "pull", "gate", "-o", pulled) == 0
        assert not example.exists() and list(pulled.glob("2*.observations"))

        assert run(site.home, "missed", "gate", "1", "s", "ago") == 0
        assert "keeps an example of" in capsys.readouterr().out
        assert run(site.home, "missed", "gate", "2 hours ago", "--withdraw") == 1
        assert run(site.home, "missed", "gate", "now", "--withdraw") == 0
    assert "Traceback" not in box.log


def test_an_old_box_is_not_asked_for_a_missed_event(hub, gate):
    client = hub.app.test_client()
    report(gate, health_message())
    wait_for(lambda: hub.intake.roster.targets() and hub.intake.roster.sorted()[0].online)
    assert "upgrade its edgewatch" in client.post(f"{CAMERA}/missed", json={"when": "now"}).text
