import cv2
import numpy as np
import pytest

from edge.capture.footage import find_clips
from edge.vision.alignment.aligner import Aligner
from edge.vision.alignment.pose import HOME
from edge.vision.alignment.registration import REACH, TILE, _match_tiles, locate, texture_of
from edge.vision.masks import Masks
from edge.vision.reducing import reduce
from tests.helpers import alterations
from tests.helpers.nudges import MASK, black_share, grey, seen, shows_secret, wall

MASKS = Masks((MASK.polygon,))
STILL, LORRY = grey(seen()), grey(seen(scene=wall(5)))


def film(*shots):
    """Each shot is a picture, or a function of time that gives one, and its seconds."""
    pictures = [shot for shot, seconds in shots for _ in range(round(seconds * 10))]
    for number, picture in enumerate(pictures):
        yield picture(number / 10) if callable(picture) else picture, number / 10


def follow(frames, aligner=None):
    """The aligner, and each pose that it went over to."""
    aligner, poses = aligner or Aligner(), [HOME]
    for picture, time in frames:
        aligner.step(picture, time)
        poses += [aligner.viewpoint.pose] if aligner.viewpoint.pose != poses[-1] else []
    return aligner, poses[1:]


def shown(aligner, picture):
    return aligner.viewpoint.conceal(picture.copy(), MASKS)


def night(picture):
    return np.uint8((picture / 255) ** 0.6 * np.linspace(30, 90, picture.shape[1]))


def test_a_tiles_peak_is_its_greatest_sum_of_products():
    first, second = texture_of(STILL), texture_of(grey(seen(0.013, -0.016)))
    tile, reach = first[TILE : 2 * TILE, TILE : 2 * TILE].astype(int), range(-REACH, REACH + 1)
    sums = {
        (dx, dy): np.sum(tile * second[TILE + dy :, TILE + dx :][:TILE, :TILE])
        for dx in reach
        for dy in reach
    }
    *offset, top = _match_tiles(first, second)[11]
    assert sums[tuple(np.rint(offset))] == top == max(sums.values())


@pytest.mark.parametrize("light", [np.asarray, night])
@pytest.mark.parametrize(
    "move",
    [(0.1, 0, 0), (-0.1, 0.1, 0), (0.04, -0.1, 3), (-0.07, -0.05, -2), (0.02, 0, 0), (0, 0, 2)],
)
def test_a_nudge_is_measured_and_reported_once_it_has_lasted(move, light):
    aligner, (pose,) = follow(film((STILL, 2), (light(grey(seen(*move))), 3)))
    assert pose.shift == pytest.approx(move[:2], abs=0.003)
    assert pose.degrees == pytest.approx(move[2], abs=0.2)
    assert aligner.mount.settled == HOME
    aligner.step(light(grey(seen(*move))), 11)
    assert aligner.mount.settled == pose


def test_a_second_nudge_counts_from_the_learned_view_and_a_camera_can_be_put_right():
    shots = [(grey(seen(*move)), 2) for move in ((), (0.08,), (0.03, 0.07), (0.004,))]
    _, (first, second, last) = follow(film(*shots))
    assert (*first.shift, *second.shift) == pytest.approx((0.08, 0, 0.03, 0.07), abs=0.003)
    assert last is HOME


def test_a_mount_that_sags_too_slowly_to_see_is_realigned():
    sagging = ((grey(seen(0, time / 20_000)), time) for time in range(0, 1000, 10))
    assert follow(sagging)[1][-1].shift == pytest.approx((0, 0.05), abs=0.017)


def lorry(width, place):
    def draw(time):
        side = np.roll(LORRY, round(place(time)), axis=1)
        return np.where(np.arange(320) < width * 320, side, STILL)

    return draw


@pytest.mark.parametrize(
    "shots",
    [
        [(lorry(1, lambda time: 30 * time), 8)],
        [(lorry(0.7, lambda time: 0), 150), (lorry(0.7, lambda time: 7), 10)],
        [(lorry(0.7, lambda time: 0), 150), (lorry(0.7, lambda time: 20), 10)],
        [(lambda time: np.uint8(STILL * max(1 - time / 8, 0) + 170 * min(time / 8, 1)), 10)],
        [(night(STILL), 10)],
        [(lambda time: grey(seen(0.06 * np.sin(7 * time), 0.04 * np.sin(11 * time))), 15)],
    ],
    ids=["a train", "a lorry creeps", "a lorry moves up", "fog", "night", "shaking"],
)
def test_what_is_no_nudge_is_never_realigned(shots):
    assert follow(film((STILL, 2), *shots, (STILL, 1)))[1] == []


