import cmath
import math

import numpy as np
import pytest

from edge.capture.footage import find_clips
from edge.config.detect import Area, Detect
from edge.detectors.rules.scorer import RuleScorer
from edge.vision.observation import STEP_SECONDS, TRACK, Observation
from edge_tools.simulator.plaza import Plaza
from edge_tools.simulator.traffic import Event
from tests.helpers.simulated import alerts
from tests.helpers.walkers import Walker

U_TURN = "up up (left | right)? down down"
BACK = "down down (left | right)? up up"
UP, DOWN, LEFT, RIGHT = -1j, 1j, -1, 1
GATE = Area("gate", ((0.6, 0), (1, 0), (1, 1), (0.6, 1)))


def leg(direction, length=0.2, speed=0.1):
    return [direction / abs(direction) * speed] * round(length / speed / STEP_SECONDS)


def turn(speed, radius=0.08):
    """From up, by the right, to down."""
    steps = round(math.pi * radius / speed / STEP_SECONDS)
    return [UP * speed * cmath.exp(1j * math.pi * step / steps) for step in range(steps)]


def met(rules, velocities, start=0.4 + 0.7j, growth=0.0):
    """The rules that one object meets. A velocity of None is a step at which it is not seen."""
    rules = rules if isinstance(rules, dict) else {"rule": rules}
    scorer, at, names = RuleScorer({}, Detect(areas=(GATE,), rules=rules)), start, set()
    for step, velocity in enumerate(velocities):
        parts = np.zeros(int(velocity is not None), TRACK)
        if velocity is not None:
            at += velocity * STEP_SECONDS
            parts["id"], parts["growth"] = 1, growth
            parts["box"] = at.real - 0.04, at.imag - 0.04, at.real + 0.04, at.imag + 0.04
            parts["velocity"] = velocity.real, velocity.imag
        names |= {
            one.rule for one in scorer.judge(Observation(step * STEP_SECONDS, 1, tracks=parts), 1)
        }
    return names


@pytest.mark.parametrize("speed", [0.02, 0.1, 0.3])
def test_a_u_turn_is_met_at_any_speed(speed):
    assert met(U_TURN, leg(UP, speed=speed) + turn(speed) + leg(DOWN, speed=speed))


def test_a_wait_does_not_break_a_turn_even_when_the_object_is_hidden():
    path = leg(UP) + [0j] * 20 + [None] * 20 + leg(DOWN)
    assert met(U_TURN, path)


@pytest.mark.parametrize(
    "path",
    [
        leg(UP, 0.6),
        leg(UP) + leg(RIGHT, 0.4),
        leg(DOWN) + turn(-0.1) + leg(UP),
        (leg(RIGHT + UP) + leg(RIGHT) + leg(RIGHT + DOWN) + leg(RIGHT)) * 2,
    ],
    ids=["straight", "corner", "the other way round", "weaving"],
)
def test_other_paths_are_no_u_turn(path):
    assert not met(U_TURN, path)


def test_a_straight_heading_takes_a_slant_but_a_diagonal_does_not_take_the_straight():
    rules = {"up": "up up", "diagonal": "up-left up-left", "left": "left left"}
    assert met(rules, leg(UP)) == {"up"}
    assert met(rules, leg(UP + 0.7 * LEFT)) == {"up", "diagonal", "left"}


def test_places():
    rules = {
        "enter": "enter gate",
        "leave": "leave gate",
        "in": "in gate",
        "right in": "(right right) in gate",
        "up in": "up in gate",
    }
    assert met(rules, leg(RIGHT, 0.4)) == {"enter", "in", "right in"}
    assert met(rules, leg(LEFT, 0.4), start=0.8 + 0.5j) == {"leave", "in"}
    assert met(rules, leg(UP, 0.4)) == set()
    assert met(rules, leg(LEFT, 0.2), start=1 + 0.5j) == {"enter", "in"}


def test_what_only_sways_in_an_area_meets_nothing():
    assert not met("in gate", [0.01, 0.02, 0.01, -0.01, -0.02, -0.01] * 50, start=0.8 + 0.5j)


def test_stillness_and_depth():
    rules = {"halt": "up still still", "nearer": "approach{2}", "further": "retreat{2}"}
    assert met(rules, leg(UP) + [0j] * 12) == {"halt"}
    assert met(rules, leg(UP) + [0j] * 7 + leg(UP) + [0j] * 7) == set()
    assert met(rules, leg(DOWN), growth=0.4) == {"nearer"}
    assert met(rules, leg(UP), growth=-0.4) == {"further"}


@pytest.mark.parametrize(
    ("rule", "path"),
    [
        ("up up left left", leg(UP) + leg(UP + LEFT, 0.04) + leg(LEFT)),
        ("down down still up", leg(DOWN) + [0j] * 10 + leg(UP)),
        ("(outside gate) any (in gate)", leg(UP) + leg(RIGHT, 0.3)),
    ],
)
def test_recipes(rule, path):
    assert met(rule, path)
    assert not met(rule, path[: len(path) // 2])


def test_rules_that_end_together_are_all_reported():
    rules = {"a": "up up", "b": "up up", "c": "up", "d": "down"}
    assert met(rules, leg(UP)) == {"a", "b", "c"}


def test_a_track_that_passes_to_an_object_going_the_other_way_is_no_u_turn():
    def raised(*, jump=0j, wait=2, speed=0.05):
        walker = Walker(Detect(rules={"u_turn": U_TURN}), 0.5 + 0.7j).go(0.3 / speed, UP * speed)
        walker.go(wait).at += jump
        return walker.go(0.3 / speed, DOWN * speed).raised

    assert raised() and raised(wait=0)
    assert not raised(jump=0.08) and not raised(wait=0, speed=0.15)


# With seed 22, the track of a car that leaves the queue passes to one that enters the picture.
@pytest.mark.parametrize(("seed", "hour"), [(4, 12), (4, 23), (22, 12)])
def test_with_no_bundle_a_simulated_u_turn_is_the_only_one_in_the_traffic(seed, hour):
    event = Event("u_turn", 40)
    plaza = Plaza(seed, [event], hour=hour)
    # The road runs from side to side; turned a quarter, the car comes up the picture.
    frames = ((np.rot90(picture, -1), time) for picture, time in plaza.frames(90))
    (alert,) = alerts(None, frames, Detect(rules={"u_turn": U_TURN, "back": BACK}))
    assert (alert.kind, alert.rule) == ("rule", "u_turn")
    assert U_TURN in alert.reason
    assert plaza.truth[event].start < alert.raised < plaza.truth[event].end + 3


def test_a_real_two_way_road_has_both_headings_and_no_u_turn(footage):
    (clip,) = find_clips([footage / "motorway" / "normal"], None)
    rules = {"u_turn": U_TURN, "back": BACK, "up": "up{3}"}
    frames = ((frame.gray, frame.time) for frame in clip.frames())
    found = alerts(None, frames, Detect(rules={**rules, "down": "down{3}"}))
    assert {alert.rule for alert in found} == {"up", "down"}
