"""The demo's steps. Each leaves a file that the other commands can use."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from edge.capture.footage import find_clips
from edge.config.broker import Broker
from edge.config.loading import load_config
from edge.errors import UserError
from edge.formats.bundle import Bundle
from edge.mqtt import topics
from edge.mqtt.connection import Connection
from edge.mqtt.messages import AlertMessage, decode
from edge.pipeline import Pipeline
from edge_tools.footage.observing import Advance, recordings
from edge_tools.report.page import write_report
from edge_tools.scanning.annotation import AnnotatedVideo
from edge_tools.scanning.scan import scan
from edge_tools.simulator.plaza import Frames, Plaza, write_video
from edge_tools.simulator.traffic import Event
from edge_tools.training.trainer import train

ORDINARY_SECONDS, EVENTS_SECONDS = 480, 34
EVENTS = (Event("wrong_way", 1), Event("speeding", 11), Event("stop", 14))
CONFIG = """\
device = "toll-plaza"

[detect]
still_seconds = 10  # half the default, to keep the demo short

[fleet]
keys = ["{key}"]

[cameras.lanes]
source = "events.mp4"
bundle = "plaza.bundle"
"""
SERVICE = "from edge.cli import main; raise SystemExit(main())"
REPEATING = "from edge.capture.reader import FileReader; FileReader.repeat = True; "


class Show:
    def __init__(self, folder: Path, public_key: str) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.ordinary, self.events = folder / "ordinary.mp4", folder / "events.mp4"
        self.bundle, self.report = folder / "plaza.bundle", folder / "plaza.report.html"
        self.config, self.annotated = folder / "plaza.toml", folder / "annotated.mp4"
        self.config.write_text(CONFIG.format(key=public_key))
        self._settings = load_config(self.config).detect_for(None)

    def draw(self, advance: Advance) -> None:
        """Ordinary traffic as a camera's substream has it, and the events at twice that size."""
        write_video(
            self.ordinary, with_progress(Plaza(0).frames(ORDINARY_SECONDS, colour=True), advance)
        )
        events = Plaza(18, EVENTS).frames(EVENTS_SECONDS, width=640, colour=True)
        write_video(self.events, with_progress(events, advance))

    def train(self, advance: Advance, stage: Callable[[str], None]) -> None:
        ordinary = recordings(find_clips([self.ordinary]), advance)
        train(ordinary, self._settings, stage).save(self.bundle)

    def picture(self) -> None:
        """Write the training report and the annotated video."""
        bundle, [clip] = Bundle.load(self.bundle), find_clips([self.events])
        write_report(
            self.report, bundle, self.bundle.name, self._settings, find_clips([self.ordinary])
        )
        pipeline = Pipeline(bundle, self._settings)
        with AnnotatedVideo(self.annotated, pipeline) as video:
            list(scan(clip, pipeline, viewers=[video]))

    def serve(
        self,
        config: Path,
        broker: Broker,
        state: Path,
        meanwhile: Callable[[], None],
        *,
        repeat: bool,
    ) -> None:
        """Run edgewatchd in real time, to the end of its footage unless that is to repeat."""
        program = sys.executable, "-c", REPEATING + SERVICE if repeat else SERVICE
        options = ("--config", config, "--broker", broker.url, "--state-dir", state)
        log = self.config.with_name("edgewatchd.log")
        with log.open("w") as file, subprocess.Popen([*program, *options], stderr=file) as service:
            try:
                meanwhile()
                if service.wait():
                    raise UserError(f"edgewatchd failed; its log is {log}")
            finally:
                service.terminate()
                service.wait()  # after Ctrl-C, Popen itself would not


@contextmanager
def subscribed(broker: Broker, receive: Callable[[str, AlertMessage], None]) -> Iterator[None]:
    """Calls `receive` with each alert's topic and message."""
    connection = Connection(broker)
    connection.subscribe(
        topics.alert("+", "+"), lambda got: receive(got.topic, decode(got.payload, AlertMessage))
    )
    with connection:
        yield


def with_progress(frames: Frames, advance: Advance) -> Frames:
    last = 0.0
    for picture, time in frames:
        if time - last >= 1:
            advance(time - last)
            last = time
        yield picture, time
