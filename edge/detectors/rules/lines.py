"""Finds the crossings of the operator's lines."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from edge.config.detect import Line
from edge.core.kinds import Label
from edge.detectors.rules.following import Followed, Follower
from edge.detectors.rules.steadying import SteadyBox
from edge.vision.observation import Observation

# Distances are shares of the shorter side of an object's box. The box of somebody who stands on a
# line wobbles, and jumps when a passer-by joins it, but neither lasts, nor shows in its velocity.
CLEARANCE, DWELL_SECONDS = 0.05, 0.9  # so far past the line for so long is a crossing
BRISK_SPEED, BRISK_CLEARANCE = 0.7, 0.15  # what goes across so fast, a second, need not dwell
MIN_APPROACH = 0.45  # that its velocity must have carried it towards the other side


class Crossing(NamedTuple):
    line: str
    direction: str
    label: Label | None


@dataclass(slots=True)
class _Passage:
    """One object and one line. A point's real part is along the line, from 0 to its length."""

    side: int  # the sign of the imaginary part, when it was last clear of the line
    point: complex
    travel: complex  # the object's, at the last step
    approach: float = 0.0  # towards the other side, since it was furthest from there
    dwell: float = 0.0  # seconds for which it has been clear on the other side
    through: bool = False  # it last changed sides between the line's ends, not round one


@dataclass(slots=True)
class Sides:
    """Which side of each line one object is on."""

    passages: dict[Line, _Passage] = field(default_factory=dict)
    waiting: dict[str, str] = field(default_factory=dict)  # line -> direction, until it is proven
    box: SteadyBox | None = None

    def crossed(
        self, one: Followed, lines: Sequence[Line], seconds: float
    ) -> list[tuple[str, str]]:
        """The name and direction of each line that it has now crossed."""
        if not lines:
            self.box = SteadyBox(one.last.middle, one.last.size)
            return []
        if self.box:
            self.box.see(one.last, one.interval)
            origin = self.box
        else:
            origin, self.box = (SteadyBox(at.middle, at.size) for at in (one.first, one.last))
        for line in lines:
            if line not in self.passages:
                start, _ = _relative(origin, one.last.aspect, line)
                travel = one.travel - (self.box.middle - origin.middle)
                self.passages[line] = _Passage(1 if start.imag > 0 else -1, start, travel)
            direction = _advance(self.passages[line], one, self.box, line, seconds)
            # To and fro before it is proven cancels out.
            if direction and not self.waiting.pop(line.name, None):
                self.waiting[line.name] = direction
        if not (one.proven and self.waiting):
            return []
        crossed, self.waiting = list(self.waiting.items()), {}
        return crossed


class LineCounter:
    """Gives each step's crossings. It runs whatever the schedules and `detectors` say."""

    def __init__(self, lines: Sequence[Line]) -> None:
        self._lines, self._follower = lines, Follower(Sides)

    def inherit(self, earlier: "LineCounter") -> None:
        self._follower = earlier._follower
        for one in self._follower.objects.values():
            forget_other_lines(one.state, self._lines)

    def crossings(self, observation: Observation) -> list[Crossing]:
        self._follower.update(observation)
        return [
            Crossing(line, direction, one.label)
            for one in self._follower.objects.values()
            if not one.unseen
            for line, direction in one.state.crossed(one, self._lines, self._follower.step)
        ]


def forget_other_lines(sides: Sides, lines: Sequence[Line]) -> None:
    sides.passages = {line: one for line, one in sides.passages.items() if line in lines}
    kept = {line.name for line in sides.passages}
    sides.waiting = {name: way for name, way in sides.waiting.items() if name in kept}


def _relative(box: SteadyBox, aspect: float, line: Line) -> tuple[complex, complex]:
    """The object's point in the line's own axes, and the line as a vector in the picture."""
    start, end = (complex(x, y * aspect) for x, y in line.points)
    point = box.middle + (box.size.imag / 2 * 1j if line.feet else 0)
    return (point - start) * abs(end - start) / (end - start), end - start


def _advance(
    passage: _Passage, one: Followed, box: SteadyBox, line: Line, seconds: float
) -> str | None:
    """The direction, if this step completes a crossing."""
    (point, vector), size = _relative(box, one.last.aspect, line), min(box.size.real, box.size.imag)
    before, moved = passage.point, (one.travel - passage.travel) * abs(vector) / vector
    passage.point, passage.travel = point, one.travel
    passage.approach = max(passage.approach - passage.side * moved.imag, 0.0)
    if (before.imag > 0) != (point.imag > 0):
        met = before + (point - before) * before.imag / (before.imag - point.imag)
        passage.through = 0 <= met.real <= abs(vector)
    past = -passage.side * point.imag
    passage.dwell = passage.dwell + seconds if past > CLEARANCE * size else 0.0
    brisk = -passage.side * moved.imag > BRISK_SPEED * size * seconds
    if passage.dwell < DWELL_SECONDS and not (brisk and past > BRISK_CLEARANCE * size):
        return None
    if passage.through and passage.approach < MIN_APPROACH * size:
        return None
    passage.side, passage.approach, passage.dwell = -passage.side, 0.0, 0.0
    if not passage.through:
        return None
    way, directions = vector * 1j * passage.side, line.directions
    return directions[(way.real if "left" in directions else way.imag) > 0]
