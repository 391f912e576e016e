"""Adds up oddness over time, by object or by place, since one step alone is mostly noise."""

import math

import numpy as np

from edge.detectors.object_state import KEY, find_row
from edge.jit import inlined
from edge.vision.observation import STEP_SECONDS

FADE = 0.9  # the share of an object's score that is kept at a step with no evidence
SPOTS = 12  # across and down
SPOT_MEMORY = 3.0  # seconds in which a spot's sum fades to 1/e: about as long as a throw takes
LOW = 0.2  # of a spot's sum: what stirred it before it was last so low is no part of the event
FADED = 1e-3  # a smaller sum is put to 0, since denormal numbers are slow
SPOT_PAUSE = 3.0  # seconds without evidence, after which a spot is taken to be empty
# A spot counts by how far it stands out from those further off than one person reaches, so that
# wind, rain or a shaking mount, which stir many spots, cancel out.
REACH_ACROSS, REACH_DOWN = 2, 5
SOLID = 0.5  # the mean solidity of what stirs a spot, below which it is leaves
# The share of the movement on a spot that must cancel out for it to count in full. A slow walker
# with no track also breaks up into parts, but they all go one way.
TO_AND_FRO = 0.2

AVERAGE = np.dtype([*KEY, ("since", "f8"), ("score", "f8")])  # `since`: when it last was low
SPOT = np.dtype(
    [
        *KEY,  # of the part that last stirred it
        ("since", "f8"),
        ("box", "f4", 4),  # round all that has stirred it since then
        ("score", "f4"),  # a fading sum of oddness times seconds
        ("body", "f4"),  # above 0 while what stirs it is solid
        ("path", "f4"),  # the same sum of its positive terms, each times its part's speed
        ("drift", "f4", 2),  # and each times its velocity
    ],
    align=True,
)


@inlined
def average(
    averages: np.ndarray, identity: int, time: float, oddness: float, rate: float
) -> tuple[float, float]:
    """Add a step to an object's exponential moving average. Gives its `score` and `since`.

    It starts at 0, and never falls below. `oddness` is NaN where the detector cannot tell.
    """
    row, new = find_row(averages, identity, time)
    state = averages[row]
    state.seen = time
    if new:
        state.score, state.since = 0, time
    if math.isnan(oddness):
        state.score *= FADE
    else:
        if state.score <= rate * max(oddness, 0):
            state.since = time
        state.score = max(state.score + rate * (oddness - state.score), 0)
    return state.score, state.since


@inlined
def fade_spots(spots: np.ndarray, seconds: float) -> None:
    kept = math.exp(-seconds / SPOT_MEMORY)
    for spot in spots:
        spot.score = spot.score * kept if spot.score > FADED else 0
        spot.body = spot.body * kept if abs(spot.body) > FADED else 0
        share = kept if spot.path > FADED**2 else 0.0
        spot.path *= share
        spot.drift[0] *= share
        spot.drift[1] *= share


@inlined
def stir_spots(spots: np.ndarray, one: np.record, oddness: float, time: float) -> None:
    """Spots overlap: each is two cells wide and three tall, like somebody near the lens."""
    x, y = int((one.box[0] + one.box[2]) / 2 * SPOTS), int((one.box[1] + one.box[3]) / 2 * SPOTS)
    for row in range(max(y - 1, 0), min(y + 2, SPOTS)):
        for column in range(max(x, 0), min(x + 2, SPOTS)):
            _stir(spots[row * SPOTS + column], one, oddness * STEP_SECONDS, time)


@inlined
def _stir(spot: np.record, one: np.record, amount: float, time: float) -> None:
    if one.solidity:
        spot.body += one.edges * (one.solidity - SOLID)
    if amount < 0:
        spot.score += amount
    elif amount > 0 and one.solidity >= SOLID:
        begins = spot.score <= LOW
        spot.id, spot.seen, spot.since = one.id, time, time if begins else spot.since
        spot.score += amount
        spot.path += amount * math.sqrt(one.velocity[0] ** 2 + one.velocity[1] ** 2)
        for axis in range(2):
            low, high = one.box[axis], one.box[axis + 2]
            spot.box[axis] = low if begins else min(spot.box[axis], low)
            spot.box[axis + 2] = high if begins else max(spot.box[axis + 2], high)
            spot.drift[axis] += amount * one.velocity[axis]


@inlined
def highest_spot(spots: np.ndarray, watched: np.ndarray, time: float) -> tuple[int, float]:
    """Of the `watched` spots that somebody is stirring, and its lead over the rest; or -1."""
    best, highest = -1, -1.0
    for index, spot in enumerate(spots):
        stirring = spot.body > 0 and time - spot.seen <= SPOT_PAUSE
        if stirring and spot.score > highest and watched[divmod(index, SPOTS)]:
            best, highest = index, spot.score
    if best < 0:
        return best, 0.0
    spot = spots[best]
    cancelled = 1 - math.hypot(spot.drift[0], spot.drift[1]) / max(spot.path, FADED**2)
    return best, max(min(cancelled / TO_AND_FRO, 1) * highest - _rival(spots, best), 0)


@inlined
def _rival(spots: np.ndarray, spot: int) -> float:
    """The highest score out of reach of this spot."""
    highest = 0.0
    for other in range(len(spots)):
        across, down = abs(other % SPOTS - spot % SPOTS), abs(other // SPOTS - spot // SPOTS)
        if across > REACH_ACROSS or down > REACH_DOWN:
            highest = max(highest, spots[other].score)
    return highest
