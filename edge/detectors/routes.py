"""Routes: an object is odd when no one route accounts for its whole journey."""

import numpy as np

from edge.detectors.base import Arrays, Finding
from edge.journeys import JOURNEY, NEW, SHAPE, advance
from edge.settings import Detect
from edge.vision.jit import kernel
from edge.vision.observation import Observation

MOST_ROUTES = 24
FULL = 255  # the support of a leg that a route's journeys commonly take
SLOTS = 256  # an object's state is kept at its id modulo this; ids are given out in turn
NAMED_LEGS = 2.0  # on a route, before an object is said to follow it
NAMED_SHARE = 0.7  # and this share of all its legs
PLACES = (
    ("top left", "top", "top right"),
    ("left", "centre", "right"),
    ("bottom left", "bottom", "bottom right"),
)

TRAVELLER = np.dtype(
    [
        *JOURNEY.descr,
        ("legs", "f4"),
        ("off", "f4", MOST_ROUTES),  # how many of them each route does not support
        ("least", "f4"),  # of `off`
        ("since", "f8"),  # when some route last accounted for all of it
        ("first", "i4"),  # that route, or -1
    ]
)


def route_names(paths: np.ndarray) -> list[str]:
    """Such as "2: top right to left". `paths` holds each route's points, as x and y."""
    thirds = (paths[:, [0, -1]] * 3).astype(int).clip(0, 2).tolist()
    ends = (" to ".join(PLACES[y][x] for x, y in pair) for pair in thirds)
    return [f"{number}: {words}" for number, words in enumerate(ends, 1)]


class RouteScorer:
    """Scores the legs that lie off an object's best route, against how many are tolerated."""

    def __init__(self, arrays: Arrays, settings: Detect) -> None:
        self._names = route_names(arrays["paths"])[:MOST_ROUTES]
        self._support = arrays["support"].reshape(np.prod(SHAPE), len(self._names)).astype(np.uint8)
        self._tolerance = float(arrays["tolerance"].item())
        self._travellers = np.zeros(SLOTS, TRAVELLER)

    def judge(self, observation: Observation, floor: float) -> list[Finding]:
        objects = observation.objects
        if not len(objects):
            return []
        enough = floor * self._tolerance
        rows = _travel(objects, observation.time, self._support, self._travellers, enough)
        return [self._finding(objects[row]) for row in rows.tolist()]

    def route_of(self, subject: int) -> str | None:
        """The name of the route that this object has kept to, if any."""
        traveller = self._travellers[subject % SLOTS]
        kept = traveller["legs"] - traveller["least"]
        if traveller["id"] != subject or kept < max(NAMED_LEGS, NAMED_SHARE * traveller["legs"]):
            return None
        if traveller["least"] >= self._tolerance:
            return None
        return self._names[traveller["off"][: len(self._names)].argmin()]

    def _finding(self, found: np.void) -> Finding:
        subject = int(found["id"])
        *_, least, since, first = self._travellers[subject % SLOTS].item()
        reason = "following none of the usual routes"
        if first >= 0:
            reason = f"leaving route {self._names[first]} by a way that traffic does not take"
        box = tuple(found["box"].tolist())
        return Finding("unusual_route", least / self._tolerance, box, reason, since, subject)


@kernel
def _travel(
    objects: np.ndarray, time: float, support: np.ndarray, travellers: np.ndarray, enough: float
) -> np.ndarray:
    """Move every journey on. Lists the objects with `enough` legs off route, or else the worst."""
    strayed = np.empty(len(objects))
    for row, found in enumerate(objects):
        traveller = travellers[found.id % SLOTS]
        leg = advance(traveller, found, found.id, time)
        if leg == NEW:
            traveller.off[:] = 0
            traveller.legs, traveller.least, traveller.since, traveller.first = 0, 0, time, -1
        elif leg >= 0:
            off = traveller.off[: support.shape[1]]
            for route in range(len(off)):
                off[route] += 1 - support[leg, route] / FULL
            traveller.legs, traveller.least = traveller.legs + 1, off.min()
            if traveller.least < 1 and traveller.legs - traveller.least >= NAMED_LEGS:
                traveller.since, traveller.first = time, off.argmin()
        strayed[row] = traveller.least
    worst = strayed.argmax()
    return np.flatnonzero(strayed >= enough) if strayed[worst] >= enough else np.full(1, worst)
