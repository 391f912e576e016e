"""Small operations that kernels need and numba lacks, as portable LLVM code."""

from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.np.arrayobj import populate_array

intrinsic: Any = extending.intrinsic  # its stubs would have callers pass the typing context
WORD = 64  # bits


@intrinsic
def scratch(typing: Any, shape: Any, kind: Any) -> Any:
    """`np.empty` on the stack, for a few kilobytes that are needed only until the kernel returns.

    Never call it in a loop: the room is given back only on return.
    """
    element, single = kind.dtype, isinstance(shape, types.Integer)
    result = types.Array(element, 1 if single else len(shape), "C")

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        given = [values[0]] if single else cgutils.unpack_tuple(builder, values[0])
        kinds = [shape] if single else shape
        sides = [context.cast(builder, *one, types.intp) for one in zip(given, kinds, strict=True)]
        stored = context.get_data_type(element)
        strides = [context.get_constant(types.intp, context.get_abi_sizeof(stored))]
        for side in reversed(sides):
            strides.insert(0, builder.mul(strides[0], side))
        room = builder.alloca(ir.IntType(8), strides[0])
        room.align = 64
        array = context.make_array(result)(context, builder)
        data = builder.bitcast(room, stored.as_pointer())
        populate_array(array, data, sides, strides[1:], strides[-1], meminfo=None)
        return array._getvalue()

    return result(shape, kind), generate


@intrinsic
def low_bits(typing: Any, array: Any, start: Any) -> Any:
    """The lowest bit of each of WORD bytes, which must all be in the array, as one number."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(array)(context, builder, values[0]).data
        at = builder.gep(data, [context.cast(builder, values[1], start, types.intp)])
        vector = ir.VectorType(ir.IntType(8), WORD)
        loaded = builder.load(builder.bitcast(at, vector.as_pointer()), align=1)
        bits = builder.trunc(loaded, ir.VectorType(ir.IntType(1), WORD))
        return builder.bitcast(bits, ir.IntType(WORD))

    return types.int64(array, start), generate


@intrinsic
def first_bit(typing: Any, bits: Any) -> Any:
    """The place of the lowest bit that is set, or WORD."""
    defined_at_zero = ir.IntType(1)(0)
    return types.int64(bits), lambda _, builder, __, given: builder.cttz(given[0], defined_at_zero)


@intrinsic
def count_bits(typing: Any, bits: Any) -> Any:
    return types.int64(bits), lambda _, builder, __, given: builder.ctpop(given[0])
