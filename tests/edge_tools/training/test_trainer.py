from dataclasses import replace

import pytest

from edge.errors import UserError
from edge.pipeline import DEFAULTS
from edge_tools.training import sampling
from edge_tools.training.fitters.movement import fitter as movement
from edge_tools.training.trainer import train
from tests.helpers.simulated import alerts, recordings
from tests.helpers.tiles import (
    LANES,
    PACE,
    SPEEDING,
    WIDTH,
    WRONG_WAY,
    Tile,
    film,
    traffic,
    traffic_bundle,
    traffic_recordings,
)

CRAWLING = Tile(1, 0, LANES[2], PACE / 3)


def kinds(bundle, tile, seconds=7):
    return [alert.kind for alert in alerts(bundle, film([tile], seconds))]


def example(tiles, verdict, box=None):
    (recording,) = recordings(film(tiles, 7))
    return replace(recording, verdict=verdict, box=box)


def test_the_same_footage_gives_the_same_bytes():
    assert train(traffic_recordings()).to_bytes() == traffic_bundle().to_bytes()


def test_footage_in_which_nothing_moves_makes_any_movement_rare():
    bundle = train(recordings(film([], 10)))
    assert "any movement will be reported" in bundle.info.readiness.reason
    assert kinds(bundle, WRONG_WAY) == kinds(bundle, CRAWLING) == ["unusual_movement"]


def test_thin_footage_is_named_and_makes_it_cautious():
    bundle = train(recordings(film(traffic(2), 8)))
    assert "too short" in bundle.info.readiness.reason
    assert kinds(bundle, WRONG_WAY) == []


@pytest.mark.parametrize(("seconds", "fps", "cause"), [(1, 10, "only 0.8 s"), (20, 1, "every 1.0")])
def test_footage_that_can_teach_nothing_is_refused(seconds, fps, cause):
    with pytest.raises(UserError, match=cause):
        train(recordings(film(traffic(9), seconds, fps)))


def test_rare_events_in_the_footage_stay_rare_and_are_listed():
    odd = [replace(WRONG_WAY, at=3), replace(WRONG_WAY, at=30)]
    bundle = train([*traffic_recordings(), *recordings(film(odd, 37))])
    assert kinds(bundle, WRONG_WAY) == ["wrong_way"]
    assert all("where traffic moves right" in one.reason for one in bundle.info.oddest[:2])


@pytest.mark.parametrize(
    ("false", "other", "kind"),
    [(WRONG_WAY, SPEEDING, "too_fast"), (SPEEDING, WRONG_WAY, "wrong_way")],
)
def test_what_is_marked_ordinary_stops_alerting_and_the_rest_does_not(false, other, kind):
    marked = next(a for a in alerts(traffic_bundle(), film([false, other], 7)) if a.kind != kind)
    bundle = train([*traffic_recordings(), example([false, other], "ordinary", marked.box)])
    assert (kinds(bundle, false), kinds(bundle, other)) == ([], [kind])


def test_what_is_marked_rare_begins_to_alert():
    bundle = train([*traffic_recordings(), example([CRAWLING], "rare")])
    assert kinds(traffic_bundle(), CRAWLING) == []
    (alert,) = alerts(bundle, film([replace(CRAWLING, x=WIDTH / 4, y=LANES[0])], 7))
    assert "moving right in a way that is rare there" in alert.reason.lower()
    assert alerts(bundle, film(traffic(15), 15)) == []


def test_a_real_alert_of_a_rule_teaches_nothing_about_movement():
    bundle = train([*traffic_recordings(), replace(example([CRAWLING], "rare"), kind="rule")])
    assert bundle.id == traffic_bundle().id


def test_footage_that_is_all_marked_ordinary_is_plain_footage():
    marked = [replace(one, verdict="ordinary") for one in traffic_recordings()]
    assert train(marked).id == traffic_bundle().id


def test_training_says_when_a_real_event_is_too_like_ordinary_footage():
    bundle = train([*traffic_recordings(), example(traffic(3), "rare")])
    assert "would not report 1 event marked rare, real or missed" in bundle.info.notes[-1]


def test_a_false_alarm_is_suppressed_whichever_detector_raised_it(monkeypatch):
    monkeypatch.setattr(movement, "accept", lambda usual, example: usual)
    bundle = train([*traffic_recordings(), example([WRONG_WAY], "ordinary")])
    assert kinds(bundle, WRONG_WAY) == []
    assert kinds(bundle, replace(WRONG_WAY, y=LANES[0])) == ["wrong_way"]
    assert kinds(bundle, replace(SPEEDING, y=WRONG_WAY.y)) == ["too_fast"]


def test_long_footage_is_sampled_from_end_to_end(monkeypatch):
    monkeypatch.setattr(sampling, "MAX_SECONDS", 600)
    monkeypatch.setattr(sampling, "MAX_SPARE_SECONDS", 1200)
    minutes = (replace(traffic_recordings()[0], name=f"{n:03}") for n in range(200))
    sample = sampling.sample_of(minutes, DEFAULTS)
    kept, lengths, spare = sample.fitted, sample.lengths, [one.name for one in sample.spare(set())]
    assert (len(kept), len(lengths), round(sum(lengths.values()) / 60)) == (10, 200, 199)
    assert kept[0].name < "050" and kept[-1].name > "150"
    assert len(spare) == 20 and spare == sorted(spare) and spare[0] < "050" < "150" < spare[-1]
    assert not {one.name for one in kept}.intersection(spare)


def test_footage_that_is_not_fitted_on_narrows_the_forecast_and_counts_in_it(monkeypatch):
    [minute, _], [event] = traffic_recordings(), recordings(film([WRONG_WAY], 7))
    monkeypatch.setattr(sampling, "MAX_SECONDS", 70)
    short, long = (train([minute] * n).info.forecast for n in (1, 10))
    assert long.seconds > 9 * short.seconds and long.at(1).high < short.at(1).high / 5
    counted = train([minute], unfitted=[event] * 10).info.forecast
    assert counted.at(1).expected == pytest.approx(10 * 86_400 / counted.seconds, rel=0.01)
