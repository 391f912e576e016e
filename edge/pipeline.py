"""Frame in, score and alerts out. No I/O, no clock, no threads."""

import dataclasses
import itertools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple, cast

import numpy as np

from edge.alerts import Alert
from edge.bundle import EXCUSES, FORMAT, Bundle, Scale
from edge.detectors import enabled
from edge.detectors.base import Finding, Scorer
from edge.detectors.tamper import TamperScorer
from edge.fusion import SUSTAIN, Fusion
from edge.recording import TABLES
from edge.settings import Detect
from edge.strings import block_of
from edge.vision.observation import Observation
from edge.vision.observer import RATE, Observer
from edge.zones import Zones

DEFAULTS = Detect()


class Result(NamedTuple):
    score: float  # the highest of any finding; alerts begin at 1 / sensitivity
    alerts: Sequence[Alert] = ()  # those that began or ended on this frame
    observation: Observation | None = None  # on the frames that end a step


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
        self._threshold = 1 / settings.sensitivity
        self._zones, self._zoned = Zones(settings), bool(settings.ignore or settings.areas)
        self._excuses = bundle.arrays.get(EXCUSES, {}) if bundle else {}
        counter = map(str, itertools.count(1))
        self._fusion = Fusion(self._zones, new_id or counter.__next__, self._route_of)
        self._start()

    @classmethod
    def from_bundle(cls, path: Path | str, settings: Detect = DEFAULTS) -> "Pipeline":
        return cls(Bundle.load(path), settings)

    def due(self, seconds: float) -> bool:
        """Whether a frame at this time would be analysed; if not, it need not be fetched."""
        return self._observer.due(seconds, self.rate)

    def process(self, gray: np.ndarray, seconds: float) -> Result:
        """Take a 2-D uint8 frame of any size, at its time in the stream."""
        ended = self.restart() if seconds < self._observer.time else []
        observation = self._observer.observe(gray, seconds, self.rate)
        return Result(self.score, ended) if observation is None else self.judge(observation)

    def judge(self, observation: Observation) -> Result:
        """The part of `process` that follows vision."""
        watched = without_ignored(observation, self._zones) if self.settings.ignore else observation
        self.score, strong = 0.0, []
        for name, finding in self.findings(watched):
            if not self._zoned or self._zones.allows(finding.kind, finding.box):
                self.score = max(self.score, finding.score)
                if finding.score >= SUSTAIN * self._threshold:
                    strong.append((name, finding))
        return Result(
            self.score, self._fusion.update(watched, strong, self._threshold), observation
        )

    def current(self) -> list[Alert]:
        """The open alerts, once for each of their objects, with its box and trail as of now."""
        return self._fusion.current()

    def finish(self) -> list[Alert]:
        """End the alerts that are open."""
        return self._fusion.finish()

    def restart(self, *, same_camera: bool = False) -> list[Alert]:
        """Finish, and forget the stream so far: for another clip, a gap or a new resolution."""
        earlier = self.scorers.get("tamper")
        self._start()
        if same_camera and isinstance(earlier, TamperScorer):
            cast(TamperScorer, self.scorers["tamper"]).inherit(earlier)
        return self.finish()

    @property
    def view_known(self) -> bool:
        return getattr(self.scorers.get("tamper"), "view_known", True)

    @property
    def decisions(self) -> int:
        """Movement strings judged since the last restart."""
        return getattr(self.scorers.get("movement"), "decisions", 0)

    @property
    def unsettled(self) -> int:
        """Those of them that no pattern covered."""
        return getattr(self.scorers.get("movement"), "unsettled", 0)

    def _start(self) -> None:
        self.score = 0.0
        self._observer = Observer()
        self.scorers: dict[str, Scorer] = {}
        self._plain: list[tuple[str, Scorer]] = []
        self._learned: list[tuple[str, Scorer, Scale, float]] = []
        scales = self.bundle.info.scales if self.bundle else {}
        for name, detector in enabled(self.settings).items():
            if not detector.learned:
                self._plain.append((name, self._add(name, detector.scorer)))
            elif scale := scales.get(name):
                floor = scale.own(SUSTAIN * self._threshold)
                self._learned.append((name, self._add(name, detector.scorer), scale, floor))

    def _add(self, name: str, make: Callable[..., Scorer]) -> Scorer:
        arrays = self.bundle.arrays.get(name, {}) if self.bundle else {}
        try:
            self.scorers[name] = make(arrays, self.settings)
        except (LookupError, ValueError) as error:
            raise FORMAT.damaged("this", f"its {name} arrays are unusable ({error})") from None
        return self.scorers[name]

    def findings(self, observation: Observation) -> list[tuple[str, Finding]]:
        """Every detector's findings, on the shared scale."""
        found = []
        for name, scorer in self._plain:
            for finding in scorer.judge(observation, 1.0):
                # These alert whatever the sensitivity.
                found.append((name, finding.scored(finding.score * max(self._threshold, 1.0))))
        if not self.view_known:  # where traffic ordinarily keeps moving is learned too
            return [(name, finding) for name, finding in found if finding.kind != "stopped"]
        for name, scorer, scale, floor in self._learned:
            for finding in scorer.judge(observation, floor):
                score = scale.shared(finding.score)
                if self._excuses and (key := excuse_name(name, finding)) in self._excuses:
                    score /= float(self._excuses[key][block_of(finding.box)])
                found.append((name, finding.scored(score)))
        return found

    def _route_of(self, subject: int) -> str | None:
        route_of = getattr(self.scorers.get("routes"), "route_of", None)
        return route_of(subject) if route_of else None


def excuse_name(detector: str, finding: Finding) -> str:
    """Of the bundle's grid that holds down such findings where they were marked as false alarms."""
    return f"{detector}.{finding.kind}"


def without_ignored(observation: Observation, zones: Zones) -> Observation:
    tables = {name: getattr(observation, name) for name in TABLES}
    placed = {name: table for name, table in tables.items() if "box" in table.dtype.names}
    kept = {name: zones.without_ignored(table) for name, table in placed.items()}
    return dataclasses.replace(observation, **kept)  # type: ignore[arg-type]
