"""Makes a bundle report an event that it scores too low, if ordinary footage scores lower still.

It uses the grids of `suppressions`, with divisors under 1. They cover one detector and one kind,
and only the blocks around the event's object.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from edge.alerts.finding import Finding
from edge.config.detect import Detect, DetectorName
from edge.detectors.movement.strings import GRID, block_of
from edge.formats.bundle import SUPPRESSIONS, Bundle
from edge.formats.forecast import MIN_THRESHOLD
from edge.formats.recording import Recording
from edge.pipeline import suppression_key
from edge_tools.training.calibration import HeldOut
from edge_tools.training.replay import findings_about, strongest
from edge_tools.training.suppressions import around, with_grids

MARGIN = 1.2  # the event ends up this far over the threshold, so that the next one is caught too
CLEARANCE = 1.1  # but the threshold stays this many times the highest ordinary score there


def with_boost(
    bundle: Bundle,
    event: Recording,
    ordinary: Mapping[DetectorName, Sequence[HeldOut]],  # on the shared scale
    settings: Detect,
) -> Bundle | None:
    """The bundle made to report the example's oddest object.

    None if it reports the example already, or if no object in it stands out.
    """
    if strongest(bundle, event, settings):
        return None
    found: dict[DetectorName, list[Finding]] = defaultdict(list)
    for detector, finding in findings_about(bundle, event, settings):
        if detector in ordinary:
            found[detector].append(finding)
    tops = {detector: max(own, key=lambda one: one.score) for detector, own in found.items()}
    for detector, top in sorted(tops.items(), key=lambda pair: -pair[1].score):
        area = np.zeros((GRID, GRID), bool)
        for one in found[detector]:
            if (one.subject, one.kind) == (top.subject, top.kind) and 2 * one.score >= top.score:
                around(area, one.box)[:] = True
        rivals = _never_alerting(ordinary[detector], 1 / settings.sensitivity)
        there = [one.score for one in rivals if one.kind == top.kind and area[block_of(one.box)]]
        lowest = CLEARANCE * max([MIN_THRESHOLD, *there])
        if top.score <= lowest:
            continue
        key = suppression_key(detector, top)
        grid = np.array(bundle.arrays.get(SUPPRESSIONS, {}).get(key, np.ones((GRID, GRID))))
        grid[area] *= max(top.score / MARGIN, lowest) * settings.sensitivity
        if strongest(boosted := with_grids(bundle, {key: grid}), event, settings):
            return boosted
    return None


def _never_alerting(scored: Sequence[HeldOut], threshold: float) -> list[Finding]:
    """The findings about objects that raise no alert as it is."""
    loud = {(o.recording, o.finding.subject) for o in scored if o.finding.score >= threshold}
    return [one.finding for one in scored if (one.recording, one.finding.subject) not in loud]
