import av

from edge_tools.cli import main
from edge_tools.demo import show
from edge_tools.simulator.traffic import Event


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


def test_a_file_in_place_of_the_folder_is_refused_in_one_line(tmp_path, capsys):
    (tmp_path / "out").write_text("mine")
    assert main(["demo", "-o", str(tmp_path / "out")]) == 1
    assert capsys.readouterr().err == f"edgewatch: {tmp_path / 'out'}: File exists\n"
