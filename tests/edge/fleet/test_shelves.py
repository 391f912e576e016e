import numpy as np

from edge.alerts import Alert
from edge.fleet import shelves
from edge.fleet.shelves import Keeper, SamplingShelf, Shelf
from edge.recording import Recording
from edge.vision.observation import Observation

BOX = (0.1, 0.2, 0.3, 0.4)
PICTURE = np.zeros((30, 40, 3), np.uint8)


def test_the_oldest_files_make_room_even_after_a_restart(tmp_path):
    recording = Recording("yard", [Observation(0, 0.75)])
    for name in "abcd":
        Shelf(tmp_path, 2.5 * len(recording.to_bytes())).put(f"{name}.observations", recording)
    assert sorted(path.stem for path in tmp_path.iterdir()) == ["c", "d"]


def test_a_busy_scene_is_sampled_evenly_within_the_daily_limit(tmp_path, monkeypatch):
    half_hour = Recording("yard", [Observation(0, 0.75), Observation(1800, 0.75)])
    monkeypatch.setattr(shelves, "DAILY_BYTES", 12.01 * len(half_hour.to_bytes()))
    shelf = SamplingShelf(tmp_path, 1e6)
    shelf._credit = 0
    for number in range(48):
        shelf.put(f"{number}.observations", half_hour)
    assert [int(name.split(".")[0]) for name in shelf.sizes] == [0, *range(3, 48, 4)]


def test_only_shelved_files_are_given_out(tmp_path):
    (tmp_path / "ledger.json").write_text("{}")
    assert Shelf(tmp_path / "lessons", 100).get("../ledger.json") == b""


def run(seconds, recording=False, asked=0, alerts=None):
    kept = []
    keeper = Keeper("yard", lambda shelf, name, item: kept.append((shelf, item)))
    keeper.seconds_left = asked
    for step in range(seconds * 5):
        keeper.add(Observation(step / 5, 0.75), PICTURE.copy, always=recording)
        keeper.follow((alerts or {}).get(step / 5, []))
    return [(shelf, round(item.observations[0].time), round(item.seconds)) for shelf, item in kept]


def test_it_records_with_no_bundle_or_for_as_long_as_it_is_asked():
    assert run(130) == []
    assert run(130, recording=True) == [("recordings", 0, 60), ("recordings", 60, 60)]
    assert run(130, asked=70) == [("recordings", 0, 60), ("recordings", 60, 10)]


def test_an_alert_keeps_its_own_observations_and_a_long_one_no_more_than_its_start():
    def alert(name, start, end=None):
        fields = {"kind": "too_fast", "score": 2, "reason": "", "box": BOX}
        return Alert(id=name, start=start, raised=start + 1, end=end, **fields)

    alerts = {21: [alert("a", 20)], 24: [alert("a", 20, 24)], 51: [alert("b", 50)]}
    assert run(200, alerts=alerts) == [("lessons", 15, 9), ("lessons", 45, 36)]
