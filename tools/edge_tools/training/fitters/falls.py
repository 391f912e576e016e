"""Learns where people ordinarily lie."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.ndimage import binary_dilation
from scipy.spatial import KDTree

from edge.core.boxes import Box
from edge.detectors.falls import feet, is_lying, standing
from edge.detectors.still.places import GRID, cells, one_way, sizes
from edge.formats.bundle import Arrays
from edge.formats.recording import Recording
from edge_tools.training.base import Fitter
from edge_tools.training.examples import footage
from edge_tools.training.fitters.still import traffic

EVERY = 5  # steps: one a second is plenty
MIN_SECONDS = 10.0  # for which a body must have lain; less is a stumble, or a change of light
NEIGHBOURS = 25  # upright people nearest to a place, whose median height is the stature there
STATURES = (0.7, 1.0, 1.3)  # times that: children, and the part of a sleeper that a blanket shows
MARGIN = 1  # cells round a body, as nobody lies twice in exactly one place


def fit(recordings: Sequence[Recording]) -> Arrays:
    lying = np.zeros((GRID, GRID), bool)
    ordinary = footage(recordings)
    if bodies := list(_bodies(ordinary)):
        lanes = one_way(traffic(ordinary))
        for box in bodies:  # part of a queue of cars may fit a body too
            lying[cells(box)] |= not lanes[cells(box)].any()
    lying = binary_dilation(lying, np.ones((3, 3)), MARGIN)
    for verdict in ("rare", "ordinary"):
        for one in recordings:
            if (one.verdict, one.kind) == (verdict, "person_down"):
                for box in [one.box] if one.box else _bodies([one]):
                    lying[cells(box)] = verdict == "ordinary"
    return {"lying": lying}


def _bodies(recordings: Sequence[Recording]) -> Iterator[Box]:
    """The static regions that fit a lying person.

    It does not ask that they were seen to lie down: long footage is sampled by the minute, which
    keeps some of a night's sleep and seldom its beginning.
    """
    steps = [step for one in recordings for step in one.observations[::EVERY]]
    people = [
        (*feet(one["box"], step.aspect), sizes(one["box"], step.aspect)[1])
        for step in steps
        for one in standing(step.tracks, step.aspect)
    ]
    if not people:
        return
    places, heights = KDTree(np.array(people)[:, :2]), np.array(people)[:, 2]
    resting = {
        (tuple(row["box"].tolist()), step.aspect)
        for step in steps
        for row in step.static_regions
        if row["age"] >= MIN_SECONDS and not (row["gone"] or row["tracked"] or row["carried"])
    }
    for box, aspect in resting:
        nearest = places.query(feet(box, aspect), min(NEIGHBOURS, len(heights)))[1]
        if any(is_lying(box, aspect, share * np.median(heights[nearest])) for share in STATURES):
            yield box


FITTER = Fitter(fit, ("person_down",))
