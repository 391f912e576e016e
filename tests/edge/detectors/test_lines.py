import numpy as np
import pytest
from msgspec.structs import replace

from edge.config.detect import Detect, Line
from tests.helpers.crossings import errors, upright_lines
from tests.helpers.walkers import Walker

GATE = Line("gate", ((0.5, 0.3), (0.5, 0.7)))
COUNTING = Detect(lines=(GATE,))
RIGHT, LEFT = ("gate", "right", "person"), ("gate", "left", "person")


@pytest.mark.parametrize("points", [GATE.points, GATE.points[::-1]])
def test_directions_are_the_pictures_whichever_point_comes_first(points):
    walker = Walker(Detect(lines=(Line("gate", points),)))
    assert walker.go(6, 0.1).go(6, -0.1).crossings == [RIGHT, LEFT]


def test_a_level_line_is_crossed_up_and_down_by_the_middle_or_the_feet():
    points = (0, 0.6), (1, 0.7)
    walker = Walker(
        Detect(lines=(Line("waist", points), Line("feet", points, feet=True))), 0.2 + 0.4j
    )
    assert walker.go(2, 0.1j).crossings == [("feet", "down", "person")]
    assert [each[:2] for each in walker.go(1, 0.1j).go(3, -0.1j).crossings[1:]] == [
        ("waist", "down"),
        ("waist", "up"),
        ("feet", "up"),
    ]


def test_going_round_the_end_is_no_crossing():
    walker = Walker(COUNTING, at=0.2 + 0.2j).go(6, 0.1).go(3, 0.1j)
    assert walker.crossings == []
    assert walker.go(6, -0.1).crossings == [LEFT]


def test_one_who_stands_on_the_line_is_counted_once_however_the_box_wobbles():
    walker = Walker(COUNTING).go(3, 0.1)
    for _ in range(20):
        walker.go(0.2, 0.03).go(0.4, -0.03).go(0.2, 0.03)
        for jump in (0.04, -0.08, 0.04):
            walker.at += jump
            walker.go(0.2)
    assert walker.go(3, 0.1).crossings == [RIGHT]


@pytest.mark.parametrize(
    ("start", "errors"),
    [(0.3, (0, 0, 0, 0.15)), (0.93, (0.04, 0.15, 0, 0))],
    ids=["it takes in a neighbour", "it shrinks at the edge"],
)
def test_a_box_that_jumps_over_a_line_beside_the_path_is_no_crossing(start, errors):
    beside = Line("kerb", ((0, 0.55), (1, 0.55)))
    walker = Walker(Detect(lines=(beside,)), start - 0.2 + 0.45j).go(2, 0.1 + 0.025j)
    walker.errors = errors
    assert walker.go(1, 0.02 + 0.015j).crossings == []


def test_a_crossing_behind_a_post_counts_although_the_id_changes():
    walker = Walker(COUNTING).go(2.6, 0.1).go(1, 0.1, seen=False)
    walker.id = 2
    assert walker.go(2, 0.1).crossings == [RIGHT]


def test_a_push_neither_loses_nor_doubles_a_crossing():
    more = Detect(lines=(Line("behind", ((0.3, 0), (0.3, 1))), GATE))
    walker = Walker(COUNTING).go(3, 0.1).push(more).go(1, 0.1).push(COUNTING).go(1, 0.1)
    assert walker.crossings == [RIGHT]


def test_a_crossing_can_be_a_rule_and_is_counted_when_nothing_may_alert():
    settings = replace(COUNTING, rules={"in": "person cross gate right", "any": "cross gate"})
    walker = Walker(settings).go(6, 0.1).go(10).go(6, -0.1).go(10)
    assert [one.rule for one in walker.alerts if one.end] == ["in", "any", "any"]
    walker.pipeline.armed = False
    assert len(walker.go(6, 0.1).raised) == len(walker.crossings) == 3


def test_counts_across_a_real_path_are_near_those_of_its_published_tracks(footage):
    error = np.abs([*errors(footage / "campus", upright_lines()).values()])
    assert np.median(error) <= 0.07 and error.max() <= 0.15
