"""Frame in, score and alerts out. No I/O, no clock, no threads."""

import dataclasses
import itertools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
from msgspec import structs

from edge.alerts.alert import Alert
from edge.alerts.finding import Finding, corroborate
from edge.alerts.fusion import STANDING, SUSTAIN, Fusion
from edge.alerts.placing import Placer, placed
from edge.alerts.sway import SwayFilter
from edge.alerts.zones import Zones
from edge.config.detect import Detect, DetectorName
from edge.config.schedule import Schedules
from edge.core.kinds import Kind
from edge.detectors.base import Scorer
from edge.detectors.movement.strings import block_of
from edge.detectors.registry import DETECTORS, enabled
from edge.detectors.rules.lines import Crossing, LineCounter
from edge.detectors.tamper import TamperScorer, references
from edge.formats.bundle import FORMAT, SUPPRESSIONS, Arrays, Bundle, Scale
from edge.formats.forecast import alert_threshold
from edge.formats.recording import TABLES
from edge.jit import scene
from edge.vision.alignment.aligner import Aligner
from edge.vision.alignment.pose import HOME
from edge.vision.alignment.registration import locate, texture_of
from edge.vision.alignment.viewpoint import Viewpoint
from edge.vision.masks import Masks
from edge.vision.observation import Observation
from edge.vision.observer import RATE, Observer
from edge.vision.reducing import reduce
from edge.vision.view import COLUMNS, ROWS, likeness

AnyScorer = TypeVar("AnyScorer", bound=Scorer)
DEFAULTS = Detect()
LASTING: set[Kind] = {*STANDING, "camera_tamper"}  # alerts that stay open through a break


class Result(NamedTuple):
    score: float  # the highest of any finding; alerts begin at the pipeline's `threshold`
    alerts: Sequence[Alert] = ()  # those that began or ended on this frame
    observation: Observation | None = None  # on the frames that end a step
    changed: Sequence[Alert] = ()  # open alerts that took a more specific kind on this frame
    crossings: Sequence[Crossing] = ()  # of the operator's lines
    viewpoint: Viewpoint | None = None  # where the camera looked, on the frames that end a step


