import numpy as np

from edge.alerts.alert import Alert
from edge.fleet import recordings
from edge.fleet.collector import Collector
from edge.fleet.recordings import MIN_STRIDE, RecordingStore, SampleStore
from edge.formats.recording import Recording
from edge.vision.observation import PART, Observation

BOX = (0.1, 0.2, 0.3, 0.4)
PICTURE = np.zeros((30, 40, 3), np.uint8)


def test_the_oldest_files_make_room_even_after_a_restart(tmp_path):
    recording = Recording("yard", [Observation(0, 0.75)])
    for name in "abcd":
        RecordingStore(tmp_path, 2.5 * len(recording.to_bytes())).put(
            f"{name}.observations", recording
        )
    assert sorted(path.stem for path in tmp_path.iterdir()) == ["c", "d"]


def minute(parts=0):
    """Its size grows with `parts`."""
    table = np.zeros(parts, PART)
    table["box"] = np.random.default_rng(0).random((parts, 4))
    return Recording("yard", [Observation(0, 0.75, table), Observation(59.8, 0.75)])


def test_a_busy_scene_is_sampled_as_thinly_by_night_as_by_day(tmp_path, monkeypatch):
    busy, quiet = minute(300), minute()
    monkeypatch.setattr(recordings, "DAILY_BYTES", 360 * len(busy.to_bytes()))
    monkeypatch.setattr(recordings, "BURST_BYTES", 2.5 * len(busy.to_bytes()))
    store, strides = SampleStore(tmp_path, 1e9), []
    for number, one in enumerate([busy] * 6 + [quiet] * 6):
        strides.append(store.stride(eager=True))
        store.put(f"{number}.observations", one)
    assert strides == [1, 1, 1] + [4] * 9
    assert store.stride(eager=False) == MIN_STRIDE


def test_a_small_budget_still_spans_a_week(tmp_path):
    store = SampleStore(tmp_path, 70 * len(minute().to_bytes()))
    store.renew("a.observations", minute())
    assert store.stride(eager=False) * 70 == 7 * 1440


def test_new_footage_replaces_the_oldest_no_faster_than_time_passes(tmp_path, monkeypatch):
    monkeypatch.setattr(recordings, "ROLLING_SECONDS", 180)
    store = SampleStore(tmp_path, 1e9)
    for number in range(30):
        store.put(f"{number}.observations", minute())
    store.renew("30.observations", minute())
    assert store.seconds == (31 - MIN_STRIDE) * 60
    store.renew("31.observations", minute())
    assert sorted(path.stem for path in tmp_path.iterdir()) == ["29", "30", "31"]


def test_it_knows_how_much_it_holds_after_a_restart(tmp_path):
    for name in ("20270101T000000Z-123456", "20270103T000000Z-abcdef-10s"):
        SampleStore(tmp_path, 1e6).put(f"{name}.observations", minute())
    store = SampleStore(tmp_path, 1e6)
    assert (store.seconds, store.span) == (70, 2 * 86_400 + 10)
    store.replace("20270101T000000Z-123456.observations", b"")
    assert (store.seconds, store.span) == (10, 10)


def test_only_stored_files_are_given_out(tmp_path):
    (tmp_path / "ledger.json").write_text("{}")
    assert RecordingStore(tmp_path / "lessons", 100).read("../ledger.json") == b""


def run(seconds, untrained=False, asked=0, alerts=None):
    kept = []
    collector = Collector(
        "yard", lambda *one: kept.append(one), lambda eager: 1 if eager else MIN_STRIDE
    )
    collector.seconds_left = asked
    for step in range(seconds * 5):
        collector.add(Observation(step / 5, 0.75), PICTURE.copy, untrained=untrained)
        collector.follow((alerts or {}).get(step / 5, []))
    wanted = "lessons" if alerts else "recordings"
    return [
        (round(one.observations[0].time), round(one.seconds), name.endswith("s.observations"))
        for store, name, one in kept
        if store == wanted
    ]


def test_it_records_all_the_time_with_no_bundle_or_for_as_long_as_it_is_asked():
    assert run(130, untrained=True) == [(0, 60, False), (60, 60, False)]
    assert run(130, asked=70) == [(0, 60, False), (60, 10, True)]


def test_with_a_bundle_it_records_an_even_sample():
    assert run(2400) == [(0, 60, False), (1140, 60, False), (2280, 60, False)]


def test_an_alert_keeps_its_own_observations_and_a_long_one_no_more_than_its_start():
    def alert(name, start, end=None):
        fields = {"kind": "too_fast", "score": 2, "reason": "", "box": BOX}
        return Alert(id=name, start=start, raised=start + 1, end=end, **fields)

    alerts = {21: [alert("a", 20)], 24: [alert("a", 20, 24)], 51: [alert("b", 50)]}
    assert run(200, alerts=alerts) == [(15, 9, False), (45, 36, False)]
