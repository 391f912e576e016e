from edge.mqtt.messages import CameraHealth, Health, decode, encode
from edge.mqtt.shortening import health_within
from tests.helpers.fleet import health_message


def test_a_shortened_report_still_says_what_is_silenced():
    yard = CameraHealth(state="ok", arming="snoozed", snooze_seconds=60)
    health = health_message(cameras={"yard": yard, "lane": CameraHealth(state="ok", fps=10)})
    short = decode(health_within(health, len(encode(health)) - 1), Health)
    assert short.cameras == {"yard": yard, "lane": CameraHealth(state="ok")}
