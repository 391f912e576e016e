import numpy as np
import pytest
from scipy import ndimage

from edge.vision.patches import ONE
from edge.vision.tracking import foreground
from edge.vision.tracking.blobs import BLOB, MAX_BLOBS, cells_within, find_blobs
from edge.vision.tracking.foreground import BORDER, FOREGROUND, FRACTION
from edge.vision.tracking.runs import connect, new_runs


def plane(layer, layers):
    return layer.reshape(-1, layers.pitch)[BORDER:-BORDER, BORDER:-BORDER]


def segmented(ground, picture):
    layers = foreground.new_layers(*ground.shape)
    foreground.load(ground, 1, layers)
    layers.ground[:], layers.mean[:] = layers.now, layers.now.astype(np.int16) << FRACTION
    foreground.load(picture, 1, layers)
    foreground.segment(layers, False)
    return layers


def blobs_of(layers):
    runs, blobs = new_runs(layers), np.zeros(MAX_BLOBS, BLOB)
    blobs = blobs[: find_blobs(layers, 4, runs, blobs)]
    assert all(cells_within(blob, runs, (0, 0, 999, 999)) == blob["cells"] for blob in blobs)
    sides = [blobs[side] // ONE - BORDER for side in ("left", "top", "right", "bottom")]
    return sorted(map(tuple, np.transpose(sides).tolist()))


@pytest.mark.parametrize("seed", range(5))
def test_a_cell_is_the_mean_of_four_pixels_and_the_border_repeats_the_rim(seed):
    random = np.random.default_rng(seed)
    rows, columns = random.integers(32, 70, 2)
    picture = random.integers(0, 256, (2 * rows + seed % 2, 2 * columns + seed % 2), np.uint8)
    layers = foreground.new_layers(rows, columns)
    foreground.load(picture, 2, layers)
    means = picture[: 2 * rows, : 2 * columns].reshape(rows, 2, columns, 2).sum(axis=(1, 3)) // 4
    assert np.array_equal(layers.now.reshape(-1, layers.pitch), np.pad(means, BORDER, "edge"))


@pytest.mark.parametrize("seed", range(5))
def test_foreground_is_the_smoothed_evidence(seed):
    random = np.random.default_rng(seed)
    ground = np.full((60, 80), 100, np.uint8)
    things = ndimage.gaussian_filter(random.normal(size=ground.shape), 2) > 0.15
    layers = segmented(
        ground, ground + (things * random.integers(0, 60, ground.shape)).astype("u1")
    )
    evidence = layers.evidence.reshape(-1, layers.pitch).astype(int)
    expected = ndimage.correlate(evidence, [[1, 2, 1], [2, 12, 2], [1, 2, 1]]) > 48
    found = plane(layers.flags & FOREGROUND, layers) > 0
    assert np.array_equal(found, expected[BORDER:-BORDER, BORDER:-BORDER])


@pytest.mark.parametrize("columns", [32, 63, 64, 65, 128, 180, 256])
@pytest.mark.parametrize("share", [0.1, 0.45, 1])
def test_runs_are_connected_as_scipy_connects_them(columns, share):
    layers = foreground.new_layers(40, columns)
    random = np.random.default_rng(columns)
    layers.flags[:] = (random.random(len(layers.flags)) < share) * FOREGROUND
    layers.flags[:] |= random.integers(0, 4, len(layers.flags), np.uint8) << 1
    runs = new_runs(layers)
    runs, labels = runs[: connect(layers, runs)], np.zeros(len(layers.flags), int)
    for number, index in enumerate(np.unique(runs["first"]), 1):
        while index >= 0:
            row, left, right = runs[index].tolist()[:3]
            labels.reshape(-1, layers.pitch)[row, left:right], index = number, runs[index]["next"]
    expected, _ = ndimage.label(plane(layers.flags & FOREGROUND, layers), np.ones((3, 3)))
    assert np.array_equal(labels.reshape(-1, layers.pitch), np.pad(expected, BORDER))


def test_two_figures_that_touch_are_cut_apart_and_a_car_is_not():
    ground = np.full((60, 120), 100, np.uint8)
    picture = ground.copy()
    picture[10:40, 10:19] = picture[10:40, 21:30] = picture[20:24, 19:21] = 200
    picture[20:36, 60:100] = picture[12:20, 68:90] = 200
    first, second, car = blobs_of(segmented(ground, picture))
    assert first[2] <= 21 and second[0] >= 19 and car == (60, 12, 100, 36)
