"""A camera that can be turned, with a box that watches it."""

from contextlib import contextmanager

import pytest

from edge.alerts.snapshot import decode_jpeg, jpeg
from edge.fleet import view
from edge.fleet.commands import View
from edge.fleet.signing import public_text
from edge.formats.recording import Recording
from edge.vision.alignment import mount
from edge_tools.cli import main
from edge_tools.fleet.remote import Remote
from edge_tools.fleet.roster import Target
from edge_tools.training.trainer import train
from tests.helpers.cameras import WebCamera
from tests.helpers.devices import running
from tests.helpers.fleet import ask
from tests.helpers.nudges import MASK, grey, seen, shows_secret
from tests.helpers.peers import wait_for
from tests.helpers.walkway import observations, only

YARD = Target("gate", "yard")


class Rig:
    """A web camera that can be turned, and a box that watches it with a bundle and a mask."""

    def __init__(self, site, hub, camera, folder):
        self.site, self.hub, self.folder = site, hub, folder
        self.config, self.kept = folder / "config.toml", folder / "state/cameras/yard"
        self.turn()
        camera.pictures = iter(lambda: self.picture, None)
        steps = observations((grey(seen()), number / 5) for number in range(20))
        train([Recording("wall", steps, seen())], only("tamper")).save(folder / "wall.bundle")
        self.config.write_text(
            f'device = "gate"\nhealth_seconds = 0.2\n{site.broker_table("gate")}'
            f'[fleet]\nkeys = ["{public_text(site.key)}"]\n[storage]\nclip_seconds = 4\n'
            f'[cameras.yard]\nsource = "{camera.url}"\nbundle = "wall.bundle"\n'
            f"[[detect.ignore]]\nblank = true\npolygon = {[list(one) for one in MASK.polygon]}\n"
        )

    def turn(self, *move):
        self.picture = jpeg(seen(*move))

    @contextmanager
    def box(self):
        with running(self.config) as service, self.site.connect() as connection:
            watcher = service.watchers["yard"]
            wait_for(lambda: service.connection.connected and watcher.frame, "the box")
            wait_for(lambda: watcher.pipeline.tamper._sampled_at > watcher.frame.time - 60)
            self.remote, self.watcher = Remote(connection, self.site.key, YARD), watcher
            self.shows(lambda camera: camera["state"].startswith(("ok", "view")))
            yield

    def shows(self, wanted):
        """Wait until the hub's JSON says so of the camera."""

        def cameras():
            devices = ask(self.hub, "api/fleet")["devices"]
            return [one for device in devices for one in device["cameras"] if wanted(one)]

        return wait_for(cameras, "the camera's state")[0]

    def live(self):
        picture = decode_jpeg(self.remote.ask(View())[1])
        assert not shows_secret(picture)
        return picture

    def command(self, *words):
        return main([*words, "--home", str(self.site.home.folder)])

    def post(self, action):
        return self.hub.app.test_client().post(f"/api/cameras/gate/yard/{action}", json={})

    def recordings(self):
        return [Recording.load(path) for path in self.kept.glob("recordings/*.observations")]


@contextmanager
def rigged(site, hub, folder):
    with pytest.MonkeyPatch.context() as patch, WebCamera(None) as camera:
        patch.setattr(mount, "REST_SECONDS", 1.0)
        patch.setattr(view, "ADOPT_SECONDS", 1.0)
        yield Rig(site, hub, camera, folder)
