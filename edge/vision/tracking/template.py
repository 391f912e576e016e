"""A coarse picture of each track, by which it is found within a blob that it shares."""

import numpy as np

from edge.jit import bare, inlined
from edge.jit.intrinsics import scratch
from edge.vision.patches import ONE
from edge.vision.tracking.foreground import FOREGROUND, Layers, view_of
from edge.vision.tracking.geometry import (
    Rect,
    box_of,
    cells,
    clamp,
    height,
    set_box,
    shifted,
    towards,
    width,
)
from edge.vision.tracking.state import COLUMNS, ROWS, size

RATE = 30  # percent, for each step, of the template's moving averages
ACROSS, DOWN = 2, 1  # steps of the search each way; a step is a cell, or more for a large track
STEPS_A_SIDE = 12
# What a point that is foreground scores, in percent:
WRONG_TONE = 30  # if its tone is nothing like the template's
TAKEN = 35  # if another track accounts for it
DETOUR = 15  # per mille of the best score, times the square of the steps from the prediction


@inlined
def _column(layers: Layers, box: Rect, column: int) -> int:
    return clamp(box[0] + width(box) * (2 * column + 1) // (2 * COLUMNS) >> 8, 0, layers.pitch - 1)


@inlined
def _row(layers: Layers, box: Rect, row: int) -> int:
    """The index of its first cell."""
    y = box[1] + height(box) * (2 * row + 1) // (2 * ROWS) >> 8
    return clamp(y * layers.pitch, 0, len(layers.now) - layers.pitch)


@bare
def renew(layers: Layers, track: np.record, rate: int) -> None:
    """Blend what the box shows into the template. Updates `likeness`."""
    box, mismatch, contrast = box_of(track), 0, 1
    for row in range(ROWS):
        first, weights, tones = _row(layers, box, row), track.weight[row], track.tone[row]
        for column in range(COLUMNS):
            at = np.uint64(first + _column(layers, box, column))
            present, now = int(layers.flags[at] & FOREGROUND), int(np.int64(layers.now[at]))
            fresh = weights[column] < ONE // 2  # its tone is not yet known
            weights[column] = towards(weights[column], present * ONE, rate)
            if present:
                difference = abs(now - layers.ground[at])
                mismatch += min(abs(now - tones[column]), difference)
                contrast += difference
                tones[column] = towards(tones[column], now, max(rate, 2 * RATE * fresh))
    track.likeness = towards(track.likeness, 100 - 100 * mismatch // contrast, RATE)


@bare
def cover(layers: Layers, box: Rect, change: int) -> None:
    """Add to the count of the boxes over each cell."""
    left, top, right, bottom = cells(box, view_of(layers))
    for y in range(top, bottom):
        line = layers.coverage[y * layers.pitch + left : y * layers.pitch + right]
        for x in range(len(line)):
            line[x] += change


@inlined
def _match(
    layers: Layers, track: np.record, rows: np.ndarray, columns: np.ndarray, per_level: int
) -> tuple[int, int]:
    """The score of half the template's points at these cells; and the weight that is its alone."""
    score = alone = 0
    for row in range(ROWS):
        for column in range(row & 1, COLUMNS, 2):
            at = np.uint64(rows[row] + columns[column])
            weight = track.weight[row, column] * (layers.flags[at] & FOREGROUND)
            apart = abs(track.tone[row, column] - layers.now[at])
            tone, free = max(100 - (apart * per_level >> 8), WRONG_TONE), layers.coverage[at] == 0
            score += weight * tone * (TAKEN + (100 - TAKEN) * free)
            alone += weight * free
    return score, alone


@bare
def locate(layers: Layers, track: np.record, least: int) -> int:
    """Move the box to where the template fits best. Gives the percent that no other box covers."""
    total = 1
    for row in range(ROWS):
        for column in range(row & 1, COLUMNS, 2):
            total += track.weight[row, column]
    predicted, step = box_of(track), max(size(box_of(track)) // STEPS_A_SIDE, ONE)
    per_level = (100 - WRONG_TONE) * ONE // (4 * least)
    best, visible = -1 << 60, 0
    rows, columns = scratch(ROWS, np.int64), scratch(COLUMNS, np.int64)
    for dy in range(-DOWN, DOWN + 1):
        for row in range(ROWS):
            rows[row] = _row(layers, shifted(predicted, 0, dy * step), row)
        for dx in range(-ACROSS, ACROSS + 1):
            box = shifted(predicted, dx * step, dy * step)
            for column in range(COLUMNS):
                columns[column] = _column(layers, box, column)
            score, alone = _match(layers, track, rows, columns, per_level)
            score -= 10 * total * DETOUR * (dx * dx + 2 * dy * dy)
            if score > best:
                best, visible = score, 100 * alone // total
                set_box(track, box)
    return visible
