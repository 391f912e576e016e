import sqlite3
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from edge.alerts.snapshot import jpeg
from edge.fleet.commands import Span, Spans
from edge.mqtt import topics
from edge.mqtt.messages import decode, encode, tag_snapshot
from edge_tools.hub import database, intake, masking, store
from edge_tools.hub.server import Hub
from tests.helpers.fleet import (
    HubProcess,
    alert_message,
    ask,
    health_message,
    raise_alerts,
    report,
    subscribed,
)
from tests.helpers.peers import Listener, wait_for


def stored(hub, count):
    """The hub's alerts, once there are this many."""
    wait_for(lambda: len(ask(hub, "api/alerts")["alerts"]) >= count, "the alerts")
    return sorted(ask(hub, "api/alerts")["alerts"], key=lambda alert: alert["id"])


def test_an_alert_is_stored_once_whatever_the_order_and_repeats(hub, gate):
    new, end = alert_message(1), alert_message(2, id="a1", end=14.0, score=3.0)
    picture = tag_snapshot(jpeg(np.zeros((9, 9, 3), np.uint8)), "a1")
    gate.publish(topics.snapshot("gate", "yard"), picture)
    raise_alerts(gate, end, new, end, new, alert_message(3))
    first, last = stored(hub, 2)
    assert (first["seconds"], first["score"], last["seconds"]) == (4.0, 3.0, None)
    assert ask(hub, f"api/alerts/{first['number']}/snapshot") == picture


def test_a_label_that_comes_with_the_end_is_stored_and_exported(hub, gate):
    raise_alerts(gate, alert_message(1), alert_message(2, id="a1", end=14.0, label="cyclist"))
    wait_for(lambda: stored(hub, 1)[0]["label"] == "cyclist")
    header, row = ask(hub, "alerts.csv").decode("utf-8-sig").splitlines()
    released = "time,device,camera,kind,reason,area,rule,bundle,id,seconds,score,box,verdict"
    assert header.startswith(f"{released},label,") and '"cyclist"' in row


def test_malformed_messages_stop_nothing(hub, gate, caplog):
    bad_alerts = [
        *(b"", b"\xff", b"[" * 50_000, b"null", b'{"version": 2}', bytes(1 << 20)),
        *(encode(alert_message(number)) for number in (0, 1 << 63)),
        encode(alert_message(5, device="dock")),
    ]
    for payload in bad_alerts:
        for ending in ("yard/alert", "yard/snapshot", "yard/state", "health", "lost"):
            gate.publish(f"edgewatch/gate/{ending}", payload)
    gate.publish(topics.health("gate"), encode(health_message(accepted=1 << 63)))
    raise_alerts(gate, alert_message(1, start=-1e308, raised=-1e308, end=1e308), alert_message(2))
    assert [alert["id"] for alert in stored(hub, 2)] == ["a1", "a2"]
    assert "another camera's name" in caplog.text
    assert ask(hub, "alerts.csv").count(b"\n") == 3
    assert ask(hub, "api/fleet")["problems"] == []


def test_gaps_are_asked_for_until_filled_or_given_up(site, hub, gate):
    with Listener(site.login("operator"), topics.resend("gate")) as asked:
        raise_alerts(gate, alert_message(1), alert_message(4))
        report(gate, health_message(accepted=6))
        [request] = wait_for(lambda: asked.payloads("/resend"))
    assert decode(request, Spans).spans == (Span("first", 2, 3), Span("first", 5, 6))
    raise_alerts(gate, *map(alert_message, (3, 5, 6)))
    gate.publish(topics.lost("gate"), encode(Spans((Span("first", 1, 2),))))
    wait_for(lambda: "1 alert messages never came" in str(ask(hub, "api/fleet")))
    assert not hub.database.sql.execute("SELECT * FROM gaps").fetchall()


@pytest.mark.logs_errors
def test_what_cannot_be_stored_waits(hub, gate, monkeypatch):
    def full(*_):
        raise sqlite3.OperationalError("database or disk is full")

    with monkeypatch.context() as patch:
        patch.setattr(store, "add_alert", full)
        raise_alerts(gate, alert_message(1))
        wait_for(lambda: "disk is full" in str(ask(hub, "api/fleet")["problems"]))
    assert len(stored(hub, 1)) == 1


