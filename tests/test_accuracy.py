import json

import pytest

from tests.accuracy import BASELINE, figures_of

SCENES = json.loads(BASELINE.read_text())
# How far each figure may fall. Another processor's rounding gives slightly different models.
SLACK = {"auc": 0.015, "accuracy": 0.03, "precision": 0.03, "recall": 0.03, "found": 0}
MORE_ALERTS = 1.1  # times as many, as events break into several


@pytest.mark.parametrize("scene", SCENES)
def test_a_real_scene_is_no_worse_than_its_baseline(footage, scene):
    if not (footage / scene).is_dir():
        pytest.skip(f"EDGEWATCH_FOOTAGE has no {scene}")
    now, before = figures_of(footage / scene), SCENES[scene]
    for name in sorted(SLACK.keys() & before.keys()):
        assert now.get(name, 0) >= before[name] - SLACK[name], f"{name} fell: {now}"
    assert now["false"] <= before["false"]
    assert now["alerts"] <= MORE_ALERTS * before["alerts"] + now["found"] - before["found"]
