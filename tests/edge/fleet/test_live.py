"""The live picture of a real service, through Mosquitto."""

import signal
import threading
import time
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from edge.alerts.snapshot import decode_jpeg
from edge.config.broker import Broker
from edge.errors import UserError
from edge.fleet import live
from edge.fleet.commands import Live, Watch
from edge.fleet.signing import public_text
from edge.mqtt.connection import Connection
from edge_tools.fleet.remote import Remote, catch_up, retained
from edge_tools.fleet.roster import Target
from edge_tools.simulator.plaza import write_video
from tests.helpers.devices import running, write_config
from tests.helpers.fleet import looped
from tests.helpers.peers import Listener, Mosquitto, wait_for
from tests.helpers.tiles import texture

WINDOW = [[0.503, 0.11], [0.9, 0.2], [0.71, 0.83]]
YARD = Target("pole", "yard")


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """A grey yard in 720p. What is under its mask is bright magenta, right up to the rim."""
    folder, key = tmp_path_factory.mktemp("live"), Ed25519PrivateKey.generate()
    grey = cv2.resize((120 + texture(0, (90, 160), 30)).astype(np.uint8), (1280, 720))
    picture = cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR)
    cv2.fillPoly(picture, [np.int32(np.multiply(WINDOW, (1280, 720)))], (255, 0, 255))
    write_video(folder / "clip.mp4", ((picture, n / 5) for n in range(10)), 5)
    settings = f"""
        fleet.keys = ["{public_text(key)}"]
        cameras.yard.source = "{looped(folder / "clips", folder / "clip.mp4")}"
        cameras.yard.detect.ignore = [{{polygon = {WINDOW}, blank = true}}]"""
    with (
        Mosquitto(folder) as broker,
        Listener(broker.url, "edgewatch/pole/#") as heard,
        running(write_config(folder, broker, settings)) as service,
    ):
        wait_for(lambda: heard.payloads("/state") and service.watchers["yard"].frame)
        remote = Remote(heard.connection, key, YARD)
        yield SimpleNamespace(broker=broker, heard=heard, service=service, remote=remote)


@pytest.fixture
def box(shared, monkeypatch):
    monkeypatch.setattr(live, "GAP_SECONDS", 0.05)
    catch_up(shared.heard.connection)
    shared.heard.messages.clear()
    yield shared
    shared.remote.ask(Watch(0))
    wait_for(lambda: not is_sending())


def is_sending():
    return any(thread.name == "live" for thread in threading.enumerate())


def messages(box):
    return [Live.unpack(payload) for payload in box.heard.payloads("/live")]


def pictures(box):
    return [(head, jpeg) for head, jpeg in messages(box) if jpeg]


def test_pictures_come_only_during_a_lease_and_each_frame_once(box):
    assert not is_sending()
    box.remote.ask(Watch(60))
    wait_for(lambda: len(pictures(box)) >= 3)
    box.remote.ask(Watch(0.2))
    wait_for(lambda: not is_sending())
    taken = [head.taken for head, _ in pictures(box)]
    assert taken == sorted(set(taken))


def test_a_picture_is_small_and_shows_nothing_of_what_is_under_a_mask(box):
    box.remote.ask(Watch(60))
    head, jpeg = wait_for(lambda: pictures(box))[0]
    picture = decode_jpeg(jpeg).astype(int)
    assert picture.shape == (360, 640, 3) and len(head.masks) == 1
    assert picture[140, 450].max() < 10 < 60 < picture[:, :300].mean()
    assert (picture[..., 2] - picture[..., 1]).max() < 12  # no trace of magenta


def test_no_picture_is_retained_queued_for_an_absent_client_or_put_in_the_outbox(box):
    absent = {"client_id": "absent", "persistent": True}
    with Listener(box.broker.url, "edgewatch/+/+/live", **absent):
        pass
    box.remote.ask(Watch(60))
    wait_for(lambda: pictures(box))
    box.remote.ask(Watch(0))
    wait_for(lambda: not is_sending())
    with Listener(box.broker.url, "edgewatch/+/+/live", **absent) as back:
        catch_up(back.connection)
    assert not back.payloads("/live") and not retained(box.heard.connection, "edgewatch/+/+/live")
    stored = b"".join(path.read_bytes() for path in box.service.state_dir.glob("outbox.*"))
    assert stored and b"JFIF" not in stored


def test_another_key_gets_no_picture(box):
    with Connection(Broker(url=box.broker.url)) as connection:
        stranger = Remote(connection, Ed25519PrivateKey.generate(), YARD)
        with pytest.raises(UserError, match="wrongly signed"):
            stranger.ask(Watch(60))
    assert not is_sending()


def test_pictures_do_not_pile_up_behind_a_link_that_is_stuck(box):
    box.remote.ask(Watch(60))
    wait_for(lambda: pictures(box))
    box.broker.send(signal.SIGSTOP)
    stopped = time.monotonic()
    time.sleep(20 * live.GAP_SECONDS)
    resumed = time.monotonic()
    box.broker.send(signal.SIGCONT)
    wait_for(lambda: messages(box)[-1][0].sent > resumed)
    assert sum(stopped < head.sent < resumed for head, _ in messages(box)) <= 2


def test_the_reason_is_sent_in_place_of_a_picture_that_the_broker_cannot_take(box, monkeypatch):
    session = box.service.connection._session
    monkeypatch.setattr(session, "limits", session.limits._replace(packet_bytes=4000))
    box.remote.ask(Watch(60))
    head, jpeg = wait_for(lambda: messages(box))[0]
    assert "too large" in head.error and not jpeg
