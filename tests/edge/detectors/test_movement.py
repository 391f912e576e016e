import pytest

from edge.config.detect import Detect
from edge.pipeline import Pipeline
from tests.helpers.simulated import alerts
from tests.helpers.tiles import (
    CROSSING,
    LANES,
    PACE,
    SPEEDING,
    WIDTH,
    WRONG_WAY,
    Tile,
    film,
    traffic,
    traffic_bundle,
)


def watch(pipeline, tiles, seconds=8, start=0):
    """The movement detector and the kinds raised."""
    results = [pipeline.process(picture, start + time) for picture, time in film(tiles, seconds)]
    raised = [alert for result in results for alert in result.alerts]
    return pipeline.scorers["movement"], [alert.kind for alert in raised if alert.end is None]


def test_the_automaton_settles_ordinary_traffic():
    movement, kinds = watch(Pipeline(traffic_bundle()), traffic(15), 15)
    assert kinds == []
    assert movement.decisions > 200
    assert movement.unsettled < 0.2 * movement.decisions


def test_a_wrong_way_is_a_rare_pattern_and_is_explained():
    (alert,) = alerts(traffic_bundle(), film([WRONG_WAY], 6))
    assert alert.kind == "wrong_way"
    assert "moving left in the picture where traffic moves right" in alert.reason.lower()
    assert WRONG_WAY.at <= alert.start < alert.raised < WRONG_WAY.at + 1.5 < alert.end
    assert alert.trail[0][0] > alert.trail[-1][0]
    movement, _ = watch(Pipeline(traffic_bundle()), [WRONG_WAY])
    assert movement.unsettled < 0.3 * movement.decisions


def test_speeding_is_given_as_a_multiple_of_the_usual_speed():
    (alert,) = alerts(traffic_bundle(), film([SPEEDING], 4))
    assert alert.kind == "too_fast"
    assert float(alert.reason.split(" at ")[1].split()[0]) == pytest.approx(2.5, abs=0.2)


def test_the_network_catches_what_no_pattern_covers_and_its_repeat_needs_no_inference():
    pipeline = Pipeline(traffic_bundle())
    network = pipeline.scorers["movement"].network
    network.knowledge["key"], network.calls = -1, 0
    movement, kinds = watch(pipeline, [CROSSING])
    assert kinds == ["unusual_movement"]
    assert movement.unsettled > 0.8 * movement.decisions
    assert network.calls > 0

    pipeline = Pipeline(traffic_bundle())
    remembering = pipeline.scorers["movement"].network
    remembering.knowledge[:], remembering.calls = network.knowledge, 0
    again, kinds = watch(pipeline, [CROSSING])
    assert kinds == ["unusual_movement"]
    assert (again.unsettled, remembering.calls) == (movement.unsettled, 0)


def test_many_doing_the_same_at_once_are_one_alert_with_a_count():
    (alert,) = alerts(traffic_bundle(), film([Tile(1, WIDTH, y, -PACE) for y in LANES], 6))
    assert (alert.kind, alert.count) == ("wrong_way", 3)


def test_sensitivity_moves_the_threshold_with_no_retraining():
    brisk = [Tile(1, 0, LANES[1], 1.4 * PACE)]
    assert alerts(traffic_bundle(), film(brisk, 5)) == []
    assert len(alerts(traffic_bundle(), film(brisk, 5), Detect(sensitivity=4))) == 1
    assert alerts(traffic_bundle(), film([WRONG_WAY], 6), Detect(sensitivity=0.25)) == []
