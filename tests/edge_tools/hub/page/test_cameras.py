"""The Cameras view, on a real service through a real broker."""

import re

import msgspec
import numpy as np
import pytest
from flask import abort
from msgspec.structs import replace
from playwright.sync_api import expect

from edge.config.detect import Rule
from edge.config.patch import Patch
from edge.errors import UserError
from edge.fleet.updates import Updates
from edge.mqtt.messages import CameraHealth
from edge_tools.fleet.roster import Device
from edge_tools.hub import guard, store
from edge_tools.hub.asking import Asker
from edge_tools.hub.users import User
from tests.helpers.cameras_view import (
    drag,
    near,
    on_screen,
    opened,
    rename,
    row,
    rule_field,
    save,
    status,
    tap,
)
from tests.helpers.control_room import MARKUP, button, one_screen
from tests.helpers.fleet import alert_message, ask
from tests.helpers.peers import wait_for
from tests.helpers.watched_yard import PATH

DARKNESS = """([x, y]) => {
    const picture = document.querySelector("#picture");
    const paper = new OffscreenCanvas(100, 100).getContext("2d");
    paper.drawImage(picture, 0, 0, 100, 100);
    return picture.naturalWidth && paper.getImageData(x, y, 1, 1).data[1] < 10;
}"""


@pytest.fixture
def room(yard):
    return yard


@pytest.fixture
def view(page, yard):
    with opened(page, yard):
        yield page


def test_an_area_that_is_drawn_is_previewed_and_saved_and_then_alerts(view, yard, shoot):
    title = f"Crate on the {'phone' if view.is_phone else 'desktop'}"
    button(view, "+ Area").click()
    tap(view, *PATH, PATH[0])
    rename(view, "loading bay")
    button(view, "Add a rule").click()
    rule_field(view, "title").fill(title)
    rule_field(view, "severity").select_option("critical")
    rule_field(view, "time").fill("1")
    wait_for(lambda: len(list(yard.service.state_dir.glob("cameras/yard/recent/*"))) > 1)
    button(view, "Try on footage").click()
    expect(view.locator("#preview-verdict")).to_contain_text(re.compile("would have raised [1-9]"))
    expect(view.locator("#hits .hit").first).to_be_attached()
    shoot("preview.png")
    save(view)
    shed, bay = yard.state.detect.areas
    assert (shed.still_seconds, bay.feet, np.array(bay.polygon)) == (90, True, near(PATH))
    assert yard.state.detect.rules == {
        "u_turn": "up up down down in shed",
        title.lower().replace(" ", "_"): Rule('in "loading bay" for 1s', title, "critical"),
    }
    alert = wait_for(lambda: ask(yard, f"api/alerts?rule={title.replace(' ', '+')}")["alerts"])[0]
    assert (alert["area"], alert["severity"]) == ("loading bay", "critical")
    assert "added area loading bay" in yard.actions()[0]


def test_shapes_are_drawn_moved_reshaped_renamed_and_deleted(view, yard, shoot):
    button(view, "+ Line").click()
    drag(view, (0.5, 0.2), (0.5, 0.9))
    drag(view, (0.5, 0.4), (0.6, 0.4))
    button(view, "+ Mask").click()
    drag(view, (0.1, 0.3), (0.4, 0.9))
    drag(view, (0.25, 0.3), (0.25, 0.1))  # the dot between two corners
    tap(view, (0.9, 0.1))
    drag(view, (0.95, 0.3), (0.9, 0.6))
    button(view.locator("#shape-form"), "Delete").click()
    status(view).to_contain_text("The rule u_turn uses shed.")
    rename(view, MARKUP)
    shoot("shapes.png")
    save(view)
    [line], [mask], [shed] = (
        getattr(yard.state.detect, key) for key in ("lines", "ignore", "areas")
    )
    assert np.array(line.points) == near([[0.6, 0.2], [0.6, 0.9]])
    assert np.array(mask.polygon) == near(
        [[0.1, 0.3], [0.25, 0.1], [0.4, 0.3], [0.4, 0.9], [0.1, 0.9]]
    )
    assert (np.array(shed.polygon[2]), shed.still_seconds) == (near([0.9, 0.6]), 90)
    assert yard.state.detect.rules == {"u_turn": f'up up down down in "{MARKUP}"'}
    wait_for(lambda: view.evaluate(DARKNESS, [25, 60]))
    assert "erased for good" in view.asked.pop() and view.title() == "edgewatch"
    row(view, "Privacy mask").click()
    button(view.locator("#shape-form"), "Delete").click()
    save(view)
    assert "will be seen" in view.asked.pop() and not yard.state.detect.ignore


