import sys
import time
from datetime import UTC, datetime

import numpy as np
import pytest

from edge.config.detect import Area, Detect, Ignore, Rule
from edge.errors import UserError
from edge.fleet.commands import Fetch, Reply
from edge.fleet.recordings import stamp
from edge.formats.recording import Recording
from edge.vision.observation import STEP_SECONDS, TRACK, Observation
from edge_tools.hub.cameras import preview, replay, tracks
from edge_tools.hub.cameras.preview import Job
from edge_tools.hub.cameras.tracks import RecentTracks
from tests.helpers.fleet import ask
from tests.helpers.peers import wait_for
from tests.helpers.watched_yard import PATH, YARD

NOON = datetime(2027, 1, 1, 12, tzinfo=UTC).timestamp()
BAY = Area("bay", ((0.4, 0), (1, 0), (1, 1), (0.4, 1)))
STEPS = round(60 / STEP_SECONDS)


def minute(number, arrives):
    """Somebody walks into the bay, `arrives` seconds into the stream, and stays."""
    steps = []
    for at in (number * STEPS + np.arange(STEPS)) * STEP_SECONDS:
        rows, x = np.zeros(int(at >= arrives - 3), TRACK), min(0.4 + 0.1 * (at - arrives), 0.6)
        rows["id"], rows["box"] = 1, (x - 0.03, 0.4, x + 0.03, 0.6)
        rows["velocity"] = 0.1 * (x < 0.6), 0
        steps.append(Observation(at, 1, tracks=rows))
    return f"{stamp(NOON + 60 * number)}-0.observations", Recording("", steps).to_bytes()


class Shelf:
    """Answers as a camera with these recent recordings."""

    target = YARD

    def __init__(self, *files):
        self.files, self.sent, self.tracks = dict(files), [], RecentTracks()

    def ask(self, request):
        if isinstance(request, Fetch):
            self.sent.append(name := request.names[0])
            return Reply("", files={name: len(self.files[name])}), self.files[name]
        return Reply("", files={n: len(d) for n, d in self.files.items() if n > request.after}), b""

    def preview(self, rule, masks=(), clock_error=0.0, seconds_left=3600):
        settings = Detect(areas=(BAY,), rules={"r": rule, "other": "right"}, time_zone="UTC")
        job = Job(
            None, None, YARD, settings, masks, "r", clock_error, time.monotonic() + seconds_left
        )
        return replay.preview(job, self, self.tracks)


@pytest.mark.parametrize("block", [1, 30])
def test_a_stay_is_timed_across_recordings_and_blocks_but_not_across_a_gap(monkeypatch, block):
    monkeypatch.setattr(replay, "BLOCK_MINUTES", block)
    monkeypatch.setattr(replay, "LEAD_MINUTES", 0)
    shelf = Shelf(*(minute(number, 30) for number in (0, 1, 2, 9)))
    found = shelf.preview("in bay for 100s")
    assert (found.count, found.since) == (1, NOON)
    assert found.hits[0].time == pytest.approx(NOON + 130, abs=1)
    assert shelf.preview("in bay for 170s").count == 0
    assert len(shelf.sent) == 4  # each once


def test_a_schedule_goes_by_when_the_footage_was_seen():
    shelf, rule = Shelf(minute(0, 30)), Rule("enter bay", schedule="12:00-13:00")
    assert shelf.preview(rule).count == 1
    with pytest.raises(UserError, match="while this rule is on schedule"):
        shelf.preview(rule, clock_error=3600)


def test_only_the_schedules_hours_are_fetched_with_the_stay_that_leads_into_them(monkeypatch):
    monkeypatch.setattr(replay, "LEAD_MINUTES", 0)
    shelf = Shelf(*(minute(number, 210) for number in range(8)))
    found = shelf.preview(Rule("in bay for 100s", schedule="12:05-12:06"))
    assert (found.count, found.since, sorted(shelf.sent)) == (1, NOON, list(shelf.files)[2:6])
    assert found.hits[0].time == pytest.approx(NOON + 310, abs=1)


def test_nothing_under_a_mask_is_shown_even_if_it_was_fetched_before_the_mask():
    shelf = Shelf(minute(0, 30))
    assert shelf.preview("enter bay").count == 1
    assert shelf.preview("enter bay", (Ignore(BAY.polygon, blank=True),)).count == 0
    assert len(shelf.sent) == 2


@pytest.mark.parametrize(
    "limit", [(tracks, "MAX_ROWS"), (tracks, "MAX_BYTES"), (replay, "FETCH_SHARE")]
)
def test_at_a_limit_the_newest_footage_is_tried_and_named(monkeypatch, limit):
    monkeypatch.setattr(*limit, 0)
    shelf = Shelf(*(minute(number, 60 * number + 30) for number in (0, 5, 9)))
    found = shelf.preview("enter bay")
    assert (found.count, found.since, len(shelf.sent)) == (1, NOON + 360, 1)


def test_a_replay_that_runs_out_of_time_says_how_far_it_came(monkeypatch):
    monkeypatch.setattr(replay, "REPLAY_SHARE", -1)
    monkeypatch.setattr(replay, "BLOCK_MINUTES", 2)
    found = Shelf(*(minute(number, 60 * number + 30) for number in (0, 5, 9))).preview("enter bay")
    assert (found.count, found.since) == (2, NOON + 300)


def test_a_process_that_was_slow_to_start_still_fetches_all(monkeypatch):
    monkeypatch.setattr(time, "monotonic", lambda: 1000.0)
    shelf = Shelf(*(minute(number, 60 * number + 30) for number in (0, 5, 9)))
    found = shelf.preview("enter bay", seconds_left=5)
    assert (found.count, found.since) == (3, NOON)


def test_a_damaged_recording_is_left_out():
    name, data = minute(3, 200)
    assert Shelf(minute(0, 30), (name, data[:100])).preview("enter bay").count == 1
    with pytest.raises(UserError, match="holds no footage"):
        Shelf((name, data[:100])).preview("enter bay")


def test_a_process_that_hangs_or_crashes_is_reported_and_replaced(yard, monkeypatch):
    def tried(when="in path"):
        area = {"name": "path", "polygon": PATH, "feet": True}
        changes = {"areas.path": {"after": area}, "rules.new": {"after": when}}
        body = {"changes": changes, "rule": "new"}
        return yard.hub.app.test_client().post("/api/cameras/gate/yard/preview", json=body)

    with monkeypatch.context() as patch:
        patch.setattr(preview, "REPLAY", (sys.executable, "-c", ""))
        assert "crashed" in tried().text
        patch.setattr(preview, "REPLAY", ("sleep", "600"))
        patch.setattr(preview, "MAX_SECONDS", 0.1)
        assert "took over" in tried().text
    found = wait_for(lambda: time.sleep(0.3) or ((one := tried().json) and one["count"] and one))
    assert found["hits"][0]["box"][3] == pytest.approx(110 / 180, abs=0.04)
    assert tried("vehicle still in path for 5m").json["count"] == 0
    assert "rules.new" not in yard.entries and not ask(yard, "api/alerts?kind=rule")["alerts"]
