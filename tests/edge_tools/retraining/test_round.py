"""What a round makes of the box's sample."""

from edge_tools.retraining import round as training_round
from edge_tools.training import readiness
from tests.helpers.tiles import traffic_recordings


def record(camera, minutes):
    for minute in minutes:
        camera.sample.put(f"20300101T13{minute:02}00Z-a.observations", traffic_recordings()[0])


def test_a_quiet_place_is_ready_after_a_day_although_the_hub_pulls_less(camera, monkeypatch):
    monkeypatch.setattr(training_round, "MAX_RECORDINGS", 2)
    monkeypatch.setattr(readiness, "DAY_SECONDS", 600)
    record(camera, range(5))
    assert camera.train_if_due().outcome == "not ready"
    record(camera, range(5, 10))
    assert camera.train_if_due().outcome == "pushed"
    assert camera.pipeline.bundle.info.readiness.ready
