"""The traffic model: random ordinary traffic from a seed, and scripted events among it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from typing import Literal

from edge_tools.simulator import walker
from edge_tools.simulator.scenery import BARRIER, FAR, NEAR, OPEN_LANES, TOLL_LANES, arm, diverted
from edge_tools.simulator.shapes import Solid
from edge_tools.simulator.stage import Placed
from edge_tools.simulator.vehicles import CARS, LORRIES, VANS

CRUISE, SPEEDING = 10.0, 26.0  # metres a second
ACCELERATION, DECELERATION = 2.0, 2.2  # metres a second squared
GAP, HEADWAY = 1.8, 0.7  # metres kept to the vehicle ahead, and seconds on top of that
OPEN_SECONDS, TOLL_SECONDS = 9.0, 17.0  # between arrivals in a lane, on average, by day
PAY_SECONDS = 4.5  # the median; one driver in a hundred takes three times as long
ARM_SPEED, ARM_UP = 70.0, 84.0  # degrees a second, and degrees
CLEARING_SECONDS = 12.0  # before an event, in which no one else enters the lanes that it needs
STOP_Y, TURN_Y = 27.0, 38.0  # y at which a scripted car stops, or begins its U-turn
TURN_SPEED = 3.5  # metres a second
MODELS = (*CARS, *CARS, *VANS, *LORRIES)


@dataclass(frozen=True)
class Event:
    """Something scripted. Its car sets off at `at`, just outside the picture.

    A `stop` on the open road, and a `queue` behind a driver at the booth, last for `seconds`.
    An `intruder` has no car, and crosses the road on foot.
    """

    kind: Literal["wrong_way", "speeding", "stop", "u_turn", "queue", "intruder"]
    at: float
    seconds: float = 30.0


@dataclass(eq=False)
class Vehicle:
    solid: Solid
    x: float
    y: float
    direction: int  # 1 up the y axis, -1 down it
    cruise: float
    stop_at: float | None = None  # the y at which its front is to stop
    wait: float = 0.0  # seconds left to wait there
    event: Event | None = None
    turned: float = 0.0  # radians, of a U-turn
    diverted: bool = False

    def __post_init__(self) -> None:
        self.speed, self.half_length = self.cruise, float(self.solid.outline[:, 1].max())

    @property
    def placed(self) -> Placed:
        x, heading = self.x, math.pi * (self.direction < 0) + self.turned
        if self.diverted:
            middle, bend = diverted(self.y)
            x, heading = x - OPEN_LANES[1] + middle, heading + bend
        return Placed(self.solid, x, self.y, heading, True)

    @property
    def in_event(self) -> bool:
        """Whether its scripted event is happening now."""
        if self.event is None:
            return False
        if self.event.kind in ("stop", "queue"):
            return self.stop_at is not None and self.wait < self.event.seconds
        return self.event.kind != "u_turn" or 0 < self.turned < math.pi

    def drive(self, ahead: "Vehicle | None", seconds: float) -> None:
        wanted = self.cruise
        if ahead and ahead.direction == self.direction:
            room = (ahead.y - self.y) * self.direction - ahead.half_length - self.half_length - GAP
            wanted = min(wanted, _safe_speed(room - HEADWAY * self.speed, ahead.speed))
        if self.stop_at is not None:
            room = (self.stop_at - self.y) * self.direction - self.half_length
            wanted = min(wanted, _safe_speed(room, 0))
            if room < 0.05:
                self.wait -= seconds
        turning = self.event and self.event.kind == "u_turn" and self.turned < math.pi
        if turning:
            wanted = min(wanted, _safe_speed(max(self.y - TURN_Y, 0), TURN_SPEED))
        self.speed = min(wanted, self.speed + ACCELERATION * seconds)
        if turning and (self.turned or self.y <= TURN_Y):
            radius = (OPEN_LANES[1] - TOLL_LANES[0]) / 2
            self.turned = min(self.turned + self.speed * seconds / radius, math.pi)
            self.x = TOLL_LANES[0] + radius * (1 - math.cos(self.turned))
        self.y += self.direction * math.cos(self.turned) * self.speed * seconds


def _safe_speed(room: float, final: float) -> float:
    """The speed from which braking comes down to `final` within `room` metres."""
    return math.sqrt(max(final**2 + 2 * DECELERATION * room, 0))


class Lane:
    def __init__(self, x: float, seed: int) -> None:
        self.x, self.toll = x, x in TOLL_LANES
        self.vehicles: list[Vehicle] = []  # from the front of the line
        self.diverted = False
        self.arm = 0.0  # degrees by which the barrier is raised
        self._random = Random(f"{seed} {x}")

    def new_vehicle(self, solid: Solid, event: Event | None = None) -> Vehicle:
        pace = 1 if event else self._random.gauss(0.9 if solid in LORRIES else 1, 0.08)
        if not self.toll:
            return Vehicle(
                solid, self.x, NEAR, 1, CRUISE * pace, event=event, diverted=self.diverted
            )
        pay = self._random.lognormvariate(math.log(PAY_SECONDS), 0.47)
        return Vehicle(solid, self.x, FAR, -1, CRUISE * pace, BARRIER + 1, pay, event)

    def admit(self, seconds: float, busy: float) -> None:
        if self._random.random() < busy * seconds / (TOLL_SECONDS if self.toll else OPEN_SECONDS):
            new = self.new_vehicle(self._random.choice(MODELS))
            new.x += self._random.uniform(-0.3, 0.3)
            if all(abs(other.y - new.y) > 16 for other in self.vehicles):
                self.vehicles.append(new)

    def advance(self, seconds: float) -> None:
        ahead, passing = None, False
        for vehicle in self.vehicles:
            vehicle.drive(ahead, seconds)
            if vehicle.wait <= 0:
                passing |= (
                    vehicle.direction < 0
                    and BARRIER - 1 < vehicle.y + vehicle.half_length < BARRIER + 11
                )
                if not self.toll or self.arm == ARM_UP:
                    vehicle.stop_at = None
            ahead = None if vehicle.turned else vehicle
        self.arm = min(max(self.arm + ARM_SPEED * seconds * (1 if passing else -1), 0), ARM_UP)
        self.vehicles = [vehicle for vehicle in self.vehicles if NEAR <= vehicle.y <= FAR]


class Traffic:
    """All four lanes."""

    def __init__(self, seed: int, events: Sequence[Event]) -> None:
        self._lanes = {x: Lane(x, seed) for x in (*TOLL_LANES, *OPEN_LANES)}
        self._coming = sorted(events, key=lambda event: event.at)
        self._random = Random(seed)
        self.actors: list[Vehicle] = []  # the cars of scripted events, while on the road
        self.walkers: dict[Event, Placed] = {}

    def divert(self) -> None:
        """From now on, vehicles that enter the outer open lane take the diversion."""
        self._lanes[OPEN_LANES[1]].diverted = True

    def happening(self) -> dict[Event, Placed]:
        """The scripted events that are going on, each with its car or walker."""
        cars = {one.event: one.placed for one in self.actors if one.event and one.in_event}
        return cars | self.walkers

    def advance(self, time: float, seconds: float, busy: float = 1.0) -> None:
        """Move on by `seconds`, to `time`. `busy` scales the number of arrivals."""
        while self._coming and self._coming[0].at <= time:
            self._begin(self._coming.pop(0))
        self.actors = [actor for actor in self.actors if NEAR <= actor.y <= FAR]
        walking = {event: walker.placed(time - event.at) for event in self.walkers}
        self.walkers = {event: placed for event, placed in walking.items() if placed}
        events = [event for event in self._coming if event.at - time < CLEARING_SECONDS]
        events += [actor.event for actor in self.actors if actor.event] + list(self.walkers)
        closed = {x for event in events if event.kind != "queue" for x in _lanes_for(event)}
        for x, lane in self._lanes.items():
            if x not in closed:
                lane.admit(seconds, busy)
            lane.advance(seconds)

    def scene(self) -> list[Placed]:
        placed = [vehicle.placed for lane in self._lanes.values() for vehicle in lane.vehicles]
        placed += self.walkers.values()
        return placed + [Placed(arm(round(self._lanes[x].arm)), x, BARRIER) for x in TOLL_LANES]

    def _begin(self, event: Event) -> None:
        if event.kind == "intruder":
            self.walkers[event] = walker.START
            return
        lane = self._lanes[_lanes_for(event)[0]]
        car = lane.new_vehicle(self._random.choice(CARS), event)
        match event.kind:
            case "wrong_way":
                car.y, car.direction = FAR, -1
            case "speeding":
                car.speed = car.cruise = SPEEDING
            case "stop":
                car.stop_at, car.wait = STOP_Y, event.seconds
            case "queue":
                car.wait = event.seconds
            case "u_turn":
                car.stop_at = None
        lane.vehicles.append(car)
        self.actors.append(car)


def _lanes_for(event: Event) -> tuple[float, ...]:
    """The lane that its car sets off in, then any others that it crosses."""
    if event.kind == "intruder":
        return (*TOLL_LANES, *OPEN_LANES)
    if event.kind == "u_turn":
        return (TOLL_LANES[0], *OPEN_LANES)
    return (TOLL_LANES[0],) if event.kind == "queue" else (OPEN_LANES[1],)
