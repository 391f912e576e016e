import shutil
from pathlib import Path

import av
import pytest

from edge.config.broker import Broker
from edge.fleet.signing import public_text
from edge_tools.cli import main
from edge_tools.demo import control_room, show
from edge_tools.fleet.home import Home
from edge_tools.simulator.traffic import Event
from tests.helpers.fleet import film
from tests.helpers.peers import Listener, wait_for


def test_the_demo_prints_the_alert_that_the_service_publishes(tmp_path, monkeypatch, capsys):
    """With less footage and one event, since the service takes its clip in real time."""
    monkeypatch.setattr(show, "ORDINARY_SECONDS", 150)
    monkeypatch.setattr(show, "EVENTS_SECONDS", 7)
    monkeypatch.setattr(show, "EVENTS", [Event("wrong_way", -1)])
    assert main(["demo", "-o", str(tmp_path / "out")]) == 0
    printed = capsys.readouterr().out
    assert "edgewatch/toll-plaza/lanes/alert  wrong_way" in printed
    with av.open(tmp_path / "out" / "annotated.mp4") as video:
        assert video.streams.video[0].frames == 70


def test_the_control_rooms_box_stays_online_while_its_footage_repeats(
    tmp_path, mosquitto, monkeypatch
):
    def three_rounds():
        wait_for(lambda: sum(one["rule"] == "u_turn" for one in listener.alerts("new")) >= 3)
        wait_for(lambda: b'"vehicle"' in b"".join(listener.payloads("/counts")))
        assert set(listener.payloads("/status")) == {b"online"}
        raise KeyboardInterrupt

    monkeypatch.setattr(control_room, "TRAFFIC_SECONDS", 25)
    monkeypatch.setattr(show, "REPEATING", f"{show.REPEATING} FileReader.speed = 15; ")
    demo = show.Show(tmp_path / "out", public_text(Home(tmp_path).make_key()))
    film(demo.events, 1)
    shutil.copy(Path(__file__).parents[2] / "released/a4e2181/plaza.bundle", demo.bundle)
    config, broker = control_room.prepare(demo, tmp_path, lambda _: None), Broker(url=mosquitto.url)
    with Listener(mosquitto.url) as listener, pytest.raises(KeyboardInterrupt):
        demo.serve(config, broker, tmp_path / "state", three_rounds, repeat=True)


def test_a_file_in_place_of_the_folder_is_refused_in_one_line(tmp_path, capsys):
    (tmp_path / "out").write_text("mine")
    assert main(["demo", "-o", str(tmp_path / "out")]) == 1
    assert capsys.readouterr().err == f"edgewatch: {tmp_path / 'out'}: File exists\n"


def test_a_bad_receiver_is_refused_before_anything_is_drawn(tmp_path, capsys):
    assert main(["demo", "-o", str(tmp_path / "out"), "--notify", "nonsense"]) == 1
    assert "not one that Apprise can use" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
