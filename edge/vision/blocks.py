"""What each object looks like: 5x5 blocks from its edges, at zero mean and unit norm."""

import math

import numpy as np

from edge.core.tables import copied, new_table
from edge.jit import bare, inlined
from edge.jit.intrinsics import scratch
from edge.vision.observation import BLOCK
from edge.vision.patches import AREA, ONE, SIDE, brightness

WIDTH = 5  # cells
CELL = 2  # pixels across a cell, so that a block sees outlines and not the pattern of a shirt
SPAN = WIDTH * CELL
INSET = (SIDE + 1 - SPAN) // 2  # from an edge's patch to the block around its middle
UNIT = 32  # the norm of a block, in the fixed point of `shape`
FAINT = 20  # a norm, in grey levels: a fainter block is mostly noise, and stays shorter than UNIT
MIN_EDGES = 5  # fewer blocks say too little about an object
MAX_BLOCKS = 192  # a step; the largest objects are served first
MAX_EACH = 24


@inlined
def _light(background: np.ndarray) -> int:
    """The mean grey level of the scene, from a sparse sample."""
    total = count = 0
    for y in range(0, background.shape[0] - SIDE, 4 * SIDE):
        for x in range(0, background.shape[1] - SIDE, 4 * SIDE):
            total, count = total + brightness(background, x, y), count + AREA
    return max(total // count, 1)


@inlined
def _cut(picture: np.ndarray, x: int, y: int, cells: np.ndarray, block: np.record) -> None:
    """Give `block` the shape whose top left is (x, y). `cells` is room to work in."""
    total = squares = 0
    for row in range(WIDTH):
        for column in range(WIDTH):
            cell = 0
            for down in range(CELL):
                for across in range(CELL):
                    # Unsigned, so that no index is checked for being negative.
                    at = np.uint64(y + row * CELL + down), np.uint64(x + column * CELL + across)
                    cell += picture[at]
            cells[row * WIDTH + column] = cell
            total, squares = total + cell, squares + cell * cell
    energy = squares - total * total // WIDTH**2
    gain = int((UNIT << 16) / math.sqrt(energy + (FAINT * CELL**2) ** 2))
    offset = (1 << 15) - total * gain // WIDTH**2
    for index in range(WIDTH**2):
        block["shape"][index] = (cells[index] * gain + offset) >> 16


@bare
def _sample(
    parts: np.ndarray,
    edges: np.ndarray,
    picture: np.ndarray,
    background: np.ndarray,
    out: np.ndarray,
) -> int:
    light, count = _light(background), 0
    cells = scratch(WIDTH * WIDTH, np.int32)
    owners = scratch(len(edges), np.int32)
    for index in range(len(edges)):
        owners[index] = edges[index].object
    for one in parts:
        if one.edges < MIN_EDGES:
            continue
        first, credit, identity = count, 0, one.id
        for index in range(len(owners)):
            if owners[index] != identity:
                continue
            credit += MAX_EACH  # a large object's edges are taken at even intervals
            if credit >= one.edges and count < min(len(out), first + MAX_EACH):
                credit -= one.edges
                x, y = edges[index].x // ONE + INSET, edges[index].y // ONE + INSET
                x = min(max(x, 0), picture.shape[1] - SPAN)
                y = min(max(y, 0), picture.shape[0] - SPAN)
                block = out[count]
                block.object, block.light = identity, light
                block.x, block.y = x * 256 // picture.shape[1], y * 256 // picture.shape[0]
                _cut(picture, x, y, cells, block)
                count += 1
    return count


def sample_blocks(
    parts: np.ndarray, edges: np.ndarray, picture: np.ndarray, background: np.ndarray
) -> np.ndarray:
    """A table of BLOCK in the order of `objects`."""
    out = new_table(MAX_BLOCKS, BLOCK)
    return copied(out[: _sample(parts, edges, picture, background, out)])
