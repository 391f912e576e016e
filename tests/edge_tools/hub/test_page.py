"""The page in Chromium, at desktop and phone widths. The tests share one browser and one hub.

With `--basetemp DIR`, each test leaves a screenshot there.
"""

import csv
import math
import re
import threading
import time
from datetime import UTC, datetime, timedelta
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from itertools import count

import pytest
from playwright.sync_api import expect, sync_playwright

from edge.alerts.snapshot import snapshot
from edge.config.detect import Detect
from edge.errors import UserError
from edge.fleet.commands import Missed, State, Withdraw
from edge.formats.forecast import Rate, Readiness
from edge.mqtt import topics
from edge.mqtt.messages import CameraHealth, encode, tag_snapshot
from edge_tools.fleet.remote import Remote
from edge_tools.fleet.roster import Target
from edge_tools.hub import alerts_web, search, store, users
from edge_tools.hub.notify.receivers import Receiver
from edge_tools.hub.server import Hub
from edge_tools.retraining.status import Result, Status
from edge_tools.simulator.plaza import Plaza, write_video
from tests.helpers.fleet import (
    Site,
    alert_message,
    ask,
    health_message,
    raise_alerts,
    report,
    subscribed,
)
from tests.helpers.peers import PATIENCE, free_port, program, wait_for
from tests.helpers.receivers import Webhook

MARKUP = "<img src=x onerror=document.title='run'>"
FORMULA = '=HYPERLINK("a",\n"b") <b>ü</b>'
SCREENS = {
    "desktop": {"viewport": {"width": 1280, "height": 800}},
    "phone": {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True},
}
FITS = "document.documentElement.scrollWidth <= document.documentElement.clientWidth"
# The page polls ten times as often, and `skipped` milliseconds can be added to its clock.
HURRY = """{
    const [later, now] = [setTimeout, performance.now.bind(performance)];
    window.setTimeout = (work, delay, ...rest) => later(work, delay / 10, ...rest);
    window.skipped = 0;
    performance.now = () => now() + skipped;
}"""
one_screen = pytest.mark.parametrize("tab", ["desktop"], indirect=True)
expect.set_options(timeout=PATIENCE * 1000)


class Room:
    """A hub that can be stopped and started, with the device `gate` and a receiver."""

    def __init__(self, site, gate, webhook):
        self.site, self.gate, self.webhook = site, gate, webhook
        self.port, self.sequence, self.hub = free_port(), count(1), None

    def start(self):
        site, receivers = (
            self.site,
            [Receiver(MARKUP, self.webhook.url, alerts=False, faults=False)],
        )
        database = site.folder / "hub.sqlite"
        self.hub = Hub(
            site.login("hub"), database, site.hub_home, port=self.port, receivers=receivers
        )
        self.url = self.hub.__enter__().url
        subscribed(site, self.hub)

    def stop(self):
        if self.hub:
            self.hub.__exit__()
        self.hub = None

    def reset(self):
        if not self.hub:
            self.start()
        with self.hub.database.writing() as sql:
            for table in ("alerts", "snapshots", "samples", "activity"):
                sql.execute(f"DELETE FROM {table}")
            sql.execute("UPDATE hub SET revision = 0")
        self.report()

    def report(self, status=topics.ONLINE, **fields):
        health = health_message(**fields)
        report(self.gate, health, status)
        devices = self.hub.intake.roster.devices
        wait_for(lambda: (one := devices.get("gate")) and one.health.time == health.time)

    def alerts(self, *fields):
        """Raise an alert with each set of fields, and wait until the hub has the last."""
        messages = [alert_message(next(self.sequence), **each) for each in fields]
        revision = search.revision(self.hub.database.sql)
        raise_alerts(self.gate, *messages)
        wait_for(lambda: search.revision(self.hub.database.sql) >= revision + len(messages))
        return messages

    def numbered(self, numbers, **fields):
        return self.alerts(*({"reason": f"N{n}", **fields} for n in numbers))

    def found(self, query):
        return [alert["reason"] for alert in ask(self, f"api/alerts?{query}")["alerts"]]

    def expect(self, query, reasons):
        wait_for(lambda: self.found(query) == reasons, f"{reasons} under {query}")


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("room") / "site")
    with site, site.connect("gate") as gate, Webhook() as webhook:
        yield (room := Room(site, gate, webhook))
        room.stop()


