"""Tells a real reversal from an identity switch, in which a track passes to another object.

That happens where traffic passes a queue, and where one car enters the picture as another leaves.
The track then seems to turn back, but not as one object would.
"""

import operator
from dataclasses import dataclass

from edge.detectors.rules.following import Sighting, dot

# Both are in sizes of the object, the diagonal of its box.
MAX_JOLT = 0.75  # a second: the change of velocity in one step, about twice what a walker manages
MAX_JUMP = 0.25  # by which a side of the box may miss the place that its velocity predicted
REVERSAL = -0.5  # the cosine of the turn between two strides: 120 degrees


@dataclass(slots=True)
class SwapDetector:
    """For one object."""

    last: Sighting | None = None
    heading: complex = 0j  # of the last stride
    jumped: bool = False  # these two are since the last stride
    bounced: bool = False

    def see(self, now: Sighting, seconds: float) -> bool:
        """Whether it has bounced at this step: reversed with no time to slow down."""
        last, self.last, size = self.last or now, now, abs(now.size)
        if not self.jumped:
            left, top, right, bottom = map(operator.sub, last.after(seconds).box, now.box)
            across, down = max(abs(left), abs(right)), max(abs(top), abs(bottom)) * now.aspect
            self.jumped = max(across, down) > MAX_JUMP * size
        jolted = abs(now.velocity - last.velocity) > MAX_JOLT * size
        bounced = jolted and dot(now.velocity, last.velocity) < 0
        self.bounced |= bounced
        return bounced

    def stride(self, travel: complex) -> bool:
        """Whether this stride may be another object's than the one before."""
        heading = travel / abs(travel)
        swapped = self.bounced or (self.jumped and dot(heading, self.heading) < REVERSAL)
        self.heading, self.jumped, self.bounced = heading, False, False
        return swapped
