import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from edge.jit import inlined
from edge.jit.intrinsics import WORD, count_bits, first_bit, low_bits, scratch


@inlined
def bits_of(array, start):
    bits = low_bits(array, start)
    return bits, first_bit(bits), count_bits(bits)


@inlined
def through_scratch(given, out):
    one, other = scratch(given.shape, np.int16), scratch(given.size, np.int16)
    for (row, column), value in np.ndenumerate(given):
        one[row, column] = value
    other[:] = -1
    for index, value in enumerate(one.reshape(-1)):
        out[index] = value


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.binary(min_size=2 * WORD, max_size=2 * WORD), st.integers(0, WORD))
def test_the_bit_operations_agree_with_python(data, start):
    odd = [place for place in range(WORD) if data[start + place] & 1]
    bits, first, count = bits_of(np.frombuffer(data, np.uint8), start)
    assert bits % (1 << WORD) == sum(1 << place for place in odd)
    assert (first, count) == (min(odd, default=WORD), len(odd))


def test_scratch_arrays_are_laid_out_as_numpy_does_and_do_not_overlap():
    given, out = np.arange(35).reshape(5, 7), np.zeros(35, int)
    through_scratch(given, out)
    assert np.array_equal(out, given.reshape(-1))
