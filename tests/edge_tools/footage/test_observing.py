import threading

import psutil
import pytest

from edge.capture.footage import find_clips
from edge.errors import UserError
from edge_tools.footage import observing
from edge_tools.simulator.plaza import Plaza, write_video


@pytest.fixture
def clips(tmp_path, monkeypatch):
    """Longest first, in recordings of a second, with little room to run ahead."""
    monkeypatch.setattr("edge.formats.recording.SECONDS", 1.0)
    monkeypatch.setattr(observing, "AHEAD", 1)
    for seed, seconds in enumerate((8, 4, 4, 2)):
        write_video(tmp_path / f"{seed}.mp4", Plaza(seed).frames(seconds))
    return find_clips([tmp_path])


def test_any_number_of_workers_gives_the_same_recordings_in_order(clips):
    seen = []
    alone = list(observing.recordings(clips, workers=1))
    together = list(observing.recordings(clips, seen.append, workers=4))
    assert [one.name for one in together] == sorted(one.name for one in together)
    assert [one.to_bytes() for one in together] == [one.to_bytes() for one in alone]
    assert sum(seen) == pytest.approx(18, abs=1.5)


def test_one_clip_is_decoded_on_all_cores_with_the_same_result(clips):
    def observed(workers):
        before, threads = {one.id for one in psutil.Process().threads()}, set()

        def count(_):
            threads.update(one.id for one in psutil.Process().threads())

        made = [one.to_bytes() for one in observing.recordings(clips[:1], count, workers)]
        return made, len(threads - before)

    (alone, few), (together, many) = observed(1), observed(4)
    assert together == alone
    assert many - few >= 4


def test_a_failure_reaches_the_caller_and_stops_the_workers(clips):
    before = set(threading.enumerate())
    clips[1].path.unlink()
    with pytest.raises(UserError, match=r"1\.mp4"):
        list(observing.recordings(clips, workers=4))
    assert set(threading.enumerate()) <= before
