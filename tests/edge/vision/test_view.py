import cv2
import numpy as np
import pytest

from edge.vision import view
from edge.vision.observation import VIEW
from tests.yard import ground


def described(picture):
    picture = np.clip(picture, 0, 255).astype(np.uint8)
    (row,) = view.Views().step(picture, picture, 0.0)
    return row


def test_corners_are_the_softened_mixed_derivative():
    levels = np.random.default_rng(0).integers(0, 256, VIEW["thumbnail"].shape)
    twist = levels[:-2, :-2] - levels[:-2, 2:] - levels[2:, :-2] + levels[2:, 2:]
    expected = np.pad(100 * twist / (abs(twist) + view.SOFT), 1)
    assert view.corners(levels.astype(np.uint8)) == pytest.approx(expected, abs=1)


def test_likeness_is_the_best_correlation_within_one_cell():
    a, b = (view.corners(described(ground(seed))["thumbnail"].copy()) for seed in (0, 5))
    rolled = [np.roll(b, (dy, dx), axis=(0, 1)) for dy in (-1, 0, 1) for dx in (-1, 0, 1)]
    best = max((a * 1.0 * one).sum() for one in rolled) / np.linalg.norm(a) / np.linalg.norm(b)
    assert view.likeness(a, b) == pytest.approx(best)
    assert view.likeness(a, a) == pytest.approx(1)


def test_sharpness_falls_with_blur_and_not_with_light():
    sharp, dim = (described(ground() * gain)["sharpness"] for gain in (1, 0.4))
    assert dim == pytest.approx(sharp, rel=0.3)
    assert described(cv2.GaussianBlur(ground(), (0, 0), 4))["sharpness"] < sharp / 3


@pytest.mark.parametrize("shape", [(64, 64), (64, 479), (479, 64), (181, 321)])
def test_any_analysed_size_is_described(shape):
    assert described(np.full(shape, 77))["thumbnail"].tolist() == np.full((30, 40), 77).tolist()


@pytest.mark.parametrize(("changes_every", "most_mb"), [(10_000, 3.2), (3, 5.7)])
def test_few_thumbnails_are_given_however_often_the_view_changes(changes_every, most_mb):
    pictures = [ground(seed).astype(np.uint8) for seed in (0, 5)]
    views, seconds = view.Views(), 4 * 3600
    given = sum(
        views.step(*[pictures[t // changes_every % 2]] * 2, t).nbytes for t in range(seconds)
    )
    assert 2 < given * 86_400 / seconds / 1e6 < most_mb
