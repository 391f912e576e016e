"""A camera's view on the box: kept on disk, shown in health, and deciding what may be recorded."""

import logging
import math
import os
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

from edge.core.files import write_state
from edge.errors import UserError
from edge.fleet.link import Link
from edge.fleet.masks import digest
from edge.formats import view as stored
from edge.mqtt.messages import Realigned
from edge.vision.alignment.aligner import ADOPT_SECONDS, Aligner
from edge.vision.alignment.pose import HOME
from edge.vision.alignment.viewpoint import Viewpoint
from edge.vision.masks import EVERYTHING
from edge.vision.observation import BREAK_SECONDS, Observation

log = logging.getLogger(__name__)

FILE = "view.zip"
LIGHT_SECONDS = 900.0  # between writes that only add a light, to spare the card
UNCONFIRMED = (
    "its masks may be out of place, so pictures are withheld and nothing is recorded for training "
    "until they are confirmed (edgewatch confirm-masks)"
)


class CameraView:
    """Belongs to the loop; the worker writes the file."""

    def __init__(self, link: Link, number: int, drop_footage: Callable[[], None]) -> None:
        """`number` is the ledger's, which is ahead of the file's if a relearn was cut short."""
        self._link, self._path, self._number = link, link.folder / FILE, number
        self._source = digest(link.device.config.cameras[link.camera].source)
        self._written: tuple[object, ...] = ()
        self._references: object = None  # this and the above are as last written
        self._written_at = -math.inf
        self.aligner = Aligner()
        self._start: Viewpoint | None
        try:
            header, self._start = self._read() or (None, None)
        except UserError as error:
            log.warning("%s: %s", link.camera, error)
            self._start = Viewpoint(cover=EVERYTHING)
        else:
            if number > (header.number if header else 0):
                drop_footage()
                self._start = Viewpoint(cover=EVERYTHING)

    def resumed(self, fresh: Aligner) -> Aligner:
        """The aligner to start with: this one, unless a view is stored."""
        self.aligner, start, self._start = fresh, self._start, None
        if start:
            start = replace(start, references=start.references or fresh.viewpoint.references)
            self.aligner = Aligner(fresh.masks, start, proven=True)
        return self.aligner

    @property
    def masks_confirmed(self) -> bool:
        return not self._is_in_doubt(ADOPT_SECONDS)

    @property
    def realigned(self) -> Realigned | None:
        pose = self.aligner.mount.settled
        if HOME in (pose, self.aligner.mount.pose):
            return None
        right, down, zoom = (round(each, 3) + 0.0 for each in (*pose.shift, pose.zoom))
        return Realigned(right, down, round(pose.degrees, 1) + 0.0, zoom)

    def recordable(self, observation: Observation) -> Observation | None:
        """What may be stored of the latest step. Vision's masks move only as it realigns."""
        if not self.aligner.masks:
            return observation
        if self._is_in_doubt(BREAK_SECONDS / 2):
            return None
        if self.aligner.viewpoint.exact:
            return observation
        return replace(observation, views=observation.views[:0], blocks=observation.blocks[:0])

    def relearn(self, number: int) -> None:
        self._number = number
        self.aligner.relearn()

    def save(self) -> None:
        """Have the view written, if it has changed."""
        aligner, view = self.aligner, self.aligner.viewpoint
        vital = aligner.mount.settled, view.cover, aligner.masks, self._number, not view.references
        if vital == self._written and (
            view.references is self._references
            or time.monotonic() - self._written_at < LIGHT_SECONDS
        ):
            return
        if aligner.proven:
            self._written, self._written_at = vital, time.monotonic()
            self._references = view.references
            header = stored.Header(self._source, self._number, aligner.mount.settled, view.cover)
            self._link.worker.submit(partial(self._write, header, view), always=True)

    def _is_in_doubt(self, seconds: float) -> bool:
        aligner = self.aligner
        return bool(aligner.masks and (aligner.viewpoint.cover or aligner.seconds_away >= seconds))

    def _read(self) -> tuple[stored.Header, Viewpoint] | None:
        """Its own file, or else the one that its source left under another name."""
        if os.access(self._path, os.F_OK):
            return stored.load(self._path)
        for path in self._path.parents[1].glob(f"*/{FILE}"):
            with suppress(UserError):
                if (found := stored.load(path))[0].source == self._source:
                    return found
        return None

    def _write(self, header: stored.Header, view: Viewpoint) -> None:
        try:
            write_state(self._path, stored.pack(header, view.references))
        except OSError as error:
            log.warning("cannot write %s: %s", self._path, error.strerror)
