import numpy as np
import pytest

from edge.detectors.candidates import candidate_table, offer
from edge.detectors.object_state import state_table
from edge.detectors.running_score import SPOT, SPOTS, fade_spots, highest_spot, stir_spots
from edge.vision.observation import PART, STEP_SECONDS


def standing(*lefts, solidity=0.75):
    parts = np.zeros(len(lefts), PART)
    parts["id"], parts["edges"], parts["solidity"] = range(1, len(lefts) + 1), 10, solidity
    parts["box"] = [(left, 0.4, left + 0.05, 0.6) for left in lefts]
    return parts


@pytest.mark.parametrize(("floor", "kept"), [(1.8, [(2, 2), (4, 3)]), (5, [(4, 3)])])
def test_objects_over_the_floor_are_reported_or_else_the_highest(floor, kept):
    found, count = candidate_table(), 0
    for part, score in zip(standing(0, 0.2, 0.4, 0.6, 0.8), (1, 2, 0, 3, 0.5), strict=True):
        count = offer(found, count, float(floor), float(score), part, 0.0, 0, 0)
    assert found[["id", "score"]][:count].tolist() == kept


def after_ten_seconds(parts, watched=True, drift=0.0):
    spots = state_table(SPOT, SPOTS**2)
    for step in range(50):
        parts["velocity"][:, 0] = drift or (-1) ** step * 0.05
        fade_spots(spots, STEP_SECONDS)
        for part in parts:
            stir_spots(spots, part, 1.0, step * STEP_SECONDS)
    watched = np.full((SPOTS, SPOTS), watched)
    assert highest_spot(spots, watched, 14.0) == (-1, 0)
    return highest_spot(spots, watched, 10.0)[1]


def test_a_spot_counts_only_if_it_is_watched_solid_alone_and_moves_to_and_fro():
    assert after_ten_seconds(standing(0.3)) > 2.5
    assert after_ten_seconds(standing(0.3), watched=False) == 0
    assert after_ten_seconds(standing(0.3, solidity=0.3)) == 0
    assert after_ten_seconds(standing(0.3, 0.8)) == 0
    assert after_ten_seconds(standing(0.3), drift=0.05) < 0.1
