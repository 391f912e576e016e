"""`edgewatch devices`, `watch` and `forget`."""

import fnmatch
from datetime import datetime
from queue import SimpleQueue
from typing import TYPE_CHECKING, Annotated

import typer

from edge.errors import UserError
from edge_tools.cli.fleet_options import (
    HOME,
    BrokerUrl,
    HomeFolder,
    connect,
    printable,
)

if TYPE_CHECKING:
    from edge_tools.fleet.roster import Roster

app = typer.Typer()

HEADER = ["camera", "state", "fps", "bundle", "last update", "device"]


@app.command()
def devices(
    as_json: Annotated[bool, typer.Option("--json", help="One JSON object a device.")] = False,
    broker: BrokerUrl = None,
    home: HomeFolder = HOME,
) -> None:
    """Show the state of every device and camera."""
    import msgspec

    from edge_tools.cli.terminal import print_table
    from edge_tools.fleet.remote import follow_roster

    with connect(home, broker) as connection:
        fleet = _settled(follow_roster(connection)).sorted()
    if as_json:
        for device in fleet:
            print(msgspec.json.encode(device).decode())
        return
    rows = []
    for device in fleet:
        summary = device.absence() or ", ".join(["online", *device.figures()])
        for name in device.cameras:
            row = device.camera_row(name)
            if (state := device.states.get(name)) and state.automatic:
                row["bundle"] += " (automatic)"
            cells = [row[key] for key in ("state", "fps", "bundle", "update")]
            rows.append([f"{device.name}/{name}", *cells, summary])
        if not device.cameras:
            rows.append([device.name, "", "", "", "", summary])
    if not rows:
        print("No device has reported to this broker.")
        return
    print_table(HEADER, [[printable(cell) or "-" for cell in row] for row in rows], "<<><<<")
    if lines := [printable(f"{one.name}: {words}") for one in fleet for words in one.problems()]:
        print("", *lines, sep="\n")


@app.command()
def watch(
    camera: Annotated[str, typer.Argument(metavar="[DEVICE/CAMERA]", help="* is any name.")] = "*",
    as_json: Annotated[bool, typer.Option("--json", help="Each new and end, as JSON.")] = False,
    changes: Annotated[bool, typer.Option("--changes", help="With --json: changes too.")] = False,
    broker: BrokerUrl = None,
    home: HomeFolder = HOME,
) -> None:
    """Print alerts, and changes of their kind, as they come."""
    from edge.mqtt import topics
    from edge.mqtt.messages import AlertMessage, decode, encode
    from edge_tools.fleet.remote import catch_up, warning_of_malformed
    from edge_tools.fleet.roster import full_pattern

    alerts: SimpleQueue[AlertMessage] = SimpleQueue()
    keep = warning_of_malformed(lambda message: alerts.put(decode(message.payload, AlertMessage)))
    with connect(home, broker) as connection:
        connection.subscribe(topics.alert("+", "+"), keep)
        if changes or not as_json:
            connection.subscribe(topics.change("+", "+"), keep)
        catch_up(connection)
        typer.echo(f"Watching {connection.address}. Ctrl-C stops.", err=True)
        while True:
            alert = alerts.get()
            source = f"{alert.device}/{alert.camera}"
            if not fnmatch.fnmatchcase(source, full_pattern(camera)):
                continue
            if as_json:
                print(encode(alert).decode(), flush=True)
            elif alert.phase != "end":
                kind = alert.kind if alert.phase == "new" else f"now {alert.kind}"
                label = f" ({alert.label})" if alert.label else ""
                line = f"{_local(alert.time)}  {source}  {kind}{label}  {alert.reason}"
                print(printable(line), flush=True)


@app.command()
def forget(
    device: Annotated[str, typer.Argument(metavar="DEVICE")],
    broker: BrokerUrl = None,
    home: HomeFolder = HOME,
) -> None:
    """Take a retired device off the broker and all lists."""
    from edge_tools.fleet import remote

    with connect(home, broker) as connection:
        if not (known := _settled(remote.follow_roster(connection)).devices.get(device)):
            raise UserError(f"the broker knows of no device {device}")
        if not known.absence():
            raise UserError(f"{device} is online")
        remote.forget(connection, device)
    print(f"Forgot {device}. Remove its line from the broker's password file too.")


def _settled(roster: "Roster") -> "Roster":
    if names := [device.name for device in roster.sorted() if device.in_doubt]:
        typer.echo(printable(f"Waiting for the next report of {', '.join(names[:10])}."), err=True)
        roster.resolve_doubts()
    return roster


def _local(time: datetime) -> str:
    try:
        return f"{time.astimezone():%Y-%m-%d %H:%M:%S}"
    except (OverflowError, ValueError, OSError):  # at the very ends of the calendar
        return time.isoformat(" ", "seconds")
