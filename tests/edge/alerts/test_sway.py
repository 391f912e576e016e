import numpy as np
import pytest

from edge.alerts.finding import Finding, about_whole
from edge.alerts.fusion import SUSTAIN
from edge.alerts.sway import MIN_TRAVEL, SWAY_SECONDS, SWAY_TRAVEL, SwayFilter
from edge.vision.observation import PART, STEP_SECONDS, TRACK, Observation

STRIDE = 0.02  # picture widths a step


def follow(sway, identity, start, lefts, speed=STRIDE / STEP_SECONDS, **more):
    """The scores left to a part that is very odd at each of these places. The threshold is 1."""
    scores = []
    for number, left in enumerate(lefts):
        parts, box = np.zeros(1, PART), (left, 0.4, left + 0.05, 0.5)
        parts["id"], parts["box"], parts["velocity"] = identity, box, (speed, 0)
        sway.see(Observation(start + number * STEP_SECONDS, 0.75, parts))
        finding = Finding("too_fast", 2.0, box, "odd", start, identity, **more)
        scores.append(sway.limit(finding, 1.0))
    return np.array(scores)


def travel_before_alert(sway, start, left=0.3):
    scores = follow(sway, 99, start, left + STRIDE * np.arange(15))
    return STRIDE * (scores < 1).sum()


def swaying():
    sway = SwayFilter()
    for swing in range(1, 5):
        assert follow(sway, swing, swing, [0.3, 0.32]).max() < 1
    return sway


def test_a_thing_alerts_once_it_has_gone_somewhere():
    assert travel_before_alert(SwayFilter(), 0) == pytest.approx(MIN_TRAVEL, abs=1.1 * STRIDE)


def test_a_slow_and_even_journey_need_not_go_as_far():
    lefts = 0.3 + STRIDE / 4 * np.arange(15)
    even = follow(SwayFilter(), 1, 0, lefts, speed=STRIDE / 4 / STEP_SECONDS)
    slipping = follow(SwayFilter(), 1, 0, lefts, speed=STRIDE / 3 / STEP_SECONDS)
    assert (even < 1).sum() * STRIDE / 4 < MIN_TRAVEL / 2 < (slipping < 1).sum() * STRIDE / 4


def test_folds_that_run_on_the_spot_and_boxes_that_jump_go_nowhere():
    assert follow(SwayFilter(), 1, 0, [0.3] * 30).max() < 1
    assert follow(SwayFilter(), 1, 0, [0.3, 0.6] * 15, speed=0).max() < 1


def test_a_place_where_folds_run_on_the_spot_sways():
    sway = SwayFilter()
    follow(sway, 1, 0, [0.3] * 15)
    assert travel_before_alert(sway, 3) == pytest.approx(SWAY_TRAVEL, abs=STRIDE)


def test_dancing_is_held_only_where_the_sway_reaches_further_than_a_dancer():
    sway = swaying()
    for swing in range(5, 9):
        follow(sway, swing, swing, [0.7, 0.72])
    assert follow(sway, 9, 10, [0.3], stationary=True).max() < SUSTAIN


def test_what_is_odd_for_staying_in_place_is_not_held():
    assert follow(swaying(), 9, 6, [0.3], stationary=True).tolist() == [2]


def test_where_things_sway_one_must_go_further_and_keeps_no_alert_open_until_then():
    assert travel_before_alert(swaying(), 6) == pytest.approx(SWAY_TRAVEL, abs=STRIDE)
    assert follow(swaying(), 9, 6, [0.3]).max() < SUSTAIN


@pytest.mark.parametrize(("start", "left"), [(6, 0.6), (6 + SWAY_SECONDS, 0.3)])
def test_other_places_and_later_times_are_not_taken_to_sway(start, left):
    assert travel_before_alert(swaying(), start, left) < SWAY_TRAVEL / 2


def test_a_track_that_is_a_fragment_of_its_part_does_not_give_the_box():
    parts, tracks, box = np.zeros(1, PART), np.zeros(1, TRACK), (0.25, 0.25, 0.5, 0.5)
    parts["id"], parts["track"], tracks["id"], tracks["box"] = 1, 7, 7, (0.3, 0.3, 0.35, 0.4)
    whole = about_whole(Finding("too_fast", 2, box, "odd", 0, 1), Observation(0, 1, parts, tracks))
    assert (whole.track, whole.box) == (7, box)
