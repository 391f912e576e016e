"""Kernels on 8x8 patches of a picture. A patch is named by its top left pixel.

Pictures are C-contiguous uint8 arrays. Nothing here checks that a patch lies inside its picture,
except `search`, which keeps its candidates inside.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from edge.vision.jit import inlined

SIDE = 8
AREA = SIDE * SIDE
ONE = 256  # fixed point: places and gains count in 256ths
_BYTES = ir.VectorType(ir.IntType(8), AREA)
_WORDS = ir.VectorType(ir.IntType(32), AREA)


def _load(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    """A patch, given as (picture, x, y), as one vector of 64 bytes."""
    picture = context.make_array(kinds[0])(context, builder, values[0])
    x, y = (context.cast(builder, values[i], kinds[i], types.intp) for i in (1, 2))
    width = builder.extract_value(picture.shape, 1)
    at = builder.gep(picture.data, [builder.add(builder.mul(y, width), x)])
    row = ir.IntType(8 * SIDE)
    rows = ir.Constant(ir.VectorType(row, SIDE), None)
    for index in range(SIDE):
        pixels = builder.load(builder.bitcast(at, row.as_pointer()), align=1)
        rows = builder.insert_element(rows, pixels, ir.IntType(32)(index))
        at = builder.gep(at, [width])
    return builder.bitcast(rows, _BYTES)


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _add_up(builder: Any, words: Any) -> Any:
    total = _call(builder, f"llvm.vector.reduce.add.v{AREA}i32", ir.IntType(32), words)
    return builder.zext(total, ir.IntType(64))


@intrinsic
def _sad(typing: Any, a: Any, ax: Any, ay: Any, b: Any, bx: Any, by: Any) -> Any:
    """Written as portable vector code, since numba does not vectorise the same as loops.

    LLVM makes it `psadbw` on x86-64 and `uabd` on aarch64.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = builder.zext(_load(context, builder, signature.args[:3], values[:3]), _WORDS)
        second = builder.zext(_load(context, builder, signature.args[3:], values[3:]), _WORDS)
        gaps = builder.sub(first, second)
        sizes = _call(builder, f"llvm.abs.v{AREA}i32", _WORDS, gaps, ir.IntType(1)(0))
        return _add_up(builder, sizes)

    return types.int64(a, ax, ay, b, bx, by), generate


@intrinsic
def _sum(typing: Any, a: Any, x: Any, y: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        patch = _load(context, builder, signature.args, values)
        return _add_up(builder, builder.zext(patch, _WORDS))

    return types.int64(a, x, y), generate


@inlined
def difference(a: np.ndarray, ax: int, ay: int, b: np.ndarray, bx: int, by: int) -> int:
    """The sum of absolute differences between two patches."""
    return _sad(a, ax, ay, b, bx, by)


@inlined
def brightness(picture: np.ndarray, x: int, y: int) -> int:
    """The sum of a patch's pixels."""
    return _sum(picture, x, y)


@inlined
def edge_strength(picture: np.ndarray, x: int, y: int) -> int:
    """The differences between neighbouring pixels, in the direction where they are least.

    It is high only where edges run more than one way, as they must for a patch to be followed.
    Reads one pixel beyond the patch on every side.
    """
    across = difference(picture, x, y, picture, x + 1, y)
    down = difference(picture, x, y, picture, x, y + 1)
    falling = difference(picture, x, y, picture, x + 1, y + 1)
    rising = difference(picture, x, y, picture, x + 1, y - 1)
    return min(across, down, min(falling, rising) * 3 // 4)  # a diagonal step is longer


@inlined
def inside(picture: np.ndarray, x: int, y: int) -> bool:
    """Whether the patch and a border of one pixel lie in the picture."""
    return 1 <= x < picture.shape[1] - SIDE and 1 <= y < picture.shape[0] - SIDE


@inlined
def search(
    a: np.ndarray, ax: int, ay: int, b: np.ndarray, bx: int, by: int, reach: int, stride: int
) -> tuple[int, int, int]:
    """The difference and place of the patch of `b` near (bx, by) most like that of `a`.

    Of equal matches the nearest wins. The place is always `inside`.
    """
    right, bottom = b.shape[1] - SIDE - 1, b.shape[0] - SIDE - 1
    bx, by = min(max(bx, 1), right), min(max(by, 1), bottom)
    best = 1 << 62
    y = max(by - reach, 1)
    while y <= min(by + reach, bottom):
        x = max(bx - reach, 1)
        while x <= min(bx + reach, right):
            # One number orders by difference, then distance, and carries the place: no branch.
            rank = difference(a, ax, ay, b, x, y) << 8 | abs(x - bx) + abs(y - by)
            best = min(best, rank << 32 | y << 16 | x)
            x += stride
        y += stride
    return best >> 40, best & 0xFFFF, best >> 16 & 0xFFFF


@inlined
def _vertex(before: int, at: int, after: int) -> int:
    """Where a V through three equally spaced differences has its point, in 256ths of a pixel."""
    offset = (before - after) * (ONE // 2) // max(max(before, after) - at, 1)
    return min(max(offset, -ONE // 2), ONE // 2)


@inlined
def refine(
    a: np.ndarray, ax: int, ay: int, b: np.ndarray, bx: int, by: int, least: int
) -> tuple[int, int]:
    """The movement from a patch of `a` to its match in `b`, in 256ths of a pixel."""
    left, right = difference(a, ax, ay, b, bx - 1, by), difference(a, ax, ay, b, bx + 1, by)
    above, below = difference(a, ax, ay, b, bx, by - 1), difference(a, ax, ay, b, bx, by + 1)
    dx = (bx - ax) * ONE + _vertex(left, least, right)
    return dx, (by - ay) * ONE + _vertex(above, least, below)
