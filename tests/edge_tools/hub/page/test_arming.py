"""Arming from the page, and the band of what is silenced."""

from playwright.sync_api import expect

from edge.errors import UserError
from edge.fleet.commands import Arm, Disarm, Silencing, Snooze
from edge.mqtt.messages import CameraHealth
from edge_tools.fleet.remote import Remote
from tests.helpers.control_room import FITS, button

ARMED = CameraHealth(state="ok")


def test_what_is_silenced_shows_in_every_view(page, room):
    cameras = {
        "yard": CameraHealth(state="ok", arming="disarmed", off_schedule=("schedule",)),
        "lane": CameraHealth(state="ok", arming="snoozed", snooze_seconds=5400),
        "door": CameraHealth(state="ok", off_schedule=("rules.intruder",)),
    }
    room.report(cameras=cameras | {"roof": ARMED})
    room.numbered(range(6))
    page.goto(room.url)
    for link in page.locator("nav a").all():
        link.click()
        page.evaluate("scrollTo(0, 1e5)")
        expect(page.get_by_text("Silenced on 3 cameras:")).to_be_in_viewport()
        assert page.evaluate(FITS)
    expect(page.locator("#silenced a")).to_have_text(
        [
            "gate/yard (disarmed, outside its schedule)",
            "gate/lane (snoozed for 1 h 30 min)",
            "gate/door (outside the schedule of rule intruder)",
        ]
    )
    page.locator("#silenced a").first.click()
    expect(page.locator("#camera .arming")).to_contain_text("Disarmed, outside its schedule")
    room.report()
    expect(page.locator("#silenced")).to_be_hidden()


def test_one_camera_or_all_are_armed_and_a_failure_is_named(page, room, monkeypatch, shoot):
    def ask(remote, command):
        if remote.target.camera == "lane" or not isinstance(command, Silencing):
            raise UserError(f"{remote.target} did not answer within 60 s")
        obeyed.append(command)

    obeyed = []
    monkeypatch.setattr(Remote, "ask", ask)
    room.report(cameras={"yard": ARMED, "lane": ARMED})
    page.goto(f"{room.url}#cameras")
    controls = page.locator(".arming:visible")
    for answer in ("dismiss", "accept"):
        page.once("dialog", lambda dialog, answer=answer: getattr(dialog, answer)())
        button(controls, "Disarm").click()
    expect(controls).to_contain_text("Not confirmed for 1 of 2. gate/lane did not answer")
    shoot("all.png")
    page.get_by_role("link", name="gate/yard").click()
    controls = page.locator("#camera .arming")  # the view changes a moment after the click
    controls.get_by_label("Length").select_option(label="for 15 min")
    button(controls, "Snooze").click()
    expect(controls).to_contain_text("Snoozed gate/yard.")
    expect(controls.locator(".subject")).to_have_text("Armed")  # until the camera says otherwise
    button(controls, "Arm").click()
    expect(controls).to_contain_text("Armed gate/yard.")
    assert obeyed == [Disarm(), Snooze(900), Arm()]
