"""The training loop by itself, with a roster and no broker."""

import os
from types import SimpleNamespace

import pytest

from edge.fleet.commands import State
from edge.mqtt.messages import encode
from edge_tools.fleet.roster import Roster, Target
from edge_tools.retraining import loop
from edge_tools.retraining.job import Spans
from edge_tools.retraining.status import Inputs, Result, Status
from tests.helpers.fleet import health_message
from tests.helpers.peers import wait_for

TRAINED = Status(result=Result("pushed", ""), inputs=Inputs(0, 0, ()))


@pytest.fixture
def training(tmp_path, monkeypatch):
    """It has trained gate/yard, which still reports, and two cameras that are gone."""
    monkeypatch.setattr(loop, "POLL_SECONDS", 0.01)
    for camera in ("gate/yard", "gate/removed", "forgotten/yard"):
        (footage := tmp_path / camera / "footage").mkdir(parents=True)
        (footage.parent / "status.json").write_bytes(encode(TRAINED))
        for name in ("20300101T120000Z-a", "alert-a1"):
            (footage / f"{name}.observations").touch()
    roster = Roster(["gate"])
    gate = roster.devices["gate"]
    gate.health, gate.heard, gate.online = health_message(), float("inf"), True
    gate.states = dict.fromkeys(("yard", "removed"), State(automatic=True))
    reviews = SimpleNamespace(checksums=dict, spans=lambda _, view_known: Spans())
    running = loop.TrainingLoop(None, None, roster, reviews, tmp_path)
    running.start()
    yield running
    running.stop()


def test_the_footage_of_a_camera_that_is_gone_is_deleted_but_not_its_marks(training, tmp_path):
    wait_for(lambda: len(list(tmp_path.glob("*/*/footage/2*"))) == 1)
    training.stop()
    assert list(tmp_path.glob("gate/yard/footage/2*"))
    assert len(list(tmp_path.glob("*/*/footage/alert-*"))) == 3


def test_a_round_asks_for_no_higher_priority_than_the_hubs_own(training, monkeypatch):
    """Only root may have that, so a hub under `nice -n 19` could never train."""
    asked = []
    monkeypatch.setattr(os, "getpriority", lambda *_: 19)
    monkeypatch.setattr(os, "setpriority", lambda _which, _who, niceness: asked.append(niceness))
    monkeypatch.setattr(loop, "ROUND", ("true",))
    training.request(Target("gate", "yard"))
    assert wait_for(lambda: asked) == [19]
