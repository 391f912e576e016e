"""What the fleet's commands share: their options, and printing what devices said."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edge.errors import UserError

if TYPE_CHECKING:
    from edge.fleet.commands import Request, State
    from edge.mqtt.connection import Connection
    from edge_tools.fleet.home import Home
    from edge_tools.fleet.remote import Remote

HOME = Path("~/.config/edgewatch")

HomeFolder = Annotated[
    Path,
    typer.Option(
        "--home", envvar="EDGEWATCH_HOME", metavar="FOLDER", help="Holds the keys and broker.toml."
    ),
]
BrokerUrl = Annotated[
    str | None,
    typer.Option("--broker", metavar="URL", help="mqtt://HOST[:PORT], in place of broker.toml."),
]
OneCamera = Annotated[
    str, typer.Argument(metavar="DEVICE/CAMERA", help="DEVICE alone will do for a lone camera.")
]
Cameras = Annotated[
    list[str],
    typer.Argument(metavar="DEVICE/CAMERA...", help="DEVICE is all its cameras; * is any name."),
]


def home_at(folder: Path) -> "Home":
    from edge.config.strict import expanded
    from edge_tools.fleet.home import Home

    try:
        return Home(expanded(folder))
    except ValueError as error:
        raise UserError(f"--home: {error}") from None


@contextmanager
def connect(home: Path, broker: str | None) -> Iterator["Connection"]:
    from edge.mqtt.connection import Connection
    from edge.mqtt.session import Offline

    folder = home_at(home)
    with ExitStack() as stack:
        try:
            connection = stack.enter_context(Connection(folder.broker(broker)))
        except Offline as error:
            if not broker and (site := folder.broker_folder.site()) and site.embedded:
                raise UserError(f"{error}; is edgewatch hub, which runs it, started?") from None
            raise
        yield connection


@contextmanager
def reach(camera: str, home: Path, broker: str | None) -> Iterator["Remote"]:
    with reach_with_state(camera, home, broker) as (remote, _):
        yield remote


@contextmanager
def reach_with_state(
    camera: str, home: Path, broker: str | None
) -> Iterator[tuple["Remote", "State"]]:
    from edge.fleet.commands import State
    from edge_tools.fleet.remote import Remote, follow_roster

    key = home_at(home).key()
    with connect(home, broker) as connection:
        roster = follow_roster(connection)
        target = roster.find_online(camera)
        state = roster.devices[target.device].states.get(target.camera, State())
        yield Remote(connection, key, target), state


def ask_each(
    cameras: list[str], request: "Request", news: str, broker: str | None, home: Path
) -> None:
    """One camera that fails does not stop the others."""
    from edge_tools.fleet.remote import Remote, follow_roster

    key, failures = home_at(home).key(), []
    with connect(home, broker) as connection:
        roster = follow_roster(connection)
        for target in roster.find(cameras):
            try:
                Remote(connection, key, roster.find_online(str(target))).ask(request)
                print(printable(f"{target} is {news}."))
            except UserError as error:
                failures.append(str(error))
    if failures:
        raise UserError(printable(f"not {news}: {'; '.join(failures)}"))


def printable(text: str) -> str:
    """Text from a device, without control characters."""
    return "".join(character if character.isprintable() else " " for character in text)
