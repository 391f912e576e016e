"""What the page says of devices, and when it cannot know."""

import math
import time

from playwright.sync_api import expect

from edge.fleet.commands import State
from edge.formats.forecast import Rate, Readiness
from edge.mqtt import topics
from edge.mqtt.messages import CameraHealth, encode
from edge_tools.fleet.roster import Target
from edge_tools.hub import store
from edge_tools.retraining.status import Result, Status
from tests.helpers.control_room import (
    MARKUP,
    button,
    card,
)
from tests.helpers.fleet import (
    ask,
    health_message,
)
from tests.helpers.peers import PATIENCE


def test_a_hub_that_is_away_shows_in_view_and_a_mark_is_not_saved(page, room, shoot):
    room.numbered(range(6))
    page.goto(room.url)
    expect(card(page, "N0").locator(".ongoing")).to_have_text("ongoing")
    page.evaluate("scrollTo(0, 1e5)")
    room.stop()
    expect(page.get_by_text("The hub does not answer. This page is out")).to_be_in_viewport()
    expect(card(page, "N0").locator(".ongoing")).to_have_text("end unknown")
    button(card(page, "N0"), "Real").click()
    expect(card(page, "N0")).to_contain_text("Not saved. The hub does not answer.")
    expect(page.locator("[aria-pressed=true]")).to_have_count(0)
    shoot("away.png")
    page.get_by_role("link", name="Devices").click()
    expect(page.locator(".troubled .state")).to_have_text("state unknown")
    room.start()  # the broker may also tell it of a device of an earlier test
    expect(page.locator(".state", has_text="unknown")).to_have_count(0)
    expect(page.locator(".state").first).to_have_text("online")
    expect(page.locator("#problems")).not_to_contain_text("out of date")


def test_a_box_that_hangs_or_crashes_leaves_the_end_unknown(page, room):
    [alert] = room.numbered([1])
    page.goto(room.url)
    expect(page.locator(".ongoing")).to_have_text("ongoing")
    room.hub.intake.roster.devices["gate"].heard -= 50
    assert ask(room, "api/fleet")["devices"][0]["problems"]
    expect(page.locator("#problems")).to_contain_text("gate: silent for")
    expect(page.locator(".ongoing")).to_have_text("end unknown")
    room.report()
    expect(page.locator(".ongoing")).to_have_text("ongoing")
    room.alerts({"id": alert.id, "end": alert.raised, "interrupted": True})
    expect(page.locator(".ongoing")).to_have_text("end unknown")
    expect(page.locator(".facts")).not_to_contain_text("1.0 s")


def test_devices_show_their_health_and_no_cpu_until_it_is_measured(page, room):
    cameras = {
        "yard": CameraHealth(state="ok", fps=10, view_known=False, bundle="0123456789ab"),
        "lane": CameraHealth(state="down"),
    }
    with room.hub.database.writing() as sql:
        sql.execute("DELETE FROM samples")
    room.report(cpu_percent=0.0, uptime=0.4, cameras=cameras, problems=("camera lane is down",))
    page.goto(f"{room.url}#devices")
    page.locator("summary").click()
    expect(page.locator(".plots")).to_contain_text("CPU, % of one core: not reported")
    expect(page.locator(".figures")).not_to_contain_text("CPU")
    with room.hub.database.writing() as sql:
        for minute in (*range(2, 100), *range(130, 300)):
            sample = health_message(cpu_percent=7 + 3 * math.sin(minute / 9))
            store.add_health(sql, "gate", sample, time.time() - 60 * minute)
    expect(page.locator("figcaption")).to_contain_text(["CPU", "Power, watts (an estimate)"])
    expect(page.locator(".device tbody tr")).to_contain_text(["view not recognised", "down"])
    expect(page.locator("#problems")).to_contain_text("gate: camera lane is down")
    assert page.locator(".axes path").first.get_attribute("d").count("M") == 2
    button(page, "Send a test").click()
    expect(page.locator(".receiver .result")).to_have_text("Sent.")
    assert room.webhook.titles(1)[-1] == "Test from edgewatch"


def test_a_camera_shows_its_forecast_and_its_last_training(page, room, monkeypatch):
    verdict = Readiness(False, "Too short.", "Add more.")
    state = State(automatic=True, readiness=verdict, forecast=Rate(1, 2.04, 0, 31))
    room.gate.publish(topics.state("gate", "yard"), encode(state)).result(PATIENCE)
    status = Status(result=Result("held back", f"It is noisier. {MARKUP}"))
    monkeypatch.setitem(room.hub.training._statuses, Target("gate", "yard"), status)
    room.report(cameras={"yard": CameraHealth(state="ok", sample_seconds=600)})
    page.goto(f"{room.url}#devices")
    page.locator("summary").click()
    shown = page.locator(".training")
    expect(shown).to_contain_text(
        "Not ready. Too short. Next: Add more. The hub trains it. "
        "Alerts a day: about 2 (0 to 31). It holds 10 min"
    )
    expect(shown).to_contain_text(f"held back. It is noisier. {MARKUP}")
