"""The whole pipeline, and `scan`, on a camera that is nudged."""

import base64
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from msgspec.structs import replace

from edge.alerts.snapshot import decode_jpeg, remasked, snapshot
from edge.capture.footage import find_clips
from edge.config.detect import Area, Detect, Line
from edge.formats.recording import Recording
from edge.pipeline import Pipeline
from edge_tools.report.page import _picture_of
from edge_tools.simulator.plaza import Plaza
from edge_tools.simulator.traffic import Event
from edge_tools.training.trainer import train
from tests.helpers import simulated
from tests.helpers.knocks import Move, knocked, pictures_of
from tests.helpers.nudges import MASK, black_share, grey, seen, shows_secret, wall
from tests.helpers.walkway import observations, only
from tests.helpers.yard import BAG_BOX, bag, frames, visitor


def nudged(pictures, at, right, down):
    for picture, time in pictures:
        move = np.float32([[1, 0, right * picture.shape[1]], [0, 1, down * picture.shape[0]]])
        size, border = picture.shape[::-1], cv2.BORDER_REFLECT
        yield (
            cv2.warpAffine(picture, move, size, borderMode=border) if time >= at else picture,
            time,
        )


@pytest.mark.parametrize(
    ("at", "right", "down", "hour"), [(3, 0.1, -0.1, 12), (0, -0.06, 0.09, 23)]
)
def test_a_wrong_way_car_is_the_only_alert_after_a_nudge(at, right, down, hour):
    event = Event("wrong_way", 12)
    pictures = nudged(Plaza(2, [event], hour=hour).frames(24), at, right, down)
    found = simulated.alerts(simulated.plaza_bundle(), pictures)
    assert [alert.kind for alert in found] == ["wrong_way"]


def test_areas_and_lines_move_with_the_scene_and_a_box_is_in_the_cameras_picture():
    place = Area("place", ((0.45, 0.4), (0.56, 0.4), (0.56, 0.75), (0.45, 0.75)), still_seconds=4)
    line = Line("gate", ((0.3, 0.5), (0.3, 0.62)))
    settings = replace(only("still"), still_seconds=600, areas=(place,), lines=(line,))
    pipeline, alerts, crossings = Pipeline(None, settings), [], []
    for picture, time in nudged(frames([visitor(8, 11), bag(put=10)], 22), 2, 0.1, 0.1):
        result = pipeline.process(picture, time)
        alerts, crossings = alerts + list(result.alerts), crossings + list(result.crossings)
    for number, picture in enumerate(frames([bag()], 1)):  # it is put right meanwhile
        pipeline.process(picture[0], 22 + number / 5)
    new, ended = alerts + pipeline.finish()
    assert (new.kind, new.area, len(crossings)) == ("left_object", "place", 1)
    assert new.box == ended.box == pytest.approx(BAG_BOX + 0.1, abs=0.02)


def test_a_bundle_finds_its_view_in_each_light_that_it_was_trained_in():
    lamps = wall(7) // 3  # nothing like the day
    stretches = [
        Recording("wall", observations((grey(picture), n / 5) for n in range(20)), picture)
        for picture in (seen(), seen(scene=lamps))
    ]
    bundle = train(stretches, only("tamper"), one_view=True)
    for scene in (wall(), lamps):
        pipeline, picture = Pipeline(bundle, only("tamper")), grey(seen(0.09, -0.08, 2, scene))
        assert not any(pipeline.process(picture, number / 5).alerts for number in range(40))
        assert pipeline.view_known
        assert pipeline.viewpoint.pose.shift == pytest.approx((0.09, -0.08), abs=0.003)


def test_two_nudges_that_add_up_to_more_than_a_tenth_are_tampering_until_one_is_undone():
    pipeline, alerts = Pipeline(None, only("tamper")), []
    for number in range(120):
        right = (0, 0.08, 0.17, 0.17, 0.08, 0.08)[number // 20]
        alerts += pipeline.process(grey(seen(right)), number / 5).alerts
    assert [(one.kind, one.box) for one in alerts] == [("camera_tamper", (0, 0, 1, 1))] * 2
    assert alerts[0].raised < 15 and 16 <= alerts[1].end < 18


@pytest.mark.parametrize("move", [Move(0.03, 0.01), Move(-0.04, -0.03, -2, 0.03), Move(zoom=0.06)])
def test_a_crowd_that_walks_one_way_over_bare_ground_does_not_mislead_it(footage, move):
    outcome = knocked(pictures_of(footage / "ped2"), move)
    assert outcome.error < 0.005 and not (outcome.tamper or outcome.leaks)


def test_a_turn_is_tampering_at_once_though_people_keep_passing_close_by(footage):
    outcome = knocked(pictures_of(footage / "avenue"), Move(0.15))
    assert outcome.tamper and not outcome.leaks


def test_a_twist_is_tampering_though_the_thumbnail_is_still_a_fair_likeness(footage):
    assert knocked(pictures_of(footage / "room"), Move(0.02, 0, 12)).tamper


def test_a_report_hides_the_secret_in_a_moment_after_a_nudge(tmp_path):
    steps = observations((grey(seen()), number / 5) for number in range(20))
    bundle = train([Recording("wall", steps, seen())], only("tamper"))
    (tmp_path / "wall").mkdir()
    for number in range(3):
        cv2.imwrite(tmp_path / f"wall/{number}.png", seen(-0.1, 0.1))
    (clip,) = find_clips([tmp_path / "wall"], 5)
    moment = SimpleNamespace(clip=clip.name, time=0.2)
    text = _picture_of(moment, [clip], bundle, Detect(ignore=(MASK,)))
    picture = decode_jpeg(base64.b64decode(text.partition(",")[2]))
    assert not shows_secret(picture) and black_share(picture) < 0.5


def test_a_mask_drawn_later_lands_on_the_secret_in_a_snapshot_of_the_nudged_camera():
    pipeline, picture = Pipeline(), seen(-0.1, 0.1)
    for number in range(30):
        pipeline.process(grey(picture if number > 20 else seen()), number / 10)
    (alert,) = simulated.alerts(
        None, frames([visitor(4, 7), bag(put=6)], 16), Detect(still_seconds=4)
    )
    stored = snapshot(picture, alert, Detect(), None, pipeline.viewpoint.pose)
    masked = decode_jpeg(remasked(stored, Detect(ignore=(MASK,))))
    assert shows_secret(decode_jpeg(stored)) and not shows_secret(masked)
    assert black_share(masked) < 0.5
