"""A camera's updates: verify, stage, switch, and then confirm on real frames or go back.

A new bundle is first shown the camera's observations on the side, while the old one goes on raising
alerts. It takes over only once it recognises the view, so a wrong bundle raises no tamper alarm.
"""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from edge.config.detect import Detect, Ignore
from edge.config.patch import zone_name
from edge.errors import UserError
from edge.fleet.commands import MAX_UPDATE_BYTES, PROTOCOL, Outcome, Rollback, State, Update
from edge.fleet.link import Link
from edge.fleet.masks import WHOLE_PICTURE
from edge.fleet.signing import Refused, message_id
from edge.fleet.versions import Setup, Trial, Versions
from edge.formats.bundle import Bundle, Info
from edge.formats.forecast import alert_threshold
from edge.mqtt import topics
from edge.mqtt.connection import Incoming
from edge.mqtt.messages import encode
from edge.pipeline import Pipeline, warm_up
from edge.vision.observation import STEP_SECONDS, Observation

log = logging.getLogger(__name__)

TRIAL_SECONDS = 3.0  # of real frames that an update must run on
RECOGNISE_SECONDS = 2.0  # for which a bundle must recognise the view, so that it is no chance match
HIDDEN_SECONDS = 15.0  # for which a passing lorry might keep it from recognising the view
UNKNOWN_VIEW = "the bundle does not recognise this camera's view (--any-view keeps it even so)"


@dataclass
class _TrialProgress:
    trial: Trial
    candidate: Pipeline | None  # of the new bundle, until it has recognised the view
    seconds: float = 0.0
    recognised_at: float | None = None  # in those seconds


