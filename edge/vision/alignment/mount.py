"""Tells a camera that has been knocked from one that shakes."""

import math

from edge.vision.alignment.anchors import SHAKE
from edge.vision.alignment.pose import HOME, MIN_MOVE, Pose
from edge.vision.reducing import LONG_SIDE

JOLT = SHAKE / LONG_SIDE  # picture widths: vision steadies a smaller move by itself meanwhile
SWING = 1.5 * JOLT  # the same for a shaking mount, whose reference is itself off its middle
PAUSE_SECONDS = 0.35  # at rest after a jolt, from which a calm mount is realigned
LEAN_SECONDS = 2.0  # the same after a smaller move, which may be a gust
WOBBLE_SECONDS = 1.5  # for which frames are passed over after a jolt: less than a break
AWAY_SECONDS = 3.0  # out of place, from which a restless one is; tamper would take 4.5 s
REST_SECONDS = 8.0  # at rest, from which any mount is realigned, and that is reported
# A mount shakes if it has made so many swings in about this time. A knock's wobble makes fewer.
SHAKING_SWINGS, SWING_SECONDS = 10, 10.0


class Mount:
    """Takes the pose of each frame in which that may have changed, and keeps one to realign by."""

    def __init__(self, pose: Pose) -> None:
        self.pose = pose = HOME if pose == HOME else pose
        self.settled = pose  # the same, once the camera has rested there
        self.due = math.inf  # when a decision falls due if the camera stays as it is
        self.knocked = False  # it has just left its pose, and will soon be realigned
        self._rest, self._rested_at = pose, -math.inf  # where it is, and since when
        self._left_at = math.inf  # since when it has been more than a jolt from `pose`
        self._swings = 0.0

    @property
    def calm(self) -> bool:
        return self._swings < SHAKING_SWINGS

    @property
    def shakes_in_place(self) -> bool:
        return not self.calm and self._left_at == math.inf

    def update(self, found: Pose, seconds: float) -> None:
        first = not -math.inf < self._rested_at <= seconds
        if first or found.distance(self._rest) >= MIN_MOVE / 2:
            fading = 0.0 if first else math.exp((self._rested_at - seconds) / SWING_SECONDS)
            self._rest, self._rested_at, self._swings = found, seconds, self._swings * fading + 1
        calm = self.calm
        swinging = not calm and found.distance(self.pose) < JOLT  # perhaps across the limit
        moved = (found.is_nudge or swinging) and found.distance(HOME) >= MIN_MOVE
        wanted = found if moved else HOME
        distance = wanted.distance(self.pose)
        away = distance >= (JOLT if calm else SWING)
        self._left_at = min(self._left_at, seconds) if away else math.inf
        wait = (PAUSE_SECONDS if away else LEAN_SECONDS) if calm else REST_SECONDS
        self.due = min(self._rested_at + wait, self._left_at + AWAY_SECONDS)
        if distance >= MIN_MOVE and seconds >= self.due:
            self.pose, self._left_at, distance = wanted, math.inf, 0.0
        self.knocked = calm and seconds - WOBBLE_SECONDS < self._left_at <= seconds
        if seconds >= self._rested_at + REST_SECONDS:
            self.settled = self.pose
        if distance < MIN_MOVE:
            self.due = math.inf if self.settled is self.pose else self._rested_at + REST_SECONDS
