"""Follows objects through short occlusions and changes of id, for rules and for counts."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, TypeVar

from edge.core.boxes import Box
from edge.core.kinds import LABELS, Label
from edge.vision.observation import BREAK_SECONDS, STEP_SECONDS, Observation

HIDDEN_SECONDS = 6.0  # longer than the tracker waits for a hidden object
RIM = 0.02  # of the picture: a box this near its edge is coming in or going out
STRIDE = 0.04  # picture widths: several times the wobble of a walker
UNLABELLED_TRAVEL = 2 * STRIDE  # a bough in a gale can swing a stride, but is given no label
STILL_SPEED = 0.006  # picture widths a second; a distant walker is twice as fast
SWAY = 0.1  # of its own height a second, by which a large figure that stands may seem to move
COAST_SECONDS = 1.0  # for which an object that is not seen is taken to keep its velocity
HANDOVER_REACH = 0.6  # of a lost object's size: a new track this near may be the same object
HANDOVER_RATIO = 2.0  # by which their heights may differ

State = TypeVar("State")


def dot(first: complex, second: complex) -> float:
    return (first * second.conjugate()).real


class Sighting(NamedTuple):
    """An object at one step. Points are `across + down * 1j`, in picture widths."""

    id: int
    box: Box
    velocity: complex  # a second
    growth: float
    aspect: float  # of the picture

    @property
    def size(self) -> complex:
        left, top, right, bottom = self.box
        return complex(right - left, (bottom - top) * self.aspect)

    @property
    def middle(self) -> complex:
        return complex(self.box[0], self.box[1] * self.aspect) + self.size / 2

    @property
    def resting(self) -> bool:
        return abs(self.velocity) < max(STILL_SPEED, SWAY * (self.box[3] - self.box[1]))

    @property
    def at_rim(self) -> bool:
        return min(self.box) < RIM or max(self.box) > 1 - RIM

    def after(self, seconds: float) -> "Sighting":
        """Where its velocity takes it, or where it came from."""
        shift = self.velocity * max(min(seconds, COAST_SECONDS), -COAST_SECONDS)
        x, y, (left, top, right, bottom) = shift.real, shift.imag / self.aspect, self.box
        return self._replace(box=(left + x, top + y, right + x, bottom + y))


@dataclass(slots=True)
class Followed(Generic[State]):
    """One real object, under however many ids."""

    first: Sighting  # where it began, which is before the tracker reported it
    last: Sighting
    state: State  # the caller's
    unseen: float = 0.0  # seconds of watching since `last`
    interval: float = 0.0  # and between `last` and the sighting before
    proven: bool = False  # it has come further than leaves and ripples sway
    travel: complex = 0j  # the sum of its velocities, which a box that jumps does not change
    votes: Counter[Label] = field(default_factory=Counter)

    @property
    def label(self) -> Label | None:
        """What it has most often been called."""
        return self.votes.most_common(1)[0][0] if self.votes else None

    @property
    def has_left(self) -> bool:
        """Whether it was last seen on its way out of the picture."""
        return bool(self.unseen) and self.last.at_rim and not self.last.resting

    def see(self, now: Sighting, label: Label | None, seconds: float) -> None:
        self.last, self.interval, self.unseen = now, self.unseen + seconds, 0.0
        if label:
            self.votes[label] += 1
        self.travel += now.velocity * seconds
        self.proven |= abs(self.travel) >= (STRIDE if self.votes else UNLABELLED_TRAVEL)


class Follower(Generic[State]):
    def __init__(self, new_state: Callable[[], State]) -> None:
        self._new_state = new_state
        self.objects: dict[int, Followed[State]] = {}  # by their latest ids; hidden ones too
        self.gap = 0.0  # seconds between the last two observations
        self.step = 0.0  # the part of that which was watched: a break in the stream hides nothing
        self._time = 0.0

    def update(self, observation: Observation) -> None:
        self.gap, self._time = max(observation.time - self._time, 0.0), observation.time
        self.step = self.gap if 0 < self.gap <= BREAK_SECONDS else STEP_SECONDS
        if not (self.objects or len(observation.tracks)):
            return
        names = "id", "box", "velocity", "growth", "age", "label"
        columns = [observation.tracks[name].tolist() for name in names]
        lost = {n: one for n, one in self.objects.items() if n not in columns[0]}
        for one in lost.values():
            one.unseen += self.step
        seen = {}
        for identity, box, velocity, growth, age, label in zip(*columns, strict=True):
            now = Sighting(identity, tuple(box), complex(*velocity), growth, observation.aspect)
            known = self.objects.get(identity) or _handed_over(lost, now)
            seen[identity] = known or Followed(now.after(-age), now, self._new_state())
            seen[identity].see(now, LABELS[label], self.step)
        self.objects = seen | {n: one for n, one in lost.items() if one.unseen <= HIDDEN_SECONDS}


def _handed_over(lost: dict[int, Followed[State]], now: Sighting) -> Followed[State] | None:
    """The lost object that a new track goes on from, which is taken out of `lost`."""
    distances = {n: _distance(one, now) for n, one in lost.items() if _resembles(one, now)}
    nearest = min(distances, key=distances.__getitem__, default=0)
    return lost.pop(nearest) if distances and distances[nearest] <= HANDOVER_REACH else None


def _resembles(lost: Followed, now: Sighting) -> bool:
    """Where one car vanishes in the distance another appears, but it comes the other way."""
    last = lost.last
    small, large = sorted((last.size.imag, now.size.imag))
    same_way = last.resting or dot(last.velocity, now.velocity) >= 0
    return same_way and large <= HANDOVER_RATIO * small and not lost.has_left


def _distance(lost: Followed, now: Sighting) -> float:
    """From where it was lost or was heading, in its own sizes."""
    last = lost.last
    apart = min(abs(now.middle - one.middle) for one in (last, last.after(lost.unseen)))
    return apart / max(abs(last.size), STILL_SPEED)
