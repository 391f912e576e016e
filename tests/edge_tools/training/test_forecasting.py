import numpy as np
import pytest

from edge.alerts.finding import Finding
from edge.config.detect import Area, Detect
from edge.detectors.movement.strings import GRID
from edge.formats.bundle import SUPPRESSIONS, Bundle, Info
from edge.formats.recording import Recording
from edge.vision.observation import Observation
from edge_tools.training.calibration import HeldOut
from edge_tools.training.forecasting import forecast
from edge_tools.training.judging import by_folds

BOX = (0.1, 0.1, 0.2, 0.2)
MINUTE = Recording("a", [Observation(time, 0.75) for time in range(0, 61, 5)])


def found(minute, score, time=10, kind="too_fast"):
    return HeldOut(minute, time, Finding(kind, score, BOX, "odd", time))


def made(minutes, learned=(), fixed=(), suppressions=None, settings=None, minute=MINUTE):
    found = {"movement": list(learned), "still": list(fixed)}
    bundle, settings = (
        Bundle(Info(), np.zeros((3, 4)), {SUPPRESSIONS: suppressions or {}}),
        settings or Detect(),
    )
    return forecast(by_folds([minute] * minutes, found, bundle, settings), [], settings)


def test_alerts_are_counted_as_a_rate_at_each_threshold():
    scores = [found(minute, 2.1 if minute % 4 else 0.6) for minute in range(48)]
    result = made(48, scores)
    assert result.at(0.5).expected == 1440
    assert result.at(1).expected == 1080
    assert result.at(1).low < 1080 < result.at(1).high


def test_findings_about_one_event_are_one_alert():
    steps = Recording("a", [Observation(step / 5, 0.75) for step in range(301)])
    scores = [found(minute, 2, step / 5) for minute in range(10) for step in range(50, 80)]
    assert made(10, scores, minute=steps).at(1).expected == 1440


def test_no_alerts_in_short_footage_promise_little():
    short, long = made(1).at(1), made(240).at(1)
    assert (short.low, long.low) == (0, 0)
    assert short.high > 2.5 * 1440
    assert 2.5 * 6 < long.high < 20
    assert long.expected < 1 < short.expected


def test_alerts_that_come_in_one_burst_give_wider_bounds():
    burst = made(240, [found(minute, 2) for minute in range(10)]).at(1)
    spread = made(240, [found(24 * minute, 2) for minute in range(10)]).at(1)
    assert burst.expected == spread.expected == 60
    assert burst.low < spread.low < spread.high < burst.high


def test_alerts_that_barely_reach_the_threshold_may_not_happen_at_all():
    assert made(240, [found(4 * minute, 1.05) for minute in range(60)]).at(1).low == 0


def test_a_thing_left_over_several_recordings_counts_once_and_at_every_threshold():
    left = [found(0, 2, 30, "left_object"), found(1, 2, 0, "left_object")]
    assert made(240, fixed=left).at(4).expected == pytest.approx(6, abs=0.1)


def test_what_an_area_or_a_mark_silences_is_not_counted():
    scores = [found(minute, 1.1) for minute in range(20)]
    quiet = Area("a", ((0, 0), (1, 0), (0, 1)), kinds=("wrong_way",))
    grid = {"movement.too_fast": np.full((GRID, GRID), 9.0)}
    assert made(20, scores, settings=Detect(areas=(quiet,))) == made(20)
    assert made(20, scores, suppressions=grid) == made(20)


def test_the_bounds_hold_on_nineteen_days_in_twenty_and_a_target_is_roughly_kept():
    chance, inside, kept = np.random.default_rng(0), [], []

    def peaks(count):
        return 0.3 * (1 + chance.pareto(4, count))

    for _ in range(20):  # 1,000 events a day, of which two hours are seen
        scores = peaks(chance.poisson(1000 / 12))
        result = made(120, map(found, chance.permutation(120).tolist(), scores.tolist()))
        for rate in result.at(1), result.at(0.5), result.at(result.threshold_for(20)):
            day = (peaks(chance.poisson(1000)) >= rate.threshold).sum()
            inside.append(rate.low <= day <= rate.high)
        kept.append(day)
    assert np.mean(inside) >= 0.95
    assert 10 < np.median(kept) < 30
