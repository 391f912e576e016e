"""The whole hub, to start and stop."""

import logging
import re
import socket
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from waitress import wasyncore
from waitress.server import create_server

from edge.config.broker import Broker
from edge.errors import UserError
from edge.mqtt.connection import Connection
from edge_tools.fleet.home import Home
from edge_tools.fleet.remote import Remote
from edge_tools.fleet.roster import Target
from edge_tools.hub import users
from edge_tools.hub.cameras import web as cameras
from edge_tools.hub.cameras.feeds import Feeds
from edge_tools.hub.cameras.preview import Previewer
from edge_tools.hub.cameras.saving import Saver
from edge_tools.hub.database import Database
from edge_tools.hub.guard import is_loopback
from edge_tools.hub.intake import Intake
from edge_tools.hub.logins import Logins
from edge_tools.hub.notify.notifier import Notifier
from edge_tools.hub.notify.receivers import Receiver
from edge_tools.hub.retention import Retention
from edge_tools.hub.reviews import StoredReviews
from edge_tools.hub.web import make_app
from edge_tools.retraining.loop import TrainingLoop

THREADS = 16  # more than all the requests that may be waiting for a camera or a receiver


class Hub:
    """In a `with`, it stores alerts and serves its page at `url`. Port 0 takes a free one."""

    def __init__(
        self,
        broker: Broker,
        database: Path,
        home: Home,  # whose key signs requests to cameras
        *,
        host: str = "127.0.0.1",
        port: int = 0,
        password: str | None = None,
        retention: Retention | None = None,
        receivers: Sequence[Receiver] = (),
        public_url: str | None = None,  # that links in notifications begin with
    ) -> None:
        logins = Logins(password, home.folder / users.FILE)
        if not logins.required() and not is_loopback(host):
            raise UserError(
                f"to listen on {host}, the hub needs a password: "
                "add a user with `edgewatch user NAME`, or use --password-file"
            )
        if public_url and not re.fullmatch(r"https?://[^\s/?#@]+(/[^\s?#]*)?", public_url):
            raise UserError("--public-url must be the page's address, such as https://HOST/")
        self._broker, self._home = broker, home
        self.database = Database(database)
        self.intake = Intake(broker, self.database, retention or Retention(), receivers)
        self.notifier = Notifier(self.database, self.intake, receivers)
        reviews, folder = StoredReviews(self.database), database.with_suffix(".training")
        self.training = TrainingLoop(broker, home, self.intake.roster, reviews, folder)
        self.app = app = make_app(
            self.database, self.intake, self.notifier, self.training, self._remote, logins
        )
        self._feeds, self._previewer = Feeds(self._remote), Previewer(broker, home)
        roster = self.intake.roster
        saver = Saver(broker, home, roster, self.database)
        app.register_blueprint(
            cameras.routes(self.database, roster, self._feeds, saver, self._previewer)
        )
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # a page of snapshots queues
        self._sockets: dict[int, object] = {}
        try:
            self._server = create_server(
                app, self._sockets, host=_address(host), port=port, threads=THREADS,
                max_request_body_size=app.config["MAX_CONTENT_LENGTH"],
            )  # fmt: skip
        except (OSError, ValueError) as error:
            reason = getattr(error, "strerror", error)
            raise UserError(f"cannot listen on {host} port {port}: {reason}") from None
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{self._server.effective_port}/"
        named = re.sub(r"(?<=//)0\.0\.0\.0|\[::]", socket.gethostname(), self.url)
        self._public_url = f"{public_url.rstrip('/')}/" if public_url else named
        self._thread = threading.Thread(target=self._server.run, name="web", daemon=True)

    def __enter__(self) -> "Hub":
        self.intake.start()
        self.notifier.start(self._public_url)
        self.training.start()
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.task_dispatcher.shutdown(timeout=1)
        self._server.trigger.pull_trigger(lambda: wasyncore.close_all(self._sockets))
        self._thread.join()
        self._feeds.close()
        self._previewer.close()
        self.training.stop()
        self.notifier.stop()
        self.intake.stop()

    @contextmanager
    def _remote(self, target: Target) -> Iterator[Remote]:
        device = self.intake.roster.devices.get(target.device)
        if not (device and device.online):
            raise UserError(f"{target.device} is offline")
        key = self._home.key()
        with Connection(self._broker) as connection:  # not the intake's, whose session would last
            yield Remote(connection, key, target)


def _address(host: str) -> str:
    """The address to listen on. Of a name that has several, the first, IPv4 before IPv6."""
    found = socket.getaddrinfo(
        host.strip("[]"), 0, type=socket.SOCK_STREAM, flags=socket.AI_PASSIVE
    )
    return str(min(found, key=lambda each: each[0] != socket.AF_INET)[4][0])
