import csv
import sqlite3
import time
from contextlib import closing
from datetime import UTC, date, datetime, timedelta
from unittest.mock import patch
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge.mqtt import topics
from edge.mqtt.messages import encode
from edge_tools.hub import search, store
from edge_tools.hub.counts import storing
from edge_tools.hub.counts.summing import boundaries, lines, summed
from edge_tools.hub.database import APPLICATION_ID, MIGRATIONS, Database
from edge_tools.hub.retention import DAY, Retention, prune
from edge_tools.hub.server import Hub
from tests.helpers.counts import RIGHT, CountingCamera
from tests.helpers.fleet import alert_message, ask, subscribed
from tests.helpers.peers import PATIENCE, wait_for

YESTERDAY = datetime.now(UTC).date() - timedelta(1)
MIDNIGHT = datetime.fromisoformat(f"{YESTERDAY}T00:00Z")
DAYS = f"first={YESTERDAY}&last={YESTERDAY}"


@pytest.fixture
def sql(tmp_path):
    return Database(tmp_path / "hub.sqlite").sql


def deliver(sql, messages, clock_error=0.0):
    sql.execute("PRAGMA synchronous = OFF")
    for message in messages:
        storing.add(sql, message, clock_error)


def sums(sql, step="hour"):
    edges = boundaries(YESTERDAY, YESTERDAY, step, ZoneInfo("UTC"), 100)
    return summed(sql, lines(sql)[0], edges)


def hourly(sql, hours):
    return [period.count(RIGHT) for period in sums(sql).periods[:hours]]


def test_a_quiet_hour_is_zero_and_one_in_which_the_camera_was_down_is_a_gap(sql):
    camera = CountingCamera(MIDNIGHT)
    deliver(sql, camera.run(59, each=2) + camera.run(60) + camera.down(91).run(29, each=1))
    assert hourly(sql, 5) == [118, 0, None, 29, None]
    assert [round(period.watched / 60) for period in sums(sql).periods[:4]] == [60, 59, 0, 29]


def test_crossings_made_offline_are_kept_but_not_put_in_the_hour_of_their_arrival(sql):
    camera = CountingCamera(MIDNIGHT)
    deliver(sql, camera.run(59, each=1) + camera.run(130, each=1)[-1:] + camera.run(50, each=1))
    assert hourly(sql, 4) == [59, None, None, 50]
    assert [outage.crossings[RIGHT] for outage in sums(sql).outages] == [130]
    day = sums(sql, "day")
    assert (day.periods[0].count(RIGHT), day.outages) == (239, [])


@settings(max_examples=25, deadline=None)
@given(st.lists(st.integers(0, 39), max_size=60))
def test_the_total_is_right_whatever_is_lost_repeated_or_late(tmp_path_factory, order):
    sql = Database(tmp_path_factory.mktemp("hub") / "hub.sqlite").sql
    first = CountingCamera(MIDNIGHT).run(20, each=1)
    second = CountingCamera(first[-1].time, "new card").run(20, each=3)
    deliver(sql, [*((first + second)[n] for n in order), first[-1], second[-1]])
    assert hourly(sql, 1) == [80]


def test_a_box_restored_from_a_backup_is_counted_again_from_there(sql):
    deliver(sql, CountingCamera(MIDNIGHT).run(50, each=1))
    deliver(sql, CountingCamera(MIDNIGHT + timedelta(hours=1)).run(10, each=1)[4:])
    assert hourly(sql, 2) == [50, 5]


def test_a_devices_wrong_clock_is_corrected(sql):
    deliver(sql, CountingCamera(MIDNIGHT - timedelta(400)).run(5, each=1), 400 * DAY)
    assert hourly(sql, 1) == [5]


def test_days_follow_the_time_zone_through_a_change_of_the_clocks():
    day, berlin = date(2025, 10, 26), ZoneInfo("Europe/Berlin")
    assert len(boundaries(day, day, "hour", berlin, 100)) == 26
    start, end = boundaries(day, day, "day", berlin, 100)
    assert (datetime.fromtimestamp(start, UTC).hour, end - start) == (22, 25 * 3600)


