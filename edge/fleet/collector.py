"""Cutting a camera's observations into recordings, and into an example for each alert."""

import math
import secrets
import time
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from edge.alerts.alert import Alert
from edge.core.boxes import Box
from edge.fleet.commands import StoreName
from edge.fleet.recordings import stamp
from edge.formats.recording import SECONDS, SUFFIX, Recorder, Recording
from edge.vision.alignment.pose import HOME, Pose
from edge.vision.observation import STEP_SECONDS, Observation

LEAD_SECONDS = 5.0  # before an event's start: what the detectors remembered when it began
MAX_EXAMPLE_SECONDS = 30.0  # the most of an event that is kept on either side of its alert


@dataclass
class _OpenExample:
    alert: Alert
    steps: list[Observation]
    box: Box  # in the learned view


class Collector:
    """Cuts one camera's stream into recordings and examples. It runs on the analysis loop."""

    def __init__(
        self,
        camera: str,
        keep: Callable[[StoreName, str, Recording], None],
        stride: Callable[[bool], float],  # as `SampleStore.stride`
    ) -> None:
        """`keep` is given the store, the file's name and its contents, and must not block."""
        self._camera, self._keep, self._stride = camera, keep, stride
        self.eager = False  # footage is wanted soon: there is no bundle, or it was asked for
        self._began = -math.inf  # the stream time at which the last recorded minute did
        self.seconds_left = 0.0  # of a recording that was asked for
        self._recorder = Recorder(camera)
        self._every_minute = Recorder(camera)  # from which a missed event is cut
        self._recent: deque[Observation] = deque(maxlen=round(MAX_EXAMPLE_SECONDS / STEP_SECONDS))
        self._open: dict[str, _OpenExample] = {}

    def add(
        self, observation: Observation, colour: Callable[[], np.ndarray], *, untrained: bool
    ) -> None:
        """Take the next step. `colour` gives its frame, and is seldom called."""
        self._recent.append(observation)
        self._store(self._every_minute.add(observation), "recent")
        for example in list(self._open.values()):
            example.steps.append(observation)
            if observation.time - example.alert.raised >= MAX_EXAMPLE_SECONDS:
                self._close(example.alert.id)
        if self.eager != (untrained or self.seconds_left > 0):
            self.cut()
            self.eager = not self.eager
            self._began = observation.time - (0 if self.eager else SECONDS)
        self.seconds_left = max(self.seconds_left - STEP_SECONDS, 0.0)
        if not 0 <= observation.time - self._began < self._stride(self.eager) * SECONDS:
            self._began = observation.time
        if observation.time - self._began < SECONDS:
            self._store(self._recorder.add(observation, colour))
        else:
            self.cut()

    def follow(self, alerts: Iterable[Alert], pose: Pose = HOME) -> None:
        """Open an example for each alert that began, in this pose, and close each that ended."""
        for alert in alerts:
            if alert.end is None:
                steps = [step for step in self._recent if step.time >= alert.start - LEAD_SECONDS]
                self._open[alert.id] = _OpenExample(alert, steps, pose.inverse.box(alert.box))
            elif alert.id in self._open:
                self._open[alert.id].alert = alert  # a mark is about the kind that it ended as
                self._close(alert.id)

    def cut(self) -> None:
        """Store the recording so far."""
        self._store(self._recorder.finish())

    def cut_recent(self) -> None:
        self._store(self._every_minute.finish(), "recent")

    def restart(self) -> None:
        """The stream broke off: nothing from before belongs with what comes after."""
        self.cut()
        self.cut_recent()
        for alert in list(self._open):
            self._close(alert)
        self._recent.clear()

    def _store(self, recording: Recording | None, store: StoreName = "recordings") -> None:
        if recording:
            began = stamp(time.time() - recording.seconds)
            recording.name = f"{self._camera} {began}"
            token = secrets.token_hex(3)  # keeps names apart when the clock has been set back
            length = f"-{recording.seconds:.0f}s" if recording.seconds < SECONDS - 1 else ""
            self._keep(store, f"{began}-{token}{length}{SUFFIX}", recording)

    def _close(self, alert_id: str) -> None:
        example = self._open.pop(alert_id)
        box, kind = example.box, example.alert.kind
        recording = Recording(f"alert {alert_id}", example.steps, box=box, kind=kind)
        self._keep("lessons", alert_id + SUFFIX, recording)
