"""Kernels on 8x8 patches of a picture. A patch is named by its top left pixel.

Pictures are C-contiguous uint8 arrays. Nothing here checks that a patch lies inside its picture,
except `search`, which keeps its candidates inside.
"""

from functools import reduce
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from edge.jit import inlined
from edge.jit.intrinsics import count_bits, intrinsic

SIDE = 8
AREA = SIDE * SIDE
ONE = 256  # fixed point: places and gains count in 256ths
CORE = 4  # the side of a patch's middle


def _load(context: Any, builder: Any, kinds: Any, values: Any, side: int) -> Any:
    """A square, given as (picture, x, y), as one vector of bytes."""
    picture = context.make_array(kinds[0])(context, builder, values[0])
    x, y = (context.cast(builder, values[i], kinds[i], types.intp) for i in (1, 2))
    width = builder.extract_value(picture.shape, 1)
    at = builder.gep(picture.data, [builder.add(builder.mul(y, width), x)])
    row = ir.IntType(8 * side)
    rows = ir.Constant(ir.VectorType(row, side), None)
    for index in range(side):
        pixels = builder.load(builder.bitcast(at, row.as_pointer()), align=1)
        rows = builder.insert_element(rows, pixels, ir.IntType(32)(index))
        at = builder.gep(at, [width])
    return builder.bitcast(rows, ir.VectorType(ir.IntType(8), side * side))


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _add_up(builder: Any, pixels: Any) -> Any:
    words = builder.zext(pixels, ir.VectorType(ir.IntType(32), pixels.type.count))
    total = _call(builder, f"llvm.vector.reduce.add.v{words.type.count}i32", ir.IntType(32), words)
    return builder.zext(total, ir.IntType(64))


def _sad(side: int) -> Any:
    """The sum of absolute differences of two squares, as portable vector code.

    numba does not vectorise the same as loops. LLVM makes this `psadbw` on x86-64 and `uabd` on
    aarch64.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = _load(context, builder, signature.args[:3], values[:3], side)
        second = _load(context, builder, signature.args[3:], values[3:], side)
        # In bytes. Widened first, a square that a loop reuses would hide the pattern from LLVM.
        high, low = (
            _call(builder, f"llvm.{which}.v{side * side}i8", first.type, first, second)
            for which in ("umax", "umin")
        )
        return _add_up(builder, builder.sub(high, low))

    @intrinsic
    def sad(typing: Any, a: Any, ax: Any, ay: Any, b: Any, bx: Any, by: Any) -> Any:
        return types.int64(a, ax, ay, b, bx, by), generate

    return sad


_patch_sad, _core_sad = _sad(SIDE), _sad(CORE)


@intrinsic
def _sum(typing: Any, a: Any, x: Any, y: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _add_up(builder, _load(context, builder, signature.args, values, SIDE))

    return types.int64(a, x, y), generate


@intrinsic
def _peaks(typing: Any, a: Any, x: Any, y: Any) -> Any:
    """One bit for each pixel of a patch: whether it is brighter than the four around it."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def shifted(dx: int, dy: int) -> Any:
            x, y = (builder.add(v, v.type(d)) for v, d in zip(values[1:], (dx, dy), strict=True))
            pixels = _load(context, builder, signature.args, (values[0], x, y), SIDE)
            return builder.zext(pixels, ir.VectorType(ir.IntType(16), AREA))

        around = reduce(builder.add, (shifted(*way) for way in ((-1, 0), (1, 0), (0, -1), (0, 1))))
        middle = reduce(builder.add, [shifted(0, 0)] * 4)
        return builder.bitcast(builder.icmp_signed(">", middle, around), ir.IntType(AREA))

    return types.int64(a, x, y), generate


@inlined
def grain_difference(a: np.ndarray, ax: int, ay: int, b: np.ndarray, bx: int, by: int) -> int:
    """In how many pixels the fine grain of two patches differs. Light does not alter the grain."""
    return count_bits(_peaks(a, ax, ay) ^ _peaks(b, bx, by))


@inlined
def difference(a: np.ndarray, ax: int, ay: int, b: np.ndarray, bx: int, by: int) -> int:
    """The sum of absolute differences between two patches."""
    return _patch_sad(a, ax, ay, b, bx, by)


@inlined
def core_difference(a: np.ndarray, b: np.ndarray, x: int, y: int) -> int:
    """The difference between the middles of a patch in two pictures, scaled to a whole patch."""
    x, y = x + (SIDE - CORE) // 2, y + (SIDE - CORE) // 2
    return _core_sad(a, x, y, b, x, y) * (SIDE // CORE) ** 2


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
    return (x > 0) & (x < picture.shape[1] - SIDE) & (y > 0) & (y < picture.shape[0] - SIDE)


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
def quotient(a: int, b: int) -> int:
    """`a // b`, and quicker, where both are from 0 up and fit in 32 bits."""
    return int(np.int64(np.uint32(a) // np.uint32(b)))


@inlined
def _vertex(before: int, at: int, after: int) -> int:
    """Where a V through three equally spaced differences has its point, in 256ths of a pixel."""
    slope = max(max(before, after) - at, 1)
    lead = min(max(before - after + slope, 0), 2 * slope)
    return quotient(lead * (ONE // 2), slope) - ONE // 2


@inlined
def refine_match(
    a: np.ndarray, ax: int, ay: int, b: np.ndarray, bx: int, by: int, moves: int
) -> tuple[int, int, int]:
    """Walk downhill from (bx, by), which is `inside`, towards the best match for a patch of `a`.

    Gives the difference there, and the place in 256ths of a pixel.
    """
    least = difference(a, ax, ay, b, bx, by)
    while True:
        left, right = difference(a, ax, ay, b, bx - 1, by), difference(a, ax, ay, b, bx + 1, by)
        above, below = difference(a, ax, ay, b, bx, by - 1), difference(a, ax, ay, b, bx, by + 1)
        lowest = min(left, right, above, below)
        dx = (right == lowest) - (left == lowest)
        dy = ((below == lowest) - (above == lowest)) * (dx == 0)
        if lowest >= least or not moves or not inside(b, bx + dx, by + dy):
            x = bx * ONE + _vertex(left, least, right)
            return least, x, by * ONE + _vertex(above, least, below)
        least, bx, by, moves = lowest, bx + dx, by + dy, moves - 1


@inlined
def quantile(counts: np.ndarray, rank: int) -> int:
    """The value of this rank, from 0, in a histogram."""
    for value in range(len(counts)):
        rank -= counts[value]
        if rank < 0:
            return value
    return len(counts)
