"""Blobs: connected foreground, cut apart where upright figures stand side by side."""

import numpy as np

from edge.jit import bare, inlined
from edge.jit.intrinsics import scratch
from edge.vision.patches import ONE
from edge.vision.tracking.foreground import CHANGED, FOREGROUND, FRACTION, Layers
from edge.vision.tracking.geometry import SIDES, Rect, percent
from edge.vision.tracking.runs import connect

MAX_BLOBS = 128
MIN_CELLS = 5

# Light multiplies the ground's pattern by a gain that changes smoothly, so a cell is solid only
# where the gain bends sharply. A blob's box goes round its solid cells alone.
GAIN_EDGE = 130  # percent of the least difference that counts
BEAM_BEND = 60  # percent of the light that it has gained; the crest of a beam bends less
BEAM_RIM = 3  # times the least step, up to which a brighter cell may be the rim of a beam
NOISE_EDGE = 6  # deviations, where that is more
DARK = 8  # grey levels added to each side of a ratio, so that noise in the dark is no edge
RECIPROCALS = (1 << 16) // (np.arange(256) + DARK)
MIN_SOLID_CELLS, MIN_SOLID = 4, 10  # the second in percent of the blob
FRINGE = 10  # percent of the fullest row or column; one with less is left out of the box
# A hard shadow has an edge too. It is told by its place: on the ground, beside the feet.
FEET, DEEPEST_SHADE = 40, 30  # percent of a blob's height, and of the ground's brightness
CERTAIN, DOUBTFUL = 4, 1  # what a solid cell counts towards the box; the second may be shade

# A blob is cut at a column that is emptier than the peaks on both sides.
VALLEY = 68  # percent of the lower peak
LEVEL_PEAKS = 60  # percent of the higher peak, which the lower must reach
UPRIGHT, SLIMMEST = 130, 20  # percent: the peak to the narrower side's width, and the reverse

BLOB = np.dtype(
    [
        *SIDES,
        ("run", "i8"),  # its component's first
        ("start", "i8"),  # the columns of that component which are this blob's
        ("end", "i8"),
        ("cells", "i8"),
        ("changed", "i8"),  # percent of them, since the last step
        ("outline", "i8"),  # the contrast along its outline in the picture
        ("old_outline", "i8"),  # and in the background, where a ghost has more
        ("owners", "i8"),  # how many tracks claim it
    ]
)


@inlined
def _valley(columns: np.ndarray) -> int:
    """The column before which to cut, given how many cells each has; or 0."""
    summit, best, best_peak = 0, 0, 1
    for x in range(len(columns)):
        summit = x if columns[x] > columns[summit] else summit
    for side in (1, -1):
        x, peak = 0 if side > 0 else len(columns) - 1, 1
        while x != summit:
            peak = max(peak, columns[x])
            if columns[x] * best_peak < (columns[best] if best else 1) * peak:
                best, best_peak = x, peak
            x += side
    narrower = min(best, len(columns) - best)
    deep = 100 * columns[best] < VALLEY * best_peak
    level = 100 * best_peak > LEVEL_PEAKS * columns[summit]
    upright = 100 * best_peak > UPRIGHT * narrower and 100 * narrower > SLIMMEST * best_peak
    return best if deep and level and upright and len(columns) >= 6 else 0


@bare
def _first_piece(columns: np.ndarray) -> int:
    """How many columns there are before the first cut."""
    end = cut = len(columns)
    while cut:
        end, cut = cut, _valley(columns[:cut])
    return end


@inlined
def _span(counts: np.ndarray, first: int, end: int) -> tuple[int, int]:
    """The first and last of these rows or columns that are more than a fringe. Clears them."""
    most, low, high = 0, end, first
    for at in range(first, end):
        most = max(most, counts[at])
    for at in range(first, end):
        if 100 * counts[at] > FRINGE * most:
            low, high = min(low, at), at + 1
        counts[at] = 0
    return low * ONE, high * ONE


@inlined
def _gain(layers: Layers, at: np.uint64) -> int:
    """Of the picture over the ground, in 256ths."""
    return (layers.now[at] + DARK) * RECIPROCALS[layers.ground[at]] >> 8


@inlined
def _solidity(layers: Layers, at: np.uint64, edge: int) -> int:
    """0 for light, DOUBTFUL for what may be the rim of a beam, and otherwise CERTAIN."""
    gain, down = _gain(layers, at), np.uint64(2 * layers.pitch)
    across = 2 * gain - _gain(layers, at - np.uint64(2)) - _gain(layers, at + np.uint64(2))
    along = 2 * gain - _gain(layers, at - down) - _gain(layers, at + down)
    # Only the side of a step that is further from the ground counts; the other may be its shadow.
    bend = max(across, along) if gain > ONE else -min(across, along)
    edge = max(edge, NOISE_EDGE * layers.deviation[at] >> FRACTION)
    step, least = bend * (layers.ground[at] + DARK), edge * max(gain, ONE)
    solid = (step > least) & (100 * bend > BEAM_BEND * (gain - ONE))
    return solid * (CERTAIN if (gain < ONE) | (step > BEAM_RIM * least) else DOUBTFUL)


