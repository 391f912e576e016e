"""Setting a detector's threshold, with no labels, from footage that it was not fitted on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from edge.bundle import Scale
from edge.detectors import DETECTORS
from edge.detectors.base import Finding
from edge.recording import Recording
from edge.settings import Detect
from edge_tools.training.fitters import LEARNERS

FOLDS = 3
TURNS = 4  # at most: long footage goes round the folds so often, so that each has day and night
TURN_SECONDS = 600.0
TAIL = (
    1.5  # the limit lies so many times further above the 90th percentile than that above the median
)
MARGIN = 1.1  # and this far, from the typical score, beyond the oddest ordinary thing
LEAST_SPAN = 1e-3


@dataclass(frozen=True)
class Sighting:
    """A finding in held-out footage."""

    recording: int  # its index
    time: float
    finding: Finding


def held_out(name: str, recordings: Sequence[Recording], settings: Detect) -> list[Sighting]:
    """The top finding at each step of the unmarked footage, by a model fitted without that step."""
    pieces = list(_pieces(recordings))
    lessons = [one for one in recordings if one.verdict]
    sightings = []
    for fold in range(FOLDS):
        if not (rest := [piece for other, _, piece in pieces if other != fold]):
            continue
        arrays = LEARNERS[name].fit(rest + lessons)
        for index, piece in ((i, piece) for other, i, piece in pieces if other == fold):
            scorer = DETECTORS[name].scorer(arrays, settings)
            for step in piece.observations:
                found = scorer.judge(step, np.inf)
                sightings += [Sighting(index, step.time, finding) for finding in found]
    return sightings


def _pieces(recordings: Sequence[Recording]) -> Iterator[tuple[int, int, Recording]]:
    """The unmarked recordings cut into long stretches: fold, index of the recording, stretch."""
    plain = [(index, one) for index, one in enumerate(recordings) if not one.verdict]
    total = sum(len(one.observations) for _, one in plain)
    turns = min(int(sum(one.seconds for _, one in plain) / TURN_SECONDS) + 1, TURNS)
    before = 0
    for index, one in plain:
        stretch = (before + np.arange(len(one.observations))) * FOLDS * turns // total
        before += len(stretch)
        for number, first, count in zip(
            *np.unique(stretch, return_index=True, return_counts=True), strict=True
        ):
            steps = one.observations[first : first + count]
            yield number % FOLDS, index, replace(one, observations=steps)


def scale_of(sightings: Sequence[Sighting], least_limit: float) -> Scale:
    scores = np.array([one.finding.score for one in sightings] or [0.0])
    typical, high = np.quantile(scores, [0.5, 0.9]).tolist()
    limit = max(high + TAIL * (high - typical), least_limit, typical + LEAST_SPAN)
    return Scale(typical, limit)
