"""The hub's side of the live picture. A client of the broker plays the camera."""

import base64
import time

import pytest

from edge.config.detect import Detect, Ignore
from edge.config.patch import zone_name
from edge.fleet.commands import PROTOCOL, Live, Reply, State
from edge.fleet.signing import message_id, public_text, verify
from edge.mqtt import topics
from edge.mqtt.connection import Incoming
from edge.mqtt.messages import encode
from edge_tools.hub.cameras import feeds
from edge_tools.hub.cameras.feeds import Feed
from tests.helpers.fleet import health_message, report
from tests.helpers.peers import wait_for

JPEG = b"\xff\xd8picture"
WINDOW = Ignore(((0, 0), (0.5, 0), (0.5, 0.5)), blank=True)


class Camera:
    def __init__(self, site, hub, connection):
        self.hub, self.connection = hub, connection
        self.keys, self.leases = [public_text(site.key)], []
        connection.subscribe(topics.request("gate", "yard"), self._answer)
        report(connection, health_message())
        self.set_state(State(protocol=PROTOCOL))

    def _answer(self, message):
        command, _ = verify(message.payload, self.keys, "gate", "yard", 1 << 20)
        self.leases.append(command.action.seconds)
        reply = Reply(message_id(message.payload))
        self.connection.publish(topics.reply("gate", "yard"), reply.pack())

    def set_state(self, state):
        self.connection.publish(topics.state("gate", "yard"), encode(state), retain=True)
        devices = self.hub.intake.roster.devices
        wait_for(lambda: "gate" in devices and devices["gate"].states.get("yard") == state)

    def send(self, head, jpeg=JPEG):
        self.connection.publish(topics.live("gate", "yard"), head.pack(jpeg))

    def look(self, **body):
        return self.hub.app.test_client().post("/api/cameras/gate/yard/live", json=body).json


@pytest.fixture
def camera(site, hub, gate, monkeypatch):
    monkeypatch.setattr(feeds, "TICK_SECONDS", 0.02)
    return Camera(site, hub, gate)


def test_the_lease_is_held_while_a_page_looks_and_then_given_up(camera, monkeypatch):
    monkeypatch.setattr(feeds, "RENEW_SECONDS", 0.05)
    assert not camera.leases
    wait_for(lambda: camera.look() and camera.leases.count(feeds.LEASE_SECONDS) >= 2)
    monkeypatch.setattr(feeds, "UNWATCHED_SECONDS", 0.1)
    wait_for(lambda: camera.leases[-1] == 0 and not camera.hub._feeds._running)


def test_a_lease_that_a_restart_lost_is_asked_for_again(camera, monkeypatch):
    monkeypatch.setattr(feeds, "RENEW_SECONDS", 1e9)
    monkeypatch.setattr(feeds, "SILENT_SECONDS", 0.05)
    wait_for(lambda: camera.look() and len(camera.leases) >= 2)


def test_a_picture_is_sent_once_with_its_age_and_withdrawn_at_a_new_mask(camera):
    wait_for(lambda: camera.look() and camera.leases)
    camera.send(Live(100, taken=93))
    answer = wait_for(lambda: (one := camera.look()).get("jpeg") and one)
    assert base64.b64decode(answer["jpeg"]) == JPEG and answer["age"] >= 7
    assert camera.look(shown=answer["taken"])["jpeg"] is None
    camera.set_state(State(protocol=PROTOCOL, detect=Detect(ignore=(WINDOW,))))
    assert camera.look() == {"problem": None}
    camera.send(Live(101, 101, (zone_name(WINDOW),)))
    wait_for(lambda: camera.look().get("jpeg"))


def test_the_page_is_told_why_there_is_no_picture(camera):
    wait_for(lambda: camera.look() and camera.leases)
    camera.send(Live(1, error="the camera gives no picture: it is down"), b"")
    wait_for(lambda: "it is down" in (camera.look()["problem"] or ""))
    report(camera.connection, health_message(), topics.OFFLINE)
    wait_for(lambda: "gate is offline" in camera.look()["problem"])
    camera.set_state(State(protocol=1))
    assert "needs a newer edgewatch" in camera.look()["problem"]


def test_a_picture_that_was_held_up_shows_its_true_age(monkeypatch):
    def age(payload, at):
        monkeypatch.setattr(time, "monotonic", lambda: at)
        feed.take(Incoming("", payload, False, list))
        return at - feed.picture(Detect()).taken

    feed = Feed()
    assert age(Live(500, 500).pack(JPEG), at=10) == 0
    assert age(Live(501, 501).pack(JPEG), at=31) == 20
    for unusable in (b"\xff", b"{}\n" + JPEG, Live(502, 502).pack(b"<svg/>")):
        assert age(unusable, at=32) == 21
    assert age(Live(3, 3).pack(JPEG), at=90) == 0  # after a restart
