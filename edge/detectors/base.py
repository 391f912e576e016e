"""What every detector takes and gives."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from edge.alerts import Box, Kind
from edge.vision.observation import Observation

Arrays = Mapping[str, np.ndarray]  # what one detector learned


@dataclass(slots=True)
class Finding:
    """One detector's evidence about one thing at one step, repeated for as long as it holds."""

    kind: Kind
    score: float  # on the detector's own scale; higher is odder
    box: Box
    reason: str  # a clause in lower case with no full stop: "moving up where traffic moves down"
    start: float  # when the thing began to do this
    subject: int | None = None  # the object's id, where it is a followed object
    rule: str | None = None

    def scored(self, score: float) -> "Finding":
        return Finding(self.kind, score, self.box, self.reason, self.start, self.subject, self.rule)


class Scorer(Protocol):
    """Made as `Scorer(arrays, settings)` for one stream; `arrays` is empty with no bundle."""

    def judge(self, observation: Observation, floor: float) -> list[Finding]:
        """The findings that score `floor` or more, and the highest one whatever its score."""


def checked(arrays: Arrays, layout: Mapping[str, tuple]) -> list[np.ndarray]:
    """The arrays that `layout` names, if each has its type and shape: kernels check no bounds."""
    for name, (kind, shape) in layout.items():
        if (arrays[name].dtype, arrays[name].shape) != (kind, shape):
            raise ValueError(f"{name} has the wrong type or shape")
    return [np.require(arrays[name], requirements=["C", "W"]) for name in layout]


def notable(scores: np.ndarray, floor: float) -> list[int]:
    """The rows that `judge` must report."""
    if not len(scores):
        return []
    highest = int(scores.argmax())
    return np.flatnonzero(scores >= floor).tolist() if scores[highest] >= floor else [highest]
