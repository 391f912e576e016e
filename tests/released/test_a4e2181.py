"""What release a4e2181 stored opens whole, and gives the same verdicts. See README.md."""

import json
import re
import shutil
import sys
import tomllib
from pathlib import Path

import cv2
import numpy as np
import pytest

from edge.config.loading import load_config
from edge.fleet.signing import public_text
from edge.formats.bundle import Bundle
from edge.formats.recording import Recording
from edge.mqtt import topics
from edge_tools.cli import main
from edge_tools.fleet.home import Home
from edge_tools.hub.retention import Retention
from edge_tools.hub.server import Hub
from edge_tools.simulator.plaza import Plaza
from edge_tools.simulator.traffic import Event
from tests.helpers.fleet import Site, ask, film, looped
from tests.helpers.peers import Process, wait_for
from tests.helpers.simulated import alerts

STORED = Path(__file__).with_name("a4e2181")
FOR_EVER = Retention(days=1e6)  # the stored alert grows older every day
BUNDLE_ID = "8577c6f36fd0"
SENT, UNSENT = "da30f4a430d69893", "daf08f2747653b4a"  # the ids of the wrong_way and the too_fast
HURRIED = """
from edge.capture.reader import FileReader
from edge.cli import main
FileReader.speed = 5
raise SystemExit(main())
"""


@pytest.fixture
def stored(tmp_path):
    """A copy, since opening may migrate."""
    return shutil.copytree(STORED, tmp_path / "stored")


def kinds(bundle, *events):
    return [alert.kind for alert in alerts(bundle, Plaza(1, events).frames(14))]


def test_the_bundle_keeps_its_id_and_its_verdicts(stored):
    bundle = Bundle.load(stored / "plaza.bundle")
    assert bundle.id == BUNDLE_ID
    assert kinds(bundle, Event("wrong_way", 3)) == ["wrong_way"]
    assert kinds(bundle, Event("speeding", 3)) == ["too_fast"]
    assert kinds(bundle) == []


def test_the_observations_and_their_labelled_example_train(stored, tmp_path):
    example = Recording.load(stored / f"observations/alert-{SENT}.observations")
    assert (example.verdict, example.kind) == ("rare", "wrong_way")
    assert main(["train", str(stored / "observations"), "-o", str(tmp_path / "new.bundle")]) == 0
    bundle = Bundle.load(tmp_path / "new.bundle")
    assert bundle.info.seconds >= 179
    assert kinds(bundle, Event("wrong_way", 3)) == ["wrong_way"]
    assert kinds(bundle) == []


def test_the_configuration_and_the_operators_folder_mean_what_they_did(stored):
    config, home = load_config(stored / "box/config.toml"), Home(stored / "home")
    camera = config.camera("yard")
    assert (config.device, config.broker.username, config.storage.outbox_mb) == ("gate", "gate", 50)
    assert (camera.username, camera.password) == ("viewer", "a#b@c%d")
    assert (camera.detect.still_seconds, camera.detect.detectors) == (30, {"gait": False})
    assert list(config.fleet.keys) == [public_text(home.key())]
    assert (home.broker().username, home.broker().ca_file) == (
        "operator",
        home.folder / "broker.crt",
    )


def test_an_upgraded_box_goes_on_where_it_stopped(stored, tmp_path, mosquitto, listener):
    def edgewatch(*arguments):
        reach = "--home", stored / "home", "--broker", mosquitto.url
        assert main([str(argument) for argument in (*arguments, *reach)]) == 0

    def snapshots():  # without the empty message that clears the retained one
        return [jpeg for jpeg in listener.payloads("/snapshot") if jpeg]

    camera = stored / "box/state/cameras/yard"
    recordings = {path.name for path in camera.glob("recordings/*")}
    asked = json.loads((camera / "requests.json").read_text())
    identity = stored / "box/edgewatch-identity.toml"  # its broker is no more, nor its CA
    identity.write_text(re.sub(r"(?ms)^ca = '''.*?'''", "", identity.read_text()))
    clip = looped(tmp_path / "clips", film(tmp_path / "wrong_way.mp4", 14, Event("wrong_way", 3)))
    options = "--config", stored / "box/config.toml", "--source", clip, "--broker", mosquitto.url
    command = sys.executable, "-c", HURRIED, "--state-dir", stored / "box/state", *options
    with Process(command, tmp_path / "edgewatchd.log") as box:
        wait_for(lambda: len(listener.alerts("new")) >= 2 or not box.running, "two alerts")
        unsent, raised = listener.alerts("new")[:2]
        assert (unsent["id"], unsent["kind"], unsent["sequence"]) == (UNSENT, "too_fast", 3)
        assert [alert["id"] for alert in listener.alerts("end")][:1] == [UNSENT]
        assert (raised["kind"], raised["bundle"]) == ("wrong_way", BUNDLE_ID)
        assert (raised["epoch"], raised["sequence"]) == (unsent["epoch"], 5)

        state = json.loads(listener.payloads(topics.state("gate", "yard"))[-1])
        pushed = tomllib.loads((stored / "pushed.toml").read_text())["detect"]
        assert state["detect"]["rules"] == pushed["rules"]
        assert state["detect"]["still_seconds"] == pushed["still_seconds"]
        assert [area["name"] for area in state["detect"]["areas"]] == ["verge"]
        wait_for(lambda: len(snapshots()) >= 2, "both snapshots")
        for jpeg in snapshots():
            picture = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_GRAYSCALE)
            height, width = picture.shape
            assert picture[height // 8 : height // 6, : width // 6].max() < 16  # the privacy mask

        edgewatch("pull", "gate/yard", "-o", tmp_path / "pulled")  # signed with the stored key
        pulled = {path.name for path in (tmp_path / "pulled").iterdir()}
        assert pulled > recordings  # more, since the recording that was asked for goes on
        edgewatch("rollback", "gate/yard")
        state = json.loads(listener.payloads(topics.state("gate", "yard"))[-1])
        assert (state["bundle"], state["detect"]["still_seconds"]) == (BUNDLE_ID, 30)
        assert box.stop() == 0
    assert json.loads((camera / "requests.json").read_text())["counter"] > asked["counter"]
    assert SENT not in {alert["id"] for alert in listener.alerts()}
    assert len([*stored.glob(f"box/state/clips/*{SENT}.mp4")]) == 1
    assert "cannot use" not in box.log and "Traceback" not in box.log


def test_the_hub_shows_the_alert_with_its_snapshot_and_verdict(stored, tmp_path):
    (stored / "hub.sqlite").chmod(0o644)  # as after a restore from a backup
    with (
        Site(tmp_path / "site") as site,
        Hub(
            site.login("hub"), stored / "hub.sqlite", Home(stored / "home"), retention=FOR_EVER
        ) as hub,
    ):
        [alert] = ask(hub, "api/alerts")["alerts"]
        assert {path.stat().st_mode & 0o777 for path in stored.glob("hub.sqlite*")} == {0o600}
        assert (alert["device"], alert["camera"], alert["id"]) == ("gate", "yard", SENT)
        assert (alert["kind"], alert["verdict"], alert["bundle"]) == (
            "wrong_way",
            "real",
            BUNDLE_ID,
        )
        assert ask(hub, f"api/alerts/{alert['number']}/snapshot").startswith(b"\xff\xd8")
