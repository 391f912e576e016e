"""What each object looks like: 5x5 blocks from its edges, at zero mean and unit norm."""

import math

import numpy as np

from edge.vision.jit import inlined, kernel
from edge.vision.observation import BLOCK
from edge.vision.patches import AREA, ONE, SIDE, brightness

WIDTH = 5
UNIT = 32  # the norm of a block, in the fixed point of `shape`
FAINT = 20  # a norm, in grey levels: a fainter block is mostly noise, and stays shorter than UNIT
LEAST_EDGES = 5  # fewer blocks say too little about an object
MOST_BLOCKS = 192  # a step; the largest objects are served first
MOST_EACH = 24
SHADES, CONTRASTS = 8, 4
TONES = SHADES * CONTRASTS


@inlined
def _light(background: np.ndarray) -> int:
    """The mean grey level of the scene, from a sparse sample."""
    total = count = 0
    for y in range(0, background.shape[0] - SIDE, 4 * SIDE):
        for x in range(0, background.shape[1] - SIDE, 4 * SIDE):
            total, count = total + brightness(background, x, y), count + AREA
    return max(total // count, 1)


@inlined
def _cut(picture: np.ndarray, x: int, y: int, light: int, block: np.record) -> None:
    """Describe the block whose top left is (x, y). `tone` keeps what normalising takes away."""
    left, top = np.uint64(x), np.uint64(y)  # unsigned, so that no index is checked for a wrap
    total = squares = 0
    for row in range(WIDTH):
        for column in range(WIDTH):
            pixel = np.int64(picture[top + np.uint64(row), left + np.uint64(column)])
            total, squares = total + pixel, squares + pixel * pixel
    energy = squares - total * total // WIDTH**2
    gain = int((UNIT << 16) / math.sqrt(energy + FAINT**2))
    offset = (1 << 15) - total * gain // WIDTH**2
    for row in range(WIDTH):
        for column in range(WIDTH):
            pixel = np.int64(picture[top + np.uint64(row), left + np.uint64(column)])
            block.shape[row * WIDTH + column] = (pixel * gain + offset) >> 16
    # Against the scene's light, so that a change of exposure changes no tone.
    shade = min(total * 3 // (light * WIDTH**2), SHADES - 1)
    contrast = (energy * 8 > light**2) + (energy * 2 > light**2) + (energy > 2 * light**2)
    block.tone, block.light = shade * CONTRASTS + contrast, light


@kernel
def _sample(
    objects: np.ndarray,
    edges: np.ndarray,
    picture: np.ndarray,
    background: np.ndarray,
    out: np.ndarray,
) -> int:
    light, count = _light(background), 0
    owners = np.empty(len(edges), np.int32)
    for index in range(len(edges)):
        owners[index] = edges[index].object
    for one in objects:
        if one.edges < LEAST_EDGES:
            continue
        first, credit, identity = count, 0, one.id
        for index in range(len(owners)):
            if owners[index] != identity:
                continue
            credit += MOST_EACH  # a large object's edges are taken at even intervals
            if credit >= one.edges and count < min(len(out), first + MOST_EACH):
                credit -= one.edges
                x, y = edges[index].x // ONE + 2, edges[index].y // ONE + 2
                x = min(max(x, 0), picture.shape[1] - WIDTH)
                y = min(max(y, 0), picture.shape[0] - WIDTH)
                block = out[count]
                block.object = identity
                block.x, block.y = x * 256 // picture.shape[1], y * 256 // picture.shape[0]
                _cut(picture, x, y, light, block)
                count += 1
    return count


def sample_blocks(
    objects: np.ndarray, edges: np.ndarray, picture: np.ndarray, background: np.ndarray
) -> np.ndarray:
    """A table of BLOCK in the order of `objects`."""
    out = np.empty(MOST_BLOCKS, BLOCK)
    count = _sample(objects, edges, picture, background, out)
    return np.frombuffer(bytearray(out[:count].data), BLOCK)
