"""`edgewatch hub`."""

import faulthandler
import signal
import time
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from edge.errors import UserError
from edge_tools.cli.fleet_options import HOME, BrokerUrl, HomeFolder, home_at
from edge_tools.hub.retention import Retention

STOP_SECONDS = 45.0  # more than its parts' own waits together, and less than systemd's 90

app = typer.Typer()


@app.command()
def hub(
    database: Annotated[
        Path | None, typer.Option(metavar="FILE", help="[default: hub.sqlite in the home folder]")
    ] = None,
    host: Annotated[
        str, typer.Option(help="Any but loopback needs users or a password.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N")] = 8470,
    password_file: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Holds a password that all may share.")
    ] = None,
    notify: Annotated[
        list[str] | None,
        typer.Option(metavar="URL", help="Notify this Apprise URL of everything. May be repeated."),
    ] = None,
    notify_file: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Who gets what. [default: notify.toml in the home folder]"
        ),
    ] = None,
    public_url: Annotated[
        str | None,
        typer.Option(metavar="URL", help="The page's address, for notifications' links."),
    ] = None,
    keep_days: Annotated[float, typer.Option(min=1, metavar="N")] = Retention.days,
    keep_alerts: Annotated[int, typer.Option(min=1, metavar="N")] = Retention.alerts,
    keep_snapshots_mb: Annotated[float, typer.Option(min=0, metavar="N")] = Retention.snapshot_mb,
    broker: BrokerUrl = None,
    home: HomeFolder = HOME,
) -> None:
    """Store the fleet's alerts, and show them for review."""
    from edge.config.login import read_password
    from edge_tools.hub.notify import receivers
    from edge_tools.hub.server import Hub

    folder = home_at(home)
    password = read_password(password_file) if password_file else None
    if password == "":
        raise UserError(f"the password file {password_file} is empty")
    routed = receivers.from_file(
        notify_file or folder.folder / receivers.FILE, missing_ok=not notify_file
    )
    # Not an Event: the handler would wait for ever for its lock, if the main thread held that.
    signals: list[int] = []
    signal.signal(signal.SIGTERM, lambda number, _: signals.append(number))
    own_broker = nullcontext() if broker else folder.broker_folder.embedded_broker()
    with (
        own_broker,
        Hub(
            folder.broker(broker),
            database or folder.folder / "hub.sqlite",
            folder,
            host=host,
            port=port,
            password=password,
            retention=Retention(keep_days, keep_alerts, keep_snapshots_mb),
            receivers=[*routed, *receivers.from_urls(notify or ())],
            public_url=public_url,
        ) as running,
    ):
        print(f"The hub's page is at {running.url}", flush=True)
        while not signals:
            time.sleep(0.2)
        # If the stop hangs, log where each thread is and exit. What was acknowledged is on disk.
        faulthandler.dump_traceback_later(STOP_SECONDS, exit=True)
