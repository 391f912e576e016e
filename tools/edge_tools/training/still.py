"""Learns where traffic keeps moving, and where things ordinarily stop, are left or are taken."""

from collections.abc import Callable, Sequence

import numpy as np

from edge.boxes import overlaps
from edge.detectors.base import Arrays
from edge.detectors.still import GRID, PLACE, UPRIGHT, cells, is_object, sizes
from edge.recording import Recording
from edge.vision.observation import STEP_SECONDS
from edge_tools.training.tracks import Tracks, speeds

STEADY = 0.5  # of an object's steadiness, for it to be traffic and not foliage
HALT_SECONDS = (3.0, 6.0)  # ages at which a halt is noted; later its region may be a whole queue
ALONE_SECONDS = 3.0  # after which a thing counts as left or taken
APART_SECONDS = 10.0  # between two times that something stands at one place
LEAST_TIMES = 2  # once may be an incident
LEAST_SHARE = 0.01  # of what passes that must stop too: days of footage hold many incidents

Test = Callable[[np.void, float], bool]


def fit(recordings: Sequence[Recording]) -> Arrays:
    ordinary = [one for one in recordings if one.verdict is None]
    places = _traffic(ordinary)
    enough = np.maximum(LEAST_TIMES, LEAST_SHARE * places["passes"])
    places["halts"] = _times(ordinary, _halts) >= enough
    places["changes"] = _times(ordinary, _changes) >= enough
    for lesson in (one for one in recordings if one.verdict == "ordinary"):
        accepted = _times([lesson], lambda row, _: _marked(row, lesson)) > 0  # noqa: B023
        places["halts"] |= accepted
        places["changes"] |= accepted
    return {"places": places}


def _halts(row: np.void, aspect: float) -> bool:
    width, height = sizes(row["box"], aspect)
    young = HALT_SECONDS[0] <= row["age"] <= HALT_SECONDS[1]
    return bool(young and row["tracked"] and not row["gone"] and height < 2 * UPRIGHT * width)


def _changes(row: np.void, aspect: float) -> bool:
    return row["alone"] >= ALONE_SECONDS and is_object(row, aspect)


def _marked(row: np.void, lesson: Recording) -> bool:
    there = lesson.box is None or overlaps(row["box"], lesson.box) > 0
    return bool(there and row["age"] >= HALT_SECONDS[0])


def _times(recordings: Sequence[Recording], counts: Test) -> np.ndarray:
    """For each cell, on how many separate occasions a still region of this sort had its middle there."""
    times = np.zeros((GRID, GRID), int)
    for recording in recordings:
        last = np.full(times.shape, -np.inf)
        for step in recording.observations[::3]:  # the table is repeated between looks
            for row in step.stills:
                if counts(row, step.aspect):
                    under = cells(row["box"], 0.5)
                    # One that is older than the recording was counted in the one before.
                    fresh = row["age"] <= step.time - recording.observations[0].time + 1
                    times[under] += (step.time - last[under] > APART_SECONDS) & (
                        fresh or bool(recording.verdict)
                    )
                    last[under] = step.time
    return times


def _traffic(recordings: Sequence[Recording]) -> np.ndarray:
    """A step counts as the share of its own length that the object moves, so a pass counts as 1."""
    places = np.zeros((GRID, GRID), PLACE)
    objects = Tracks.of(recordings).objects
    objects = objects[(objects["steadiness"] >= STEADY) & (speeds(objects) > 0)]
    if not len(objects):
        return places
    size = sizes(objects["box"], recordings[0].observations[0].aspect)
    heading = objects["velocity"] / speeds(objects)[:, None]
    passes = speeds(objects) * STEP_SECONDS / (size * abs(heading)).sum(axis=1)
    values = np.column_stack([np.ones(len(objects)), np.log(size), heading]) * passes[:, None]
    sums = _painted(objects["box"], values)
    means = sums / np.maximum(sums[..., :1], 1e-3)
    places["passes"], places["size"], places["flow"] = (
        sums[..., 0],
        np.exp(means[..., 1:3]),
        means[..., 3:],
    )
    return places


def _painted(boxes: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each cell, the sum of the values of the boxes over its middle."""
    left, top, right, bottom = np.rint(boxes * GRID).astype(int).clip(0, GRID).T
    marks = np.zeros((GRID + 1, GRID + 1, values.shape[1]))
    for rows, columns, sign in (
        (top, left, 1),
        (top, right, -1),
        (bottom, left, -1),
        (bottom, right, 1),
    ):
        np.add.at(marks, (rows, columns), sign * values)
    return marks.cumsum(axis=0).cumsum(axis=1)[:GRID, :GRID]
