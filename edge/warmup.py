"""Running the kernels once, so that compiling or loading them does not hold up a live camera."""

from contextlib import suppress

import numpy as np

from edge.bundle import Bundle
from edge.pipeline import Pipeline
from edge.settings import Detect

SECONDS = 4  # long enough for every detector to have judged an object
RATE = 10
SHAPE = (180, 320)
SIDE = 40  # pixels, of the thing that crosses the picture


def compile_kernels() -> None:
    warm_up(None, Detect())


def warm_up(bundle: Bundle | None, settings: Detect) -> None:
    """Show a throwaway pipeline something moving. Raises whatever that bundle would raise."""
    pipeline = Pipeline(bundle, settings)
    random = np.random.default_rng(0)
    scene, thing = (
        random.integers(low, low + 100, (height // 4, width // 4), np.uint8)
        .repeat(4, 0)
        .repeat(4, 1)
        for low, (height, width) in ((20, SHAPE), (150, (SIDE, SIDE)))
    )
    for number in range(SECONDS * RATE):
        picture, left = scene.copy(), 3 * number
        if number:
            picture[SIDE : 2 * SIDE, left : left + SIDE] = thing
        with suppress(OSError):  # on a full disk a kernel cannot be cached, but it is compiled
            pipeline.process(picture, number / RATE)
