"""A real box and a TLS broker, with the page behind nginx as docs/hub.md sets it up."""

import re
from pathlib import Path

from playwright.sync_api import expect

from edge_tools.hub import users
from edge_tools.hub.server import Hub
from tests.helpers.control_room import SCREENS, button
from tests.helpers.films import film
from tests.helpers.fleet import Box, looped
from tests.helpers.peers import PATIENCE, Process, free_port, program

MANUAL = Path(__file__).parents[4] / "docs/hub.md"
SETTINGS = """
[detect]
lines = [{ name = "door", points = [[0.4, 0], [0.4, 1]] }]
rules.entry = { when = "cross door right", title = "Way in" }
"""


def nginx(folder, certificates, port, hub_url):
    [location] = re.findall(r"```nginx\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    temporary = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    (folder / "nginx.conf").write_text(f"""
        daemon off; master_process off; pid nginx.pid; events {{}}
        http {{
            access_log off; {" ".join(f"{name}_temp_path {name};" for name in temporary)}
            server {{
                listen 127.0.0.1:{port} ssl;
                ssl_certificate {certificates}/broker.crt;
                ssl_certificate_key {certificates}/broker.key;
                {location.replace("http://127.0.0.1:8470/", hub_url)}
            }}
        }}""")
    command = [program("nginx"), "-p", folder, "-c", "nginx.conf", "-e", "stderr"]
    return Process(command, folder / "nginx.log", port=port)


def test_the_control_room_works_behind_an_https_proxy(browser, site, tmp_path, pytestconfig):
    users.add(site.hub_home.folder / users.FILE, users.User("guard", "operator"), "test-only")
    source = looped(tmp_path / "film", film(tmp_path / "a.mp4", 6, crossing=(1, 6)))
    port, faults = free_port(), []
    url = f"https://localhost:{port}/edgewatch/"
    login = {"username": "guard", "password": "test-only"}
    options = {"ignore_https_errors": True, "http_credentials": login, **SCREENS["phone"]}
    with (
        Hub(site.login("hub"), tmp_path / "hub.sqlite", site.hub_home) as hub,
        nginx(tmp_path, site.ca.parent, port, hub.url),
        Box(site, tmp_path / "box", source, SETTINGS, speed=2),
        browser.new_context(**options) as context,
    ):
        context.set_default_timeout(PATIENCE * 1000)
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda one: one.url.startswith((url, "blob:")) or faults.append(one.url))
        page.goto(url)
        page.get_by_role("link", name="Way in").last.click()
        expect(page.locator(".single img")).to_have_js_property("naturalWidth", 640)
        button(page.locator(".single"), "Real").click()
        button(page, "Clip").click()
        expect(page.locator("video")).to_have_js_property("ended", True)
        page.get_by_role("link", name="Cameras").first.click()
        page.get_by_role("link", name="gate/yard").click()
        button(page.locator("#camera"), "Snooze").click()
        expect(page.locator("#silenced")).to_contain_text("gate/yard (snoozed for 1 h)")
        page.get_by_role("link", name="Counts").click()
        expect(page.locator("#count-totals")).to_contain_text(re.compile(r"Right, \D+[1-9]"))
        expect(page.locator("#chart canvas")).to_have_attribute("width", re.compile(r"\d"))
        if pytestconfig.option.basetemp:
            page.screenshot(path=tmp_path / "counts.png")
        page.get_by_role("link", name="Activity").click()
        expect(page.locator("#activity-list tr")).to_contain_text(["guardsnoozed", "guardmarked"])
    assert not faults
