from datetime import UTC, datetime, timedelta

import pytest

from edge_tools.fleet.roster import Target
from edge_tools.hub import store
from edge_tools.hub.cameras.figures import figures
from edge_tools.hub.database import Database
from tests.helpers.fleet import alert_message


@pytest.mark.parametrize(
    "ages, days, alerts", [((0, 0, 0, 0), 1, 4), ((0, 1, 2, 3), 3, 4), ((0, 1, 2, 30), 7, 3)]
)
def test_figures_are_of_one_camera_in_the_last_week(tmp_path, ages, days, alerts):
    with Database(tmp_path / "hub.sqlite").writing() as sql:
        for number, (age, verdict) in enumerate(zip(ages, ("false", "real", None), strict=False)):
            when = datetime.now(UTC) - timedelta(days=age)
            store.add_alert(sql, alert_message(number + 1, time=when))
            store.review(sql, number + 1, verdict)
        store.add_alert(sql, alert_message(4, time=datetime.now(UTC) - timedelta(days=ages[-1])))
        store.add_alert(sql, alert_message(5, camera="other"))
        store.review(sql, 5, "false")
        found = figures(sql, Target("gate", "yard"))
    assert found == {"days": pytest.approx(days, 0.01), "alerts": alerts, "marked": 2, "false": 1}
