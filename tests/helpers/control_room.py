"""A hub with one device for browser tests, and ways to work its page."""

import csv
import re
from itertools import count

import pytest
from playwright.sync_api import expect

from edge.mqtt import topics
from edge_tools.hub import search
from edge_tools.hub.notify.receivers import Receiver
from edge_tools.hub.server import Hub
from tests.helpers.fleet import (
    alert_message,
    ask,
    health_message,
    raise_alerts,
    report,
    subscribed,
)
from tests.helpers.peers import PATIENCE, free_port, wait_for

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
COUNT_TABLES = ("counts", "lines", "count_totals")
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
            for table in ("alerts", "snapshots", "samples", "activity", *COUNT_TABLES):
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


def is_local(url):
    return re.match(r"(blob:)?http://(.*@)?127\.0\.0\.1:", url)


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


def exported(page, link="Export CSV"):
    with page.expect_download() as download:
        page.get_by_role("link", name=link).click()
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))
