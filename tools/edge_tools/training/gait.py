"""Fits the gait classifier: the footage against made-up gliding and flailing, and reviews."""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import gaussian_filter

from edge.detectors.base import Arrays
from edge.detectors.gait import (
    BRANCHES,
    DEPTH,
    FEATURES,
    GRID,
    LEAVES,
    SIZE,
    TREES,
    USUAL,
    describe,
    leaves_of,
)
from edge.recording import Recording
from edge.vision.gait import LEVELS, SWING
from edge_tools.training.base import TooLittle
from edge_tools.training.lessons import subjects
from edge_tools.training.tracks import Tracks, centres

LEAST_STEPS = 500  # of objects large enough to show a gait: about ten crossings
SAMPLES = 20_000  # of each class
PLACE_SPREAD = 1.0  # cells over which what is seen at a place is shared
PLACE_PRIOR = 30  # steps' worth of the whole scene's mean at every place
GLIDE = 0.1, 0.6  # the share of its swing that a made-up glider keeps
FLAIL = 0.4, 0.9  # the share of the way to no rigidity at all that a made-up flailer goes
LEAST_SEPARATION = 0.05  # Bhattacharyya distance between the classes, for a feature to be used
LEAF_PRIOR = 10  # steps' worth of doubt in every leaf, so that thin footage gives weak odds
LESSON_SHARE = 0.1  # of the ordinary class, given to what was marked as ordinary
ABSENT = -10.0  # the log odds of a class that has no examples


def fit(recordings: Sequence[Recording]) -> Arrays:
    chance = np.random.default_rng(0)
    seen = _measured(Tracks.of([one for one in recordings if not one.verdict]))
    if len(seen) < LEAST_STEPS:
        raise TooLittle("too few things passed for it to learn how they carry themselves")
    usual = _usual(seen)
    ordinary = _draw(seen, SAMPLES, chance)
    accepted = _draw(_measured(subjects(recordings, "ordinary")), LESSON_SHARE * SAMPLES, chance)
    rare = _draw(_measured(subjects(recordings, "rare")), SAMPLES, chance)
    normal = describe(np.concatenate([ordinary, accepted]), usual)
    made_up = (
        _altered(ordinary, 0, 1 - chance.uniform(*GLIDE, SAMPLES), chance),
        _altered(ordinary, 1, chance.uniform(*FLAIL, SAMPLES), chance),
    )
    odd = [describe(objects, usual) for objects in (*made_up, rare)]
    ranks = _ranks(normal, odd, chance)
    base, doubt = _shares(normal, ranks), LEAF_PRIOR / min(len(seen), SAMPLES)
    odds = [
        np.log((_shares(levels, ranks) + doubt) / (base + doubt))
        if len(levels)
        else np.full_like(base, ABSENT)
        for levels in odd
    ]
    return {"usual": usual, "ranks": ranks, "odds": np.stack(odds, axis=-1, dtype=np.float32)}


def _measured(tracks: Tracks) -> np.ndarray:
    return tracks.objects[tracks.objects["gait"][:, SWING] > 0]


def _draw(objects: np.ndarray, count: float, chance: np.random.Generator) -> np.ndarray:
    return chance.choice(objects, int(count)) if len(objects) else objects


def _usual(objects: np.ndarray) -> np.ndarray:
    """The mean of each gait feature at each place."""
    across, down = (centres(objects) * GRID).astype(int).clip(0, GRID - 1).T

    def near(values: np.ndarray) -> np.ndarray:
        sums = np.bincount(down * GRID + across, values, GRID**2).reshape(GRID, GRID)
        shared = gaussian_filter(sums, PLACE_SPREAD) * 2 * np.pi * PLACE_SPREAD**2
        return shared + PLACE_PRIOR * values.mean()

    means = [near(levels) / near(np.ones(len(objects))) for levels in objects["gait"].T]
    return np.stack(means, axis=-1, dtype=np.float32)


def _altered(
    objects: np.ndarray, goal: float, way: np.ndarray, chance: np.random.Generator
) -> np.ndarray:
    """The same objects with every gait feature taken a share of the way to `goal`."""
    shares = ((objects["gait"] - chance.random(objects["gait"].shape)) / (LEVELS - 1)) ** 2
    shares += (goal - shares) * way[:, None]
    altered = objects.copy()
    altered["gait"] = 1 + (np.sqrt(shares) * (LEVELS - 1)).clip(0, LEVELS - 2)
    return altered


def _separation(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The Bhattacharyya distance of each feature between two classes, taken as Gaussian."""
    a, b = first.var(axis=0) + 1, second.var(axis=0) + 1  # a level is known only to within one
    apart = (first.mean(axis=0) - second.mean(axis=0)) ** 2
    return apart / (a + b) / 4 + np.log((a + b) / 2 / np.sqrt(a * b)) / 2


def _ranks(normal: np.ndarray, odd: list[np.ndarray], chance: np.random.Generator) -> np.ndarray:
    """The MinHash tables.

    A description is the set of statements "this feature is above (or below) that level" which
    hold for it, so that close descriptions are much the same set. A hash puts the statements in a
    random order, favouring the features that separate best, and gives the rank of the first that
    holds. Only the first few ranks are told apart: they are a node's branches.
    """
    odd = [levels for levels in odd if len(levels)]
    weights = np.max([_separation(normal, levels) for levels in odd], axis=0)
    weights[weights < min(LEAST_SEPARATION, weights.max())] = 0
    weights[[USUAL, SIZE]] = np.maximum(weights[[USUAL, SIZE]], CONTEXT * weights.max() + 1e-9)
    examples = [normal, *odd]
    ranks = np.full((FEATURES, LEVELS, TREES * DEPTH), BRANCHES - 1, np.uint8)
    for number in range(TREES * DEPTH):
        for rank in reversed(range(BRANCHES - 1)):
            feature = chance.choice(FEATURES, p=weights / weights.sum())
            level = chance.choice(examples[chance.integers(len(examples))][:, feature])
            holds = (np.arange(LEVELS) > level) == (chance.random() < 0.5)
            ranks[feature, holds, number] = rank
    return ranks


def _shares(levels: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """The share of these descriptions in each leaf of each tree."""
    leaves = leaves_of(levels, ranks) + np.arange(TREES) * LEAVES
    return np.bincount(leaves.ravel(), minlength=TREES * LEAVES).reshape(TREES, -1) / len(levels)


CONTEXT = 0.25
