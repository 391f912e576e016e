"""Starts a round for each automatic camera when it is due, one at a time, and follows it."""

import logging
import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol

import msgspec
from msgspec import structs

from edge.config.broker import Broker
from edge.config.names import check_name
from edge.config.patch import zone_name
from edge.core.files import write_state
from edge.errors import UserError
from edge.fleet.commands import State
from edge.mqtt.messages import CameraHealth, encode
from edge_tools.fleet.home import Home
from edge_tools.fleet.roster import Device, Roster, Target
from edge_tools.retraining.job import Job, Spans
from edge_tools.retraining.status import Inputs, Result, Stage, Status, cut_short

log = logging.getLogger(__name__)

POLL_SECONDS = 2.0
# Marks are read this often, and count once they are the same twice. By then the operator has
# paused, and the box has stored the last of the alert's observations.
MARKS_SECONDS = 30.0
MAX_ROUND_SECONDS = 3600.0  # so that one slow link holds up no other camera; a pull resumes
NICENESS = 10  # alerts and the page come first
ROUND = (sys.executable, "-P", "-m", "edge_tools.retraining.round")  # -P: no code from the cwd


class Reviews(Protocol):
    """What the loop needs of the hub's database."""

    def checksums(self) -> dict[Target, float]:
        """For each camera with marks, a number that changes when they do."""

    def spans(self, target: Target, *, view_known: bool) -> Spans: ...


