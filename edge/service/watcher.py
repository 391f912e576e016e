"""One camera in the service: its frames through its pipeline, and its alerts on their way."""

import copy
import logging
import math
import operator
import secrets
import time
from collections import deque
from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

from msgspec import structs

from edge.alerts.alert import Alert
from edge.alerts.lookback import Lookback
from edge.alerts.snapshot import jpeg
from edge.capture.frame import Frame
from edge.capture.live import is_live
from edge.capture.reader import Reader
from edge.capture.state import CameraState
from edge.config.camera import Camera
from edge.config.detect import Detect
from edge.core import clock
from edge.errors import UserError
from edge.fleet.agent import Agent
from edge.fleet.versions import Setup
from edge.fleet.view import UNCONFIRMED
from edge.formats.bundle import Bundle
from edge.formats.forecast import target_problem
from edge.mqtt.messages import ArmingState, CameraHealth, Phase
from edge.pipeline import Pipeline
from edge.service.tamper_flag import TamperFlag
from edge.vision.alignment.viewpoint import Viewpoint
from edge.vision.masks import Masks
from edge.vision.observer import EARLY

PAUSE_SECONDS = 5.0  # after the analysis fails, so a lasting fault costs the other cameras little
REPEAT_SECONDS = 60.0  # a second failure within this may come from what the pipeline remembers
DRIFT_SECONDS = 3600.0
DRIFT_SAMPLES = 60
UNKNOWN_VIEW = "the view is not the one that was learned"
BLANK_VIEW = "the picture is blank: the lens is covered, or it is too dark"
UNSET_CLOCK = "the clock is not set, so every schedule is taken to be on"

log = logging.getLogger(__name__)


class _Totals(NamedTuple):
    time: float
    received: int = 0
    analysed: int = 0
    cpu_seconds: float = 0.0
    alerts: int = 0
    decisions: int = 0
    unsettled: int = 0

    def since(self, earlier: "_Totals") -> "_Totals":
        return _Totals(*map(operator.sub, self, earlier))


