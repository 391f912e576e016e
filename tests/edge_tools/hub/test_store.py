import sqlite3
import time
from datetime import UTC, datetime, timedelta
from itertools import permutations
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge.errors import UserError
from edge_tools.fleet.roster import Target
from edge_tools.hub import gaps, search, store
from edge_tools.hub.database import APPLICATION_ID, SCHEMA, TABLES, Database, ThreadConnection
from edge_tools.hub.retention import DAY, Retention, advance_clock, prune
from tests.helpers.fleet import alert_message


def empty():
    sql = sqlite3.connect(":memory:", check_same_thread=False, factory=ThreadConnection)
    sql.row_factory = sqlite3.Row
    sql.executescript(SCHEMA)
    return sql


def daily(count):
    """Alert N is N days old, less a minute, and has a snapshot of 1 kB."""
    sql, now = empty(), datetime.now(UTC)
    for n in range(count, 0, -1):
        kind, camera = ("wrong_way", "too_fast")[n % 2], ("yard", "lane", "door")[n % 3]
        at = now - timedelta(days=n, minutes=-1)
        with patch.object(time, "time", at.timestamp):
            advance_clock(sql, Retention())
            store.add_alert(sql, alert_message(n, camera=camera, kind=kind, time=at))
            store.add_snapshot(sql, Target("gate", camera), f"a{n}", bytes(1000))
    advance_clock(sql, Retention())
    return sql


def ids(sql, **wanted):
    batches = search.find_all(sql, search.Filter(**wanted))
    return [int(row["id"][1:]) for rows in batches for row in rows]


def test_filters_combine_across_batches(monkeypatch):
    monkeypatch.setattr(search, "EXPORT_ROWS", 2)
    sql, now = daily(13), datetime.now(UTC).timestamp()
    assert ids(sql, camera="gate/lane", kind="too_fast") == [1, 7, 13]
    assert ids(sql, since=now - 5.5 * 86_400, until=now - 2.5 * 86_400) == [3, 4, 5]
    for number, verdict in ((13, "false"), (12, "real"), (11, "real"), (11, None)):
        store.review(sql, number, verdict)
    assert (ids(sql, verdict="real"), ids(sql, verdict="none")[:2]) == ([2], [3, 4])
    assert store.verdicts(sql)[Target("gate", "yard")].alerts == {"a3": None}


@pytest.mark.parametrize(
    "keep, alerts, snapshots",
    [(Retention(days=4), 4, 4), (Retention(alerts=3), 3, 3), (Retention(snapshot_mb=0.002), 9, 2)],
)
def test_the_oldest_go_at_each_limit(keep, alerts, snapshots):
    sql = daily(9)
    prune(sql, keep)
    assert ids(sql) == list(range(1, alerts + 1))
    kept = sorted(name for (name,) in sql.execute("SELECT id FROM snapshots"))
    assert kept == [f"a{n + 1}" for n in range(snapshots)]


@pytest.mark.parametrize("year", [1970, 2999])
def test_an_alert_from_a_wrong_clock_is_filed_under_its_arrival(year):
    sql = empty()
    store.add_alert(sql, alert_message(1, time=datetime(year, 1, 2, tzinfo=UTC)))
    now = datetime.now(UTC).timestamp()
    assert ids(sql, since=now - 600, until=now + 600) == [1]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(1, 30), min_size=1))
def test_the_gaps_are_exactly_what_has_not_come(sequences):
    sql = empty()
    for sequence in sequences:
        gaps.arrived(sql, "gate", "first", sequence)
    spans = gaps.awaited(sql).get("gate", [])
    awaited = [n for span in spans for n in range(span.first, span.last + 1)]
    assert awaited == [n for n in range(1, max(sequences)) if n not in sequences]


@pytest.mark.parametrize(
    "change, cause", [("user_version = 99", "newer format"), ("application_id = 0", "another")]
)
def test_a_database_that_is_not_this_hubs_is_refused(tmp_path, change, cause):
    Database(tmp_path / "hub.sqlite").sql.execute(f"PRAGMA {change}")
    with pytest.raises(UserError, match=cause):
        Database(tmp_path / "hub.sqlite")


def days_later(days):
    true = time.time
    return patch.object(time, "time", lambda: true() + days * DAY)


def test_an_alert_from_a_slow_clock_is_kept_for_the_full_time():
    sql = empty()
    store.add_alert(sql, alert_message(1, time=datetime.now(UTC) - timedelta(days=100)))
    for day in range(0, 92, 7):
        assert ids(sql) == [1]
        with days_later(day):
            prune(sql, Retention())
    assert ids(sql) == []


@pytest.mark.parametrize("days", [100, -20_000])
def test_a_run_with_the_hubs_clock_far_out_deletes_nothing(days):
    sql, alert = daily(3), alert_message(9)
    with days_later(days):
        prune(sql, Retention())
        store.add_alert(sql, alert, clock_error=days * DAY)
        prune(sql, Retention())
    store.correct_future_times(sql)
    prune(sql, Retention())
    assert ids(sql, until=time.time() + 60) == [9, 1, 2, 3]
    assert sql.execute("SELECT count(*) FROM snapshots").fetchone()[0] == 3


def test_a_database_of_version_1_keeps_all_even_if_first_opened_by_a_fast_clock(tmp_path):
    path = tmp_path / "hub.sqlite"
    old = sqlite3.connect(path, check_same_thread=False, factory=ThreadConnection)
    old.executescript(f"{TABLES} PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = 1")
    row = "NULL, 'gate', 'yard', 'a1', ?, 1, 'rule', 1, '', NULL, NULL, NULL, '[]', 'real'"
    with old:
        old.execute(f"INSERT INTO alerts VALUES ({row})", (time.time(),))
    with days_later(100):
        database = Database(path)
        prune(database.sql, Retention())
    assert ids(database.sql, verdict="real") == [1]
    assert (database.session,) == old.execute("SELECT session FROM hub").fetchone()


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_an_open_alert_shows_its_most_specific_kind_in_any_order(order):
    sql, new = empty(), alert_message(1, kind="unusual_movement")
    changes = [alert_message(1, kind=kind, phase="change") for kind in ("too_fast", "wrong_way")]
    for index in order:
        store.add_alert(sql, [new, *changes][index])
    (row,) = search.find(sql, search.Filter(), 9)
    assert (row["kind"], row["raised_as"], row["seconds"]) == ("wrong_way", new.kind, None)


def test_an_old_sqlite_is_refused_by_name(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 22, 0))
    with pytest.raises(UserError, match=r"needs SQLite 3\.24"):
        Database(tmp_path / "hub.sqlite")
