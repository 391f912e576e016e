"""`edgewatch missed`."""

from typing import Annotated

import typer

from edge.errors import UserError
from edge_tools.cli.fleet_options import HOME, BrokerUrl, HomeFolder, OneCamera, connect, home_at

app = typer.Typer()


@app.command()
def missed(
    camera: OneCamera,
    when: Annotated[
        list[str],
        typer.Argument(
            metavar="TIME",
            help="14:32, yesterday 11:10 pm, 2027-03-14 22:30 or 5 min ago. It is in the camera's "
            "time_zone, or else this computer's.",
        ),
    ],
    withdraw: Annotated[bool, typer.Option("--withdraw", help="Take the report back.")] = False,
    broker: BrokerUrl = None,
    home: HomeFolder = HOME,
) -> None:
    """Report an event that raised no alert, for training."""
    from edge.fleet.commands import Missed, State, Withdraw
    from edge_tools.fleet.missed import Site, report
    from edge_tools.fleet.remote import Remote, follow_roster

    key = home_at(home).key()
    with connect(home, broker) as connection:
        roster = follow_roster(connection)
        target = roster.find_online(camera)
        device, remote = roster.devices[target.device], Remote(connection, key, target)
        state, site = device.states.get(target.camera, State()), Site.of(device, target.camera)
        time = site.box_time(" ".join(when))
        if withdraw:
            near = [one for one in state.standing_reports() if abs(one - time) < 60]
            if not near:
                others = ", ".join(map(site.shown, state.standing_reports())) or "none"
                raise UserError(f"{target} has no report for {site.shown(time)}; it has {others}")
            time = min(near, key=lambda one: abs(one - time))
        try:
            report(remote, device, Withdraw(time) if withdraw else Missed(time))
        except UserError as error:
            raise UserError(f"{site.shown(time)}: {error}") from None
    news = "withdrew the report for" if withdraw else "keeps an example of"
    print(f"{target} {news} {site.shown(time)}.")
    if state.automatic:
        print("The hub trains it again in a moment, and its page says what came of that.")
    else:
        print(f"Next: edgewatch pull {target}, then train and push.")
