import numpy as np
import pytest

from edge.vision.masks import blacken


@pytest.mark.parametrize("shape", [(1, 1, 3), (4, 1), (3, 1, 3), (37, 53), (181, 319, 3)])
def test_the_hidden_pixels_and_no_others_are_blackened_in_place(shape):
    random = np.random.default_rng(0)
    for share in (0, 0.5, 1):
        picture = random.integers(1, 256, shape, np.uint8)
        hidden, expected = random.random(shape[:2]) < share, picture.copy()
        expected[hidden] = 0
        assert blacken(picture, hidden) is picture
        assert np.array_equal(picture, expected)
