"""A real service that watches a crate cross a yard, and a hub that has the operator's key."""

from contextlib import ExitStack, contextmanager

import pytest

from edge.capture.reader import FileReader
from edge.config.patch import Patch, entries
from edge.fleet import updates
from edge.fleet.commands import Update
from edge_tools.fleet.pushing import Pusher
from edge_tools.fleet.roster import Target
from edge_tools.hub.server import Hub
from edge_tools.retraining import loop
from tests.helpers.devices import running
from tests.helpers.films import film
from tests.helpers.fleet import Box, Site, ask, looped
from tests.helpers.peers import wait_for

YARD = Target("gate", "yard")
# The crate's feet pass through this, and its middle does not.
PATH = [[0.25, 0.56], [0.6, 0.56], [0.6, 0.8], [0.25, 0.8]]
CONFIGURED = """[cameras.yard.detect]
areas = [{name = "shed", polygon = [[0.75, 0.05], [0.95, 0.05], [0.95, 0.3]], still_seconds = 90}]
rules.u_turn = "up up down down in shed"
"""


class WatchedYard:
    def __init__(self, site, hub, service):
        self.site, self.hub, self.service, self.url = site, hub, service, hub.url
        devices = hub.intake.roster.devices
        wait_for(lambda: "gate" in devices and devices["gate"].health and devices["gate"].states)
        wait_for(lambda: devices["gate"].online and service.watchers["yard"].frame)
        self._configured = self.state.detect

    @property
    def state(self):
        return self.hub.intake.roster.devices["gate"].states["yard"]

    @property
    def entries(self):
        return entries(self.state.detect)

    def push(self, patch):
        """As another operator would from the command line."""
        with self.site.connect() as connection:
            pusher = Pusher(connection, self.site.key, self.hub.intake.roster)
            [delivery] = pusher.push({YARD: Update(patch=patch)})
        assert delivery.good, delivery.words

    def reset(self):
        if (patch := Patch.between(self.state.detect, self._configured)) != Patch():
            self.push(patch)
        with self.hub.database.writing() as sql:
            sql.execute("DELETE FROM activity")
        return self

    def actions(self):
        done = reversed(ask(self, "api/activity")["actions"])
        return [f"{one['user']} {one['action']} {one['subject']}" for one in done]


@contextmanager
def watched_yard(folder):
    clips = looped(folder / "clips", film(folder / "crate.mp4", 6, crossing=(1, 5.5)))
    with ExitStack() as stack:
        patch = stack.enter_context(pytest.MonkeyPatch.context())
        patch.setattr(updates, "TRIAL_SECONDS", 0.4)
        patch.setattr(FileReader, "speed", 2)
        patch.setattr(loop, "NICENESS", 0)  # or the other tests would starve a preview
        site = stack.enter_context(Site(folder / "site"))
        hub = stack.enter_context(Hub(site.login("operator"), folder / "hub.sqlite", site.home))
        service = stack.enter_context(running(Box(site, folder / "box", clips, CONFIGURED).config))
        yield WatchedYard(site, hub, service)
