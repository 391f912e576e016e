"""Sorts a camera's pulled folder into what a candidate is fitted on and what it is checked with."""

import logging
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from msgspec import structs

from edge.alerts.alert import Alert
from edge.config.detect import Detect
from edge.errors import UserError
from edge.fleet.recordings import span_of
from edge.formats.bundle import Bundle
from edge.formats.recording import SUFFIX, Recording
from edge.pipeline import Pipeline
from edge.vision.observation import Observation
from edge_tools.retraining.job import Spans
from edge_tools.retraining.probes import crossings

log = logging.getLogger(__name__)

HELD_OUT = 5  # one recording in this many, by its name, so that no bundle is ever fitted on it
CROSSINGS_EACH = 4  # from one recording at most, so that they come from all hours
MAX_CROSSINGS = 60


class Footage:
    """`for_fitting` reads the folder once, and fills in the rest as it goes."""

    def __init__(
        self, folder: Path, running: Bundle | None, settings: Detect, spans: Spans
    ) -> None:
        self._folder, self._running, self._settings = folder, running, settings
        self._tampered, self._alerted = (np.reshape(one, (-1, 2)) for one in spans)
        self.held_out: list[Recording] = []
        self.examples: list[Recording] = []
        self.left_out = 0  # recordings that had an alert
        self._fitted = 0
        self._unfitted: list[Path] = []  # those and the held-out ones, but none of tampering
        self._crossings: list[list[Observation]] = []

    def for_fitting(self) -> Iterator[Recording]:
        """The marked alerts, and the recordings that had no alert and raise none now.

        So an event cannot become ordinary by happening often, but only by a false mark.
        """
        for path in sorted(self._folder.glob(f"*{SUFFIX}")):
            try:
                recording = Recording.load(path)
            except UserError as fault:
                log.warning("skipped: %s", fault)
                continue
            if recording.verdict:
                self.examples.append(recording)
                yield recording
            elif _overlaps(path.name, self._tampered):
                self.left_out += 1
            elif is_held_out(path.name):
                self.held_out.append(recording)
                self._unfitted.append(path)
            elif _overlaps(path.name, self._alerted) or alerts(
                self._running, recording, self._settings
            ):
                self.left_out += 1
                self._unfitted.append(path)
            else:
                self._fitted += 1
                self._crossings += crossings(recording, CROSSINGS_EACH)
                yield recording

    def unfitted(self) -> Iterator[Recording]:
        """The rest of the sample. Without it a forecast would count only the quiet minutes."""
        yield from map(Recording.load, self._unfitted)

    @property
    def usable_share(self) -> float:
        """Of the recordings, those that were not left out."""
        usable = self._fitted + len(self.held_out)
        return usable / max(usable + self.left_out, 1)

    @property
    def crossings(self) -> list[list[Observation]]:
        """Evenly from all the footage that is fitted on."""
        found, number = self._crossings, min(len(self._crossings), MAX_CROSSINGS)
        return [found[at * len(found) // number] for at in range(number)]


def is_held_out(name: str) -> bool:
    return zlib.crc32(name.encode()) % HELD_OUT == 0


def _overlaps(name: str, spans: np.ndarray) -> bool:
    own = span_of(name)
    return bool(own and ((spans[:, 0] <= own[1]) & (own[0] <= spans[:, 1])).any())


def alerts(bundle: Bundle | None, recording: Recording, settings: Detect) -> list[Alert]:
    """Those that training can change. Tamper is off, as it cannot judge a minute out of context."""
    if not bundle:
        return []
    replayed = structs.replace(settings, rules={}, detectors=settings.detectors | {"tamper": False})
    pipeline = Pipeline(bundle, replayed)
    raised = (alert for step in recording.observations for alert in pipeline.judge(step).alerts)
    return [alert for alert in raised if alert.end is None]
