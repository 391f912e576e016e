from edge.fleet.commands import State
from edge.mqtt import topics
from edge.mqtt.messages import encode
from edge_tools.fleet import remote
from tests.helpers.films import film
from tests.helpers.fleet import Box, ask, health_message, looped, report
from tests.helpers.peers import wait_for


def command(hub, camera="gate/yard", **body):
    return hub.app.test_client().post(f"/api/cameras/{camera}/arming", json=body)


def actions(hub):
    return [f"{one['action']} {one['subject']}" for one in ask(hub, "api/activity")["actions"]][
        ::-1
    ]


def test_a_hub_with_only_its_own_key_silences_a_real_box_with_no_push(site, hub, tmp_path):
    def silenced():
        return [(one["arming"], one["snooze_seconds"]) for one in ask(hub, "api/fleet")["silenced"]]

    box = Box(
        site, tmp_path / "box", looped(tmp_path / "film", film(tmp_path / "a.mp4", 4)), speed=1
    )
    # So only the reports that are sent out of turn can show a change.
    box.config.write_text(box.config.read_text().replace("seconds = 0.2", "seconds = 600"))
    with box:
        wait_for(lambda: hub.intake.roster.targets() and hub.intake.roster.devices["gate"].online)
        for seconds in (600, 7200):
            assert command(hub, do="snooze", seconds=seconds).status_code == 200
            wait_for(lambda n=seconds: any(n - 200 < left <= n for _, left in silenced()))
        command(hub, do="disarm")
        wait_for(lambda: silenced() == [("disarmed", None)])
        command(hub, do="arm")
        wait_for(lambda: not silenced())
    assert hub.intake.roster.devices["gate"].states["yard"].counter == 0
    assert actions(hub) == [
        "snoozed gate/yard for 10 minutes",
        "snoozed gate/yard for 2.0 hours",
        "disarmed gate/yard",
        "armed gate/yard",
    ]


def test_what_cannot_be_done_says_why(hub, gate, monkeypatch):
    def refusal(**body):
        answer = command(hub, **body)
        return answer.status_code, answer.text

    monkeypatch.setattr(remote, "ANSWER_SECONDS", 0.1)
    assert refusal(do="disarm")[0] == 404
    report(gate, health_message())
    device = wait_for(lambda: hub.intake.roster.devices.get("gate"))
    wait_for(lambda: device.online)
    for body in ({"do": "rollback"}, {"do": "snooze"}, {"do": "snooze", "seconds": 1e9}):
        assert refusal(**body)[0] == 400
    assert "did not answer" in refusal(do="disarm")[1]
    gate.publish(topics.state("gate", "yard"), encode(State(protocol=1)))
    wait_for(lambda: device.states)
    assert "needs a newer edgewatch" in refusal(do="disarm")[1]
    report(gate, health_message(), topics.OFFLINE)
    wait_for(device.absence)
    assert "gate is offline" in refusal(do="disarm")[1]
    assert actions(hub) == ["tried to disarm gate/yard"]
