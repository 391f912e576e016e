"""Brings recordings of one view in several shapes, such as a main and a sub-stream, to one."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from edge.formats.recording import Recording
from edge.vision.observation import Observation
from edge.vision.reducing import is_same_shape


def in_one_shape(recordings: Sequence[Recording]) -> list[Recording]:
    """The recordings, as if all had been filmed in the median shape."""
    aspects = [step.aspect for one in recordings for step in one.observations]
    aspect = float(np.quantile(aspects, 0.5, method="lower"))
    return [reshaped(one, aspect) for one in recordings]


def reshaped(recording: Recording, aspect: float) -> Recording:
    steps = [_stretched(step, aspect) for step in recording.observations]
    if (view := recording.view) is not None:
        height, width = view.shape[:2]
        if not is_same_shape(height / width, aspect):
            view = cv2.resize(view, (width, round(width * aspect)))
    return replace(recording, observations=steps, view=view)


def _stretched(step: Observation, aspect: float) -> Observation:
    """Boxes are fractions of each side, so only velocities, which are in widths, change."""
    if is_same_shape(step.aspect, aspect):
        return step
    parts, tracks = step.parts.copy(), step.tracks.copy()
    for table in (parts, tracks):
        table["velocity"][:, 1] *= aspect / step.aspect
    return replace(step, aspect=aspect, parts=parts, tracks=tracks)