class Updates:
    """The ledger belongs to the worker, and the progress of a trial to the analysis loop."""

    def __init__(
        self,
        link: Link,
        swap: Callable[[Setup], None],
        configured: Setup,
        inherited: tuple[Ignore, ...],
        reports: Callable[[], dict[int, bool]] = dict,  # of missed events, for the state
    ) -> None:
        self._link, self._run, self._reports = link, swap, reports
        source = link.device.config.cameras[link.camera].source
        automatic = link.device.config.fleet.automatic_training
        self._versions = Versions(link.folder, configured, source)
        self._wanted = self._versions.start(inherited, automatic)  # what the ledger says
        self._refused: Outcome | None = None
        self.setup, self._progress = self._plan(self._versions.ledger.trial)  # what the loop runs

    @property
    def problem(self) -> str | None:
        if WHOLE_PICTURE not in self.setup.detect.ignore:
            return None
        return (
            "the whole picture is masked, as it is when the stored masks are damaged: push the "
            f"masks again with --remove {zone_name(WHOLE_PICTURE)}"
        )

    @property
    def automatic(self) -> bool:
        return self._versions.ledger.automatic

    @property
    def view(self) -> int:
        return self._versions.ledger.view

    def relearn(self) -> None:
        """On the worker: drop the bundle."""
        try:
            self._switch(self._versions.relearn())
        except OSError as error:
            raise Refused(_disk_reason(error)) from None

    def set_automatic(self, on: bool) -> None:
        """On the worker."""
        try:
            self._versions.set_automatic(on)
        except OSError as error:
            raise Refused(_disk_reason(error)) from None
        self.publish_state()

    def bundle_without_pictures(self) -> bytes:
        """On the worker. Its pictures may be older than a mask."""
        if not (bundle := self._wanted.bundle):
            raise Refused("it runs no bundle")
        arrays = {name: own for name, own in bundle.arrays.items() if name != "tamper"}
        return replace(bundle, view=np.zeros_like(bundle.view), arrays=arrays).to_bytes()

    def take_offer(self, data: bytes, replaces: str | None, to: str) -> None:
        """On the worker: put the hub's bundle on trial. The operator's counter is not used up."""
        ledger = self._versions.ledger
        if ledger.trial or replaces != self._wanted.bundle_id:
            raise Refused("superseded: another update came while this bundle was being trained")
        setup = _tried_out(Bundle.from_bytes(data, "it"), Update(), self._wanted.detect)
        try:
            trial = self._versions.stage(ledger.counter, to, Update(), data, by_hub=True)
        except OSError as error:
            raise Refused(_disk_reason(error)) from None
        self._refused = None
        self._switch(setup, trial)
        self.publish_state()

    def receive(self, message: Incoming) -> None:
        """On the worker."""
        if not message.payload:
            return
        to, last = message_id(message.payload), self._versions.ledger.outcome
        # The broker gives a command again if the link broke before we took it off.
        if not (message.retained and last and last.to == to):
            try:
                self._carry_out(message.payload, to)
                self._refused = None
            except (UserError, OSError) as error:
                reason = str(error) if isinstance(error, UserError) else _disk_reason(error)
                log.warning("%s: refused an update: %s", self._link.camera, reason)
                self._refused = Outcome(to, "refused", reason)
        self._link.publish(topics.update, b"", retain=True)
        self.publish_state()

    def publish_state(self) -> None:
        """On the worker."""
        ledger, wanted = self._versions.ledger, self._wanted
        info = wanted.bundle.info if wanted.bundle else Info()
        forecast = info.forecast
        state = State(
            counter=ledger.counter,
            bundle=wanted.bundle_id,
            detect=wanted.detect,
            accepted=ledger.outcome,
            refused=self._refused,
            protocol=PROTOCOL,
            automatic=ledger.automatic,
            view=ledger.view,
            readiness=info.readiness,
            forecast=forecast.at(alert_threshold(wanted.detect, forecast)) if forecast else None,
            missed=self._reports(),
        )
        self._link.publish(topics.state, encode(state), retain=True)

    def stepped(self, observation: Observation) -> None:
        """On the loop: the pipeline has judged one more observation."""
        if progress := self._progress:
            progress.seconds += STEP_SECONDS
            if progress.candidate:
                self._try_view(progress, progress.candidate, observation)
            elif progress.seconds >= TRIAL_SECONDS:
                self._finish_trial(None)

    def failed(self, error: Exception) -> None:
        """On the loop: the pipeline has raised."""
        progress = self._progress
        # It was the old bundle that failed, and the candidate may yet take its place.
        if progress and progress.candidate and self.setup.bundle:
            self._swap(Setup(None, self.setup.detect), progress)
        else:
            self._fail(error)

    def _fail(self, error: Exception) -> None:
        self._finish_trial(f"it failed on the camera's frames: {error}")

    def _carry_out(self, payload: bytes, to: str) -> None:
        command, body = self._link.verify(payload, MAX_UPDATE_BYTES)
        self._versions.check(command.counter)
        if isinstance(command.action, Rollback):
            self._switch(self._versions.roll_back(command.counter, to))
        elif isinstance(update := command.action, Update):
            bundle = Bundle.from_bytes(body, "it") if body else self._wanted.bundle
            setup = _tried_out(bundle, update, self._wanted.detect)
            trial = self._versions.stage(command.counter, to, update, body)
            self._switch(setup, trial)
        else:
            raise Refused("misaddressed: it is a request, not an update")

    def _plan(self, trial: Trial | None) -> tuple[Setup, _TrialProgress | None]:
        """What to run first on the way to the wanted setup, and its trial's progress."""
        wanted = self._wanted
        if not (trial and trial.needs_view):
            return wanted, _TrialProgress(trial, None) if trial else None
        candidate = Pipeline(wanted.bundle, wanted.detect)
        return Setup(self._versions.confirmed_bundle(), wanted.detect), _TrialProgress(
            trial, candidate
        )

    def _switch(self, setup: Setup, trial: Trial | None = None) -> None:
        self._wanted = setup
        bundle = f"bundle {setup.bundle_id}" if setup.bundle_id else "no bundle"
        log.info("%s: applying an update, with %s", self._link.camera, bundle)
        self._link.device.call_soon(partial(self._swap, *self._plan(trial)))

    def _swap(self, setup: Setup, progress: _TrialProgress | None) -> None:
        """On the loop."""
        self._progress = progress
        try:
            changed = (setup.bundle_id, setup.detect) != (self.setup.bundle_id, self.setup.detect)
            # A swap also makes vision give thumbnails at once, which a candidate needs.
            if changed or (progress and progress.candidate):
                self._run(setup)
                self.setup = setup
        except Exception as error:
            log.exception("%s: cannot switch bundles", self._link.camera)
            self._fail(error)

    def _try_view(
        self, progress: _TrialProgress, candidate: Pipeline, observation: Observation
    ) -> None:
        try:
            candidate.judge(observation)
        except Exception as error:
            log.exception("%s: the new bundle failed", self._link.camera)
            self._fail(error)
            return
        if not candidate.view_known:
            progress.recognised_at = None
        elif progress.recognised_at is None and len(observation.views):
            progress.recognised_at = progress.seconds
        if progress.recognised_at is None:
            if progress.seconds >= HIDDEN_SECONDS:
                self._finish_trial(UNKNOWN_VIEW)
        elif progress.seconds - progress.recognised_at >= RECOGNISE_SECONDS:
            self._link.device.call_soon(partial(self._promote, progress))  # between two frames

    def _promote(self, progress: _TrialProgress) -> None:
        if self._progress is progress and progress.candidate:
            setup = Setup(progress.candidate.bundle, progress.candidate.settings)
            self._swap(setup, _TrialProgress(progress.trial, None))

    def _finish_trial(self, fault: str | None) -> None:
        progress, self._progress = self._progress, None
        if progress:
            self._link.worker.submit(
                partial(self._record_result, progress.trial, fault), always=True
            )

    def _record_result(self, trial: Trial, fault: str | None) -> None:
        if trial != self._versions.ledger.trial:  # a later command has taken its place
            return
        if fault:
            log.warning("%s: going back, since %s", self._link.camera, fault)
            self._switch(self._versions.go_back(fault))
        else:
            self._versions.confirm()
        self.publish_state()


def _tried_out(bundle: Bundle | None, update: Update, detect: Detect) -> Setup:
    """Off the loop, as this also loads any kernels that the bundle needs."""
    try:
        setup = Setup(bundle, update.changes().apply(detect))
        warm_up(setup.bundle, setup.detect)
    except Exception as error:
        raise Refused(f"unusable: {error}") from None
    return setup


def _disk_reason(error: OSError) -> str:
    return f"the device cannot store it: {error.strerror}"
