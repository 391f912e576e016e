"""Somebody who crosses the plaza on foot."""

import math
from functools import cache

from edge_tools.simulator.shapes import Block, Solid
from edge_tools.simulator.stage import Placed
from edge_tools.simulator.vehicles import BLACK, SILVER, WHITE

SKIN = (120, 150, 200)
START_X, END_X, Y = 16.0, -16.0, 16.0  # from outside the picture, under a lamp, past the barriers
SPEED = 1.4  # metres a second
STRIDE, POSES = 1.5, 8  # metres for a step with each leg, and the poses that this is drawn in


@cache
def person(pose: int) -> Solid:
    """Centred on the origin and facing +y."""
    swing = 0.35 * math.sin(pose * math.tau / POSES)
    legs = [
        Block((x - 0.11, x + 0.11), (y - 0.12, y + 0.12), (0, 0.88), BLACK, (-y, y, 0))
        for x, y in ((-0.13, swing), (0.13, -swing))
    ]
    coat = Block((-0.3, 0.3), (-0.2, 0.2), (0.88, 1.55), WHITE)
    for side in (coat.left, coat.right):
        side.mark((0.35, 0.65), (0.1, 0.9), SILVER)
    head = Block((-0.11, 0.11), (-0.12, 0.12), (1.55, 1.82), SKIN)
    head.top.colour = BLACK
    return Solid([*legs, coat, head])


START = Placed(person(0), START_X, Y, math.pi / 2)


def placed(seconds: float) -> Placed | None:
    """Where the walker is this long after setting off. None once across."""
    walked = SPEED * seconds
    if START_X - walked < END_X:
        return None
    return START._replace(solid=person(int(walked / STRIDE * POSES) % POSES), x=START_X - walked)
