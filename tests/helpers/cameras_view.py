"""Ways to work the Cameras view in a browser, with a mouse or a finger."""

from contextlib import closing, contextmanager

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.helpers.control_room import button, press_at


@contextmanager
def opened(page, hub):
    """The view of gate/yard. Every question is answered with yes, and kept in `page.asked`."""

    def accept(dialog):
        page.asked.append(dialog.message)
        dialog.accept()

    page.asked = []
    page.on("dialog", accept)
    page.goto(f"{hub.url}#cameras")
    page.get_by_role("link", name="gate/yard").click()
    expect(page.locator("#live-badge")).to_have_text("Live")
    expect(button(page, "+ Area")).to_be_enabled()
    yield page
    page.evaluate("document.querySelector('#discard').click()")
    page.remove_listener("dialog", accept)


def row(page, caption):
    return page.locator(".entry > button", has=page.get_by_text(caption, exact=True))


def on_screen(page, *places):
    page.evaluate("scrollTo(0, 0)")
    box = page.locator("#stage").bounding_box()
    return [(box["x"] + x * box["width"], box["y"] + y * box["height"]) for x, y in places]


def tap(page, *places):
    for place in places:
        press_at(page, *on_screen(page, place))


def drag(page, start, end):
    first, *rest = path = np.linspace(*on_screen(page, start, end), 3).tolist()
    if page.is_phone:
        with closing(Touch(page)) as finger:
            for number, point in enumerate(path):
                finger.send("touchMove" if number else "touchStart", point)
    else:
        page.mouse.move(*first)
        page.mouse.down()
        for point in rest:
            page.mouse.move(*point)
        page.mouse.up()


class Touch:
    """Playwright can only tap."""

    def __init__(self, page):
        self._session = page.context.new_cdp_session(page)

    def send(self, kind, *points):
        touches = [{"x": x, "y": y} for x, y in points]
        self._session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": touches})

    def close(self):
        self.send("touchEnd")
        self._session.detach()


def rename(page, name):
    page.locator("#shape-form").get_by_label("Name").fill(name)
    page.keyboard.press("Enter")


def rule_field(page, name):
    return page.locator(f"#rule-form [name={name}]")


def status(page):
    return expect(page.locator("#edit-status"))


def save(page):
    button(page, "Save").click()
    status(page).to_have_text("Saved. The camera runs the change.")


def near(corners):
    return pytest.approx(np.array(corners), abs=0.01)