class Pipeline:
    """Watches one stream. With no bundle, only the detectors that learn nothing run."""

    def __init__(
        self,
        bundle: Bundle | None = None,
        settings: Detect = DEFAULTS,
        *,
        new_id: Callable[[], str] | None = None,
    ) -> None:
        self.bundle, self.settings = bundle, settings
        self.rate = RATE  # frames analysed a second
        # Set while damaged video may show false marks. Alerts of a LASTING kind then do not begin.
        self.smeared = False
        self.armed = True  # while it is not, only tampering alerts
        # The POSIX time of stream time 0. While it is unknown, every schedule is taken to be on.
        self.began: float | None = None
        self.schedules = Schedules.of(settings)
        self.threshold = alert_threshold(settings, bundle.info.forecast if bundle else None)
        self._aspect = bundle.view.shape[0] / bundle.view.shape[1] if bundle else None
        self._zones, self._zoned = Zones(settings), bool(settings.ignore or settings.areas)
        self._suppressions = bundle.arrays.get(SUPPRESSIONS, {}) if bundle else {}
        counter = map(str, itertools.count(1))
        self._fusion = Fusion(
            self._zones, new_id or counter.__next__, self._route_of, settings.full_rules()
        )
        self._learned_view = Viewpoint(references=references(bundle) if bundle else ())
        self._placer, self._observer = Placer(), Observer(Masks.of(settings), self._learned_view)
        self._make_scorers()

    @classmethod
    def from_bundle(cls, path: Path | str, settings: Detect = DEFAULTS) -> "Pipeline":
        return cls(Bundle.load(path), settings)

    def due(self, seconds: float) -> bool:
        """Whether a frame at this time would be analysed; if not, it need not be fetched."""
        return self._observer.due(seconds, self.rate)

    def reduce(self, gray: np.ndarray, aspect: float | None = None) -> np.ndarray:
        """The small picture that is analysed, for a caller that gives it to `process` later."""
        return reduce(gray, self._aspect or aspect)

    def process(
        self, gray: np.ndarray, seconds: float, aspect: float | None = None, reduced: bool = False
    ) -> Result:
        """Take a 2-D uint8 frame of any size, at its time in the stream.

        It is stretched to the shape that the bundle was trained on. With no bundle it is stretched
        to `aspect`, its true height over its width, which is needed only if pixels are not square.
        """
        ended = self.restart() if seconds < self._observer.time else []
        aspect = self._aspect or aspect
        observation = self._observer.observe(gray, seconds, self.rate, aspect, reduced)
        if observation is None:
            return Result(self.score, ended)
        tamper = self.tamper
        tamper.viewpoint = self._observer.aligner.viewpoint
        result = self.judge(observation)
        if not tamper.viewpoint.in_view:
            self.aligner.advise(tamper.tampered, tamper.accepts, tamper.blank)
        return result

    def judge(self, observation: Observation) -> Result:
        """The part of `process` that follows vision."""
        watched = without_ignored(observation, self._zones) if self.settings.ignore else observation
        self.score, strong = 0.0, []
        for name, finding in self.findings(watched):
            if self.smeared and finding.kind in LASTING:
                finding = finding.scored(min(finding.score, SUSTAIN * self.threshold))
            if (self.schedules or not self.armed) and self._is_silenced(finding, watched.time):
                continue
            if not self._zoned or self._zones.allows(finding.kind, finding.box):
                self.score = max(self.score, finding.score)
                if finding.score >= SUSTAIN * self.threshold:
                    strong.append((name, finding))
        alerts = self._fusion.update(watched, strong, self.threshold)
        crossings = self._counter.crossings(watched) if self._counter else ()
        changed = self._fusion.changed
        if alerts or changed:
            changed, alerts = self._place(changed), self._place(alerts)
        return Result(self.score, alerts, observation, changed, crossings, self.viewpoint)

    def current(self) -> list[Alert]:
        """The open alerts, once for each of their objects, with its box and trail as of now."""
        return [placed(alert, self.viewpoint.pose) for alert in self._fusion.current()]

    def finish(self) -> list[Alert]:
        """End the alerts that are open."""
        return self._place(self._fusion.finish())

    def restart(self, *, same_camera: bool = False) -> list[Alert]:
        """Finish, and forget the stream so far, as for another clip.

        With `same_camera` it is only a break, after which stream time goes on. Alerts about
        movement end. Those about still things, timed rules and tampering stay open, and their
        clocks are kept.
        """
        earlier = self.scorers, self._counter
        self._make_scorers()
        if not same_camera:
            self._observer = Observer(Masks.of(self.settings), self._learned_view)
            return self.finish()
        self._observer.interrupt()
        self._inherit(*earlier)
        timed = [rule for scorer in self.scorers.values() for rule in scorer.timed]
        return self._place(self._fusion.finish(LASTING, timed))

    def take_over(self, earlier: "Pipeline") -> None:
        """Go on with another pipeline's stream and open alerts. That one must not be used again."""
        self.rate, self._observer, self._placer = earlier.rate, earlier._observer, earlier._placer
        self._observer.reconfigure(Masks.of(self.settings))
        self.armed, self.began = earlier.armed, earlier.began
        self._inherit(earlier.scorers, earlier._counter)
        self._fusion.take_over(earlier._fusion)

    @property
    def aligner(self) -> Aligner:
        return self._observer.aligner

    @aligner.setter
    def aligner(self, aligner: Aligner) -> None:
        self._observer.aligner = aligner
        self._observer.reconfigure(Masks.of(self.settings))

    @property
    def viewpoint(self) -> Viewpoint:
        """Where the camera looked in the last frame that was analysed."""
        return self.aligner.viewpoint

    @property
    def view_known(self) -> bool:
        """Whether the picture is of the view that the bundle was trained on, if there is one."""
        return self.tamper.view_known

    @property
    def decisions(self) -> int:
        """Movement strings judged since the last restart."""
        return sum(scorer.decisions for scorer in self.scorers.values())

    @property
    def unsettled(self) -> int:
        """Those of them that no pattern covered."""
        return sum(scorer.unsettled for scorer in self.scorers.values())

    def _place(self, alerts: Sequence[Alert]) -> list[Alert]:
        return self._placer.place(alerts, self.viewpoint.pose)

    def _is_silenced(self, finding: Finding, time: float) -> bool:
        if not self.armed and finding.kind != "camera_tamper":
            return True
        if not self.schedules or self.began is None:
            return False
        return not self.schedules.allows(self.began + time, finding.kind, finding.rule)

    def _inherit(self, earlier: dict[DetectorName, Scorer], counter: LineCounter | None) -> None:
        if self._counter and counter:
            self._counter.inherit(counter)
        for name, scorer in self.scorers.items():
            if name in earlier:
                scorer.inherit(earlier[name])

    def _make_scorers(self) -> None:
        self._counter = LineCounter(self.settings.lines) if self.settings.lines else None
        self.score, self._sway = 0.0, SwayFilter()
        scales, chosen = self.bundle.info.scales if self.bundle else {}, enabled(self.settings)
        # It checks the view even when it is turned off, for health and for pushes.
        self.tamper = self._make("tamper", TamperScorer)
        self.scorers: dict[DetectorName, Scorer] = {"tamper": self.tamper}
        self._plain: list[tuple[DetectorName, Scorer]] = []
        self._learned: list[tuple[DetectorName, Scorer, Scale, float]] = []
        self._tamper_on = "tamper" in chosen
        for name in (one for one in chosen if one != "tamper"):
            kind = DETECTORS[name]
            if not kind.learned:
                self._plain.append((name, self.scorers.setdefault(name, self._make(name, kind))))
            elif scale := scales.get(name):
                scorer = self.scorers[name] = self._make(name, kind)
                self._learned.append((name, scorer, scale, scale.own(SUSTAIN * self.threshold)))

    def _make(self, name: DetectorName, kind: type[AnyScorer]) -> AnyScorer:
        try:
            return kind(self.bundle.arrays.get(name, {}) if self.bundle else {}, self.settings)
        except (LookupError, ValueError) as error:
            raise FORMAT.damaged("this", f"its {name} arrays are unusable ({error})") from None

    def findings(self, observation: Observation) -> list[tuple[DetectorName, Finding]]:
        """Every detector's findings, on the shared scale."""
        tampering = self.tamper.judge(observation, 1.0)
        view_known = self.tamper.view_known or not self._tamper_on
        gain = max(self.threshold, 1.0)  # what is not learned alerts whatever the sensitivity
        found: list[tuple[DetectorName, Finding]] = []
        if tampering and self._tamper_on:
            found += (("tamper", one.scored(one.score * gain)) for one in tampering)
        for name, scorer in self._plain:
            scorer.trusts_bundle = view_known
            for finding in scorer.judge(observation, 1.0):
                found.append((name, finding.scored(finding.score * gain)))
        if not view_known:
            return found
        self._sway.see(observation)
        learned = []
        for name, scorer, scale, floor in self._learned:
            for finding in scorer.judge(observation, floor):
                finding.score = scale.shared(finding.score)
                learned.append((name, finding))
        if not learned:
            return found
        corroborate(learned)
        for name, finding in learned:
            if self._suppressions:
                finding.score /= suppression(self._suppressions, name, finding)
            if finding.score >= SUSTAIN * self.threshold:
                finding.score = self._sway.limit(finding, self.threshold)
        return found + learned

    def _route_of(self, subject: int) -> str | None:
        routes = (scorer.route_of(subject) for scorer in self.scorers.values())
        return next(filter(None, routes), None)