class Watcher:
    """Belongs to the loop. `report` gets each alert, with its frame if it is new."""

    def __init__(
        self,
        reader: Reader,
        agent: Agent,
        report: Callable[["Watcher", Alert, Phase, Frame | None], None],
        tamper_flag: TamperFlag,
    ) -> None:
        self.name, self.reader, self._report = reader.name, reader, report
        configured, problem = _configured(reader.camera)
        self._agent = agent.add(self.name, self, configured)
        self.pipeline = _pipeline(self._agent.updates.setup)
        self.pipeline.aligner = self._agent.view.resumed(self.pipeline.aligner)
        self.bundle_problem = None if self.pipeline.bundle else problem
        self._target_problem = _target_problem(self.pipeline)
        self._tamper_flag = tamper_flag
        self.pipeline.tamper.tampered = tamper_flag.is_set
        self.lookback = Lookback()
        self.frame: Frame | None = None  # the latest
        self._shown: tuple[Frame, Viewpoint] | None = None  # the latest whose viewpoint is known
        self.frame_seen = 0.0  # when that was, by the monotonic clock
        self._stretch: int | None = None  # of the frames that the pipeline has had
        self._failure: tuple[float, str] | None = None  # until when it pauses, and why
        self._failed_at, self._forget = -math.inf, False
        self._analysed = self._alerts = self._decisions = self._unsettled = 0
        self._cpu_seconds = 0.0
        self._reported = _Totals(time.monotonic())
        self._drift = deque([self._reported], maxlen=DRIFT_SAMPLES)
        self.set_rate(math.inf)

    def set_rate(self, limit: float) -> None:
        """Have the reader pass on only frames that are analysed, at most `limit` a second."""
        thinner = self.reader.thinner
        thinner.min_gap, thinner.max_rate = EARLY / self.pipeline.rate, limit

    def step(self) -> None:
        """Deal with the next frame, or with a break."""
        stretch, frame = self.reader.take() or (self.reader.stretch, None)
        if self._failure and time.monotonic() < self._failure[0]:
            return
        try:
            if self._stretch not in (None, stretch):
                self._restart()
            if frame:
                self._stretch = stretch
                self._analyse(frame)
        except Exception as error:  # one camera's fault must not stop the others
            log.exception("%s: the analysis failed", self.name)
            now = time.monotonic()
            self._failure = now + PAUSE_SECONDS, f"the analysis failed: {error}"
            self._failed_at, self._forget = now, now - self._failed_at < REPEAT_SECONDS
            self._stretch = -1  # so the pause is a break
            self._agent.failed(error)

    def swap(self, setup: Setup) -> None:
        """Go on with this. If it is unusable it raises, and nothing has changed."""
        pipeline = _pipeline(setup)
        pipeline.take_over(self.pipeline)
        self._bank_decisions()
        self.pipeline, self._target_problem = pipeline, _target_problem(pipeline)
        self._failure = self.bundle_problem = None
        self._agent.restarted()

    def goes_on_as(self, camera: Camera | None) -> bool:
        """Whether a reload that gives this camera these settings goes on with the same stream."""
        own = self.reader.camera
        same = camera and structs.replace(camera, bundle=own.bundle, detect=own.detect) == own
        return bool(same) and is_live(own.source)

    def take_over(self, earlier: "Watcher") -> None:
        """Go on with a stopped watcher's stream time, still things and open alerts."""
        self.reader.timeline = copy.deepcopy(earlier.reader.timeline)
        self.frame, self.frame_seen = earlier.frame, earlier.frame_seen
        self.lookback, self._shown = earlier.lookback, earlier._shown
        self.pipeline.take_over(earlier.pipeline)
        self._agent.view.aligner = self.pipeline.aligner
        self._stretch = -1  # the first frame follows a break

    def picture(self, side: int | None = None) -> tuple[bytes, Detect]:
        """The present picture as a JPEG, and the settings that masked it. Any thread may ask.

        It is realigned to the learned view, in which zones and masks are drawn.
        """
        shown, detect, (state, _) = self._shown, self.pipeline.settings, self.reader.status
        if not shown or state != "ok":
            raise UserError(f"the camera gives no picture: it is {state}")
        frame, viewpoint = shown
        colour = (frame.reduced(side) if side else frame).colour()
        return jpeg(viewpoint.realign(colour, Masks.of(detect))), detect

    @property
    def tampered(self) -> bool:
        return self.pipeline.tamper.tampered

    def start_afresh(self) -> None:
        self._tamper_flag.update(False)
        self.lookback.clear()
        self._forget = True
        self._restart()

    def finish(self) -> None:
        self._announce(self.pipeline.finish())

    @property
    def status(self) -> tuple[CameraState, str | None]:
        state, problem = self.reader.status
        if self._failure and not problem:
            return "failed", self._failure[1]
        view = BLANK_VIEW if self.pipeline.tamper.always_blank else None
        view = view if self.pipeline.view_known else UNKNOWN_VIEW
        unset = UNSET_CLOCK if self.pipeline.schedules and not clock.is_set() else None
        problem = problem or self._agent.updates.problem or self.bundle_problem
        masks = None if self._agent.view.masks_confirmed or self.tampered else UNCONFIRMED
        return state, problem or masks or view or unset or self._target_problem

    @property
    def silence(self) -> tuple[ArmingState, float, tuple[str, ...]]:
        """Its arming, when that ends, and the settings whose schedule is off now."""
        schedules = self.pipeline.schedules
        off = schedules.off(time.time()) if schedules and clock.is_set() else []
        return self._agent.arming.state, self._agent.arming.until, tuple(off)

    @property
    def news(self) -> object:
        """Health is reported out of turn when this changes, as when `status` does."""
        view = self._agent.view
        return self.silence, view.realigned, view.masks_confirmed, self._agent.updates.view

    def health(self) -> CameraHealth:
        """Rates are over the time since the last call; drift is over the last hour."""
        reader, pipeline, (state, problem) = self.reader, self.pipeline, self.status
        totals = _Totals(
            time.monotonic(),
            reader.received,
            self._analysed,
            self._cpu_seconds,
            self._alerts,
            self._decisions + pipeline.decisions,
            self._unsettled + pipeline.unsettled,
        )
        if totals.time - self._drift[-1].time >= DRIFT_SECONDS / DRIFT_SAMPLES:
            self._drift.append(totals)
        while len(self._drift) > 1 and totals.time - self._drift[1].time >= DRIFT_SECONDS:
            self._drift.popleft()
        lately, hour = totals.since(self._reported), totals.since(self._drift[0])
        self._reported = totals
        per_second = 0.0 if state in ("down", "stalled") else 1 / lately.time
        arming, _, off_schedule = self.silence
        return CameraHealth(
            state=state,
            problem=problem,
            bundle=pipeline.bundle.id if pipeline.bundle else None,
            view_known=pipeline.view_known,
            realigned=self._agent.view.realigned,
            masks_confirmed=self._agent.view.masks_confirmed,
            relearning=bool(self._agent.updates.view and not pipeline.bundle),
            arming=arming,
            snooze_seconds=self._agent.arming.snooze_seconds,
            off_schedule=off_schedule,
            width=reader.size[0],
            height=reader.size[1],
            fps=round(lately.received * per_second, 1),
            analysed_fps=round(lately.analysed * per_second, 1),
            dropped_frames=reader.dropped,
            reconnects=reader.reconnects,
            cpu_ms_per_frame=round(1000 * lately.cpu_seconds / max(lately.analysed, 1), 3),
            alerts_per_hour=round(hour.alerts * 3600 / max(hour.time, DRIFT_SECONDS), 1),
            unsettled_share=round(hour.unsettled / max(hour.decisions, 1), 3),
            sample_seconds=self._agent.sample.seconds,
            sample_span=self._agent.sample.span,
        )

    def _analyse(self, frame: Frame) -> None:
        began = time.thread_time()
        self.frame, self.frame_seen = frame, time.monotonic()
        self.pipeline.smeared, self.pipeline.armed = frame.smeared, self._agent.arming.armed
        if self.pipeline.schedules:
            self.pipeline.began = time.time() - frame.time if clock.is_set() else None
        result = self.pipeline.process(frame.gray, frame.time, frame.aspect)
        self._cpu_seconds += time.thread_time() - began
        self._analysed += 1
        if result.observation and result.viewpoint:
            self._failure, self._shown = None, (frame, result.viewpoint)
            self._tamper_flag.update(self.pipeline.tamper.tampered)
            self.lookback.add(frame, result.observation, self.pipeline.settings, result.viewpoint)
        self._announce(result.alerts, frame)
        for alert in result.changed:
            self._report(self, alert, "change", None)
        self._agent.analysed(self.pipeline, frame, result)

    def _restart(self) -> None:
        """After a break. A folder's next clip starts afresh, as does a repeated failure."""
        live = is_live(self.reader.camera.source)
        same_camera = (live or self._stretch == -1) and not self._forget
        self._stretch, self._forget = None, False
        self._bank_decisions()
        self._announce(self.pipeline.restart(same_camera=same_camera))
        if not same_camera:
            self.pipeline.aligner = self._agent.view.aligner
        self.pipeline.tamper.tampered |= live and self._tamper_flag.is_set
        self._agent.restarted()

    def _bank_decisions(self) -> None:
        self._decisions += self.pipeline.decisions
        self._unsettled += self.pipeline.unsettled

    def _announce(self, alerts: Iterable[Alert], frame: Frame | None = None) -> None:
        for alert in alerts:
            if alert.end is None:
                self._alerts += 1
                self._report(self, alert, "new", frame)
            else:
                self._report(self, alert, "end", None)


def _configured(camera: Camera) -> tuple[Setup, str | None]:
    """What the configuration asks for; or that without its bundle, and why it is unusable."""
    try:
        setup = Setup(Bundle.load(camera.bundle) if camera.bundle else None, camera.detect)
        _pipeline(setup)
    except UserError as error:  # it can still watch, and be sent a sound bundle
        return Setup(None, camera.detect), str(error)
    return setup, None


def _pipeline(setup: Setup) -> Pipeline:
    return Pipeline(setup.bundle, setup.detect, new_id=partial(secrets.token_hex, 8))


def _target_problem(pipeline: Pipeline) -> str | None:
    bundle = pipeline.bundle
    return target_problem(pipeline.settings, bundle.info.forecast) if bundle else None
