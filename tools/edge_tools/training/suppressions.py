"""Silences the false alarms that the learned detectors still raise after fitting.

A fitter learns from a false mark only as far as its model allows. For what is left, the bundle gets
a grid for that detector and kind, by which scores are divided in the blocks around the object.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from edge.config.detect import Detect
from edge.core.boxes import Box
from edge.detectors.movement.strings import GRID, block_of
from edge.detectors.registry import DETECTORS
from edge.formats.bundle import SUPPRESSIONS, Arrays, Bundle
from edge.formats.recording import Recording
from edge.pipeline import suppression_key
from edge_tools.training.replay import KINDS, findings_about

MARGIN = 1.2  # the threshold ends up this many times a suppressed finding's score


def with_suppressions(bundle: Bundle, false: Sequence[Recording], settings: Detect) -> Bundle:
    """The bundle with the grids that these examples, all marked false, need.

    An alert takes the most specific kind of its findings. So a mark covers its object's findings of
    that kind and of the less specific ones, which would otherwise raise the same alert again.
    """
    needed: dict[str, np.ndarray] = {}
    for example in false:
        covered = KINDS[KINDS.index(example.kind) :] if example.kind else KINDS
        for detector, finding in findings_about(bundle, example, settings):
            divisor = finding.score * MARGIN
            if DETECTORS[detector].learned and finding.kind in covered and divisor > 1:
                grid = needed.setdefault(suppression_key(detector, finding), np.ones((GRID, GRID)))
                near = around(grid, finding.box)
                np.maximum(near, divisor, out=near)
    earlier = bundle.arrays.get(SUPPRESSIONS, {})
    return with_grids(bundle, {key: grid * earlier.get(key, 1) for key, grid in needed.items()})


def with_grids(bundle: Bundle, grids: Arrays) -> Bundle:
    """The bundle with these grids, in place of any that it has under the same keys."""
    if not grids:
        return bundle
    merged = {**bundle.arrays.get(SUPPRESSIONS, {}), **grids}
    stored = {key: merged[key].astype(np.float32) for key in sorted(merged)}
    return replace(bundle, arrays=bundle.arrays | {SUPPRESSIONS: stored})


def around(grid: np.ndarray, box: Box) -> np.ndarray:
    """A view of the box's block and those next to it."""
    row, column = block_of(box)
    return grid[max(row - 1, 0) : row + 2, max(column - 1, 0) : column + 2]
