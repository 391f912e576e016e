"""What a pipeline keeps through a stall, a reconnection, new settings and a new resolution."""

from functools import cache

import cv2
import pytest
from msgspec.structs import replace

from edge.capture.footage import find_clips
from edge.pipeline import Pipeline
from edge_tools.footage import observing
from edge_tools.training.trainer import train
from tests.helpers import simulated
from tests.helpers.walkway import only
from tests.helpers.yard import bag, frames, ground, visitor

WAIT = 14
SETTINGS = replace(only("still", "tamper"), still_seconds=WAIT)
DROP = (visitor(4, 7), bag(put=6))


@cache
def bundle(seed=0):
    return train(simulated.recordings(frames([], 5, seed=seed)))


def watch(pictures, how, at, learned=None, gap=6):
    """The alerts as they begin and end, when this happens `at` so many seconds."""
    pipeline, alerts = Pipeline(learned, SETTINGS), []
    for picture, time in pictures:
        if time == at and how == "reconnection":
            alerts += pipeline.restart(same_camera=True)
        if time == at and how == "push":
            earlier, pipeline = pipeline, Pipeline(bundle(), replace(SETTINGS, sensitivity=2))
            pipeline.take_over(earlier)
        if time >= at and how == "resolution":
            alerts += pipeline.process(cv2.resize(picture, (704, 576)), time).alerts
        elif not (how in ("stall", "reconnection") and at <= time < at + gap):
            alerts += pipeline.process(picture, time).alerts
    return alerts


BREAKS = pytest.mark.parametrize("how", ["stall", "reconnection", "push", "resolution"])


@BREAKS
@pytest.mark.parametrize("at", [12, 26], ids=["before the alert", "after it"])
def test_a_left_bag_is_one_alert_on_time(how, at):
    (alert,) = watch(frames(DROP, 38), how, at)
    assert (alert.kind, alert.end) == ("left_object", None)
    assert alert.raised == pytest.approx(7.5 + WAIT, abs=1.5)


@pytest.mark.parametrize(
    "figures",
    [(visitor(4, 7), visitor(20, 21), bag(6, 21)), (*DROP, visitor(19, 50))],
    ids=["fetched", "its owner came back"],
)
def test_a_break_does_not_count_against_a_bag_that_was_seen_to(figures):
    assert watch(frames(figures, 36), "stall", 16, gap=12) == []


def test_an_open_alert_ends_if_the_bag_went_during_the_break():
    begun, ended = watch(frames([visitor(4, 7), bag(6, 28)], 40), "reconnection", 26)
    assert (ended.id, ended.end) == (begun.id, pytest.approx(34, abs=2))


def covered(since, until=99):
    return lambda picture, time: picture * 0 + 20 if since <= time < until else picture


@BREAKS
@pytest.mark.parametrize("trained", [False, True])
def test_a_cover_is_one_alert_until_it_is_taken_off(how, trained):
    begun, ended = watch(frames([], 30, covered(2, 24)), how, 10, bundle() if trained else None)
    assert (begun.kind, ended.id) == ("camera_tamper", begun.id)
    assert ended.end == pytest.approx(25, abs=1.5)


def test_a_lens_that_was_covered_while_the_camera_was_away_is_reported():
    (alert,) = watch(frames([], 18, covered(6)), "reconnection", 4)
    assert alert.kind == "camera_tamper"


def test_a_break_while_a_train_passes_is_no_tampering():
    def train_passes(picture, time):
        return ground(round(time * 5)) if time > 3 else picture

    late = ((p, time + 100 * (time > 8)) for p, time in frames([], 12, train_passes))
    assert watch(late, None, 0) == []


def test_night_may_fall_during_a_long_break_and_the_blank_picture_is_noted():
    pipeline = Pipeline(None, SETTINGS)
    for picture, time in frames([], 14, covered(3)):
        assert not pipeline.process(picture, time + 7200 * (time >= 3)).alerts
    assert pipeline.tamper.always_blank


def test_a_bundle_for_another_camera_leaves_the_view_unknown_and_raises_no_alert():
    pipeline, known = Pipeline(bundle(), SETTINGS), {}
    for picture, time in frames([], 22):
        if time in (3, 19):
            earlier, pipeline = pipeline, Pipeline(bundle(5 if time == 3 else 0), SETTINGS)
            pipeline.take_over(earlier)
        assert not pipeline.process(picture, time).alerts
        known[time] = pipeline.view_known
    assert known == {time: not 3 <= time < 19 for time in known}


def test_a_real_stopped_car_is_one_alert_through_a_stall_and_a_push(footage):
    learned = train(observing.recordings(find_clips([footage / "highway/normal"])))
    (clip,) = find_clips([footage / "highway/test/stopped.mp4"])
    pipeline, alerts, pushed = Pipeline(learned), [], False
    for frame in clip.frames():
        if frame.time > 38 and not pushed:
            earlier, pipeline, pushed = pipeline, Pipeline(learned), True
            pipeline.take_over(earlier)
        if not 20 <= frame.time < 26:
            alerts += pipeline.process(frame.gray, frame.time).alerts
    _, alert = alerts + pipeline.finish()  # as it began, and as it ended
    assert (alert.kind, alert.raised) == ("stopped", pytest.approx(33, abs=1.5))
    assert alert.end > 43
