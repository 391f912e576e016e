"""Connected components of the foreground, each as the runs of cells that make it up."""

import numpy as np

from edge.core.tables import roomy_table
from edge.jit import bare, inlined
from edge.jit.intrinsics import WORD, first_bit, low_bits
from edge.vision.tracking.foreground import BORDER, Layers

RUN = np.dtype(  # cells side by side
    [
        ("row", "i4"),
        ("left", "i4"),
        ("right", "i4"),
        ("first", "i4"),  # of the runs of its component; while they are sought, an earlier one
        ("next", "i4"),  # of those, from the top down; -1 after the last
        ("last", "i4"),  # of those, if it is the first
    ]
)


def new_runs(layers: Layers) -> np.ndarray:
    """Room for as many as there can be."""
    return roomy_table(len(layers.flags) // 2, RUN)


@inlined
def _read_row(layers: Layers, row: int, runs: np.ndarray, count: int) -> int:
    """Add the runs of one row, within the border. Gives the new count."""
    end, open_run = layers.pitch - BORDER, 0
    for start in range(BORDER, end + 1, WORD):
        bits = low_bits(layers.flags, row * layers.pitch + start)  # FOREGROUND is the lowest
        bits &= (1 << end - start) - 1 if end - start < WORD else -1
        flips = bits ^ (bits << 1 | open_run)
        while flips:
            run, x = runs[count], start + first_bit(flips)
            run.row, run.left, run.right = row, run.right, x  # so the first flip ends up as `left`
            run.first, run.next, run.last = count, -1, count
            count, open_run, flips = count + open_run, 1 - open_run, flips & flips - 1
    return count


@inlined
def _first(runs: np.ndarray, index: int) -> int:
    while runs[index].first != index:
        runs[index].first = runs[runs[index].first].first
        index = runs[index].first
    return index


@bare
def connect(layers: Layers, runs: np.ndarray) -> int:
    """Fill `runs` from the top down, and count them. Cells that touch at a corner are connected."""
    count = above = 0
    for row in range(BORDER, len(layers.flags) // layers.pitch - BORDER):
        start, count = count, _read_row(layers, row, runs, count)
        index = start
        while above < start and index < count:
            upper, lower = runs[above], runs[index]
            if (upper.left <= lower.right) & (lower.left <= upper.right):
                one, other = _first(runs, above), _first(runs, index)
                runs[max(one, other)].first = min(one, other)
            ends_sooner = upper.right < lower.right
            above, index = above + ends_sooner, index + 1 - ends_sooner
        above = start
    for index, run in enumerate(runs[:count]):
        run.first = runs[run.first].first
        head = runs[run.first]
        runs[head.last].next, head.last, run.next = index, index, -1
    return count
