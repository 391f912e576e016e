"""Routes: an object is odd when no one route accounts for its whole journey."""

import numpy as np

from edge.alerts.finding import Finding
from edge.config.detect import Detect
from edge.core.boxes import ninth
from edge.detectors.base import Scorer, checked
from edge.detectors.candidates import candidate_table, offer
from edge.detectors.object_state import find_row, state_table
from edge.detectors.routes.journeys import JOURNEY, NEW, SHAPE, advance, believed
from edge.formats.bundle import Arrays
from edge.jit import kernel
from edge.vision.observation import Observation

MAX_ROUTES = 24
FULL = 255  # the support of a leg that a route's journeys commonly take
# What a leg costs where no route goes, beside one on another route. Routes leave out what is merely
# uncommon, so this is weak evidence; the movement strings weigh it better.
TRACKLESS = 0.25
NAMED_LEGS = 2.0  # on a route, before an object is said to follow it
NAMED_SHARE = 0.7  # and this share of all its legs

# How a journey has fitted the routes so far.
FIT = np.dtype(
    [
        ("legs", "f4"),
        ("known", "f4"),  # how many of them some route supports
        ("on", "f4", MAX_ROUTES),  # how many each route supports
        ("credit", "f4", MAX_ROUTES),  # the same, carried over where one leads to another
        ("strayed", "f4"),  # their cost, off the best route
        ("since", "f8"),  # when some route last accounted for all of it
        ("first", "i4"),  # that route, or -1
    ]
)


def route_names(paths: np.ndarray) -> list[str]:
    """Such as "2: top right to left". `paths` holds each route's points, as x and y."""
    return [f"{number}: {_ends(path)}" for number, path in enumerate(paths, 1)]


def _ends(path: np.ndarray) -> str:
    return " to ".join(ninth(x, y) for x, y in path[[0, -1]].tolist())


class RouteScorer(Scorer):
    """Scores the legs that lie off an object's best route, against how many are tolerated."""

    def __init__(self, arrays: Arrays, settings: Detect) -> None:
        paths = arrays["paths"][:MAX_ROUTES]
        self._names = route_names(paths)
        self._reasons = [f"leaving the route from {_ends(one)} by an unusual way" for one in paths]
        self._reasons.append("following none of the usual routes")  # that of route -1
        shape = (*SHAPE, len(self._names))
        # By leg and route: how commonly journeys take the leg, and whether they begin or end there.
        layout = {"support": ("u1", shape), "starts": ("?", shape), "ends": ("?", shape)}
        support, starts, ends = (one.reshape(-1, shape[-1]) for one in checked(arrays, layout))
        self._maps = support, starts, ends
        self._tolerance = float(arrays["tolerance"].item())
        self._journeys = state_table(JOURNEY)
        self._fits = np.zeros(len(self._journeys), FIT)  # row for row
        self._found = candidate_table()

    def judge(self, observation: Observation, floor: float) -> list[Finding]:
        if not len(observation.tracks):
            return []
        seen = observation.tracks, observation.parts, observation.time
        state = self._journeys, self._fits
        count = _travel(*seen, *self._maps, self._tolerance, *state, floor, self._found)
        return [
            Finding("unusual_route", score, tuple(box), self._reasons[route], since, track=track)
            for score, since, track, route, _, *box in self._found[:count].tolist()
        ]

    def route_of(self, subject: int) -> str | None:
        """The name of the route that this object has kept to, if any."""
        if not len(rows := np.flatnonzero(self._journeys["id"] == subject)):
            return None
        fit = self._fits[rows[self._journeys["seen"][rows].argmax()]]
        if fit["strayed"] >= self._tolerance:
            return None
        kept = fit["on"].max() >= max(NAMED_LEGS, NAMED_SHARE * fit["legs"])
        return self._names[fit["on"].argmax()] if kept else None


@kernel
def cost(legs: float, known: float, kept: float) -> float:
    """Of a journey with so many legs in all, on any route, and on its best route."""
    return known - kept + TRACKLESS * (legs - known)


@kernel
def _add_leg(fit: np.record, support: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> None:
    """A route says nothing of what comes before or after it: there its traffic is only hidden."""
    credit = fit.credit[: len(support)]
    best = credit.argmax()
    most = credit[best]
    for route in range(len(support)):
        if starts[route] or ends[best]:
            credit[route] = most
        credit[route] += support[route] / FULL
        fit.on[route] += support[route] / FULL
    fit.legs += 1
    fit.known += support.max() / FULL
    fit.strayed = cost(fit.legs, fit.known, credit.max())


@kernel
def _travel(
    tracks: np.ndarray,
    parts: np.ndarray,
    time: float,
    support: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    tolerance: float,
    journeys: np.ndarray,
    fits: np.ndarray,
    floor: float,
    found: np.ndarray,
) -> int:
    """Move every journey on. Counts the candidates in `found`."""
    count = 0
    for index, track in enumerate(believed(tracks, parts)):
        row, new = find_row(journeys, track.id, time)
        fit, leg = fits[row], advance(journeys[row], track, new, time)
        if leg == NEW:
            fit.on[:] = fit.credit[:] = 0
            fit.legs = fit.known = fit.strayed = 0
            fit.since, fit.first = time, -1
        elif leg >= 0:
            _add_leg(fit, support[leg], starts[leg], ends[leg])
            if fit.on.max() >= max(NAMED_LEGS, fit.legs - 1):
                fit.since, fit.first = time, fit.on.argmax()
        # Squared, so that a little straying does not outrank other evidence.
        score = (fit.strayed / tolerance) ** 2
        count = offer(found, count, floor, score, track, fit.since, fit.first, index)
    return count
