"""Where an object is, for counting: the middle of its box, without the box's jumps.

A box grows over a neighbour for a moment, or shrinks to a sliver as the object leaves the picture.
Its middle then jumps, often along the body, and would cross a line that the object did not.
"""

import math
from dataclasses import dataclass

from edge.detectors.rules.following import COAST_SECONDS, Sighting

SIZE_SECONDS = 1.0  # the time constant with which a new size is believed
MIN_SHOWN = 0.8  # of its area: a box at the picture's edge that has less is cut off by it


@dataclass(slots=True)
class SteadyBox:
    """Points are as in `Sighting`."""

    middle: complex
    size: complex

    def see(self, now: Sighting, seconds: float) -> None:
        """It goes on by its velocity, and is corrected as far as the nearer side of the box says.

        So a box with one side in the expected place moves nothing, whatever the other side does.
        """
        self.middle += now.velocity * min(seconds, COAST_SECONDS)
        shown = now.size.real * now.size.imag >= MIN_SHOWN * self.size.real * self.size.imag
        self.size += min(seconds / SIZE_SECONDS, 1) * (now.size - self.size)
        if shown or not now.at_rim:
            error, slack = now.middle - self.middle, (now.size - self.size) / 2
            self.middle += complex(_beyond(error.real, slack.real), _beyond(error.imag, slack.imag))


def _beyond(error: float, slack: float) -> float:
    return math.copysign(max(abs(error) - abs(slack), 0.0), error)