def suppression_key(detector: str, finding: Finding) -> str:
    """Key of the bundle's grid that suppresses this detector and kind."""
    return f"{detector}.{finding.kind}"


def suppression(grids: Arrays, detector: str, finding: Finding) -> float:
    """By how much false marks divide this finding's score."""
    grid = grids.get(suppression_key(detector, finding))
    return 1.0 if grid is None else float(grid[block_of(finding.box)])


def without_ignored(observation: Observation, zones: Zones) -> Observation:
    tables = {name: getattr(observation, name) for name in TABLES}
    placed = {name: table for name, table in tables.items() if "box" in table.dtype.names}
    kept = {name: zones.without_ignored(table) for name, table in placed.items()}
    return dataclasses.replace(observation, **kept)  # type: ignore[arg-type]


def warm_up(bundle: Bundle | None, settings: Detect) -> None:
    """Load or compile the kernels now, not on a live camera. Raises what that bundle would."""
    # The scene is not the bundle's view. So with tamper on the learned detectors would not run,
    # and only with no bundle is it followed as a view.
    trusting = structs.replace(
        settings, detectors=settings.detectors | {"tamper": False}, ignore=()
    )
    pipelines = Pipeline(bundle, settings), Pipeline(bundle, trusting), Pipeline()
    for frame in scene.frames():
        for pipeline in pipelines:
            pipeline.process(*frame)
    texture = texture_of(frame[0])
    locate([texture], np.roll(texture, 12, axis=1), HOME, 1.0)  # as after a nudge
    likeness(*np.zeros((2, ROWS, COLUMNS), np.int8))  # as when a push changes the bundle
    reduce(np.zeros((540, 960), np.uint8))  # large pictures are reduced by a kernel of their own
