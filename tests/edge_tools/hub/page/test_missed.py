"""Reporting an event that raised no alert."""

from playwright.sync_api import expect

from edge.fleet.commands import Missed, State, Withdraw
from edge.mqtt import topics
from edge.mqtt.messages import encode
from edge_tools.fleet.remote import Remote
from tests.helpers.control_room import MARKUP
from tests.helpers.peers import PATIENCE, wait_for


def test_a_missed_event_is_reported_in_the_browsers_time_zone(page, room, monkeypatch):
    def obey(_remote, request):
        state = encode(State(automatic=True, missed={request.time: isinstance(request, Missed)}))
        room.gate.publish(topics.state("gate", "yard"), state, retain=True).result(PATIENCE)

    monkeypatch.setattr(Remote, "ask", obey)
    obey(None, Withdraw(0))
    wait_for(lambda: room.hub.intake.roster.devices["gate"].states.get("yard", State()).missed)
    page.goto(f"{room.url}#cameras?camera=gate/yard")
    for text, note in ((MARKUP, "is not a time"), ("2020-01-01 9:05 pm", "21:05:00 JST")):
        page.fill("#missed-when", text)
        page.press("#missed-when", "Enter")
        expect(page.locator("#missed-note")).to_contain_text(note)
    expect(page.locator("#missed-list")).to_contain_text("waits for the next round")
    page.get_by_role("button", name="Withdraw").click()
    expect(page.locator("#missed-list li")).to_have_count(0)
    room.gate.publish(topics.state("gate", "yard"), encode(State()), retain=True).result(PATIENCE)
