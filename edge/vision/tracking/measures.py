"""What is measured of each track over its whole history, for the network that labels it."""

from enum import IntEnum

import numpy as np

from edge.jit import bare, inlined, kernel
from edge.jit.intrinsics import scratch
from edge.vision.patches import ONE
from edge.vision.tracking.foreground import FOREGROUND, Layers, view_of
from edge.vision.tracking.geometry import (
    Rect,
    box_of,
    cells,
    grown,
    height,
    intersection,
    towards,
    width,
)
from edge.vision.tracking.state import COLUMNS, MEASURES, ROWS, size, speed


class Measure(IntEnum):
    """Each is in percent. A track keeps their weighted sums.

    How full, solid or textured a track is tells more of the camera than of the thing, and made the
    network worse on cameras that it had not seen.
    """

    WIDTH = 0  # of its width plus its height
    WIDTH_SQUARED = 1
    HEIGHT = 2  # of the picture's width
    ACROSS = 3  # its speed, of its height a second
    DOWN = 4
    UPPER_SCATTER = 5  # of its edges' velocities, against its speed: limbs swing, bodywork does not
    LOWER_SCATTER = 6
    LEVEL_LINES = 7  # of the contrast within it that is between rows, not columns
    CUT_OFF = 8  # 100 while it touches the picture's rim
    REACH = 9  # how far it has come, of its size
    SILHOUETTE = 10  # and the next seven: its share in the middle and the flanks of four bands


BANDS = 4
# The weight of a step. What is cut off, shared or at rest says less about what it is.
CLEAR, UNCLEAR = 4, 1
MAX_WEIGHT = 4096  # beyond this the history is halved, so that it fades over some minutes
RECENT_RATE = 25  # percent, for each step
INPUTS = 2 * MEASURES + 1
MAX_SAMPLES = 16  # cells across and down a box whose contrast is read


@inlined
def _level_lines(layers: Layers, box: Rect) -> int:
    left, top, right, bottom = cells(box, view_of(layers))
    across = down = 1
    for y in range(top, bottom, (bottom - top) // MAX_SAMPLES + 1):
        first = y * layers.pitch
        for at in range(first + left, first + right, (right - left) // MAX_SAMPLES + 1):
            if layers.flags[at] & FOREGROUND:
                now = np.int64(layers.now[at])
                across += abs(now - layers.now[at + 1]) + abs(now - layers.now[at - 1])
                down += abs(now - layers.now[at + layers.pitch])
                down += abs(now - layers.now[at - layers.pitch])
    return 100 * down // (across + down)


@inlined
def _describe(layers: Layers, track: np.record, cut_off: bool, out: np.ndarray) -> None:
    box, pace = box_of(track), speed(track) + size(box_of(track)) // 4 + 1
    out[Measure.WIDTH.value] = share = 100 * width(box) // max(width(box) + height(box), 1)
    out[Measure.WIDTH_SQUARED.value] = share * share
    out[Measure.HEIGHT.value] = 100 * height(box) // width(view_of(layers))
    out[Measure.ACROSS.value] = min(100 * abs(track.vx) // max(height(box), 1), 1000)
    out[Measure.DOWN.value] = min(100 * abs(track.vy) // max(height(box), 1), 1000)
    for half in range(2):
        out[Measure.UPPER_SCATTER.value + half] = min(100 * track.scatter[half] // pace, 200)
    out[Measure.LEVEL_LINES.value] = _level_lines(layers, box)
    out[Measure.CUT_OFF.value] = 100 * cut_off
    out[Measure.REACH.value] = min(100 * track.reach // max(size(box), 1), 300)
    parts, total = out[Measure.SILHOUETTE.value :], 1
    for part in range(len(parts)):
        parts[part] = 0
    for row in range(ROWS):
        for column in range(COLUMNS):
            flank = not COLUMNS // 4 <= column < 3 * COLUMNS // 4
            parts[row * BANDS // ROWS * 2 + flank] += track.weight[row, column]
            total += track.weight[row, column]
    for part in range(len(parts)):
        parts[part] = 100 * parts[part] // total


@bare
def measure(layers: Layers, tracks: np.ndarray) -> None:
    """Add this step to each track's history."""
    values, inner = scratch(MEASURES, np.int64), grown(view_of(layers), -ONE)
    for track in tracks:
        box = box_of(track)
        if track.lost_ms or not track.age_ms or (track.shared and track.measured >= 4 * CLEAR):
            continue
        cut_off = intersection(box, inner) != box
        weight = UNCLEAR if cut_off or track.shared or track.resting_ms else CLEAR
        if track.resting_ms > 2000 and track.measured >= 16 * CLEAR:
            continue  # or standing for minutes would outweigh how it came
        _describe(layers, track, cut_off, values)
        halve = track.measured >= MAX_WEIGHT
        for index in range(MEASURES):
            track.sums[index] = (track.sums[index] >> halve) + weight * values[index]
            rate = RECENT_RATE if track.measured else 100
            track.recent[index] = towards(track.recent[index], values[index], rate)
        track.measured = (track.measured >> halve) + weight


@kernel
def inputs(tracks: np.ndarray) -> np.ndarray:
    """The network's row for each track: its means, its recent values, and how much was seen."""
    rows = np.empty((len(tracks), INPUTS), np.float32)
    for row, track in enumerate(tracks):
        for index in range(MEASURES):
            # Roots, since speeds and sizes have long tails.
            rows[row, index] = np.sqrt(max(track.sums[index], 0) / max(track.measured, 1))
            rows[row, MEASURES + index] = np.sqrt(max(track.recent[index], 0))
        rows[row, -1] = np.log(1 + min(track.measured, 32 * CLEAR))
    return rows