@pytest.mark.logs_errors
def test_a_chore_that_fails_is_a_problem_and_stops_no_alert(hub, gate, monkeypatch):
    def exhausted(*_):
        raise MemoryError("no room")

    monkeypatch.setattr(masking, "rewrite", exhausted)
    hub.intake._masking = True
    wait_for(lambda: "mask its stored snapshots (no room)" in str(ask(hub, "api/fleet")))
    raise_alerts(gate, alert_message(1))
    assert len(stored(hub, 1)) == 1


def test_alerts_that_a_killed_hub_had_not_stored_come_again(site, gate):
    with HubProcess(site) as hub:
        subscribed(site, hub)
        blocker = sqlite3.connect(hub.database)
        blocker.execute("BEGIN IMMEDIATE")
        raise_alerts(gate, alert_message(1), alert_message(2))
        time.sleep(0.3)  # time for a wrong hub to acknowledge them
        hub.kill()
        blocker.close()
        raise_alerts(gate, alert_message(3))
        hub.start()
        assert [alert["id"] for alert in stored(hub, 3)] == ["a1", "a2", "a3"]
        assert hub.stop() == 0


def test_a_device_that_the_broker_still_calls_online_is_shown_as_silent(hub, gate):
    report(gate, health_message())
    wait_for(lambda: [one["problems"] for one in ask(hub, "api/fleet")["devices"]] == [[]])
    hub.intake.roster.devices["gate"].heard -= 600
    assert ask(hub, "api/fleet")["devices"][0]["problems"] == ["silent for 10 min"]


def test_a_change_of_kind_is_shown_at_once_and_leaves_no_gap(hub, gate):
    raise_alerts(gate, alert_message(1, kind="unusual_movement"))
    gate.publish(topics.change("gate", "yard"), encode(alert_message(1, phase="change")))
    wait_for(lambda: stored(hub, 1)[0]["kind"] == "wrong_way")
    assert not hub.database.sql.execute("SELECT * FROM gaps").fetchall()


def test_a_slow_clock_is_named_and_its_alerts_get_their_true_time(hub, gate):
    slow = datetime.now(UTC) - timedelta(days=100)
    raise_alerts(gate, alert_message(1, time=slow))
    report(gate, health_message(time=slow))
    raise_alerts(gate, alert_message(2, time=slow))
    assert [alert["time"] for alert in stored(hub, 2)] == pytest.approx([time.time()] * 2, abs=300)
    (device,) = ask(hub, "api/fleet")["devices"]
    assert device["problems"] == ["its clock is 100 days behind this computer's"]


@pytest.mark.logs_errors
def test_a_locked_database_is_a_problem_for_as_long_as_it_lasts(site, tmp_path, monkeypatch):
    monkeypatch.setattr(database, "BUSY_SECONDS", 0.05)
    monkeypatch.setattr(intake, "PRUNE_SECONDS", 0.5)
    path = tmp_path / "hub.sqlite"
    with Hub(site.login("hub"), path, site.hub_home) as hub:
        with closing(sqlite3.connect(path)) as other:
            other.execute("BEGIN IMMEDIATE")
            wait_for(lambda: "locked" in str(ask(hub, "api/fleet")["problems"]))
            time.sleep(0.3)  # an idle round must not clear it
            assert "locked" in str(ask(hub, "api/fleet")["problems"])
        wait_for(lambda: not ask(hub, "api/fleet")["problems"])


@pytest.mark.logs_errors
@pytest.mark.parametrize("table", ["alerts", "cameras"])
def test_a_damaged_database_is_a_problem(site, tmp_path, table):
    path = tmp_path / "hub.sqlite"
    with closing(database.Database(path).sql) as sql:
        store.add_alert(sql, alert_message(1))
        query = "SELECT rootpage FROM sqlite_master WHERE name = ?"
        (page,) = sql.execute(query, (table,)).fetchone()
    with path.open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xff" * 4096)
    with Hub(site.login("hub"), path, site.hub_home) as hub:
        wait_for(lambda: "database is damaged" in str(ask(hub, "api/fleet")["problems"]))