def test_no_banner_or_status_moves_the_picture(view, yard, shoot, monkeypatch):
    def refuse(*_):
        raise UserError("a long reason, " * 30)

    def place():
        return on_screen(view, (0, 0), (1, 1))

    before = place()
    button(view, "+ Mask").click()
    assert place() == before
    button(view, "Cancel").click()

    row(view, "u_turn").click()
    rule_field(view, "when").fill("right")
    yard.push(Patch({"rules.u_turn": "left"}))
    expect(button(view, "Keep theirs")).to_be_visible()
    assert place() == before
    shoot("conflict.png")
    button(view, "Use mine").click()

    monkeypatch.setattr("edge_tools.hub.cameras.web.edited", refuse)
    rule_field(view, "when").fill("down")
    status(view).to_contain_text("a long reason")
    assert place() == before

    monkeypatch.setattr(Asker, "ask", lambda *_: abort(502, "No answer. " * 12))
    button(view, "Disarm").click()
    expect(view.locator("#camera .arming")).to_contain_text("No answer.")
    assert place() == before

    moved = CameraHealth(state="ok", view_known=False, relearning=True, masks_confirmed=False)
    take = Device.take_health
    monkeypatch.setattr(
        Device,
        "take_health",
        lambda own, health, message: take(own, replace(health, cameras={"yard": moved}), message),
    )
    expect(view.locator("#unconfirmed")).to_be_visible()
    assert place() == before
    shoot("unconfirmed.png")


@one_screen
def test_a_crossing_rule_with_a_schedule_is_built_and_a_mistake_is_shown_in_words(view, yard):
    button(view, "+ Line").click()
    tap(view, (0.5, 0.2), (0.5, 0.9))
    button(view, "Add a rule").click()
    rule_field(view, "who").select_option("vehicle")
    rule_field(view, "way").select_option("left")
    rule_field(view, "schedule").fill("nights")
    status(view).to_contain_text("'nights' is not a day")
    button(view, "Save").click()
    status(view).to_contain_text("Not saved: the schedule of rule")
    view.locator("#rule-list").get_by_text("line", exact=True).click()  # named after its place
    expect(rule_field(view, "way")).to_have_value("left")
    rule_field(view, "schedule").fill("22:00-06:00")
    save(view)
    assert yard.state.detect.rules["line"] == Rule(
        "vehicle cross line left", schedule="22:00-06:00"
    )
    assert yard.state.detect.time_zone == "Asia/Tokyo"


@one_screen
def test_a_rule_for_the_whole_picture_is_built_and_one_written_by_hand_keeps_its_words(view, yard):
    by_hand = Rule("(person | cyclist) still for 1.5m", severity="info")
    yard.push(Patch({"rules.by_hand": msgspec.to_builtins(by_hand)}))
    row(view, "by_hand").click()
    expect(rule_field(view, "does")).to_have_value("still in")
    rule_field(view, "title").fill(MARKUP)
    button(view, "Add a rule").click()
    rule_field(view, "where").select_option(label="the whole picture")
    rule_field(view, "who").select_option("person")
    save(view)
    rules = yard.state.detect.rules
    assert (rules["by_hand"], rules["rule"]) == (replace(by_hand, title=MARKUP), "person")
    expect(row(view, MARKUP)).to_be_visible()


