"""Compares line counts with those of a scene's own tracks, over seeded random lines.

python -m tests.soak.line_counts SCENE

As a control, it also compares those tracks with themselves, moved slightly up or down.
"""

import random
import sys
from pathlib import Path

import numpy as np

from edge.config.detect import Line
from tests.helpers.crossings import errors, true_boxes, true_count, upright_lines

MIN_CROSSINGS = 10  # of a line; with fewer, one more or less is already over 10%
MAX_ERROR = 0.15
SHIFT = 0.01  # of the picture's height


def random_lines(tracks, feet, count=200):
    chance, lines = random.Random(2), []
    while len(lines) < count:
        points = tuple((chance.random(), chance.random()) for _ in range(2))
        line = Line(f"{feet} {len(lines)}", points, feet)
        if true_count(tracks, line) >= MIN_CROSSINGS:
            lines.append(line)
    return lines


def errors_if_shifted(tracks, lines):
    return [
        true_count([boxes + np.array([0, by, 0, by]) for boxes in tracks], line)
        / true_count(tracks, line)
        - 1
        for by in (-SHIFT, SHIFT)
        for line in lines
    ]


def share_within(error):
    return (np.abs(error) <= MAX_ERROR).mean()


def main(scene):
    tracks = true_boxes(scene)
    level = [Line(f"level {y}", ((0, y / 100), (1, y / 100))) for y in range(0, 100, 2)]
    groups = {
        "upright": upright_lines(),
        "random": random_lines(tracks, feet=False),
        "random, by the feet": random_lines(tracks, feet=True),
        "level": [line for line in level if true_count(tracks, line) >= MIN_CROSSINGS],
    }
    error = errors(scene, [line for lines in groups.values() for line in lines])
    for name, lines in groups.items():
        own = [error[line.name] for line in lines]
        print(
            f"{name}: {len(lines)} lines, {share_within(own):.0%} within {MAX_ERROR:.0%}; "
            f"median {np.median(own):+.0%}, from {min(own):+.0%} to {max(own):+.0%}; "
            f"the control: {share_within(errors_if_shifted(tracks, lines)):.0%}"
        )


if __name__ == "__main__":
    main(Path(sys.argv[1])) if len(sys.argv) == 2 else sys.exit(__doc__)