class TrainingLoop:
    def __init__(
        self, broker: Broker, home: Home, roster: Roster, reviews: Reviews, folder: Path
    ) -> None:
        self._broker, self._home, self._roster, self._reviews = broker, home, roster, reviews
        self._folder = folder
        self._statuses = {
            Target(*path.parts[-3:-1]): Status.load(path) for path in folder.glob("*/*/status.json")
        }
        self._marks: dict[Target, float] = {}
        self._changing: set[Target] = set()  # cameras that are being marked now
        self._marks_at = 0.0
        self._child: subprocess.Popen[bytes] | None = None
        self._noting = threading.Lock()  # the page's threads change statuses too
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="training", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        while self._thread.is_alive():
            if child := self._child:
                child.kill()
            self._thread.join(0.1)

    def describe(self, device: Device, camera: str) -> dict[str, Any]:
        """For the hub's JSON. Readiness and forecast are those of the running bundle."""
        state = device.states.get(camera, State())
        status = self._statuses.get(Target(device.name, camera), Status())
        described = {
            "automatic": state.automatic,
            "sample_seconds": _sample_seconds(device, camera),
            "readiness": state.readiness,
            "forecast": state.forecast,
            "requested": status.requested,
            "stage": status.stage,
            "result": status.result,
        }
        return msgspec.to_builtins(described)

    def outcome(self, target: Target, state: State, report: int) -> str:
        """What came of the missed event that was reported for this time."""
        if not state.automatic:
            return "The camera is trained by hand: the next pull fetches this as an example."
        result = self._statuses.get(target, Status()).result
        return (result and result.missed.get(report)) or "It waits for the next round of training."

    def request(self, target: Target) -> dict[str, Any]:
        """Train this camera next, whether or not a round is due. Returns what `describe` does."""
        device = self._roster.devices.get(target.device)
        if not (device and target.camera in device.cameras and _is_named_well(target)):
            raise UserError(f"the hub knows of no camera {target}")
        if not device.states.get(target.camera, State()).automatic:
            raise UserError(f"it is trained by hand; `edgewatch automatic {target}` changes that")
        if absence := device.absence():
            raise UserError(f"{device.name} is {absence}")
        self._note(target, requested=True)
        return self.describe(device, target.camera)

    def _run(self) -> None:
        last_error = None
        while not self._stopping.wait(POLL_SECONDS):
            try:
                self._release_unneeded()
                if due := min(self._due(), key=lambda each: each[0], default=None):
                    self._train(*due[1:])
            except Exception as error:  # such as a locked database: the loop must outlive it
                if str(error) != last_error:
                    log.exception("cannot start training")
                last_error = str(error)

    def _due(self) -> Iterator[tuple[float, Target, State, Inputs]]:
        """The cameras to train, each after its place in the queue: the time of its last round."""
        for device in self._roster.sorted():
            for camera in device.states.keys() & device.cameras:
                target, state = Target(device.name, camera), device.states[camera]
                status = self._statuses.get(target, Status())
                if state.automatic and not device.absence() and _is_named_well(target):
                    self._read_marks()
                    zones = tuple(map(zone_name, state.detect.ignore))
                    seconds = _sample_seconds(device, camera) or 0.0
                    marks = self._marks.get(target, 0.0)
                    inputs = Inputs(seconds, marks, zones, state.standing_reports(), state.view)
                    if target not in self._changing and status.is_due(inputs):
                        last = status.result.time if status.result else 0.0
                        yield -1.0 if status.requested else last, target, state, inputs

    def _release_unneeded(self) -> None:
        """Delete footage that no pull will renew, or apply a new mask to. Marked alerts stay."""
        for target, status in self._statuses.copy().items():
            if status.inputs and _has_left(self._roster.devices.get(target.device), target.camera):
                for path in self._footage(target).glob("[0-9]*"):
                    path.unlink()
                self._note(target, inputs=None)  # so it is due as soon as it is back

    def _footage(self, target: Target) -> Path:
        return self._folder.joinpath(*target, "footage")

    def _read_marks(self) -> None:
        if time.monotonic() >= self._marks_at:
            marks = self._reviews.checksums()
            self._changing = {target for target, _ in marks.items() - self._marks.items()}
            self._marks, self._marks_at = marks, time.monotonic() + MARKS_SECONDS

    def _train(self, target: Target, state: State, inputs: Inputs) -> None:
        health = _health(self._roster.devices[target.device], target.camera)
        alerts = self._reviews.spans(target, view_known=bool(health and health.view_known))
        job = Job(self._broker, self._home, target, state, self._footage(target), alerts)
        self._note(target, stage="pulling", inputs=inputs, requested=False)
        try:
            result = self._follow(job)
        except OSError as error:
            result = Result("failed", f"Training cannot start: {error.strerror}.")
        self._note(target, stage=None, result=result)
        if result.outcome in ("held back", "failed"):
            log.warning("%s: %s", target, result.reason)

    def _follow(self, job: Job) -> Result:
        """Run the round's process to its end. Its own process group keeps Ctrl-C away from it."""
        stage: Stage = "pulling"
        began, pipe = time.monotonic(), subprocess.PIPE
        with subprocess.Popen(ROUND, 0, stdin=pipe, stdout=pipe, process_group=0) as child:
            assert child.stdin and child.stdout
            self._child, timer = child, threading.Timer(MAX_ROUND_SECONDS, child.kill)
            try:
                timer.start()
                with suppress(BrokenPipeError, ProcessLookupError):
                    lower_priority(child.pid)
                    pickle.dump(job, child.stdin)
                for line in child.stdout:
                    with suppress(msgspec.DecodeError):  # a library may print too
                        news = msgspec.json.decode(line, type=Stage | Result)
                        if isinstance(news, Result):
                            return news
                        self._note(job.target, stage=(stage := news))
                status = child.wait()
            finally:
                timer.cancel()
                child.kill()
        if self._stopping.is_set():
            return cut_short("interrupted", "The hub stopped", stage)
        if time.monotonic() - began >= MAX_ROUND_SECONDS:
            return cut_short("failed", "Training ran out of time", stage)
        cause = f"signal {-status}" if status < 0 else "the hub's log has the error"
        return cut_short("failed", f"The training process crashed ({cause})", stage)

    def _note(self, target: Target, **changes: object) -> None:
        with self._noting:
            status = structs.replace(self._statuses.get(target, Status()), **changes)
            try:
                write_state(self._folder.joinpath(*target, "status.json"), encode(status))
            except OSError as error:
                log.warning("cannot store the training status of %s: %s", target, error.strerror)
            self._statuses[target] = status


def lower_priority(process: int) -> None:
    own = os.getpriority(os.PRIO_PROCESS, 0)  # only root may go below it
    os.setpriority(os.PRIO_PROCESS, process, max(NICENESS, own))


def _has_left(device: Device | None, camera: str) -> bool:
    """Whether it is known to be forgotten, removed from its box, or trained by hand."""
    if not device or (device.health and camera not in device.cameras):
        return True
    return camera in device.states and not device.states[camera].automatic


def _health(device: Device, camera: str) -> CameraHealth | None:
    return device.health.cameras.get(camera) if device.health else None


def _sample_seconds(device: Device, camera: str) -> float | None:
    health = _health(device, camera)
    return health.sample_seconds if health else None


def _is_named_well(target: Target) -> bool:
    """The names come from the broker, and are used as folders."""
    try:
        check_name(target.device, "device")
        check_name(target.camera, "camera")
    except ValueError:
        return False
    return True
