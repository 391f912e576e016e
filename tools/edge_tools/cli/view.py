"""`edgewatch relearn` and `confirm-masks`."""

import typer

from edge_tools.cli.fleet_options import (
    HOME,
    BrokerUrl,
    HomeFolder,
    OneCamera,
    printable,
    reach_with_state,
)

app = typer.Typer()


@app.command()
def relearn(camera: OneCamera, broker: BrokerUrl = None, home: HomeFolder = HOME) -> None:
    """Have a moved camera learn its new view. It drops its bundle and footage."""
    from edge.config.patch import masks
    from edge.fleet.commands import Relearn

    with reach_with_state(camera, home, broker) as (remote, state):
        remote.ask(Relearn())
    name, detect = printable(str(remote.target)), state.detect
    print(f"{name} is relearning its view. The hub trains it once it has enough footage.")
    if detect.areas or detect.lines or detect.ignore:
        print(f"Its zones and lines have not moved: check them with edgewatch snapshot {name}")
    if masks(detect):
        print(
            "It records nothing, and withholds what its masks may have hidden, until you run "
            f"edgewatch confirm-masks {name}"
        )


@app.command()
def confirm_masks(camera: OneCamera, broker: BrokerUrl = None, home: HomeFolder = HOME) -> None:
    """Say that a camera's masks fit its new view. It then sends pictures again."""
    from edge.fleet.commands import ConfirmMasks

    with reach_with_state(camera, home, broker) as (remote, state):
        remote.ask(request := ConfirmMasks.of(state.detect))
    names = ", ".join(request.masks)
    news = f"has confirmed {names}" if names else "has no masks to confirm"
    print(printable(f"{remote.target} {news}."))
