"""`edgewatch demo`."""

import signal
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer

from edge_tools.wording import clock, length

if TYPE_CHECKING:
    from edge.mqtt.messages import AlertMessage

app = typer.Typer()


@app.command()
def demo(
    folder: Annotated[
        Path, typer.Option("--output", "-o", metavar="FOLDER", help="For the videos and bundle.")
    ] = Path("edgewatch-demo"),
    hub: Annotated[
        bool, typer.Option("--hub", help="Show the control room too, until Ctrl-C.")
    ] = False,
    notify: Annotated[
        list[str] | None,
        typer.Option(metavar="URL", help="Notify this Apprise URL too. Implies --hub."),
    ] = None,
) -> None:
    """Train on a simulated toll plaza, and watch its alerts."""
    from edge.config.broker import Broker
    from edge.fleet.signing import public_text
    from edge_tools.broker.server import Listener, serving
    from edge_tools.cli.terminal import Progress
    from edge_tools.demo import control_room
    from edge_tools.demo.show import EVENTS_SECONDS, ORDINARY_SECONDS, Show, subscribed
    from edge_tools.fleet.home import Home
    from edge_tools.hub.notify.channel import Channel
    from edge_tools.hub.notify.receivers import from_urls
    from edge_tools.hub.server import Hub

    receivers, hub = from_urls(notify or ()), hub or bool(notify)
    for receiver in receivers:
        Channel(receiver)  # refuses a bad URL now, not after training
    with ExitStack() as stack:
        # Being ended is like Ctrl-C, so that edgewatchd is not left behind.
        for ending in (signal.SIGTERM, signal.SIGHUP):
            stack.callback(signal.signal, ending, signal.signal(ending, signal.default_int_handler))
        scratch = Path(stack.enter_context(TemporaryDirectory(prefix="edgewatch-demo-")))
        home = Home(scratch)
        show = Show(folder, public_text(home.make_key()))
        with Progress() as progress:
            progress.stage("Drawing the toll plaza", ORDINARY_SECONDS + EVENTS_SECONDS)
            show.draw(progress.advance)
            progress.stage(
                f"Watching {length(ORDINARY_SECONDS)} of ordinary traffic", ORDINARY_SECONDS
            )
            show.train(progress.advance, progress.stage)
            config = show.config
            if hub:
                progress.stage("Drawing more traffic", control_room.TRAFFIC_SECONDS)
                config = control_room.prepare(show, scratch, progress.advance)
        [port] = stack.enter_context(serving([Listener("127.0.0.1", 0)]))
        broker = Broker(url=f"mqtt://127.0.0.1:{port}")
        if hub:
            running = Hub(broker, scratch / "hub.sqlite", home, receivers=receivers)
            page = stack.enter_context(running).url
            stack.enter_context(suppress(KeyboardInterrupt))
            print(
                f"The hub's page is at {page}, until Ctrl-C. It has the alerts, the\n"
                "camera's live picture with its areas and rules, and the counts of its line.\n"
            )
        traffic = "new traffic" if hub else f"{EVENTS_SECONDS} s of new traffic"
        print(
            f"edgewatchd is watching {traffic}, in real time. One car goes the wrong way,\n"
            f"one speeds and one stops. From {broker.url}:\n",
            flush=True,
        )
        files = f"\nWhat it saw:      {show.annotated}\nWhat it learned:  {show.report}"

        def meanwhile() -> None:
            show.picture()
            if hub:
                print(files, end="\n\n", flush=True)

        with subscribed(broker, partial(_print_alert, by_clock=hub)):
            show.serve(config, broker, scratch / "state", meanwhile, repeat=hub)
        print(files, flush=True)


def _print_alert(topic: str, alert: "AlertMessage", *, by_clock: bool) -> None:
    """With the time of day, as the page has it, or else the time in the annotated video."""
    if alert.phase == "new":
        what = alert.title or alert.kind
        when = f"{alert.time.astimezone():%H:%M:%S}" if by_clock else clock(alert.raised)
        print(f"{when}  {topic}  {what}\n        {alert.reason}", flush=True)