@inlined
def _outlines(layers: Layers, at: np.uint64) -> tuple[int, int]:
    """The contrast between a cell and the background around it: in the picture, and the ground."""
    new = old = 0
    for step in (-2, 2, -2 * layers.pitch, 2 * layers.pitch):
        beside = at + np.uint64(step)
        outside = 1 - (layers.flags[beside] & FOREGROUND)
        new += abs(np.int64(layers.now[at]) - layers.now[beside]) * outside
        old += abs(np.int64(layers.ground[at]) - layers.ground[beside]) * outside
    return new, old


@inlined
def _could_be_shade(layers: Layers, at: np.uint64, edge: int) -> bool:
    """Darker than the ground but not black, on ground that is calm enough to show a shadow."""
    now, ground = layers.now[at], layers.ground[at]
    calm = 3 * (layers.deviation[at] >> FRACTION) < edge
    return calm & (DEEPEST_SHADE * ground < 100 * now) & (now < ground)


@bare
def _measure(
    layers: Layers, runs: np.ndarray, edge: int, counts: np.ndarray, blob: np.record
) -> bool:
    """Describe a blob whose run and columns are set. False if it is only light."""
    top, bottom = runs[blob.run].row, runs[runs[blob.run].last].row + 1
    feet = bottom - 1 - percent(bottom - 1 - top, FEET)  # the first row that may be a cast shadow
    columns, rows, index = counts[0], counts[1], blob.run
    cells = solid = changed = outline = old_outline = 0
    while index >= 0:
        run, in_row = runs[index], 0
        left, right, row = max(run.left, blob.start), min(run.right, blob.end), run.row
        for x in range(left, right):
            at = np.uint64(row * layers.pitch + x)
            weight = _solidity(layers, at, edge)
            shade = row >= feet and _could_be_shade(layers, at, edge)
            columns[np.uint64(x)] += min(weight, DOUBTFUL) if shade else weight
            in_row, solid = in_row + weight, solid + (weight > 0)
            changed += layers.flags[at] & CHANGED != 0
            if (x + row) & 1:  # half of them will do
                new, old = _outlines(layers, at)
                outline, old_outline = outline + new, old_outline + old
        rows[row] += in_row
        cells, index = cells + max(right - left, 0), run.next
    blob.left, blob.right = _span(columns, blob.start, blob.end)
    blob.top, blob.bottom = _span(rows, top, bottom)
    blob.outline, blob.old_outline, blob.owners = outline, old_outline, 0
    blob.cells, blob.changed = cells, 100 * changed // max(cells, 1)
    return solid >= max(MIN_SOLID_CELLS, percent(cells, MIN_SOLID))


@inlined
def _count_columns(runs: np.ndarray, index: int, columns: np.ndarray) -> tuple[int, int, int]:
    """Count one component's cells in each column. Gives its left, its right and all its cells."""
    left, right, cells = len(columns), 0, 0
    while index >= 0:
        run = runs[index]
        left, right = min(left, run.left), max(right, run.right)
        columns[run.left] += 1  # so far, each holds how many more it has than the one before
        columns[run.right] -= 1
        index = run.next
    for x in range(left, right):
        columns[x + 1] += columns[x]
        cells += columns[x]
    return left, right, cells


@bare
def find_blobs(layers: Layers, least: int, runs: np.ndarray, blobs: np.ndarray) -> int:
    """Fill `runs` and `blobs`. Gives how many blobs."""
    edge, count = percent(least, GAIN_EDGE), 0
    counts = scratch((3, max(layers.pitch, len(layers.now) // layers.pitch)), np.int64)
    counts[:] = 0
    columns = counts[2]
    for index in range(connect(layers, runs)):
        if runs[index].first != index:
            continue
        left, right, cells = _count_columns(runs, index, columns)
        start = left
        while start < right and count < len(blobs) and cells >= MIN_CELLS:  # piece after piece
            blob = blobs[count]
            blob.run, blob.start = index, start
            blob.end = start = start + _first_piece(columns[start:right])
            count += _measure(layers, runs, edge, counts, blob)
        columns[left:right] = 0
    return count


@inlined
def cells_within(blob: np.record, runs: np.ndarray, box: Rect) -> int:
    """How many of the blob's cells are in a box of whole cells."""
    left, right, index, count = max(box[0], blob.start), min(box[2], blob.end), blob.run, 0
    if left >= right or runs[runs[index].last].row < box[1]:
        return 0
    while index >= 0 and runs[index].row < box[3]:
        run = runs[index]
        count += max(min(run.right, right) - max(run.left, left), 0) * (run.row >= box[1])
        index = run.next
    return count
