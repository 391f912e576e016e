"""A viewer can change nothing. This walks the app's own routes, so it covers those added later."""

from itertools import product

import pytest

from edge.fleet.commands import Command, Reply, State, Viewing
from edge.fleet.signing import message_id
from edge.mqtt import topics
from edge.mqtt.messages import decode, encode
from edge_tools.fleet import remote
from edge_tools.hub import store, users
from edge_tools.hub.notify.receivers import Receiver
from edge_tools.hub.server import Hub
from edge_tools.hub.users import User
from tests.helpers.fleet import alert_message, health_message, report
from tests.helpers.peers import Listener, wait_for
from tests.helpers.receivers import Webhook

PASSWORD = "test-only"
METHODS = ("GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE")
ARGUMENTS = {"device": "gate", "camera": "yard", "filename": "hub.js"}  # any other is 1
BODIES = (
    {},
    {"alerts": [1], "verdict": "false"},
    {"verdict": "false"},
    {"do": "disarm"},
    {"name": "guard"},
    {"when": "09:00"},
)
OPEN_TO_VIEWERS = {("POST", "alerts.clip"), ("POST", "cameras.live")}


@pytest.fixture
def watched(site, gate, tmp_path, monkeypatch):
    """A hub with an alert and a camera that answers, and a function that gives all that changed."""
    monkeypatch.setattr("edge_tools.hub.intake.PRUNE_SECONDS", 1e6)
    monkeypatch.setattr(remote, "ANSWER_SECONDS", 5)
    for user in User("night-shift", "operator"), User("lobby", "viewer"):
        users.add(site.hub_home.folder / users.FILE, user, PASSWORD)
    gate.subscribe(
        topics.request("gate", "yard"),
        lambda one: gate.publish(
            topics.reply("gate", "yard"), Reply(message_id(one.payload)).pack()
        ),
    )
    gate.publish(topics.state("gate", "yard"), encode(State(protocol=2)), retain=True)
    report(gate, health_message())
    with (
        Webhook() as webhook,
        Hub(
            site.login("hub"), site.hub_home.folder / "hub.sqlite", site.hub_home,
            receivers=[Receiver("guard", webhook.url, alerts=False, faults=False)],
        ) as hub,
        Listener(site.login("operator"), "edgewatch/gate/#") as broker,
    ):  # fmt: skip
        with hub.database.writing() as sql:
            store.add_alert(sql, alert_message(1))
        wait_for(
            lambda: store.devices(hub.database.sql) and hub.intake.roster.devices["gate"].states
        )

        def everything():
            remote.catch_up(broker.connection)
            files = [path for path in site.hub_home.folder.rglob("*") if path.is_file()]
            return {
                "database": list(hub.database.sql.iterdump()),
                "files": {path: path.read_bytes() for path in files if ".sqlite" not in path.name},
                "broker": [one.payload for one in broker.messages if not only_looks(one)],
                "notifications": list(webhook.messages),
                "fleet": hub.app.test_client().get("/api/fleet", auth=("lobby", PASSWORD)).json,
            }

        yield hub.app, everything


def only_looks(message):
    if message.topic.endswith("/request"):
        return isinstance(decode(message.payload.split(b"\n")[1], Command).action, Viewing)
    return message.topic.endswith("/reply")


def walk(app, user, methods=METHODS):
    """Make every request, and give the methods and endpoints that were not refused."""
    client, obeyed = app.test_client(), set()
    for rule, method, body in product(app.url_map.iter_rules(), methods, BODIES):
        _, path = rule.build({name: ARGUMENTS.get(name, 1) for name in rule.arguments})
        with client.open(
            path, method=method, json=body, query_string=body, auth=(user, PASSWORD)
        ) as answer:
            if answer.status_code != 403:
                obeyed.add((method, rule.endpoint))
    return obeyed


def test_no_request_of_a_viewer_changes_anything(watched):
    app, everything = watched
    before = everything()
    assert {one for one in walk(app, "lobby") if one[0] not in METHODS[:3]} == OPEN_TO_VIEWERS
    assert everything() == before

    walk(app, "night-shift", ["POST"])  # the same requests do change things, and that is noticed
    after = everything()
    assert all(after[part] != before[part] for part in ("database", "broker", "notifications"))
