"""What every detector takes and gives."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from typing import ClassVar, Self

import numpy as np

from edge.alerts.finding import Finding
from edge.config.detect import Detect
from edge.formats.bundle import Arrays
from edge.vision.observation import Observation


class Scorer(ABC):
    """Judges one stream. A detector's module names its own as `SCORER`."""

    # A learned detector needs its arrays, is calibrated, follows `sensitivity`, and is silent in
    # a view that is not the bundle's. Any other reports only what should alert.
    learned: ClassVar[bool] = True

    trusts_bundle = True  # false while the picture is not of the view that it was trained on
    timed: Collection[str] = ()  # the rules whose alerts stay open through a break
    decisions = 0  # movement strings judged
    unsettled = 0  # those of them that the automaton left to the network

    @abstractmethod
    def __init__(self, arrays: Arrays, settings: Detect) -> None:
        """`arrays` is empty with no bundle."""

    @abstractmethod
    def judge(self, observation: Observation, floor: float) -> list[Finding]:
        """The findings that score `floor` or more, and the highest one whatever its score.

        Those of a learned detector are new each time, as the pipeline rescales them in place.
        """

    def route_of(self, subject: int) -> str | None:
        """The name of the route that this object has kept to, if known."""
        return None

    def inherit(self, earlier: Self) -> None:
        """Take over what outlasts a break in the stream, a new bundle or new settings."""
        return None


def checked(arrays: Arrays, layout: Mapping[str, tuple]) -> list[np.ndarray]:
    """The arrays that `layout` names, if each has its type and shape: kernels check no bounds."""
    for name, (kind, shape) in layout.items():
        if (arrays[name].dtype, arrays[name].shape) != (kind, shape):
            raise ValueError(f"{name} has the wrong type or shape")
    return [np.require(arrays[name], requirements=["C", "W"]) for name in layout]
