import numpy as np
import pytest

from edge.detectors.movement.strings import AGAINST, GRID, MOVING, PACES, spell
from edge.vision.observation import PART
from edge_tools.training.usual import fit_usual


def along(row, speeds):
    """One pass through the picture for each speed, at this many blocks from its top."""
    x = np.tile(np.arange(0, 1, 0.04), len(speeds))
    parts = np.zeros(len(x), PART)
    parts["box"] = np.c_[x, 0 * x + row / GRID][:, [0, 1, 0, 1]] + [-0.02, -0.02, 0.02, 0.02]
    parts["velocity"][:, 0], parts["edges"], parts["age"] = np.repeat(speeds, 25), 10, 1
    return parts


@pytest.mark.parametrize(("lane", "one_way"), [([0.2] * 40, True), ([0.2, -0.2] * 20, False)])
def test_the_edge_of_a_one_way_lane_is_one_way_too(lane, one_way):
    usual = fit_usual(along(5.5, lane), 1.0)
    symbols = spell(along(6.45, [-0.2])[5:20], usual)["symbol"]
    assert set((symbols - MOVING) // PACES == AGAINST) == {one_way}
