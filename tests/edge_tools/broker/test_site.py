"""The files of `edgewatch setup`, under the embedded broker and under Mosquitto."""

import getpass
from contextlib import ExitStack

import pytest
from msgspec.structs import replace

from edge.errors import UserError
from edge.mqtt import topics
from edge.mqtt.connection import Connection, Offline
from edge.mqtt.session import Limits, Session, tls_context
from edge_tools.fleet.remote import catch_up, retained, send
from tests.helpers.centre import enrolled, set_up
from tests.helpers.peers import PATIENCE, Process, program, wait_for

MQTT_311 = 4


@pytest.fixture(params=["embedded", "mosquitto"])
def logins(request, tmp_path):
    """Of the operator, the hub and two boxes, at a running broker."""
    home = set_up(tmp_path, *["--mosquitto"] * (request.param == "mosquitto"))
    files = home.broker_folder
    boxes = {
        name: enrolled(home, name, "--passwords", files.passwords).broker
        for name in ("gate", "dock")
    }
    broker = files.embedded_broker()
    if request.param == "mosquitto":
        conf = files.path / "mosquitto.conf"
        text = conf.read_text().replace("/etc/mosquitto", str(files.path))
        text = text.replace("/var/lib/mosquitto", str(files.path))
        conf.write_text(f"user {getpass.getuser()}\n{text}")
        command = [program("mosquitto"), "-c", conf]
        broker = Process(command, tmp_path / "log", port=files.site().control_port)
    with broker:
        yield boxes | {"operator": home.broker(), "hub": home.for_hub.broker()}


def heard_by(connection):
    heard = []
    connection.subscribe("#", lambda one: heard.append((one.topic, one.payload)))
    return heard


def test_each_user_is_kept_to_its_own_topics(logins):
    with Connection(logins["operator"]) as operator:
        for box in ("gate", "dock"):
            send(operator, topics.update(box, "yard"), b"waiting", retain=True)
        for user, topic in (("gate", topics.status("dock")), ("hub", topics.update("gate", "a"))):
            with Connection(logins[user]) as connection, pytest.raises(UserError):
                send(connection, topic, b"misplaced", retain=True)
        assert set(retained(operator, "edgewatch/+/status", "edgewatch/+/+/update").values()) == {
            b"waiting"
        }
        with Connection(logins["gate"]) as gate:
            heard = heard_by(gate)
            wait_for(lambda: heard)
            for box in ("dock", "gate"):
                send(operator, topics.resend(box), b"live")
            wait_for(lambda: len(heard) > 1)
    assert heard == [(topics.update("gate", "yard"), b"waiting"), (topics.resend("gate"), b"live")]


def test_a_live_picture_reaches_the_hub_and_no_other_box(logins):
    topic = topics.live("gate", "yard")
    with (
        Connection(logins["gate"]) as gate,
        Connection(logins["dock"]) as dock,
        Connection(logins["hub"]) as hub,
    ):
        by_dock, by_hub = heard_by(dock), heard_by(hub)
        for listener, own in ((dock, topics.lost("dock")), (hub, topics.resend("none"))):
            send(listener, own, b"subscribed")
        gate.publish_unqueued(topic, b"picture").result(PATIENCE)
        send(dock, topics.lost("dock"), b"later")
        wait_for(lambda: (topic, b"picture") in by_hub and by_dock and by_dock[-1][1] == b"later")
    assert topic not in dict(by_dock)


def test_a_wrong_login_or_a_borrowed_id_pushes_nobody_out(logins):
    reconnected = []
    with Connection(logins["gate"]) as gate, Connection(logins["hub"], "hub-1") as hub:
        for connection in (gate, hub):
            connection.on_connect(lambda: reconnected.append(True))
        for wrong in (
            replace(logins["gate"], password="mistyped"),
            replace(logins["gate"], username=None, password=None),
            replace(logins["dock"], url=logins["hub"].url),  # it has no client certificate
        ):
            with pytest.raises(Offline), Connection(wrong, "gate"):
                pass
        for taken in ("gate", "hub-1"):
            with Connection(logins["dock"], taken):
                send(gate, topics.status("gate"), topics.ONLINE)
                catch_up(hub)
    assert not reconnected


def idle_session(login, keepalive=30):
    """A box whose link has died: it is connected, and sends nothing."""
    will = topics.status(login.username), topics.OFFLINE
    opened = login.address(), tls_context(login), "", MQTT_311, Limits(keepalive=keepalive)
    return Session(*opened, will=will, persistent=False)


def test_a_box_that_comes_back_on_a_new_link_stays_online(logins):
    with ExitStack() as stack:
        old = idle_session(logins["gate"])
        stack.callback(old.end)
        gate = stack.enter_context(Connection(logins["gate"]))
        send(gate, topics.status("gate"), topics.ONLINE, retain=True)
        old.end()
        operator = stack.enter_context(Connection(logins["operator"]))
        assert list(retained(operator, topics.status("+")).values()) == [topics.ONLINE]


def test_the_embedded_broker_reports_a_box_that_falls_silent(tmp_path):
    home = set_up(tmp_path)
    with home.broker_folder.embedded_broker(), Connection(home.broker()) as operator:
        heard = heard_by(operator)
        catch_up(operator)
        session = idle_session(enrolled(home, "gate").broker, keepalive=1)  # with no restart
        wait_for(lambda: (topics.status("gate"), topics.OFFLINE) in heard)
        session.end()


def test_a_waiting_update_outlives_a_restart_of_the_embedded_broker(tmp_path):
    home, large = set_up(tmp_path), bytes(3 << 20)
    with home.broker_folder.embedded_broker(), Connection(home.broker()) as operator:
        for topic, payload in (("a/update", large), ("b/update", b"x"), ("b/update", b"")):
            operator.publish(f"edgewatch/gate/{topic}", payload, retain=True).result(PATIENCE)
        send(operator, topics.status("gate"), topics.ONLINE, retain=True)
        with (
            pytest.raises(UserError, match="cannot listen on port"),
            home.broker_folder.embedded_broker(),
        ):
            pass
    with home.broker_folder.embedded_broker(), Connection(home.broker()) as operator:
        assert retained(operator, "edgewatch/gate/#") == {
            topics.update("gate", "a"): large,
            topics.status("gate"): topics.OFFLINE,
        }


def test_an_acl_line_that_only_mosquitto_knows_is_not_passed_over(tmp_path):
    files = set_up(tmp_path).broker_folder
    with (files.path / "acl").open("a") as acl:
        acl.write("topic deny edgewatch/gate/#\n")
    with pytest.raises(UserError, match="topic deny"):
        files.embedded_broker()


def test_a_password_file_that_cannot_be_read_is_named_in_the_log(tmp_path, caplog):
    home = set_up(tmp_path)
    with home.broker_folder.embedded_broker():
        home.broker_folder.passwords.unlink()
        with pytest.raises(Offline), Connection(home.broker()):
            pass
    assert "passwords: No such file" in caplog.text
