"""What a candidate is fitted on, and what keeps it from being pushed."""

from dataclasses import replace
from datetime import UTC, datetime
from itertools import count

import pytest
from msgspec import structs

from edge.formats.bundle import Scale
from edge.pipeline import DEFAULTS
from edge_tools.fleet.roster import Target
from edge_tools.hub.database import Database
from edge_tools.hub.reviews import StoredReviews
from edge_tools.hub.store import add_alert, review
from edge_tools.retraining.checks import objections
from edge_tools.retraining.footage import Footage, alerts, is_held_out
from edge_tools.retraining.job import Spans
from edge_tools.training.trainer import train
from tests.helpers.fleet import alert_message
from tests.helpers.simulated import recordings
from tests.helpers.tiles import WRONG_WAY, film, traffic_bundle, traffic_recordings


@pytest.fixture(scope="module")
def intruder():
    [recording] = recordings(film([WRONG_WAY], 7))
    return recording


def store(folder, recording, *, held_out=False, hour=12):
    for number in count():
        path = folder / f"20300101T{hour:02}0000Z-{number:06}.observations"
        if not path.exists() and is_held_out(path.name) == held_out:
            path.write_bytes(recording.to_bytes())
            return


def sorted_out(folder, **spans):
    footage = Footage(folder, traffic_bundle(), DEFAULTS, Spans(**spans))
    return footage, list(footage.for_fitting())


def rescaled(factor):
    """The running bundle with its thresholds moved."""
    info = traffic_bundle().info
    scales = {
        name: Scale(one.typical, one.typical + factor * (one.limit - one.typical))
        for name, one in info.scales.items()
    }
    return replace(traffic_bundle(), info=structs.replace(info, scales=scales))


def test_what_was_alerted_on_does_not_become_ordinary_by_repetition(tmp_path, intruder):
    for recording in (*traffic_recordings(), *[intruder] * 20):
        store(tmp_path, recording)
    assert not alerts(train([*traffic_recordings(), *[intruder] * 20]), intruder, DEFAULTS)
    footage, fitted = sorted_out(tmp_path)
    assert footage.left_out == 20
    assert [one.kind for one in alerts(train(fitted), intruder, DEFAULTS)] == ["wrong_way"]


@pytest.mark.parametrize(("kind", "forecast"), [("camera_tamper", 0), ("wrong_way", 1)])
def test_footage_from_the_time_of_an_alert_is_left_out_until_that_is_marked_false(
    tmp_path, kind, forecast
):
    """The running bundle finds nothing in it, as when it holds only the start of the event."""
    for hour in (11, 12, 13):
        store(tmp_path, traffic_recordings()[1], hour=hour)
    database = Database(tmp_path / "hub.sqlite")
    raised = datetime(2030, 1, 1, 12, 1, 3, tzinfo=UTC)
    alert = alert_message(1, kind=kind, time=raised, end=11.0)

    def hours():
        spans = StoredReviews(database).spans(Target("gate", "yard"), view_known=True)
        footage, fitted = sorted_out(tmp_path, **spans._asdict())
        return [one.file[9:11] for one in fitted], len(list(footage.unfitted()))

    add_alert(database.sql, alert)
    assert hours() == (["11", "13"], forecast)
    review(database.sql, 1, "false")
    assert hours() == (["11", "12", "13"], 0)


@pytest.mark.parametrize(("view_known", "hours"), [(False, ["11"]), (True, ["11", "13"])])
def test_tampering_with_no_end_lasts_only_while_the_view_is_unknown(tmp_path, view_known, hours):
    for hour in (11, 12, 13):
        store(tmp_path, traffic_recordings()[1], hour=hour)
    database, raised = Database(tmp_path / "hub.sqlite"), datetime(2030, 1, 1, 12, tzinfo=UTC)
    add_alert(database.sql, alert_message(1, kind="camera_tamper", time=raised))
    spans = StoredReviews(database).spans(Target("gate", "yard"), view_known=view_known)
    assert [one.file[9:11] for one in sorted_out(tmp_path, **spans._asdict())[1]] == hours


def test_a_candidate_is_held_back_if_it_is_blinder_or_noisier(tmp_path, intruder):
    [alert] = alerts(traffic_bundle(), intruder, DEFAULTS)
    store(tmp_path, replace(intruder, name="alert a1", verdict="rare", box=alert.box))
    # No bundle is needed for a rule's alert, and training does not try to keep one.
    store(tmp_path, replace(intruder, name="alert a2", verdict="rare", box=alert.box, kind="rule"))
    store(tmp_path, traffic_recordings()[0])

    def against(candidate):
        return list(objections(candidate, traffic_bundle(), sorted_out(tmp_path)[0], DEFAULTS))

    assert against(traffic_bundle()) == [
        "There is no footage yet that it was not fitted on, to check it with."
    ]
    store(tmp_path, traffic_recordings()[1], held_out=True)
    assert against(traffic_bundle()) == []
    missed, wrong_way, too_fast = against(rescaled(100))
    assert "miss 1 event marked real or missed: alert a1" in missed
    assert "0 of 4 made-up wrong_way events, and the running bundle catches 4" in wrong_way
    assert "0 of 4 made-up too_fast events, and the running bundle catches 4" in too_fast
    [noisier] = against(rescaled(0.001))
    assert "noisier" in noisier and "the running bundle raises 0" in noisier
