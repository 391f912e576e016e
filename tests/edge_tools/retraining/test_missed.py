"""A missed event, from the box's recent past to the next bundle."""

from dataclasses import replace

from edge.fleet.missed import covers
from edge.pipeline import Pipeline
from edge_tools.training import readiness
from edge_tools.training.trainer import train
from tests.helpers.simulated import alerts, recordings
from tests.helpers.tiles import LANES, PACE, Tile, film, traffic_recordings


def brisk(at, pace=1.55):
    return list(film([Tile(at, 0, LANES[0], pace * PACE)], at + 5))


def play(camera, recording):
    """As a stream of its own, ten minutes after the last. Gives its time and its alerts."""
    began, raised = (int(camera.now) // 600 + 1) * 600, []
    camera.pipeline.restart()
    for step in recording.observations:
        camera.now = began + step.time
        camera.keep(result := camera.pipeline.judge(step), lambda: recording.view)
        raised += result.alerts
    camera.collector.restart()
    return began, raised


def test_an_event_is_missed_before_it_is_reported_and_caught_after(camera, tmp_path, monkeypatch):
    monkeypatch.setattr(readiness, "DAY_SECONDS", 1)
    ordinary, [event] = traffic_recordings()[0], recordings(brisk(1))
    for _ in range(3):
        usual, _ = play(camera, ordinary)
    assert camera.train_if_due().outcome == "pushed"
    camera.collector.seconds_left = 60  # so that the event is in the sample too
    time, raised = play(camera, event)
    assert not raised and not alerts(camera.pipeline.bundle, brisk(2))
    assert any(covers(time, name) for name in camera.sample.sizes)

    camera.missed.report(time)
    camera.missed.report(usual)  # a mistake: nothing happened then
    result = camera.train_if_due()
    assert result.outcome == "pushed", result
    assert "reports it: moving right at 1." in result.missed[time]
    assert "cannot tell anything at that time from ordinary footage" in result.missed[usual]
    assert [one.kind for one in alerts(camera.pipeline.bundle, brisk(2))] == ["too_fast"]
    assert not play(camera, ordinary)[1]
    assert not any(covers(time, path.name) for path in (tmp_path / "hub").iterdir())

    camera.missed.withdraw(time)
    result = camera.train_if_due()
    assert result.outcome == "pushed" and time not in result.missed
    assert not alerts(camera.pipeline.bundle, brisk(2))


def test_a_false_mark_does_not_undo_a_missed_event():
    [event], [alike] = recordings(brisk(1)), recordings(brisk(2))
    marks = replace(event, verdict="missed"), replace(alike, verdict="ordinary", kind="too_fast")
    bundle = train([*traffic_recordings(), *marks])
    pipeline = Pipeline(bundle)
    assert any(pipeline.judge(step).alerts for step in event.observations)
    assert any("set aside 1 event marked false" in note for note in bundle.info.notes)
