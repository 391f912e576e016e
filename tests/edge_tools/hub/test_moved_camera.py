"""A camera with a mask is nudged, and then turned: through the service, the broker and the hub."""

import io

import pytest

from edge.alerts.snapshot import decode_jpeg
from edge.errors import UserError
from edge.fleet.commands import ConfirmMasks
from edge_tools.fleet.pulling import pull
from tests.helpers.devices import running
from tests.helpers.films import watch
from tests.helpers.fleet import ask
from tests.helpers.nudges import MASK, black_share, shows_secret
from tests.helpers.peers import wait_for
from tests.helpers.rig import rigged


@pytest.fixture
def rig(site, hub, tmp_path):
    with rigged(site, hub, tmp_path) as built:
        yield built


def test_a_nudged_camera_goes_on_with_its_mask_in_place_even_after_a_restart(rig):
    rig.config.write_text(rig.config.read_text().replace('bundle = "wall.bundle"\n', ""))
    with rig.box():
        wait_for(lambda: rig.watcher.frame.time > 2)
        rig.turn(-0.1, 0.08, 2)
        wait_for(lambda: rig.live().any() and rig.watcher.pipeline.viewpoint.pose.shift[0])
        camera = rig.shows(lambda camera: camera["realigned"])
        assert camera["state"] == "ok, realigned (10% left, 8% down, 2°)"
        rig.watcher._agent.collector.cut()
    rig.turn(0.05, -0.1)
    rig.config.write_text(rig.config.read_text().replace("cameras.yard", "cameras.lane"))
    with running(rig.config) as service:
        pipeline = service.watchers["lane"].pipeline
        wait_for(lambda: pipeline.viewpoint.pose.shift[0] > 0)
    rig.config.write_text(rig.config.read_text().replace("cameras.lane", "cameras.yard"))
    with rig.box():
        rig.shows(lambda camera: camera["realigned"] and camera["realigned"]["right"] > 0.04)
        picture = rig.live()  # in the learned view, where the mask was drawn
        assert black_share(picture[50:105, 200:255]) == 1 and black_share(picture) < 0.45
        rig.turn()
        rig.shows(lambda camera: not camera["realigned"] and camera["masks_confirmed"])
    assert not ask(rig.hub, "api/alerts")["alerts"]
    recordings = rig.recordings()
    assert len(recordings) > 1 and not any(shows_secret(one.view) for one in recordings)


def test_a_turned_camera_is_relearned_and_shows_no_secret_until_its_mask_is_redrawn(rig, capsys):
    pulled, roster = rig.folder / "pulled", rig.hub.intake.roster
    with rig.box():
        rig.command("record", "gate/yard", "--hours", "1")
        wait_for(lambda: rig.watcher.frame.time > 2)
        assert pull(rig.remote, pulled, roster.devices["gate"].states["yard"]).held
        assert "automatic" in rig.post("relearn").text  # the hub has only its own key
        rig.turn(-0.35, 0.1)
        (alert,) = wait_for(lambda: ask(rig.hub, "api/alerts")["alerts"], "the tamper alert")
        assert rig.command("confirm-masks", "gate/yard") and "relearn" in capsys.readouterr().err

        assert rig.command("relearn", "gate/yard") == 0
        camera = rig.shows(lambda camera: camera["relearning"] and not camera["masks_confirmed"])
        assert (camera["bundle"], camera["training"]["automatic"]) == ("none", True)
        assert not rig.recordings() and not list(rig.kept.glob("lessons/*"))
        wait_for(lambda: ask(rig.hub, "api/alerts")["alerts"][0]["state"] == "ended")
        wait_for(lambda: black_share(rig.live()) < 0.8, "the part that was never hidden")
        assert rig.post("relearn").status_code == 200
    assert not shows_secret(decode_jpeg(ask(rig.hub, f"api/alerts/{alert['number']}/snapshot")))

    with rig.box():
        clip = watch(io.BytesIO(rig.remote.clip(alert["id"])))
        assert not any(map(shows_secret, clip)) and min(map(black_share, clip)) < 0.8
        assert not rig.watcher.pipeline.bundle and not rig.watcher.tampered
        assert "confirm-masks" in rig.watcher.status[1] and black_share(rig.live()) > 0.4
        with pytest.raises(UserError, match="from before gate/yard relearned"):
            pull(rig.remote, pulled, state := roster.devices["gate"].states["yard"])
        assert not pull(rig.remote, pulled, state, most=10).held
        with pytest.raises(UserError, match="masks have changed"):
            rig.remote.ask(ConfirmMasks(("mask.00000000",)))
        assert "operator's key" in rig.post("confirm-masks").text

        redrawn = [[round(x - 0.35, 2), round(y + 0.1, 2)] for x, y in MASK.polygon]
        (rig.folder / "new.toml").write_text(
            f"[[detect.ignore]]\nblank = true\npolygon = {redrawn}"
        )
        assert rig.command("push", "gate/yard", "--config", str(rig.folder / "new.toml")) == 0
        assert rig.command("confirm-masks", "gate/yard") == 0
        rig.shows(lambda camera: camera["masks_confirmed"])
        wait_for(lambda: black_share(rig.live()) < 0.15, "the whole picture")
        wait_for(lambda: pull(rig.remote, pulled, state).held, "new footage")
    assert len(ask(rig.hub, "api/alerts")["alerts"]) == 1