def test_old_counts_go_and_the_retained_total_is_not_counted_again(sql):
    prune(sql, Retention())
    deliver(sql, CountingCamera(MIDNIGHT, "old").run(2, each=1))
    deliver(sql, messages := CountingCamera(MIDNIGHT).run(5, each=1))
    now = time.time()
    for day in (400, *range(400, 491, 5), 491):  # the first step is a wrong clock
        assert lines(sql)
        with patch.object(time, "time", lambda day=day: now + day * DAY - 60):
            prune(sql, Retention(90.5))
    deliver(sql, messages[-1:])
    assert not lines(sql) and not sql.execute("SELECT * FROM counts").fetchall()
    assert [row["epoch"] for row in sql.execute("SELECT * FROM count_totals")] == ["first"]


@pytest.mark.parametrize("version", [1, 2])
def test_an_older_database_takes_counts(tmp_path, version):
    with closing(sqlite3.connect(tmp_path / "hub.sqlite")) as old:
        marks = f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {version}"
        old.executescript("".join(MIGRATIONS[:version]) + marks)
        if version == 2:
            with old:
                store.add_alert(old, alert_message(1))
    sql = Database(tmp_path / "hub.sqlite").sql
    deliver(sql, CountingCamera(MIDNIGHT).run(5, each=1))
    assert hourly(sql, 1) == [5] and len(search.find(sql, search.Filter(), 9)) == version - 1


def test_counts_come_once_through_the_broker_across_restarts_of_the_hub(site, gate, tmp_path):
    def send(*payloads):
        for payload in payloads:
            gate.publish(topics.counts("gate", "yard"), payload, retain=True).result(PATIENCE)

    def total(hub):
        series = ask(hub, "api/lines") and ask(hub, f"api/counts?{DAYS}&label=person")["series"]
        return series and series[-1]["counts"][0]

    camera, forged = CountingCamera(MIDNIGHT), CountingCamera(MIDNIGHT, device="dock")
    for expected in (4, 10, 16):
        with Hub(site.login("hub"), tmp_path / "hub.sqlite", site.hub_home) as hub:
            subscribed(site, hub)
            send(b"", b"{", *map(encode, forged.run(1, each=9) + camera.run(2, each=2)))
            wait_for(lambda n=expected: total(hub) == n)
            assert ask(hub, "api/lines") == [{"camera": "gate/yard", "line": "door"}]
        send(*map(encode, camera.run(2, each=1)))


def test_the_export_is_in_local_time_leaves_gaps_empty_and_keeps_names_as_text(hub):
    with hub.database.writing() as sql:
        for message in CountingCamera(MIDNIGHT, line="=1+1").run(40, each=1):
            storing.add(sql, message)
    text = ask(hub, f"counts.csv?{DAYS}&zone=Asia/Calcutta&direction=right").decode("utf-8-sig")
    rows = list(csv.DictReader(text.splitlines()))
    assert [row["count"] for row in rows[4:8]] == ["", "29", "11", ""]
    assert (rows[5]["start"], rows[5]["line"]) == (f"{YESTERDAY}T05:00:00+05:30", "'=1+1")
    assert (len(rows), rows[5]["label"], rows[5]["watched"]) == (24, "person", "1800")


def test_a_bad_question_is_refused_in_a_sentence(hub):
    for query, status, cause in (
        ("first=x&last=x", 400, "date"),
        (f"{DAYS}&zone=../Mars", 400, "time zone"),
        (f"{DAYS}&step=week", 400, "step"),
        ("first=2027-01-02&last=2027-01-01", 400, "before the first"),
        ("first=2000-01-01&last=2027-01-01", 400, "2,400 periods"),
        ("first=9999-12-31&last=9999-12-31", 400, "Choose days"),
        (DAYS, 404, "no such line"),
    ):
        answer = hub.app.test_client().get(f"/api/counts?{query}")
        assert answer.status_code == status and cause in answer.text
