"""Runs a bundle over an example, to see what it finds about the marked object."""

from typing import get_args

from msgspec import UNSET, structs

from edge.alerts.finding import Finding
from edge.alerts.fusion import CROWD, STANDING
from edge.config.detect import Detect, DetectorName
from edge.core.boxes import Box, touch
from edge.core.kinds import Kind
from edge.formats.bundle import Bundle
from edge.formats.forecast import alert_threshold
from edge.formats.recording import Recording
from edge.pipeline import LASTING, Pipeline
from edge_tools.training.examples import is_at, marked_ids

KINDS: tuple[Kind, ...] = get_args(Kind)  # the most specific first
SHORTEST_WAIT = 3.0  # seconds; the device that kept an example may have waited less than we do


def reported(bundle: Bundle, example: Recording, settings: Detect) -> set[Kind]:
    """The kinds of alert that the bundle would raise about the example's object."""
    return {one.kind for _, one in findings_about(bundle, example, settings) if one.score >= 1}


def strongest(bundle: Bundle, example: Recording, settings: Detect) -> Finding | None:
    """The highest finding about the example that would raise an alert with these settings."""
    threshold = alert_threshold(settings, bundle.info.forecast)
    alerting = (
        finding
        for _, finding in findings_about(bundle, example, settings)
        if finding.score >= (1 if finding.kind in LASTING else threshold)
    )
    return max(alerting, key=lambda finding: finding.score, default=None)


def findings_about(
    bundle: Bundle | None, example: Recording, settings: Detect
) -> list[tuple[DetectorName, Finding]]:
    """Each detector's findings about the example's object, at the default sensitivity.

    If the marked alert is about a crowd that does the same thing, the crowd is its object.
    """
    pipeline, (parts, tracks) = (
        Pipeline(bundle, _for_replay(settings, example)),
        marked_ids(example),
    )
    marked = tracks | {-part for part in parts}  # as `Finding.subject` has them
    found, crowd = [], False
    for step in example.observations:
        now = pipeline.findings(step)
        found += now
        if parts.intersection(step.parts["id"].tolist()):
            alike = [one for _, one in now if one.kind == example.kind and one.score >= 1]
            crowd |= _separate([one.box for one in alike if one.subject not in marked]) >= CROWD - 1

    def concerns(finding: Finding) -> bool:
        if example.kind and _family(finding.kind) != _family(example.kind):
            return False
        if finding.subject is None:
            return is_at(example, finding.box)
        return finding.subject in marked or (crowd and finding.kind == example.kind)

    return [(detector, one) for detector, one in found if concerns(one)]


def _family(kind: Kind) -> Kind | None:
    """The learned detectors' kinds merge into one alert, and are one family."""
    return kind if kind in LASTING else None


def _separate(boxes: list[Box]) -> int:
    """How many things these are, as boxes that touch may be parts of one."""
    return sum(not any(touch(box, other) for other in boxes[:n]) for n, box in enumerate(boxes))


def _for_replay(settings: Detect, example: Recording) -> Detect:
    """Tamper is off unless the mark is about it: a night example would be of an unknown view."""
    tamper = example.kind == "camera_tamper"
    return structs.replace(
        settings,
        sensitivity=1.0,
        alerts_per_day=UNSET,
        still_seconds=SHORTEST_WAIT if example.kind in STANDING else settings.still_seconds,
        detectors=settings.detectors | {"tamper": tamper},
        areas=(),
        rules={},
    )
