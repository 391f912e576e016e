"""What the detectors find in footage that they were not fitted on, kept small for the forecast."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from msgspec import UNSET, structs

from edge.alerts.finding import Finding, corroborate
from edge.alerts.fusion import SUSTAIN
from edge.alerts.zones import Zones
from edge.config.detect import Detect, DetectorName
from edge.formats.bundle import SUPPRESSIONS, Bundle
from edge.formats.forecast import MIN_THRESHOLD
from edge.formats.recording import Recording
from edge.pipeline import Pipeline, suppression, without_ignored
from edge.vision.observation import Observation
from edge_tools.training.calibration import HeldOut

LOWEST_SCORE = SUSTAIN * MIN_THRESHOLD  # a weaker finding counts at no threshold
# Rules report what the operator asked for, and tampering shows only in an unbroken stream.
NOT_FORECAST: tuple[DetectorName, ...] = ("rules", "tamper")

Findings = list[tuple[DetectorName, Finding]]  # on the shared scale


class Judged(NamedTuple):
    """One recording."""

    start: float
    seconds: float
    steps: list[tuple[Observation, Findings]]  # only those with findings


def by_folds(
    recordings: Sequence[Recording],
    held_out: Mapping[DetectorName, list[HeldOut]],
    bundle: Bundle,
    settings: Detect,
) -> list[Judged]:
    """The bundle's own footage, as cross-validation judged it."""
    zones, grids = Zones(settings), bundle.arrays.get(SUPPRESSIONS, {})
    found: dict[int, dict[float, Findings]] = defaultdict(lambda: defaultdict(list))
    for name, scored in held_out.items():
        for one in (one for one in scored if zones.allows(one.finding.kind, one.finding.box)):
            found[one.recording][one.time].append((name, replace(one.finding)))
    for findings in (findings for steps in found.values() for findings in steps.values()):
        corroborate(findings)
        for name, finding in findings:
            finding.score /= suppression(grids, name, finding)
    return [
        _judged(
            one, [(step, found[n][step.time]) for step in one.observations if step.time in found[n]]
        )
        for n, one in enumerate(recordings)
    ]


def by_bundle(recordings: Iterable[Recording], bundle: Bundle, settings: Detect) -> list[Judged]:
    """Other footage, as the camera would judge it."""
    detectors = settings.detectors | dict.fromkeys(NOT_FORECAST, False)
    plain = structs.replace(
        settings, sensitivity=1.0, alerts_per_day=UNSET, detectors=detectors, rules={}
    )
    zones, judged = Zones(settings), []
    for recording in (one for one in recordings if one.observations):
        pipeline, steps = Pipeline(bundle, plain), []
        for step in recording.observations:
            step = without_ignored(step, zones) if settings.ignore else step
            if findings := [
                (name, one)
                for name, one in pipeline.findings(step)
                if one.score >= LOWEST_SCORE and zones.allows(one.kind, one.box)
            ]:
                small = Observation(step.time, step.aspect, step.parts.copy(), step.tracks.copy())
                steps.append((small, findings))
        judged.append(_judged(recording, steps))
    return judged


def _judged(recording: Recording, steps: list[tuple[Observation, Findings]]) -> Judged:
    return Judged(recording.observations[0].time, recording.seconds, steps)
