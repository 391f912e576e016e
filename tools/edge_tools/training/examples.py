"""Examples: spans and alerts that a person has marked as ordinary (false) or rare (real).

An example with a box is about one object, and one with a kind is about that kind of alert. With
neither, it is about everything in its span.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from edge.alerts.finding import whole_of
from edge.core.boxes import overlaps
from edge.detectors.movement.strings import (
    AGAINST,
    HEADINGS,
    MIN_SPEED,
    MOVING,
    PACES,
    STRAY_PASSES,
    spell,
)
from edge.formats.recording import Recording, Verdict
from edge_tools.training.histories import Histories, centres, speeds
from edge_tools.training.usual import corners, headings

MARKED_OVERLAP = 0.3  # intersection over union with a drawn box, for an object to be marked by it
SAME_BOX = 0.97  # and with an alert's box, which is a copy of its object's box at one step
BRISK_SPREADS = 0.3  # standard deviations: an accepted speed ends up at most so far above the mean


def footage(recordings: Sequence[Recording]) -> list[Recording]:
    """The recordings in which everything is ordinary: unmarked, or marked so as a whole."""
    return [
        one
        for one in recordings
        if not one.verdict or (one.verdict == "ordinary" and not one.box and not one.kind)
    ]


def is_about_view(recording: Recording) -> bool:
    """Whether it is a tamper alert, or a span in which the whole picture is marked ordinary."""
    whole = recording.verdict == "ordinary" and not recording.box and not recording.kind
    return whole or recording.kind == "camera_tamper"


def is_at(example: Recording, box: ArrayLike) -> bool:
    """Whether the example is about the thing that stands in this box."""
    return example.box is None or bool(overlaps(box, example.box) >= MARKED_OVERLAP)


def subjects(
    recordings: Sequence[Recording], verdict: Verdict, *, whole: bool = False
) -> Histories:
    """The steps of what the examples with this verdict are about: parts, or `whole` tracks."""
    return Histories.of(
        [only_marked(one) for one in recordings if one.verdict == verdict], whole=whole
    )


def only_marked(example: Recording) -> Recording:
    """The example without the tracks and parts that it is not about."""
    if example.box is None:
        return example
    parts, tracks = map(list, marked_ids(example))
    steps = [
        replace(
            step,
            parts=step.parts[np.isin(step.parts["id"], parts)],
            tracks=step.tracks[np.isin(step.tracks["id"], tracks)],
        )
        for step in example.observations
    ]
    return replace(example, observations=steps)


def marked_ids(example: Recording) -> tuple[set[int], set[int]]:
    """The ids of the parts, and of the tracks, that the example is about."""
    tables = Histories.of([example]).rows, Histories.of([example], whole=True).rows
    if example.box is None:
        return set(tables[0]["id"].tolist()), set(tables[1]["id"].tolist())
    shares = [overlaps(table["box"], example.box) for table in tables]
    # Others may pass through an alert's box before and after its own object.
    least = SAME_BOX if (np.concatenate(shares) >= SAME_BOX).any() else MARKED_OVERLAP
    parts, tracks = (set(tables[n]["id"][shares[n] >= least].tolist()) for n in range(2))
    for step in example.observations:
        for part in step.parts["id"].tolist():
            row = whole_of(part, step)
            if row is not None and step.tracks["id"][row] in tracks:
                parts.add(part)
    return parts, tracks


def accept(usual: np.ndarray, example: Recording) -> np.ndarray:
    """`usual`, widened along the marked object's path until its speeds and headings are usual.

    A `too_fast` mark changes no heading, and only a `wrong_way` mark, or one with no kind, makes
    it usual to go against the traffic.
    """
    objects = subjects([example], "ordinary").rows
    moving = speeds(objects) >= MIN_SPEED
    if example.kind not in (None, "wrong_way"):
        moving &= (spell(objects, usual)["symbol"].astype(int) - MOVING) // PACES != AGAINST
    objects = objects[moving]
    near = (headings(objects)[:, None] + [-1, 0, 1]) % HEADINGS
    cells = (corners(centres(objects))[0][:, :, None] * HEADINGS + near[:, None, :]).reshape(-1, 12)
    widened = usual.copy()
    flat = widened.reshape(-1)
    if example.kind != "too_fast":
        flat["traffic"][cells] = np.maximum(flat["traffic"][cells], 1)
        enough = 4 * STRAY_PASSES * np.sqrt(flat["traffic"][cells].max(axis=1, keepdims=True))
        np.maximum.at(flat["passes"], cells, enough)
    paces = np.log(speeds(objects))[:, None] - BRISK_SPREADS * flat["spread"][cells]
    np.maximum.at(flat["pace"], cells, paces)
    return widened
