"""Hostile text, other sites and viewers."""

import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

from playwright.sync_api import expect

from edge.mqtt import topics
from edge.mqtt.messages import CameraHealth, tag_snapshot
from edge_tools.hub import users
from tests.helpers.control_room import (
    FORMULA,
    MARKUP,
    button,
    exported,
    one_screen,
)
from tests.helpers.fleet import (
    ask,
)
from tests.helpers.peers import wait_for


@one_screen
def test_markup_and_formulas_stay_text(page, room):
    room.alerts({"camera": MARKUP, "reason": FORMULA, "title": MARKUP, "area": MARKUP})
    room.report(cameras={MARKUP: CameraHealth(state="down")}, problems=(MARKUP,))
    page.goto(room.url)
    page.locator("#filters [name=camera]").select_option(f"gate/{MARKUP}")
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
