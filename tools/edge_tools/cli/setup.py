"""`edgewatch setup`, `keygen` and `enrol`."""

import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from edge.errors import UserError
from edge_tools.cli.fleet_options import HOME, BrokerUrl, HomeFolder, home_at

app = typer.Typer()

MOSQUITTO_STEPS = """\
Install Mosquitto 2 on {host}, and give it its files:
  cd {folder}
  sudo cp -r mosquitto.conf acl passwords certs /etc/mosquitto/
  sudo chown -R mosquitto: /etc/mosquitto/acl /etc/mosquitto/passwords /etc/mosquitto/certs
  sudo chmod 644 /etc/mosquitto/mosquitto.conf && sudo systemctl restart mosquitto"""


@app.command()
def setup(
    host: Annotated[
        str, typer.Argument(metavar="HOST", help="The broker's name or address, as boxes reach it.")
    ],
    mosquitto: Annotated[
        bool, typer.Option("--mosquitto", help="Use Mosquitto in place of the hub's own broker.")
    ] = False,
    port: Annotated[int, typer.Option(min=1, max=65535, metavar="N", help="For boxes.")] = 8883,
    control_port: Annotated[
        int, typer.Option(min=1, max=65535, metavar="N", help="For the hub and the commands.")
    ] = 8893,
    home: HomeFolder = HOME,
) -> None:
    """Make a site's keys, passwords and broker configuration."""
    from edge_tools.broker.site import Site
    from edge_tools.fleet.centre import set_up

    folder = home_at(home)
    site = Site(host.lower().strip("[]"), port, control_port, embedded=not mosquitto)
    set_up(folder, site)
    print(f"{folder.folder} is ready. It holds the keys: keep it secret, and keep a copy.")
    if mosquitto:
        files = shlex.quote(str(folder.broker_folder.path.absolute()))
        print(MOSQUITTO_STEPS.format(host=site.host, folder=files))
    else:
        print(f"edgewatch hub will run the broker, at {site.url(port)}.")
    print("Next: edgewatch enrol NAME --camera rtsp://USER:PASSWORD@CAMERA/substream")


@app.command()
def keygen(home: HomeFolder = HOME) -> None:
    """Make the two keys alone, for a broker of your own. It prints the public one."""
    from edge.fleet.signing import public_text

    folder = home_at(home)
    known = folder.key_file.exists()
    key = folder.make_keys()
    news = "is there already, and stays" if known else "is new: keep it secret, and keep a copy"
    print(f"{folder.hub_key_file} is for the hub: it cannot change settings.", file=sys.stderr)
    print(f"{folder.key_file} {news}. A device trusts both with:", file=sys.stderr)
    print(f'[fleet]\nkeys = ["{public_text(key)}"]')


@app.command()
def enrol(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The new device's name.")],
    camera: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[NAME=]SOURCE", help="May be repeated. Replaces the box's own cameras."
        ),
    ] = None,
    manual: Annotated[
        bool, typer.Option("--manual", help="The hub is not to train its cameras.")
    ] = False,
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", metavar="FOLDER", help="For its file.  [default: NAME]"),
    ] = None,
    passwords: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Add it to this Mosquitto password file.")
    ] = None,
    trust: Annotated[
        list[str] | None, typer.Option(metavar="KEY", help="Another operator's public key.")
    ] = None,
    box_url: Annotated[
        str | None, typer.Option(metavar="URL", help="The broker, as the box reaches it.")
    ] = None,
    broker: BrokerUrl = None,
    home: HomeFolder = HOME,
) -> None:
    """Make a new box's broker password and first-boot file."""
    from msgspec.structs import replace

    from edge.fleet.signing import public_text
    from edge_tools.fleet import enrolment

    folder, identity = home_at(home), (output or Path(name)) / enrolment.IDENTITY_FILE
    keys = [public_text(folder.operator_key()), *(trust or ())]
    login, site = folder.broker(broker), None if broker else folder.broker_folder.site()
    url = box_url or (site.url(site.device_port) if site else login.url)
    try:
        login = replace(login, url=url, cert_file=None, key_file=None)
    except ValueError as error:
        raise UserError(str(error)) from None
    box = enrolment.NewBox(name, login, keys, enrolment.named_sources(camera or ()), not manual)
    own_file = folder.broker_folder.passwords if site and site.embedded else None
    line = enrolment.enrol(box, identity, passwords or own_file)
    print(f"The box will connect to {enrolment.device_url(login)}.", file=sys.stderr)
    print(f"Put {identity} on the box's boot partition.", file=sys.stderr)
    print(f"Or, with no installed service, run: edgewatchd --config {identity}", file=sys.stderr)
    if passwords:
        print(f"{passwords} now holds {name}: reload Mosquitto.", file=sys.stderr)
    elif not own_file:
        print("Add this line to Mosquitto's password file, and reload it:", file=sys.stderr)
        print(line)
