from pathlib import Path

import pytest

from edge.config.loading import load_config
from edge_tools.fleet.enrolment import IDENTITY_FILE
from edge_tools.fleet.home import Home
from tests.helpers.centre import enrolled, run, set_up
from tests.helpers.peers import free_port

PROFILE = Path(__file__).parents[3] / "firmware_configs/pi4.toml"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_setup_keeps_all_that_is_there_and_makes_what_is_missing(tmp_path):
    home = Home(tmp_path)
    assert run(home, "keygen") == 0
    keys = contents(tmp_path)
    assert run(home, "setup", "Hub.Example") == 0
    made = contents(tmp_path)
    assert keys.items() < made.items()
    assert not [path for path in made if path.stat().st_mode & 0o077]
    assert home.key_file.read_bytes() not in contents(home.for_hub.folder).values()
    home.broker_file.unlink()
    assert run(home, "setup", "hub.example") == 0
    assert contents(tmp_path) == made
    assert run(home, "setup", "other.example") == 1
    assert contents(tmp_path) == made


def test_a_command_says_that_the_embedded_broker_needs_the_hub(tmp_path, capsys):
    assert run(Home(tmp_path), "setup", "localhost", "--control-port", str(free_port())) == 0
    assert run(Home(tmp_path), "devices") == 1
    assert "is edgewatch hub, which runs it, started?" in capsys.readouterr().err


def test_setup_leaves_a_broker_that_was_set_up_by_hand(tmp_path, capsys):
    (tmp_path / "broker.toml").write_text('[broker]\nurl = "mqtt://localhost"\n')
    assert run(Home(tmp_path), "setup", "hub.example") == 1
    assert "names a broker already" in capsys.readouterr().err and len(contents(tmp_path)) == 1


@pytest.mark.parametrize("host", ["mqtts://hub", "hub:8883", "a b", "", "hüb", "a\nlistener 1"])
def test_a_host_that_is_none_is_refused(tmp_path, capsys, host):
    assert run(Home(tmp_path), "setup", host) == 1
    assert "not a host name" in capsys.readouterr().err and not contents(tmp_path)


@pytest.mark.parametrize(
    ("host", "url"),
    [("hub.example", "mqtts://hub.example:8883"), ("2001:db8::1", "mqtts://[2001:db8::1]:8883")],
)
def test_a_box_is_sent_to_the_public_name(tmp_path, host, url):
    home = Home(tmp_path / "home")
    run(home, "setup", host)
    assert enrolled(home, "gate").broker.url == url
    assert home.broker().url == "mqtts://localhost:8893"


def test_enrolled_cameras_replace_the_profiles(tmp_path):
    home, source = set_up(tmp_path), 'rtsp://me:p"\\😀@cam/live?channel=1'
    enrolled(home, "gate", "--camera", f"yard.2={source}", "--camera", "door=/dev/video0")
    (tmp_path / "gate" / IDENTITY_FILE).rename(tmp_path / "identity.toml")
    (tmp_path / "config.toml").write_text(PROFILE.read_text())
    config = load_config(tmp_path / "config.toml")
    sources = {name: camera.source for name, camera in config.cameras.items()}
    assert sources == {"yard.2": source, "door": "/dev/video0"} and config.fleet.automatic_training
    lone = enrolled(home, "dock", "--camera", source, "--manual")
    assert lone.cameras["camera"].source == source and not lone.fleet.automatic_training


@pytest.mark.parametrize("cameras", [["a=x", "a=y"], ["x", "y"], ["a="], ["a+b=x"], ["=x"]])
def test_bad_cameras_enrol_nothing(tmp_path, cameras):
    home = set_up(tmp_path)
    before = contents(tmp_path)
    options = [part for camera in cameras for part in ("--camera", camera)]
    assert run(home, "enrol", "gate", "-o", tmp_path, *options) == 1
    assert contents(tmp_path) == before
