import av
import cv2
import numpy as np
import pytest

from edge.alerts import lookback as looking
from edge.alerts.lookback import Lookback, snapshot_with_owner
from edge.capture.frame import Frame
from edge.config.detect import Detect
from edge.vision.observation import PART, STATIC_REGION, Observation
from tests.helpers.devices import message

BOX = 0.4, 0.5, 0.5, 0.7
START = 30.0


def frame_at(time):
    """A green owner beside the bag until 4 s before the start, then a blue passer-by far off."""
    picture = np.full((90, 160, 3), 100, np.uint8)
    if 20 <= time < START - 4:
        picture[20:63, 82:92] = 0, 255, 0
    elif time < START:
        picture[10:80, 130:160] = 255, 0, 0
    return Frame(av.VideoFrame.from_ndarray(picture, "bgr24"), time)


def watched(seconds, *, moving=1, wait=20):
    """The bag's region lasts 600 s, and another comes and goes every half minute."""
    lookback = Lookback()
    for time in np.arange(0, seconds, 0.5).tolist():
        ages = [time - START] * (START + 3 < time < START + 600) + [time % 30]
        regions = np.zeros(len(ages), STATIC_REGION)
        regions["age"] = regions["alone"] = ages
        observation = Observation(time, 0.5625, np.zeros(moving, PART), static_regions=regions)
        lookback.add(frame_at(time), observation, Detect(still_seconds=wait))
    return lookback


@pytest.mark.parametrize("wait", [8, 20, 900])
def test_the_snapshot_shows_the_owner_however_long_the_wait(wait, monkeypatch):
    monkeypatch.setattr(looking, "MAX_KEPT_BYTES", 40_000)
    lookback = watched(START + wait, wait=wait)
    alert = message("a", kind="left_object", box=BOX, start=START, raised=START + wait)
    pictures = lookback.pictures(alert)
    assert [picture.time for picture in pictures] == list(range(20, 33))
    shown = snapshot_with_owner(frame_at(alert.raised), alert, Detect(), pictures)
    now, then = np.vsplit(cv2.imdecode(np.frombuffer(shown, np.uint8), cv2.IMREAD_COLOR), 2)
    assert now[120, 348].tolist() == pytest.approx([100, 100, 100], abs=10)
    assert then[120, 348].tolist() == pytest.approx([0, 255, 0], abs=10)
    assert sum(len(picture.data) for picture in lookback._kept) <= 40_000


def test_pictures_go_once_no_alert_can_ask_for_them():
    alert = message("a", kind="left_object", start=START)
    assert watched(START + 620).pictures(alert) and not watched(START + 700).pictures(alert)


def test_other_kinds_and_scenes_without_movement_have_no_earlier_pictures():
    assert not watched(40).pictures(message("a", start=START))
    assert not watched(40, moving=0).pictures(message("a", kind="stopped", start=START))
