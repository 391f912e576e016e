"""Cuts each object's movement into strides, the units that the operator's rules count.

A step is a fixed time, so the steps of a turn depend on its speed. A stride is a fixed distance,
so a slow turn and a quick one spell the same.
"""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from edge.detectors.rules.following import STRIDE, Sighting
from edge.detectors.rules.swaps import SwapDetector

STILL_SECONDS = 1.0  # make one still stride
GROWTH = 0.2  # the change of size, as a logarithm, that makes one approach or retreat
MIN_GROWTH = 1 / 16  # a second: as much comes from swinging limbs, so only the excess counts


class Stride(NamedTuple):
    """`move` is "travel", "still", "approach", "retreat" or "cross"; "any" is a change of area."""

    move: str
    areas: int  # a bit for each area that it ends in
    heading: float = 0.0  # of travel: degrees clockwise from the picture's right
    crossed: tuple[str, str] | None = None  # a line's name and a direction
    swapped: bool = False  # since the last one, the track may have passed to another object


@dataclass(slots=True)
class Pacer:
    """Adds up one object's steps."""

    areas: int | None = None  # at the last step; None until the object has really moved
    travel: complex = 0j
    grown: float = 0.0
    rested: float = 0.0
    swaps: SwapDetector = field(default_factory=SwapDetector)

    def step(self, now: Sighting, areas: int, seconds: float) -> list[Stride]:
        """The strides that this step completes."""
        if self.swaps.see(now, seconds):
            self.travel = 0j
        strides = self._moves(now, areas, seconds)
        if self.areas is not None:
            if not strides and areas != self.areas:
                strides.append(Stride("any", areas))
            self.areas = areas
        return strides

    def _moves(self, now: Sighting, areas: int, seconds: float) -> list[Stride]:
        if now.resting:
            before, self.rested = self.rested, self.rested + seconds
            complete = self.rested // STILL_SECONDS > before // STILL_SECONDS
            return [Stride("still", areas)] if complete else []
        strides = []
        self.rested = 0.0
        self.travel += now.velocity * seconds
        self.grown += math.copysign(max(abs(now.growth) - MIN_GROWTH, 0), now.growth) * seconds
        if abs(self.travel) >= STRIDE:
            heading = math.degrees(math.atan2(self.travel.imag, self.travel.real))
            strides.append(Stride("travel", areas, heading, swapped=self.swaps.stride(self.travel)))
            self.travel = 0j
        if abs(self.grown) >= GROWTH:
            strides.append(Stride("approach" if self.grown > 0 else "retreat", areas))
            self.grown = 0.0
        return strides
