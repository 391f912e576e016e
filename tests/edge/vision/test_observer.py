import numpy as np
import pytest

from edge.errors import UserError
from edge.vision import observer
from edge.vision.observer import Observer
from edge.vision.reducing import reduce
from tests.helpers.tiles import HEIGHT, WIDTH, Tile, film, texture


def observe(frames):
    observer = Observer()
    return [step for frame in frames if (step := observer.observe(*frame))]


@pytest.mark.parametrize("velocity", [(8, 0), (-40, 25), (0, -70), (160, 0)])
@pytest.mark.parametrize("fps", [5, 10, 25])
def test_a_moving_thing_is_one_object_with_its_velocity_and_place(velocity, fps):
    velocity = np.array(velocity) * min(fps / 10, 1)
    steps = observe(film([Tile(0.2, 100, 150, *velocity)], 1.3, fps))
    (found,) = steps[-1].parts
    assert found["id"] in steps[-2].parts["id"]
    assert found["velocity"] * WIDTH == pytest.approx(velocity, abs=1.5, rel=0.05)
    middle = (found["box"][:2] + found["box"][2:]) / 2 * (WIDTH, HEIGHT)
    assert middle == pytest.approx((100, 150) + velocity * (steps[-1].time - 0.2), abs=6)


def test_neighbours_that_move_differently_are_two_objects():
    last = observe(film([Tile(0.2, 100, 100, 20), Tile(0.2, 70, 124, 50)], 1.4))[-1]
    assert sorted(last.parts["velocity"][:, 0] * WIDTH) == pytest.approx([20, 50], abs=3)


@pytest.mark.parametrize("growth", [-0.3, 0.3])
def test_growth_tells_approach_from_retreat(growth):
    (found,) = observe(film([Tile(0.2, 100, 100, 30, 0, growth)], 1.6))[-1].parts
    assert found["growth"] == pytest.approx(growth, abs=0.15)


def test_shake_and_changes_of_exposure_move_nothing():
    random, scene = np.random.default_rng(0), 120 + texture(5, (HEIGHT + 8, WIDTH + 8), 25)
    frames = [
        (np.uint8((scene[y : y + HEIGHT, x : x + WIDTH] * gain).clip(0, 255)), index / 10)
        for index, (x, y) in enumerate(random.integers(0, 8, (30, 2)))
        for gain in random.uniform(0.85, 1.15, 1)
    ]
    assert not any(len(step.parts) for step in observe(frames))


def test_a_key_frame_starts_the_background_again():
    frames = film([Tile(0, 20, 100, 40)], 4)
    steps = observe((255 - picture if time >= 2 else picture, time) for picture, time in frames)
    assert len(next(step for step in steps if step.time >= 2).parts) <= 1
    speeds = steps[-1].parts["velocity"][:, 0] * WIDTH  # where it then stood, a ghost may rest
    assert speeds[abs(speeds) > 1] == pytest.approx([40], abs=2)


@pytest.mark.parametrize("fps", [10, 12.5, 15, 24, 25, 30, 60])
def test_steps_come_five_times_a_second_at_any_frame_rate(fps):
    assert len(observe(film([], 10, fps))) == pytest.approx(50, abs=1)


@pytest.mark.parametrize("shape", [(1, 1), (7, 3000), (63, 65), (481, 853), (1920, 1080)])
def test_noise_of_any_size_and_layout_is_taken(shape):
    noise = np.random.default_rng(0).integers(0, 256, (8, shape[0], shape[1] + 3), np.uint8)
    noise.flags.writeable = False
    assert len(observe((frame[::-1, 3:], n / 10) for n, frame in enumerate(noise))) == 4


def test_an_empty_scene_is_analysed_once_a_step_and_a_newcomer_is_not_missed(monkeypatch):
    analysed = []
    monkeypatch.setattr(observer, "reduce", lambda gray, _: analysed.append(now) or gray)
    watcher, seen = Observer(), []
    for picture, now in film([Tile(4, 100, 150, 40)], 6):
        if (step := watcher.observe(picture, now)) and len(step.parts):
            seen.append(now)
    assert sum(2 <= time < 4 for time in analysed) == 10
    assert sum(time >= 5 for time in analysed) == 10
    assert seen[0] < 4.6


@pytest.mark.parametrize("padding", [0, 37])
@pytest.mark.parametrize("factor", [2, 3, 4, 5, 6, 8, 12])
def test_reducing_averages_whole_squares(factor, padding):
    shape = 180 * factor + 1, 320 * factor + 1
    picture = np.random.default_rng(factor).integers(0, 256, shape, np.uint8)
    picture[: 2 * factor] = 255  # the greatest sums
    small = reduce(np.pad(picture, ((0, 0), (0, padding)))[:, : shape[1]])
    squares = picture[: 180 * factor, : 320 * factor].reshape(180, factor, 320, factor)
    assert abs(small - squares.mean(axis=(1, 3))).max() <= 1


@pytest.mark.parametrize("frame", [np.zeros((9, 9, 3), np.uint8), np.zeros((9, 9)), None])
def test_a_frame_of_the_wrong_kind_is_refused(frame):
    with pytest.raises(UserError, match="2-D uint8"):
        Observer().observe(frame, 0)
