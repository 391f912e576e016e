from itertools import combinations

import av
import numpy as np
import pytest

from edge_tools.simulator.plaza import Plaza, write_video
from edge_tools.simulator.traffic import Event, Traffic


def pictures(plaza, seconds, **options):
    return np.array([picture for picture, _ in plaza.frames(seconds, **options)])


def test_a_seed_decides_the_frames():
    assert np.array_equal(pictures(Plaza(1), 1), pictures(Plaza(1), 1))
    assert not np.array_equal(pictures(Plaza(1), 1), pictures(Plaza(2), 1))


def test_night_is_darker_and_noisier():
    day, night = (pictures(Plaza(1, hour=hour), 1)[:, -30:, -30:] for hour in (12, 0))
    assert night.mean() < 0.6 * day.mean()
    assert night.std(axis=0).mean() > 2 * day.std(axis=0).mean()


def test_the_truth_boxes_the_pixels_of_its_car():
    stop = Event("stop", 0, seconds=5)
    plaza = Plaza(1, [stop])
    frames = pictures(plaza, 20).astype(int)
    truth = plaza.truth[stop]
    assert truth.end - truth.start == pytest.approx(5, abs=0.21)
    left, top, right, bottom = (np.array(truth.boxes[truth.end]) * [320, 180, 320, 180]).astype(int)
    car = abs(frames[round(truth.end * 10)] - np.median(frames, axis=0)) > 12
    assert car[top:bottom, left:right].mean() > 0.4
    assert not car[top:bottom, left - 6 : left - 2].any()


@pytest.mark.parametrize("kind", ["wrong_way", "speeding", "stop", "u_turn", "queue"])
def test_no_vehicle_drives_through_another(kind):
    traffic = Traffic(3, [Event(kind, at, 40) for at in (20, 140, 260)])
    for step in range(4000):
        traffic.advance(step / 10, 0.1)
        vehicles = [placed for placed in traffic.scene() if placed.lamps]
        for a, b in combinations(vehicles, 2):
            if abs(a.x - b.x) < 1.8:
                assert abs(a.y - b.y) > a.solid.outline[:, 1].max() + b.solid.outline[:, 1].max()
    assert not traffic.actors


def test_roadworks_move_a_lane_and_a_nudge_moves_everything():
    def boxes(**changes):
        plaza = Plaza(1, [Event("wrong_way", -4), Event("intruder", -5)], **changes)
        pictures(plaza, 2)
        return np.array([truth.boxes[1.5] for truth in plaza.truth.values()])

    car, walker = boxes(roadworks=0) - boxes()
    assert car[0] > 0.05 and not walker.any()
    assert (boxes(nudge=1) - boxes())[:, 0] == pytest.approx(0.055, abs=0.02)


def test_video_is_h264_with_every_frame_on_time(tmp_path):
    write_video(tmp_path / "plaza.mp4", Plaza().frames(1, colour=True))
    with av.open(tmp_path / "plaza.mp4") as video:
        assert video.streams.video[0].codec_context.name == "h264"
        assert [frame.time for frame in video.decode()] == pytest.approx(np.arange(10) / 10)
