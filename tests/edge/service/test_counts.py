"""Counts, schedules and arming in a running service."""

import json
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from edge.capture.reader import FileReader
from edge.config.detect import Line
from edge.core import clock
from edge.fleet import counts
from edge.mqtt import topics
from tests.helpers.devices import running, write_config
from tests.helpers.films import RULE, film
from tests.helpers.peers import PATIENCE, Listener, wait_for

LINE = '[[detect.lines]]\nname = "door"\npoints = [[0.4, 0], [0.4, 1]]\n'


@pytest.fixture(scope="module")
def crossing(tmp_path_factory):
    return film(tmp_path_factory.mktemp("film") / "crossing.mp4", 8, crossing=(2, 8))


@pytest.fixture
def play(crossing, tmp_path, mosquitto, monkeypatch):
    """Runs the service on the film to its end."""
    monkeypatch.setattr(FileReader, "speed", 20)

    def run(text):
        source = f'cameras.gate.source = "{crossing}"\n'
        with running(write_config(tmp_path, mosquitto, source + text)) as service:
            wait_for(lambda: service._stopping)

    return run


def retained_counts(mosquitto):
    with Listener(mosquitto.url, topics.counts("pole", "gate")) as late:
        message = json.loads(wait_for(lambda: late.payloads("/counts"))[-1])
    ways = {"left": 0, "right": 0}
    for total in message["totals"]:
        ways[total["direction"]] += total["count"]
    return message["epoch"], ways


def test_totals_outlast_the_broker_and_restarts(play, mosquitto, tmp_path, monkeypatch):
    monkeypatch.setattr(counts, "SAVE_SECONDS", 1000)
    play(LINE)
    epoch, ways = retained_counts(mosquitto)
    assert ways == {"left": 0, "right": 1}
    mosquitto.stop()
    play(LINE)
    mosquitto.start()
    play(LINE)
    assert retained_counts(mosquitto) == (epoch, {"left": 0, "right": 3})
    (tmp_path / "state/cameras/gate/counts.json").write_text("{")
    play(LINE)
    later, ways = retained_counts(mosquitto)
    assert later != epoch and ways["right"] == 1


def test_only_time_in_which_a_line_is_drawn_and_seen_counts_as_watched(tmp_path, monkeypatch):
    now = 0.0
    monkeypatch.setattr(counts, "time", SimpleNamespace(monotonic=lambda: now))
    device = SimpleNamespace(config=SimpleNamespace(device="pole"), connection=None)
    worker = SimpleNamespace(submit=lambda job, always: job())
    link = SimpleNamespace(folder=tmp_path, camera="gate", device=device, worker=worker)
    a, b = (Line(name, ((0.4, 0), (0.4, 1))) for name in "ab")
    (kept := counts.Counts(link)).watch([a, b])
    for now in (*range(11), *range(100, 151)):  # a break between the two
        kept.add([], blind=now > 140)
    assert kept.latest.watched == {"a": 10, "b": 10}  # sent although nothing has crossed
    kept.watch([b])
    now += 1
    kept.add([])
    kept.flush()
    assert counts.Counts(link).latest.watched == {"a": 50, "b": 51}


def test_a_schedule_silences_only_while_the_clock_is_set(play, listener, tmp_path, monkeypatch):
    day = f"{datetime.now(UTC) + timedelta(days=3):%a}"
    text = f'[detect]\ntime_zone = "UTC"\nschedule = "{day}"\n{RULE}'
    monkeypatch.setattr(clock, "TIMESYNC", tmp_path)
    (tmp_path / "synchronized").touch()
    play(text)
    wait_for(lambda: b"offline" in listener.payloads("/status"))
    assert listener.health()["cameras"]["gate"]["off_schedule"] == ["schedule"]
    assert listener.alerts() == []
    (tmp_path / "synchronized").unlink()
    play(text)
    wait_for(lambda: listener.alerts() and "clock is not set" in str(listener.health()["problems"]))


@pytest.mark.parametrize("allowed", [True, False])
def test_unsigned_arming_needs_consent(allowed, play, crossing, tmp_path, mosquitto, monkeypatch):
    topic, text = topics.arming("pole", "gate"), f"fleet.unsigned_arming = {str(allowed).lower()}\n"
    config = write_config(tmp_path, mosquitto, f'cameras.gate.source = "{crossing}"\n{text}', 60)
    with Listener(mosquitto.url) as listener:
        send = listener.connection.publish
        send(topic, b"snooze 500", retain=True).result(PATIENCE)
        with monkeypatch.context() as slowly:
            slowly.setattr(FileReader, "speed", 0.2)
            with running(config):
                assert wait_for(listener.health)["cameras"]["gate"]["arming"] == "armed"
                for payload in (b"nonsense", b"disarm"):
                    send(topic, payload).result(PATIENCE)
                send(topics.request("pole", "gate"), b"?")  # is answered after those
                wait_for(lambda: listener.payloads("/reply"))
                if allowed:  # out of turn
                    wait_for(lambda: listener.health()["cameras"]["gate"]["arming"] == "disarmed")
        play(text + RULE)
        wait_for(lambda: listener.payloads("/status").count(b"offline") == 2)
        assert bool(listener.alerts()) is not allowed
