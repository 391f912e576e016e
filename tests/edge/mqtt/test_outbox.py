import json
import math
import random
import re
import sqlite3
import time
from contextlib import ExitStack, closing
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import pytest

from edge.core import clock
from edge.mqtt import last_resort, store
from edge.mqtt import outbox as module
from edge.mqtt.outbox import Outbox
from tests.helpers.devices import message, writes_fail

YEARS = 3 * 365 * 86400


@pytest.fixture
def path(tmp_path):
    return tmp_path / "outbox.sqlite"


def drain(outbox, again=False):
    sent = []
    while item := outbox.next("alert", (), math.inf, again):
        outbox.accepted(item)
        sent.append(json.loads(item.payload))
    return sent


def column(messages, *keys):
    return [each[keys[0]] if len(keys) == 1 else tuple(map(each.get, keys)) for each in messages]


def test_numbering_and_unsent_alerts_outlast_a_restart(path):
    with closing(Outbox(path, 1)) as outbox:
        outbox.add(message("a"))
        (first,) = drain(outbox)
        outbox.add(message("a", "end"))
    with closing(Outbox(path, 1)) as outbox:
        outbox.add(message("b"))
        sent = drain(outbox)
        assert column(sent, "id", "phase", "sequence") == [("a", "end", 2), ("b", "new", 3)]
        assert set(column(sent, "epoch")) == {first["epoch"]}
        assert (outbox.health().accepted, outbox.health().depth) == (3, 0)


def test_an_alert_left_open_is_closed_once_at_the_next_start(path):
    with closing(Outbox(path, 1)) as outbox:
        outbox.add(message("a"))
        drain(outbox)
    Outbox(path, 1).close()
    with closing(Outbox(path, 1)) as outbox:
        assert column(drain(outbox), "id", "phase", "end", "interrupted") == [("a", "end", 2, True)]


def test_sent_alerts_can_be_sent_again_unchanged_with_their_snapshots(path):
    with closing(Outbox(path, 1)) as outbox:
        items = [outbox.add(message(name)) for name in "abc"]
        outbox.add_snapshot(items[1], b"picture")
        sent = drain(outbox)
        outbox.accepted(outbox.next("snapshot"))
        assert outbox.resend("another epoch", 1, 9) == []
        assert outbox.resend(items[0].epoch, 2, 9) == [2, 3]
        assert outbox.next("alert") is None  # new alerts do not queue behind them
        assert drain(outbox, again=True) == sent[1:]
        assert outbox.next("snapshot", (), math.inf, True).payload == b"picture"


def test_at_the_limit_sent_alerts_go_first_then_snapshots_then_unsent_alerts(path):
    with closing(Outbox(path, 0.15)) as outbox:
        for number in range(20):
            first = outbox.add(message(f"sent{number}", "end"))
        drain(outbox)
        for number in range(3):
            outbox.add_snapshot(outbox.add(message(f"shown{number}", "end")), bytes(20_000))
        added = 3
        while not outbox.health().lost_snapshots:
            outbox.add(message(f"later{(added := added + 1)}", "end"))
        assert outbox.resend(first.epoch, 1, 20) == []
        while not outbox.health().lost_alerts:
            outbox.add(message(f"later{(added := added + 1)}", "end"))
        health, kept = outbox.health(), drain(outbox)
        assert (health.lost_snapshots, health.lost_alerts + len(kept)) == (3, added)
        assert kept[-1]["id"] == f"later{added}"
        assert health.megabytes <= 0.15


def test_while_the_disk_fails_alerts_wait_in_memory_and_then_return_to_it(path, monkeypatch):
    monkeypatch.setattr(module, "RETRY_SECONDS", 0)
    with closing(Outbox(path, 1)) as outbox:
        outbox.add(message("a"))
        outbox.add(message("b"))
        with writes_fail():
            outbox.accepted(outbox.next("alert"))
            outbox.add(message("a", "end"))
            outbox.tend()
            durable = outbox.health().durable
        assert not durable
        outbox.tend()
        assert outbox.health().durable
    with closing(Outbox(path, 1)) as outbox:
        sent = drain(outbox)
    assert column(sent, "id", "phase") == [("b", "new"), ("a", "end"), ("b", "end")]
    assert len(set(column(sent, "epoch", "sequence"))) == 3


def test_an_alert_left_open_is_closed_once_the_disk_can_be_read(path, monkeypatch):
    monkeypatch.setattr(module, "RETRY_SECONDS", 0)
    with closing(Outbox(path, 1)) as holder:  # its lock keeps the next one out
        holder.add(message("a"))
        with monkeypatch.context() as impatient:
            impatient.setattr(sqlite3, "connect", partial(sqlite3.connect, timeout=0))
            outbox = Outbox(path, 1)
        outbox.add(message("b"))
    with closing(outbox):
        outbox.tend()
        assert column(drain(outbox), "id", "phase") == [("a", "new"), ("b", "new"), ("a", "end")]


@pytest.mark.parametrize("seed", range(20))
def test_it_works_on_whatever_damage_its_file_has(path, seed):
    with closing(Outbox(path, 1)) as outbox:
        for number in range(20):
            outbox.add(message(f"old{number}", "end" if number % 4 else "new"))
    data, chance = bytearray(path.read_bytes()), random.Random(seed)
    at, length = chance.randrange(len(data)) if seed else 0, chance.choice([16, 512, 4096])
    data[at : at + length] = chance.randbytes(length) if seed % 4 else b""
    path.write_bytes(data)
    with closing(Outbox(path, 1)) as outbox:
        outbox.add(message("fresh"))
        sent = drain(outbox)
        assert "fresh" in column(sent, "id")
        assert len(set(column(sent, "epoch", "sequence"))) == len(sent)
        assert outbox.health().durable


