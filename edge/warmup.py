"""Running the kernels once, so that compiling or loading them does not hold up a live camera."""

from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from edge.bundle import Bundle
from edge.pipeline import Pipeline
from edge.settings import Detect
from edge.vision.reducing import reduce

RATE = 10
FRAMES = 80
ENTERS, STOPS = 10, 40  # frame numbers
SHAPE = (96, 160)
LARGE_SHAPE = (540, 960)  # large pictures are reduced by a kernel of their own
SIDE = 24  # pixels, of the thing that crosses the picture


def warm_up(bundle: Bundle | None, settings: Detect) -> None:
    """Show throwaway pipelines a made-up scene. Raises whatever that bundle would raise."""
    # The scene is not the bundle's view, so with tamper on the learned detectors would not run.
    trusting = replace(settings, detectors=settings.detectors | {"tamper": False}, ignore=())
    pipelines = Pipeline(bundle, settings), Pipeline(bundle, trusting)
    for number, picture in enumerate(_scene()):
        for pipeline in pipelines:
            pipeline.process(picture, number / RATE)
    reduce(np.zeros(LARGE_SHAPE, np.uint8))


def _scene() -> Iterator[np.ndarray]:
    """Something comes in and stops, while the light slowly grows."""
    random = np.random.default_rng(0)
    ground, thing = (
        np.kron(random.integers(low, low + 80, (height // 4, width // 4)), np.ones((4, 4)))
        for low, (height, width) in ((20, SHAPE), (130, (SIDE, SIDE)))
    )
    for number in range(FRAMES):
        picture, left = ground.copy(), 3 * (min(number, STOPS) - ENTERS)
        if number >= ENTERS:
            picture[SIDE : 2 * SIDE, left : left + SIDE] = thing
        yield (picture * (1 + 0.2 * number / FRAMES)).astype(np.uint8)
