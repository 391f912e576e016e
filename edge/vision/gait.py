"""How each object carries itself: the crowd features, as levels in its `gait` column.

Each is a share from 0, for a rigid body, to 1, where its parts go their own ways. Level 0 means
that nothing was measured.
"""

import math

import numpy as np

from edge.vision.edges import HISTORY
from edge.vision.jit import inlined, kernel
from edge.vision.patches import ONE, SIDE, difference

# Periodic motion of the lower half and of the body; direction flow; shape autocorrelation.
SWING, SWAY, SCATTER, RESHAPING = range(4)
LEVELS = 32
LEAST_EDGES = 4  # a smaller object is a limb, or too far away to show any
FEET = 6  # pixels below the box, where the legs are that did not move with the body
SLACK = 3.0  # pixels a second, added to the body's speed so that noise at rest is not swing
FRAMES = 2  # looked back over: those of one step
MOST_TILES = 4  # across and down, compared for reshaping


@inlined
def _level(share: float) -> int:
    """By the square root, for finer levels near rigid."""
    return 1 + min(int(math.sqrt(max(share, 0.0)) * (LEVELS - 1)), LEVELS - 2)


@inlined
def _limbs(moves: np.ndarray, box: tuple, vx: float, vy: float) -> tuple[float, float, float]:
    """How far each half departs from the body's velocity, and how far all headings differ."""
    left, top, right, bottom = box
    pace = math.sqrt(vx * vx + vy * vy) + SLACK
    swing, swings = 0.4, 1  # as if one ordinary leg had been seen, in case none is
    sway, sways = 0.3, 1
    across = down = 0.0
    path = 1e-3
    for index in range(moves.shape[1]):
        x, y = moves[0, index], moves[1, index]
        if (left < x) & (x < right) & (top < y) & (y < bottom + FEET):
            dx, dy = moves[2, index], moves[3, index]
            across, down, path = across + dx, down + dy, path + math.sqrt(dx * dx + dy * dy)
            departure = min(math.sqrt((dx - vx) ** 2 + (dy - vy) ** 2) / pace, 1.0)
            if 2 * y > top + bottom:
                swing, swings = swing + departure, swings + 1
            else:
                sway, sways = sway + departure, sways + 1
    return swing / swings, sway / sways, 1 - math.sqrt(across * across + down * down) / path


@inlined
def _reshaping(picture: np.ndarray, last: np.ndarray, box: tuple, dx: float, dy: float) -> float:
    """The share of the lower half's change since the last frame that its movement leaves over."""
    left, top, right, bottom = box
    most_x, most_y = picture.shape[1] - SIDE - 1, picture.shape[0] - SIDE - 1
    columns = min(max(round((right - left) / SIDE), 1), MOST_TILES)
    rows = min(max(round((bottom - top) / 2 / SIDE), 1), MOST_TILES)
    left_over = change = SIDE * SIDE  # a grey level's worth, for where nothing changed
    for row in range(rows):
        y = min(max(int(bottom + 2 - (row + 1) * SIDE), 0), most_y)
        from_y = min(max(math.floor(y - dy), 0), most_y)
        for column in range(columns):
            x = int(left + (right - left) * (column + 0.5) / columns) - SIDE // 2
            x = min(max(x, 0), most_x)
            from_x = min(max(math.floor(x - dx), 0), most_x)
            least = unmoved = difference(picture, x, y, last, x, y)
            for corner in range(4):
                at_x, at_y = from_x + (corner & 1), from_y + (corner >> 1)
                least = min(least, difference(picture, x, y, last, at_x, at_y))
            left_over, change = left_over + least, change + unmoved
    return left_over / change


@kernel
def _moves(edges: np.ndarray, clock: np.ndarray, frame: int) -> np.ndarray:
    """Rows of x, y, and velocity across and down, in pixels: a column for each edge's last moves."""
    moves = np.full((4, FRAMES * len(edges)), -1.0, np.float32)
    for back in range(min(FRAMES, frame)):
        now, then = (frame - back) % HISTORY, (frame - back - 1) % HISTORY
        scale = 1000 / ONE / (clock[now] - clock[then])
        for index in range(len(edges)):
            edge, column = edges[index], back * len(edges) + index
            if edge.age > back:
                moves[0, column] = edge.x / ONE + SIDE // 2
                moves[1, column] = edge.y / ONE + SIDE // 2
                moves[2, column] = (edge.trail[now, 0] - edge.trail[then, 0]) * scale
                moves[3, column] = (edge.trail[now, 1] - edge.trail[then, 1]) * scale
    return moves


@kernel
def measure_gaits(
    objects: np.ndarray,
    edges: np.ndarray,
    clock: np.ndarray,
    frame: int,
    picture: np.ndarray,
    last: np.ndarray,
) -> None:
    """Fill in `gait` for every object."""
    height, width = picture.shape
    gap = (clock[frame % HISTORY] - clock[(frame - 1) % HISTORY]) / 1000
    moves = _moves(edges, clock, frame)
    for one in objects:
        one.gait[SWING] = one.gait[SWAY] = one.gait[SCATTER] = one.gait[RESHAPING] = 0
        # A head that passes along the bottom of the picture seems to glide.
        if one.edges >= LEAST_EDGES and one.box[3] * height + FEET < height:
            box = one.box[0] * width, one.box[1] * height, one.box[2] * width, one.box[3] * height
            vx, vy = one.velocity[0] * width, one.velocity[1] * width
            swing, sway, scatter = _limbs(moves, box, vx, vy)
            one.gait[SWING], one.gait[SWAY] = _level(swing), _level(sway)
            one.gait[SCATTER] = _level(scatter)
            one.gait[RESHAPING] = _level(_reshaping(picture, last, box, vx * gap, vy * gap))