@pytest.mark.parametrize("name", ["infrared", "rain", "shake", "headlights", "web"])
def test_nor_is_weather(name):
    assert follow(getattr(alterations, name)(film((STILL, 6)), 2))[1] == []


def test_nor_is_a_real_shaking_mount(footage):
    (clip,) = find_clips([footage / "shake/test"])
    assert follow((reduce(frame.gray), frame.time) for frame in clip.frames())[1] == []


def test_a_real_room_that_was_learned_by_day_is_found_in_infrared(footage):
    clips = find_clips([footage / "room/normal"])
    day, dark = (next(iter(clips[hour].frames())).gray for hour in (10, 1))
    match = locate([texture_of(day[4:-4, 12:-12])], texture_of(dark[8:, 4:-20]), HOME, 56 / 104)
    assert match.pose.shift == pytest.approx((8 / 104, -4 / 56), abs=0.015)


def test_a_burnt_in_clock_does_not_hide_a_nudge():
    _, (pose,) = follow(alterations.clock(film((STILL, 2), (grey(seen(0.08)), 1)), 0))
    assert pose.shift == pytest.approx((0.08, 0), abs=0.003)


@pytest.mark.parametrize("move", [(0.02, 0.02), (-0.1, 0.1, 3), (-0.3, 0.1), (-0.55, 0.5)])
def test_no_picture_shows_the_secret_from_the_first_frame_of_a_knock(move):
    aligner = Aligner(MASKS)
    path = [(0, 0)] * 20 + [np.multiply(move, share) for share in (0.3, 0.8, 1.2, 0.9, *[1] * 20)]
    for number, place in enumerate(path):
        picture = cv2.blur(seen(*place), (9, 9)) if 20 <= number < 23 else seen(*place)
        aligner.step(grey(picture), number / 10)
        assert shows_secret(picture) and not shows_secret(shown(aligner, picture))
    assert (black_share(shown(aligner, picture)) < 0.7) == (move[0] > -0.5)
    assert aligner.viewpoint.in_view == (move[0] > -0.2)


@pytest.mark.parametrize(("move", "least", "most"), [((-0.3, 0), 0.4, 0.7), ((-0.55, 0.5), 1, 1)])
def test_after_a_relearn_only_what_was_never_hidden_shows_until_confirmed(move, least, most):
    aligner, picture = Aligner(MASKS), seen(*move)
    follow(film((STILL, 2), (grey(picture), 2)), aligner)
    aligner.relearn()
    assert black_share(shown(aligner, picture)) == 1
    follow(film((grey(picture), 2)), aligner)
    assert not shows_secret(shown(aligner, picture))
    assert least <= black_share(shown(aligner, picture)) <= most
    aligner.confirm()
    assert black_share(shown(aligner, picture)) < 0.08


@pytest.mark.parametrize("redrawn", [False, True])
def test_confirming_in_an_unknown_light_keeps_the_known_ones_unless_masks_were_redrawn(redrawn):
    aligner = Aligner(MASKS)
    for picture, time in film((STILL, 2), (LORRY, 13), (STILL, 1)):
        if time == 13:
            assert black_share(shown(aligner, seen(scene=wall(5)))) == 1
            aligner.reconfigure(Masks((MASK.polygon[:3],)) if redrawn else MASKS)
            aligner.confirm()
        aligner.step(picture, time)
        assert aligner.viewpoint.in_view or not 13 <= time < 15
    assert (black_share(shown(aligner, seen())) == 1) == redrawn


def test_a_new_mask_is_taken_out_of_the_references():
    aligner, _ = follow(film((STILL, 1)))
    aligner.reconfigure(MASKS)
    (reference,) = aligner.viewpoint.references
    assert reference.any() and not reference[MASKS.pixels(reference.shape)].any()


def test_noise_in_the_dark_is_not_taken_for_the_view():
    def dark(time):
        return np.uint8(np.random.default_rng(round(time * 10)).integers(10, 50, STILL.shape))

    aligner, _ = follow(film((dark, 15), (STILL, 4), (grey(seen(0.08)), 1)), Aligner(MASKS))
    assert aligner.viewpoint.pose.shift == pytest.approx((0.08, 0), abs=0.003)


def test_a_masked_camera_over_ripples_does_not_take_a_later_view_for_its_own():
    ripples = [(grey(seen(scene=wall(seed))), 0.6) for seed in range(10, 20)]
    aligner, _ = follow(film(*ripples, (STILL, 5)), Aligner(MASKS))
    assert not shown(aligner, STILL).any()