@one_screen
@pytest.mark.parametrize("choice, when", [("Keep theirs", "left"), ("Use mine", "right")])
def test_a_change_by_somebody_else_is_not_overwritten_unasked(view, yard, choice, when):
    row(view, "u_turn").click()
    rule_field(view, "when").fill("right")
    yard.push(Patch({"rules.u_turn": "left", "rules.theirs": "down"}))
    status(view).to_have_text("Somebody else has changed the rule u_turn meanwhile.")
    expect(button(view, "Save")).to_be_disabled()
    button(view, choice).click()
    expect(rule_field(view, "when")).to_have_value(when)
    if choice == "Use mine":
        save(view)
    assert yard.state.detect.rules == {"u_turn": when, "theirs": "down"}


@one_screen
def test_a_change_that_the_box_takes_back_is_unsaved_again(view, yard, monkeypatch):
    monkeypatch.setattr(Updates, "stepped", lambda *_: None)  # so the trial goes on
    row(view, "u_turn").click()
    button(view.locator("#rule-form"), "Delete").click()
    button(view, "Save").click()
    status(view).to_contain_text("is trying it")
    monkeypatch.setattr(Updates, "stepped", lambda own, _: own.failed(ValueError("a fault")))
    status(view).to_contain_text("went back: it failed on the camera's frames: a fault")
    expect(button(view, "Save")).to_be_enabled()
    assert "u_turn" in yard.state.detect.rules


@one_screen
def test_a_picture_that_stops_is_seen_to_be_stale_and_leaving_ends_the_lease(
    view, yard, shoot, monkeypatch
):
    watcher = yard.service.watchers["yard"]
    with monkeypatch.context() as patch:
        patch.setattr(watcher, "_analyse", lambda _: None)  # the camera still seems to be ok
        expect(view.locator("#live-badge")).to_have_text("Not live")
        expect(view.locator("#live-problem")).to_have_text(re.compile(r"This picture is .* s old"))
        expect(view.locator("#picture")).to_have_css("filter", re.compile("grayscale"))
        shoot("stale.png")
    expect(view.locator("#live-badge")).to_have_text("Live")
    monkeypatch.setattr("edge_tools.hub.cameras.feeds.UNWATCHED_SECONDS", 0.5)
    view.get_by_role("link", name="Activity").click()
    wait_for(lambda: not watcher._agent.requests.live._sender)
    view.go_back()


@one_screen
def test_a_viewer_sees_all_and_can_change_nothing(page, yard, monkeypatch):
    monkeypatch.setattr(guard, "LOCAL", User("lobby", "viewer"))
    page.goto(f"{yard.url}#cameras?camera=gate/yard")
    expect(page.locator("#live-badge")).to_have_text("Live")
    row(page, "u_turn").click()
    expect(rule_field(page, "when")).to_be_disabled()
    row(page, "shed").click()
    drag(page, (0.9, 0.1), (0.5, 0.5))
    page.keyboard.press("Delete")
    expect(page.locator(".not-saved:visible, .handle")).to_have_count(0)
    expect(page.locator("#camera button:visible")).to_have_count(2)  # the two rows


@one_screen
def test_the_figures_show_and_lead_to_the_cameras_alerts(view, yard):
    with yard.hub.database.writing() as sql:
        sql.execute("DELETE FROM alerts")
        for number, verdict in enumerate(("false", "real", "real", "real", None), 1):
            store.add_alert(sql, alert_message(number))
            sql.execute("UPDATE alerts SET verdict = ? WHERE id = ?", (verdict, f"a{number}"))
    view.reload()
    expect(view.locator("#false-share")).to_contain_text("25%1 of 4 marked alerts")
    expect(button(view, "Retrain")).to_be_disabled()
    expect(view.locator("#hand-over")).to_contain_text("edgewatch automatic gate/yard")
    view.get_by_role("link", name="Its alerts").click()
    expect(view.locator("#filters [name=camera]")).to_have_value("gate/yard")
    expect(view.locator(".alert")).to_have_count(5)
