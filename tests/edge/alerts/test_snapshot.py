import cv2
import numpy as np

from edge.alerts.snapshot import caption, jpeg, remasked, snapshot
from edge.config.detect import Detect, Ignore
from edge.mqtt.messages import snapshot_alert_id, tag_snapshot
from tests.helpers.devices import message

GREY = np.full((360, 640, 3), 128, np.uint8)
ALERT = message("a", box=(0.5, 0.5, 0.75, 0.9), trail=((0.6, 0.1), (0.6, 0.4)))


def shown(jpeg):
    return cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR).astype(int)


def test_the_box_and_the_trail_are_drawn_where_they_are():
    picture = shown(snapshot(GREY, ALERT, Detect()))
    (blue, green, red), trail = picture[250, 320], picture[90, 384]
    assert red > max(blue, green) + 60
    assert min(trail[1:]) > trail[0] + 40
    assert (GREY == 128).all()


def test_a_rule_is_captioned_by_its_title_if_the_font_has_its_letters():
    rule = {"kind": "rule", "rule": "in_yard", "label": "person"}
    captions = [caption(message("a", title=title, **rule)) for title in ("Intruder", "侵入者")]
    assert captions == ["person: Intruder", "person: in yard"]


def test_only_zones_that_ask_for_it_are_blanked_even_where_they_overlap():
    window = ((0, 0), (0.2, 0), (0.2, 0.2), (0, 0.2))
    tree = ((0, 0.5), (0.2, 0.5), (0.2, 1), (0, 1))
    zones = (Ignore(window, blank=True), Ignore(window, blank=True), Ignore(tree))
    picture = shown(snapshot(GREY, ALERT, Detect(ignore=zones)))
    assert picture[:64, :120].max() < 5
    assert picture[200:, :120].min() > 120


def test_a_stored_snapshot_takes_a_later_mask_on_each_of_its_pictures():
    private = Detect(ignore=(Ignore(((0, 0.2), (0.2, 0.2), (0.2, 0.4), (0, 0.4)), blank=True),))
    stored = tag_snapshot(snapshot(GREY, ALERT, Detect(), (GREY, 20.0)), "a")
    masked = remasked(stored, private)
    for picture in [*np.vsplit(shown(masked), 2), shown(remasked(jpeg(GREY), private))]:
        assert picture[72:144, :128].max() < 12
        assert picture[160:, :128].min() > 120
    assert remasked(masked, private) is remasked(stored, Detect()) is None
    assert remasked(b"torn", private) is None


def test_a_snapshot_names_its_alert_and_is_still_a_jpeg():
    plain = snapshot(GREY, ALERT, Detect())
    tagged = tag_snapshot(plain, "5f3a")
    assert [snapshot_alert_id(each) for each in (tagged, plain, b"")] == ["5f3a", None, None]
    assert (shown(tagged) == shown(plain)).all()