def test_a_newer_outbox_is_named_and_left_as_it_is(path):
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 2")
    with closing(Outbox(path, 1)) as outbox:
        outbox.add(message("a"))
        assert "version 2 needs a newer edgewatch" in outbox.problem
        assert column(drain(outbox), "id") == ["a"]
    with closing(sqlite3.connect(path)) as database:
        assert not database.execute("SELECT * FROM sqlite_master").fetchall()


@pytest.mark.parametrize("same_boot", [True, False])
def test_an_alert_from_before_the_clock_was_set_gets_its_true_time(path, monkeypatch, same_boot):
    true = time.time
    with monkeypatch.context() as unset, closing(Outbox(path, 1)) as outbox:
        unset.setattr(time, "time", lambda: true() - YEARS)
        if not same_boot:
            unset.setattr(clock, "boot_id", lambda: "an earlier boot")
        outbox.add(message("a"))
    with closing(Outbox(path, 1)) as outbox:
        ages = [datetime.now(UTC) - datetime.fromisoformat(each["time"]) for each in drain(outbox)]
    expected = 0 if same_boot else YEARS  # across a reboot it cannot be known
    assert [age.total_seconds() for age in ages] == pytest.approx([expected] * 2, abs=600)


def test_with_nothing_to_do_it_writes_nothing(path):
    with closing(Outbox(path, 1)) as outbox:
        outbox.add(message("a"))
        drain(outbox)
        with writes_fail():
            outbox.tend()
            durable = outbox.next("alert") is None and outbox.health().durable
        assert durable


@pytest.mark.parametrize("step", [10, YEARS, -YEARS])
def test_a_wrong_step_of_the_clock_leaves_good_times_good(path, monkeypatch, step):
    true = time.time
    with closing(Outbox(path, 1)) as outbox:
        outbox.add(before := message("before", "end"))
        with monkeypatch.context() as wrong:
            wrong.setattr(time, "time", lambda: true() + step)
            outbox.tend()
            outbox.add(message("meanwhile", "end"))
        first, second = (datetime.fromisoformat(each["time"]) for each in drain(outbox))
    assert abs(first - before.time).total_seconds() < 1
    assert abs(second - before.time).total_seconds() < clock.MIN_STEP


def test_a_change_that_replaces_one_in_flight_is_sent_too(path):
    with closing(Outbox(path, 1)) as outbox:
        outbox.add(message("a", kind="unusual_movement"))
        outbox.add(message("a", "change", kind="too_fast"))
        drain(outbox)
        in_flight = outbox.next("change")
        outbox.add(message("a", "change"))
        outbox.accepted(in_flight)
        later = outbox.next("change")
        assert json.loads(later.payload)["kind"] == "wrong_way"
        outbox.accepted(later)
        assert outbox.next("change") is None


@pytest.mark.parametrize("reserve_helps", [True, False])
def test_a_stop_on_a_full_disk_saves_alerts_or_counts_them(path, monkeypatch, reserve_helps):
    outbox = Outbox(path, 1)
    outbox.add(message("stored", "end"))
    assert path.with_suffix(".reserve").stat().st_size == last_resort.RESERVE_BYTES
    with ExitStack() as full:
        full.enter_context(writes_fail())
        if reserve_helps:
            monkeypatch.setattr(last_resort, "release_space", lambda _: full.close())
        outbox.add_snapshot(outbox.add(message("a", "end")), b"picture")
        outbox.add(message("b", "end"))
        outbox.close()
    Outbox(path, 1).close()
    with closing(Outbox(path, 1)) as outbox:
        health, sent = outbox.health(), column(drain(outbox), "id")
    assert sent == (["stored", "a", "b"] if reserve_helps else ["stored"])
    assert (health.lost_alerts, health.lost_snapshots) == (3 - len(sent), 1)


def test_a_mistake_in_a_query_is_not_taken_for_damage(path, monkeypatch):
    with closing(Outbox(path, 1)) as outbox:
        outbox.add(message("a", "end"))
        with monkeypatch.context() as mistaken, pytest.raises(sqlite3.OperationalError):
            mistaken.setattr(store.Store, "unsent", lambda it, *_: it._db.execute("nonsense"))
            outbox.next("alert")
    assert not path.with_suffix(".damaged").exists()
    with closing(Outbox(path, 1)) as outbox:
        assert (column(drain(outbox), "id"), outbox.health().lost_alerts) == (["a"], 0)


def test_its_sql_needs_no_recent_sqlite():
    """`.ci/run floors` also runs this file on SQLite 3.34."""
    source = Path(store.__file__).read_text()
    assert not re.search(r"RETURNING|ON CONFLICT|\biif\(|json_each|STRICT", source)


def test_returning_to_the_disk_does_not_write_its_backlog_again(path, monkeypatch):
    outbox, written, put = Outbox(path, 1), [], store.Store.put
    outbox.add(message("backlog", "end"))
    with writes_fail():
        outbox.add(message("fresh", "end"))
    monkeypatch.setattr(store.Store, "put", lambda it, item: written.append(item) or put(it, item))
    outbox.close()
    assert [item.alert for item in written] == ["fresh"]
