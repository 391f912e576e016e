from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest

from edge.capture.footage import find_clips
from edge.detectors import tamper
from edge.formats.recording import Recording
from edge.pipeline import Pipeline
from edge_tools.footage import observing
from edge_tools.training.trainer import train
from tests.helpers import simulated
from tests.helpers.walkway import observations, only
from tests.helpers.yard import frames, ground, passer_by

SETTINGS = only("tamper")
ELSEWHERE = ground(seed=5)
BEGINS, ENDS = 15, 30

TAMPERING = {
    "covered": (lambda picture, _: picture * 0 + 20, "covered"),
    "nearly covered": (lambda picture, _: np.where(np.arange(320) < 295, 90, picture), "covered"),
    "blinded": (lambda picture, _: picture * 0.03 + 245, "blinded"),
    "defocused": (lambda picture, _: cv2.GaussianBlur(picture, (0, 0), 4), "focus"),
    "turned a little": (lambda picture, _: np.roll(picture, 40, axis=1), "turned"),
    "turned away": (lambda picture, _: ELSEWHERE, "turned"),
}
HARMLESS = {
    "night": lambda picture, _: picture * 0.12,
    "infrared": lambda picture, _: (picture / 255) ** 0.5 * 200,
    "fog": lambda picture, _: picture * 0.2 + 140,
    "nudged": lambda picture, _: np.roll(picture, (5, 8), axis=(0, 1)),
    "half hidden": lambda picture, _: np.where(np.arange(320) < 160, 30, picture),
    "lorry": lambda picture, since: ELSEWHERE if since < 3 else picture,
    "train": lambda _, since: np.roll(ELSEWHERE, int(since * 130), axis=1),
    "decoder's grey": lambda picture, since: picture * 0 + 128 if since < 6 else picture,
}


def yard(alter, seconds=36, begins=BEGINS, ends=ENDS):
    def light(picture, time):
        return alter(picture, time - begins) if begins <= time < ends else picture

    return frames([passer_by(at) for at in range(4, 40, 9)], seconds, light)


@cache
def bundle():
    return train([Recording("yard", observations(frames([passer_by(4)], 10)))], SETTINGS)


def each_second(pictures):
    return (one for one in pictures if one[1] % 1 == 0)


def replay(seen, learned):
    """The alerts as they ended, and the times at which the view was not known."""
    pipeline, alerts, unknown = Pipeline(learned, SETTINGS), [], []
    for step in seen:
        alerts += pipeline.judge(step).alerts
        unknown += [] if pipeline.view_known else [step.time]
    return [alert for alert in alerts + pipeline.finish() if alert.end], unknown


def test_a_camera_that_knows_two_lights_is_given_time_to_switch_to_infrared():
    views = bundle().arrays["tamper"]["views"]
    both = bundle().arrays["tamper"] | {"views": np.r_[views, -views]}
    two_lights = replace(bundle(), arrays={"tamper": both})
    brief, lasting = (observations(yard(TAMPERING["covered"][0], ends=at)) for at in (22, ENDS))
    assert len(replay(brief, bundle())[0]) == len(replay(lasting, two_lights)[0]) == 1
    assert not replay(brief, two_lights)[0]


@pytest.mark.parametrize("name", TAMPERING)
def test_tampering_is_one_alert_that_names_it_and_ends_with_it(name):
    alter, word = TAMPERING[name]
    seen = observations(yard(alter))
    for learned in (None, bundle()):
        (alert,), unknown = replay(seen, learned)
        assert (alert.kind, word in alert.reason) == ("camera_tamper", True)
        assert BEGINS + 3 < alert.raised < BEGINS + 7
        assert ENDS - 1 < alert.end < ENDS + 3
    assert BEGINS <= unknown[0] < BEGINS + 2.5
    assert unknown[-1] < ENDS + 3


@pytest.mark.parametrize("name", HARMLESS)
def test_weather_light_and_traffic_are_not_tampering(name):
    seen = observations(yard(HARMLESS[name]))
    assert replay(seen, None) == ([], [])
    assert replay(seen, bundle())[0] == []


def test_a_strange_view_that_keeps_moving_is_unknown_for_as_long_as_it_lasts():
    alerts, unknown = replay(observations(yard(HARMLESS["train"], 30, 18, 26)), bundle())
    assert alerts == []
    assert (unknown[0], unknown[-1]) == pytest.approx((18.5, 26.5), abs=1)


def test_another_cameras_picture_is_unknown_from_the_first_step():
    seen = observations(frames([], 8, seed=5))
    (alert,), unknown = replay(seen, bundle())
    assert unknown == [step.time for step in seen]
    assert alert.raised < 6


def test_starting_in_a_night_that_training_never_saw_is_no_tampering():
    lamps = observations(frames([], 10, lambda picture, _: picture * 0.4, seed=5))
    alerts, unknown = replay(lamps, bundle())
    assert (alerts, len(unknown)) == ([], len(lamps))


def test_dusk_to_pitch_dark_and_dawn_is_no_tampering():
    def day(picture, time):
        return picture * np.clip(abs(time - 250) / 150 - 0.4, 0, 1) ** 2

    seen = observations(each_second(frames([], 500, day)))
    assert replay(seen, None) == replay(seen, bundle()) == ([], [])


def test_only_a_camera_with_no_bundle_gets_used_to_being_turned(monkeypatch):
    monkeypatch.setattr(tamper, "ADOPT_SECONDS", 30)
    seen = observations(each_second(yard(TAMPERING["turned away"][0], 90, ends=90)))
    assert replay(seen, None)[0][0].end < 80
    assert replay(seen, bundle())[0][0].end > 88


def test_a_view_that_was_taught_as_ordinary_is_known():
    other = observations(frames([], 8, seed=5))
    example = Recording("example", other, None, "ordinary")
    learned = train([Recording("yard", observations(frames([], 5))), example], SETTINGS)
    assert replay(other, learned) == ([], [])


def test_blank_footage_teaches_no_view_and_says_so():
    blank = observations(frames([], 5, lambda picture, _: picture * 0 + 90))
    learned = train([Recording("blank", blank)], SETTINGS)
    assert "tamper" not in learned.arrays
    assert any("no view with any detail" in note for note in learned.info.notes)


def test_a_real_shaking_camera_keeps_its_view_and_another_road_does_not(footage):
    learned = train(observing.recordings(find_clips([footage / "shake/normal"])), SETTINGS)
    for scene, expected in (("shake", []), ("highway", ["camera_tamper"])):
        (clip,) = find_clips([footage / scene / "test/ordinary.mp4"])
        pictures = ((frame.gray, frame.time) for frame in clip.frames())
        assert [one.kind for one in simulated.alerts(learned, pictures, SETTINGS)] == expected


@pytest.mark.parametrize(("same_camera", "kinds"), [(True, []), (False, ["camera_tamper"])])
def test_a_black_night_is_remembered_across_a_reconnection(same_camera, kinds):
    pipeline, day = Pipeline(bundle(), SETTINGS), ground()
    raised = []
    for second in range(1300):
        if second == 1250:
            pipeline.restart(same_camera=same_camera)
        raised += pipeline.process(np.uint8(day * max(1 - second / 1000, 0)), second).alerts
    assert [alert.kind for alert in raised] == kinds
