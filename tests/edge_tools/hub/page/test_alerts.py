"""The list of alerts, its filters and clips."""

import re
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from edge.errors import UserError
from edge.mqtt import topics
from edge.mqtt.messages import tag_snapshot
from edge_tools.fleet.remote import Remote
from edge_tools.hub import alerts_web
from edge_tools.simulator.plaza import Plaza, write_video
from tests.helpers.control_room import (
    button,
    card,
    exported,
    one_screen,
    open_filters,
)
from tests.helpers.fleet import ask


def test_alerts_come_first_with_area_label_and_length_in_words(page, room, picture):
    rule = {"kind": "rule", "rule": "in_yard", "title": "Intruder in yard", "severity": "critical"}
    _, last = room.alerts(
        {"kind": "too_fast", "end": 15.0},
        {"end": 5410.0, "raised": 5410.0, "area": "loading bay", "label": "person", **rule},
    )
    room.gate.publish(topics.snapshot("gate", "yard"), tag_snapshot(picture, last.id))
    page.goto(room.url)
    expect(page.locator(".kind")).to_have_text(["Intruder in yard", "Too fast"])
    facts = re.compile("^Person · gate/yard · in loading bay · .* · 1 h 30 min · ")
    expect(page.locator(".facts").first).to_have_text(facts)
    expect(page.locator(".alert img").first).to_have_js_property("naturalWidth", 640)
    share = page.locator(".alert").first.bounding_box()["y"] / page.viewport_size["height"]
    assert share < (0.15 if page.is_phone else 0.35)


def test_new_and_late_alerts_are_counted_when_scrolled_or_on_an_older_page(page, room, monkeypatch):
    monkeypatch.setattr(alerts_web, "PAGE_ALERTS", 5)
    room.numbered(range(7))
    page.goto(room.url)
    page.locator("#older").scroll_into_view_if_needed()
    room.numbered([7])
    expect(page.locator("#new-alerts")).to_have_text("1 new")
    expect(page.locator("#new-alerts")).to_be_in_viewport()
    page.locator("#older").click()
    expect(page.locator(".reason")).to_have_text(["N1", "N0"])
    room.numbered([8], time=datetime.now(UTC) - timedelta(days=3))
    expect(page.locator("#new-alerts")).to_have_text("2 new")
    page.locator("#new-alerts").click()
    expect(page.locator(".reason")).to_have_text(["N8", "N7", "N6", "N5", "N4", "N3"])


@one_screen
@pytest.mark.parametrize("view", ["devices", "alerts?alert={number}"])
def test_new_alerts_are_counted_whichever_view_was_opened(page, room, view):
    room.numbered([1])
    page.goto(f"{room.url}#{view.format(**ask(room, 'api/alerts')['alerts'][0])}")
    expect(page.locator(".reason")).to_have_text(["N1"])
    room.numbered([2])
    button(page, "1 new").click()
    expect(page.locator(".reason:visible")).to_have_text(["N2", "N1"])


def test_a_date_alone_filters_the_list_and_the_export_and_survives_a_reload(page, room):
    day = (datetime.now(UTC) - timedelta(days=5)).date()
    midnight = datetime.fromisoformat(f"{day}T00:00+09:00")
    for n, seconds in enumerate((-1, 0, 86_399, 86_400)):
        room.numbered([n], time=midnight + timedelta(seconds=seconds))
    page.goto(room.url)
    open_filters(page)
    page.locator("#filters").get_by_label("From").fill(str(day))
    page.locator("#filters [name=to]").fill(str(day))
    expect(page.locator(".reason")).to_have_text(["N2", "N1"])
    page.reload()
    expect(page.locator(".reason")).to_have_text(["N2", "N1"])
    open_filters(page)
    expect(page.locator("#filters").get_by_label("From")).to_have_value(str(day))
    assert [row["reason"] for row in exported(page)] == ["N2", "N1"]
    page.get_by_label("End time").fill("12:00")
    expect(page.locator(".reason")).to_have_text(["N1"])


def test_a_fresh_alerts_clip_plays_when_ready_with_its_box(page, room, tmp_path, monkeypatch):
    def clip(*_):
        if not (tmp_path / "clip.mp4").exists():
            raise UserError("the device has none: it is still being filmed")  # release a4e2181
        return (tmp_path / "clip.mp4").read_bytes()

    monkeypatch.setattr(Remote, "clip", clip)
    room.alerts(
        {"reason": "old", "time": datetime.now(UTC) - timedelta(hours=1)}, {"reason": "new"}
    )
    page.goto(room.url)
    button(card(page, "old"), "Clip").click()
    expect(card(page, "old")).to_contain_text("No clip")
    button(fresh := card(page, "new"), "Clip").click()
    expect(fresh).to_contain_text("It plays when it is ready")
    write_video(tmp_path / "part.mp4", Plaza(1, []).frames(0.3, colour=True), 10)
    (tmp_path / "part.mp4").rename(tmp_path / "clip.mp4")
    expect(fresh.locator("video")).to_have_js_property("ended", True)
    video, box = (fresh.locator(each).bounding_box() for each in ("video", ".box path"))
    middle = (box["y"] + box["height"] / 2 - video["y"]) / video["height"]
    assert middle == pytest.approx(0.3, abs=0.02)


@one_screen
def test_each_filter_and_each_alert_has_an_address(page, room):
    rule = {"kind": "rule", "rule": "loitering"}
    room.alerts(
        {"reason": "A", "label": "cyclist", "area": "A & B #1"},
        {"reason": "B", "title": "Intruder", "severity": "critical", **rule},
        {"reason": "C", **rule},
    )
    page.goto(room.url)
    expect(page.locator(".kind")).to_have_text(["Rule loitering", "Intruder", "Wrong way"])
    for name, choice, reason in (
        ("label", "Cyclist", "A"),
        ("rule", "loitering", "C"),
        ("severity", "Critical", "B"),
        ("area", "A & B #1", "A"),
        ("rule", "Intruder", "B"),
    ):
        page.get_by_role("link", name="Clear filters").click()
        expect(page.locator(".alert")).to_have_count(3)
        page.locator(f"#filters [name={name}]").select_option(label=choice)
        expect(page.locator(".reason")).to_have_text([reason])
    page.locator(".kind").click()
    page.reload()
    expect(page.locator(".single .reason")).to_have_text(["B"])
    expect(page.locator("#filters")).to_be_hidden()
    page.go_back()
    expect(page.locator("#filters [name=rule]")).to_have_value("Intruder")
