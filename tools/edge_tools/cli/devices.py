"""`edgewatch devices`, `watch`, `snapshot`, `record`, `pull` and `forget`."""

import fnmatch
from datetime import datetime
from pathlib import Path
from queue import SimpleQueue
from typing import TYPE_CHECKING, Annotated

import typer

from edge.errors import UserError
from edge_tools.cli.fleet_options import (
    HOME,
    BrokerUrl,
    Cameras,
    HomeFolder,
    OneCamera,
    connect,
    home_at,
    printable,
    reach,
)
from edge_tools.cli.options import check_outputs

if TYPE_CHECKING:
    from edge_tools.fleet.pulling import Pulled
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
def snapshot(
    camera: OneCamera,
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", metavar="FILE.jpg", help="[default: DEVICE-CAMERA.jpg]"),
    ] = None,
    grid: Annotated[bool, typer.Option(help="Draw a grid, and the camera's areas.")] = True,
    broker: BrokerUrl = None,
    home: HomeFolder = HOME,
) -> None:
    """Fetch a camera's view, with a grid for placing areas."""
    from edge.alerts.snapshot import jpeg
    from edge.config.detect import Detect
    from edge.core.files import write_atomically
    from edge.fleet.commands import View
    from edge_tools.fleet.grid import with_grid

    if output and output.suffix.lower() not in (".jpg", ".jpeg"):
        raise UserError(f"the picture is a JPEG, so {output} must end in .jpg")
    check_outputs([output], [])
    with reach(camera, home, broker) as remote:
        reply, view = remote.ask(View())
    output = output or Path("-".join(remote.target) + ".jpg")
    write_atomically(output, jpeg(with_grid(view, reply.detect or Detect())) if grid else view)
    print(f"Wrote {output}. Places are [across, down] from the top left, from 0 to 1.")


@app.command()
def record(
    camera: OneCamera,
    hours: Annotated[float, typer.Option(min=0, max=31 * 24, help="0 stops it.")] = 24,
    broker: BrokerUrl = None,
    home: HomeFolder = HOME,
) -> None:
    """Have a camera record observations for its next bundle."""
    from edge.fleet.commands import Record

    with reach(camera, home, broker) as remote:
        remote.ask(Record(hours * 3600))
    news = f"records for the next {hours:g} h" if hours else "now records only if it has no bundle"
    print(f"{remote.target} {news}. edgewatch pull fetches the observations.")


@app.command()
def pull(
    cameras: Cameras,
    output: Annotated[
        Path | None,
        typer.Option(
            "-o",
            "--output",
            metavar="FOLDER",
            help="With several cameras, it gets a folder for each.  [default: DEVICE-CAMERA]",
        ),
    ] = None,
    broker: BrokerUrl = None,
    home: HomeFolder = HOME,
) -> None:
    """Fetch cameras' observations and reviewed alerts, for train."""
    from edge.fleet.commands import State
    from edge_tools.cli.terminal import Progress
    from edge_tools.fleet import pulling
    from edge_tools.fleet.remote import Remote, follow_roster

    key, failed = home_at(home).operator_key(), False
    with connect(home, broker) as connection:
        roster = follow_roster(connection)
        for target in (targets := roster.find(cameras)):
            name, device = "-".join(target), roster.devices[target.device]
            folder = output if output and len(targets) == 1 else (output or Path()) / name
            try:
                if not device.online:
                    raise UserError(f"{target.device} is offline")
                remote = Remote(connection, key, target)
                state = device.states.get(target.camera, State())
                with Progress() as progress:
                    got = pulling.pull(remote, folder, state, progress.stage, progress.advance)
            except UserError as error:  # the other cameras are still pulled
                typer.echo(printable(f"edgewatch: {error}"), err=True)
                failed = True
            else:
                _print_pulled(got, folder, name)
    if failed:
        raise typer.Exit(1)


def _print_pulled(got: "Pulled", folder: Path, name: str) -> None:
    print(f"{folder}: {got.recordings} new recordings ({got.size / 1e6:.1f} MB).")
    print(f"Reviewed alerts in it: {got.real} real, {got.false} false.")
    if got.missed:
        print(f"Missed events in it: {got.missed}.")
    if got.missing:
        print(f"Left out: {got.missing} that are still going on, or that the device no longer has.")
    if got.held:
        print(f"Next: edgewatch train {folder} -o {name}.bundle")
    else:
        print("It has no recordings: train on it beside footage, or run edgewatch record first.")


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
