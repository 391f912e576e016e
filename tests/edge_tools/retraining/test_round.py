"""What a round makes of the box's sample."""

import pytest

from edge.errors import UserError
from edge_tools.hub.reviews import StoredReviews
from edge_tools.retraining import round as training_round
from edge_tools.retraining.job import Spans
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


def test_a_sample_that_is_all_left_out_says_so_and_waits_for_more(camera, monkeypatch):
    monkeypatch.setattr(StoredReviews, "spans", lambda *_, **__: Spans(tampered=[(0, 4e9)]))
    record(camera, range(2))
    assert "left out 2 recordings with alerts" in camera.train_if_due().reason
    camera.now += 3600
    assert not camera.train_if_due()


@pytest.mark.parametrize(("stage", "stays"), [("checking", True), ("pushing", False)])
def test_a_failure_promises_the_running_bundle_only_before_the_push(monkeypatch, stage, stays):
    def run(_job, enter):
        enter(stage)
        raise UserError("gate/yard did not answer")

    monkeypatch.setattr(training_round, "run", run)
    result = training_round.attempt(None, lambda _: None)
    assert result.outcome == "failed" and "did not answer" in result.reason
    assert ("The running bundle stays" in result.reason) == stays
