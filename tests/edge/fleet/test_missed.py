"""The recent past that a box holds, and the examples that it cuts from it."""

import numpy as np
import pytest

from edge.fleet import missed
from edge.fleet.recordings import stamp
from edge.fleet.signing import Refused
from edge.fleet.stores import Stores
from edge.formats.recording import Recording
from edge.vision.observation import BLOCK, TRACK, Observation

NOON = 1_893_499_200


def hold(stores, minute, *, stream_time=None, moving=1):
    tables = {"tracks": np.zeros(moving, TRACK), "blocks": np.zeros(3, BLOCK)}
    first = 60 * minute if stream_time is None else stream_time
    steps = [Observation(first + second, 1, **tables) for second in range(60)]
    name = f"{stamp(NOON + 60 * minute)}-abcdef.observations"
    stores.named["recent"].put(name, Recording("yard", steps))


def example(stores, time):
    stores.missed.report(time)
    return Recording.load(stores.missed.path / missed.report_name(time))


def test_a_report_keeps_the_minute_named_and_half_a_minute_on_each_side(tmp_path):
    stores = Stores(tmp_path, 1e7)
    for minute in range(5):
        hold(stores, minute)
    kept = example(stores, NOON + 120)
    assert [step.time for step in kept.observations] == list(range(90, 211))
    assert kept.verdict == "missed" and not len(kept.observations[0].blocks)
    assert Stores(tmp_path, 1e7).missed.reports() == {NOON + 120: True}
    stores.missed.withdraw(NOON + 120)
    assert Stores(tmp_path, 1e7).missed.reports() == {NOON + 120: False}


def test_an_example_never_spans_a_break_in_the_stream(tmp_path):
    stores = Stores(tmp_path, 1e7)
    hold(stores, 0, stream_time=500)
    hold(stores, 1, stream_time=0)
    assert [step.time for step in example(stores, NOON + 60).observations] == list(range(60))


def test_it_says_why_it_has_no_footage(tmp_path, monkeypatch):
    monkeypatch.setattr(missed, "MAX_RECENT", 2)
    stores = Stores(tmp_path, 1e7)
    for minute in (0, 180, 181):
        hold(stores, minute)
    hold(stores, 190, moving=0)
    with pytest.raises(Refused, match="the oldest that it holds is 3 hours later"):
        stores.missed.report(NOON)
    with pytest.raises(Refused, match="saw nothing move, or was not watching"):
        stores.missed.report(NOON + 190 * 60)
    with pytest.raises(Refused, match="recordings_mb is 0"):
        Stores(tmp_path / "none", 0).missed.report(NOON)
    assert not stores.missed.reports()
