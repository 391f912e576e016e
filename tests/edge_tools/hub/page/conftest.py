"""The page in Chromium, at desktop and phone widths. A file's tests share a browser and a hub.

With `--basetemp DIR`, each test leaves a screenshot there.
"""

import pytest
from playwright.sync_api import sync_playwright

from edge.alerts.snapshot import snapshot
from edge.config.detect import Detect
from edge_tools.simulator.plaza import Plaza
from tests.helpers.control_room import (
    FITS,
    HURRY,
    SCREENS,
    Room,
    is_local,
)
from tests.helpers.fleet import (
    Site,
    alert_message,
)
from tests.helpers.peers import PATIENCE, program
from tests.helpers.receivers import Webhook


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