@pytest.fixture
def room(shared):
    shared.reset()
    return shared


@pytest.fixture(scope="module")
def browser():
    chromium = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="module", params=list(SCREENS))
def tab(browser, request):
    with browser.new_context(timezone_id="Asia/Tokyo", **SCREENS[request.param]) as context:
        context.add_init_script(HURRY)
        context.set_default_timeout(PATIENCE * 1000)
        page = context.new_page()
        page.faults, page.is_phone = [], request.param == "phone"
        page.on("pageerror", lambda error: page.faults.append(error))
        page.on("request", lambda one: is_local(one.url) or page.faults.append(one.url))
        yield page


def is_local(url):
    return re.match(r"(blob:)?http://(.*@)?127\.0\.0\.1:", url)


@pytest.fixture
def shoot(tab, tmp_path, pytestconfig):
    return lambda name: pytestconfig.option.basetemp and tab.screenshot(path=tmp_path / name)


@pytest.fixture
def page(tab, room, shoot):
    tab.faults.clear()
    yield tab
    shoot("page.png")
    fits = tab.evaluate(FITS)
    tab.goto("about:blank")
    assert fits and not tab.faults


@pytest.fixture(scope="module")
def picture():
    [(frame, _)] = Plaza(1, []).frames(0.1, width=640, colour=True)
    return snapshot(frame, alert_message(1), Detect())


