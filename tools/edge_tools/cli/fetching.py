"""`edgewatch snapshot`, `record` and `pull`: fetching what a camera has seen."""

from pathlib import Path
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

app = typer.Typer()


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
    news = f"records for the next {hours:g} h" if hours else "now keeps only its usual sample"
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
