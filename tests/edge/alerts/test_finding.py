from itertools import permutations

import pytest

from edge.alerts.finding import Finding, corroborate


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_detectors_that_agree_on_an_object_add_to_its_highest_finding_alone(order):
    def finding(score, **subject):
        return "any", Finding("too_fast", score, (0, 0, 1, 1), "odd", 0, **subject)

    agreeing = [finding(score, part=1) for score in (0.2, 0.3, 0.6)]
    others = [finding(0.5, part=2), finding(0.5, track=1), finding(0.5), finding(0.5)]
    corroborate([*(agreeing[index] for index in order), *others])
    assert [one.score for _, one in agreeing] == pytest.approx([0.2, 0.3, 0.7])
    assert [one.score for _, one in others] == [0.5] * 4