def card(page, reason):
    return page.locator(".alert", has=page.get_by_text(reason, exact=True))


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def centre(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def press_at(page, point):
    (page.touchscreen.tap if page.is_phone else page.mouse.click)(*point)


def open_filters(page):
    if page.is_phone:
        page.locator("#show-filters").click()


def exported(page):
    with page.expect_download() as download:
        page.get_by_role("link", name="Export CSV").click()
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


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


def test_marks_by_screen_position_land_where_aimed_while_alerts_arrive(page, room):
    room.numbered(range(4))
    page.goto(f"{room.url}#alerts?verdict=none")
    page.mouse.move(5, 5)
    for new, n in enumerate((3, 2, 1, 0), 1):
        target = button(card(page, f"N{n}"), "False alarm")
        target.evaluate("button => button.scrollIntoView({block: 'center'})")
        aim = centre(target)
        [arrived] = room.numbered([100 + n])
        room.numbered([100 + n], id=arrived.id, end=12.0)
        room.report(problems=(f"problem {n}",) * (n % 2))  # the red band comes and goes
        expect(page.locator("#new-alerts")).to_have_text(f"{new} new")
        press_at(page, aim)
        room.expect("verdict=false", [f"N{each}" for each in range(3, n - 1, -1)])
    expect(page.locator(".alert [aria-pressed=true]")).to_have_count(4)
    button(page, "Undo").click()
    room.expect("verdict=false", ["N3", "N2", "N1"])
    page.locator("#new-alerts").click()
    expect(page.locator(".reason")).to_have_text(["N100", "N101", "N102", "N103", "N0"])


def test_an_unattended_list_follows_and_refuses_a_click_aimed_before_it_moved(page, room):
    page.goto(room.url)
    expect(page.locator("#no-alerts")).to_be_visible()
    room.numbered([1])
    aim = centre(button(card(page, "N1"), "Real"))
    page.evaluate("performance.now = () => 1e6 + skipped")  # so a slow machine still clicks in time
    room.numbered([2])
    expect(page.locator(".reason")).to_have_text(["N2", "N1"])
    press_at(page, aim)
    expect(card(page, "N2")).to_contain_text("Not marked")
    assert room.found("verdict=real") == []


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


def test_a_date_alone_filters_the_list_and_the_export_and_survives_a_reload(page, room):
    day = (datetime.now(UTC) - timedelta(days=5)).date()
    midnight = datetime.fromisoformat(f"{day}T00:00+09:00")
    for n, seconds in enumerate((-1, 0, 86_399, 86_400)):
        room.numbered([n], time=midnight + timedelta(seconds=seconds))
    page.goto(room.url)
    open_filters(page)
    page.get_by_label("From").fill(str(day))
    page.locator("[name=to]").fill(str(day))
    expect(page.locator(".reason")).to_have_text(["N2", "N1"])
    page.reload()
    expect(page.locator(".reason")).to_have_text(["N2", "N1"])
    open_filters(page)
    expect(page.get_by_label("From")).to_have_value(str(day))
    assert [row["reason"] for row in exported(page)] == ["N2", "N1"]
    page.get_by_label("End time").fill("12:00")
    expect(page.locator(".reason")).to_have_text(["N1"])


def test_a_double_click_marks_and_a_later_click_takes_it_back(page, room):
    room.numbered([1])
    page.goto(room.url)
    real = button(card(page, "N1"), "Real")
    page.evaluate("performance.now = () => 1e6 + skipped")
    real.click()
    expect(real).to_have_attribute("aria-pressed", "true")  # saved between the two clicks
    real.click()
    button(card(page, "N1"), "Acknowledge").dblclick()
    room.expect("verdict=real&acknowledged=true", ["N1"])
    page.evaluate("skipped += 2000")
    real.click()
    room.expect("verdict=none&acknowledged=true", ["N1"])
    page.get_by_role("link", name="Activity").click()
    actions = ["unmarked", "acknowledged", "marked as real Wrong way at gate/yard"]
    expect(page.locator("#activity-list tr")).to_contain_text(actions)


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


def test_devices_show_their_health_and_no_cpu_until_it_is_measured(page, room):
    cameras = {
        "yard": CameraHealth(state="ok", fps=10, view_known=False, bundle="0123456789ab"),
        "lane": CameraHealth(state="down", arming="snoozed", snooze_seconds=5390),
        "door": CameraHealth(state="ok", off_schedule=("rules.intruder",)),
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
    expect(page.locator("#silenced")).to_have_text(
        "Silenced: gate/lane (snoozed for 1 h 30 min), gate/door (off now: rules.intruder)"
    )
    assert page.locator(".axes path").first.get_attribute("d").count("M") == 2
    button(page, "Send a test").click()
    expect(page.locator(".result")).to_have_text("Sent.")
    assert room.webhook.titles(1)[-1] == "Test from edgewatch"


def test_a_camera_shows_its_forecast_and_its_last_training(page, room, monkeypatch):
    state = State(automatic=True, readiness=Readiness(True, "", ""), forecast=Rate(1, 2.04, 0, 31))
    room.gate.publish(topics.state("gate", "yard"), encode(state)).result(PATIENCE)
    status = Status(result=Result("held back", f"It is noisier. {MARKUP}"))
    monkeypatch.setitem(room.hub.training._statuses, Target("gate", "yard"), status)
    room.report(cameras={"yard": CameraHealth(state="ok", sample_seconds=600)})
    page.goto(f"{room.url}#devices")
    page.locator("summary").click()
    shown = page.locator(".training")
    expect(shown).to_contain_text(
        "by the hub. Ready. Alerts a day: about 2 (0 to 31). It holds 10 min"
    )
    expect(shown).to_contain_text(f"held back. It is noisier. {MARKUP}")


def test_many_are_marked_at_once_and_undo_restores_each(page, room, shoot):
    room.numbered(range(3))
    page.goto(room.url)
    button(card(page, "N2"), "Real").click()
    page.get_by_label("Select all").check()
    card(page, "N0").get_by_label("Select").uncheck()
    shoot("selected.png")
    assert page.evaluate(FITS)
    button(page.locator("#toolbar"), "False alarm").click()
    room.expect("verdict=false", ["N2", "N1"])
    button(page, "Undo").click()
    room.expect("verdict=none", ["N1", "N0"])
    room.expect("verdict=real", ["N2"])


@one_screen
def test_alerts_are_reviewed_by_keyboard(page, room):
    room.numbered(range(5))
    page.goto(room.url)
    expect(page.locator(".alert")).to_have_count(5)
    page.keyboard.type("jrfjxkxa")
    room.expect("acknowledged=true", ["N2", "N1"])
    assert (room.found("verdict=real"), room.found("verdict=false")) == (["N4"], ["N3"])
    page.keyboard.type("uu")
    room.expect("verdict=none&acknowledged=false", ["N3", "N2", "N1", "N0"])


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
        page.locator(f"[name={name}]").select_option(label=choice)
        expect(page.locator(".reason")).to_have_text([reason])
    page.locator(".kind").click()
    page.reload()
    expect(page.locator(".single .reason")).to_have_text(["B"])
    page.go_back()
    expect(page.locator("[name=rule]")).to_have_value("Intruder")


@one_screen
def test_markup_and_formulas_stay_text(page, room):
    room.alerts({"camera": MARKUP, "reason": FORMULA, "title": MARKUP, "area": MARKUP})
    room.report(cameras={MARKUP: CameraHealth(state="down")}, problems=(MARKUP,))
    page.goto(room.url)
    page.locator("[name=camera]").select_option(f"gate/{MARKUP}")
    expect(page.locator(".reason")).to_have_text(FORMULA)
    expect(page.locator(".facts")).to_contain_text(MARKUP)
    expect(page.locator("#problems")).to_contain_text(MARKUP)
    [row] = exported(page)
    assert (row["camera"], row["reason"]) == (MARKUP, f"'{FORMULA}")
    button(page.locator(".alert"), "Real").click()
    page.get_by_role("link", name="Activity").click()
    expect(page.locator("#activity-list")).to_contain_text(MARKUP)
    assert (page.title(), page.locator("img[src=x]").count()) == ("edgewatch", 0)


@one_screen
def test_another_site_can_neither_read_nor_review(page, room, picture, tmp_path):
    [alert] = room.numbered([1])
    room.gate.publish(topics.snapshot("gate", "yard"), tag_snapshot(picture, alert.id))
    wait_for(lambda: ask(room, "api/alerts")["alerts"][0]["has_snapshot"])
    address = f"{room.url}api/alerts/{ask(room, 'api/alerts')['alerts'][0]['number']}"
    files = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), files) as other:
        threading.Thread(target=other.handle_request, daemon=True).start()
        page.goto(f"http://127.0.0.1:{other.server_port}/")
    tries = """async ([hub, alert]) => {
        const review = {method: "POST", body: '{"verdict": "false"}'};
        const picture = Object.assign(new Image(), {src: alert + "/snapshot"});
        return (await Promise.allSettled([
            fetch(hub + "api/alerts"),
            picture.decode(),
            fetch(alert + "/verdict", {...review, mode: "no-cors"}),
            fetch(alert + "/verdict", {...review, headers: {"Content-Type": "application/json"}}),
        ])).map((each) => each.status);
    }"""
    assert page.evaluate(tries, [room.url, address]) == ["rejected"] * 4
    assert room.found("verdict=none") == ["N1"]


@one_screen
def test_a_viewer_is_offered_no_marks(page, room, request):
    room.numbered([1])
    file = room.site.hub_home.folder / users.FILE
    request.addfinalizer(lambda: (file.unlink(), room.stop()))
    users.add(file, users.User("lobby", "viewer"), "test-only")
    page.goto(room.url.replace("//", "//lobby:test-only@"))
    expect(page.locator("#user")).to_have_text("lobby (viewer)")
    expect(page.locator(".alert button:visible, .alert input:visible")).to_have_text(["Clip"])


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
