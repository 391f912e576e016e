"""The Cameras view of a camera that is nudged and then turned, with a secret under its mask."""

import numpy as np
import pytest
from playwright.sync_api import expect

from edge.fleet import updates
from edge_tools.hub.server import Hub
from tests.helpers.cameras_view import drag, near, opened, row, save
from tests.helpers.control_room import button, one_screen
from tests.helpers.nudges import MASK
from tests.helpers.peers import wait_for
from tests.helpers.rig import rigged

# For each picture that the page shows from now on: its black share, and the box round the secret.
LOOK = """() => {
    const [picture, side] = [document.querySelector("#picture"), 200];
    window.looks = [];
    picture.addEventListener("load", () => {
        const paper = new OffscreenCanvas(side, side).getContext("2d");
        paper.drawImage(picture, 0, 0, side, side);
        const { data } = paper.getImageData(0, 0, side, side);
        const where = (test) => [...Array(side * side).keys()].filter((at) => test(at * 4));
        const green = where((at) => data[at + 1] - Math.max(data[at], data[at + 2]) > 100);
        const axes = [green.map((at) => (at % side) / side), green.map((at) => at / side / side)];
        const box = [Math.min, Math.max].map((end) => axes.map((axis) => end(...axis)));
        const black = where((at) => data[at + 1] < 20).length / side / side;
        looks.push({ black, secret: green.length ? box : null });
    });
}"""


@pytest.fixture
def room(site, tmp_path, monkeypatch):
    monkeypatch.setattr(updates, "TRIAL_SECONDS", 0.4)
    with (
        Hub(site.login("operator"), tmp_path / "hub.sqlite", site.home) as hub,
        rigged(site, hub, tmp_path) as rig,
        rig.box(),
    ):
        yield rig


def secrets_until(page, wanted):
    """Where the secret was seen since the last call, up to a picture that is as wanted."""
    looks = []

    def has_come():
        looks.extend(page.evaluate("looks.splice(0)"))
        return looks and wanted(looks[-1])

    wait_for(has_come, "the picture")
    return [look["secret"] for look in looks if look["secret"]]


@one_screen
def test_a_mask_lands_where_it_is_drawn_after_a_nudge_and_a_relearn(page, room, shoot):
    def masks():
        return room.hub.intake.roster.devices["gate"].states["yard"].detect.ignore

    with opened(page, room.hub):
        page.evaluate(LOOK)
        room.turn(0.08, -0.06, 2)
        expect(page.locator("#camera-state")).to_contain_text("realigned (8% right, 6% up, 2°)")
        assert not secrets_until(page, lambda _: True)

        row(page, "Privacy mask").click()
        button(page, "Delete").click()
        save(page)
        first, last = np.array(secrets_until(page, lambda look: look["secret"])[-1])
        button(page, "+ Mask").click()
        drag(page, first - 0.01, last + 0.01)
        shoot("realigned.png")
        save(page)
        assert np.array(masks()[0].polygon) == near(MASK.polygon)
        secrets_until(page, lambda look: not look["secret"])

        room.turn(-0.35, 0.1)
        expect(page.locator("#camera-state")).not_to_contain_text("realigned")
        button(page, "Relearn").click()
        expect(page.locator("#readiness b")).to_have_text("Learning")
        row(page, "Privacy mask").click()
        drag(page, (0.7, 0.3), (0.35, 0.4))
        expect(button(page, "Confirm masks")).to_be_disabled()
        shoot("unconfirmed.png")
        save(page)
        button(page, "Confirm masks").click()
        expect(page.locator("#unconfirmed")).to_be_hidden()
        assert not secrets_until(page, lambda look: look["black"] < 0.15)

        button(page, "Retrain").click()
        expect(page.locator("#learning")).to_contain_text("The hub will train this camera next.")
