"""A bundle's movement arrays as arrows and blocks, placed in fractions of the picture."""

from typing import NamedTuple

import numpy as np

from edge.detectors.movement.strings import GRID, HEADINGS

MIN_SHARE = 0.2  # of a block's traffic, for a heading to be drawn
MAX_ARROWS = 2  # in a block; more cannot be told apart
USED_TRAFFIC = 0.3  # passes from which a block counts as one where things move


class Arrow(NamedTuple):
    x: float
    y: float
    degrees: float  # clockwise from rightwards
    speed: float  # picture widths a second
    known: bool  # whether the block was crossed often enough for headings to be judged


class Block(NamedTuple):
    x: float  # of its top left corner
    y: float
    traffic: float
    coverage: str  # known, thin or unused


def arrows(usual: np.ndarray) -> list[Arrow]:
    """The commonest headings in each block where things move."""
    found = []
    turns = np.exp(2j * np.pi * np.arange(HEADINGS) / HEADINGS)
    for row, column in np.argwhere(usual["traffic"][..., 0] >= USED_TRAFFIC).tolist():
        block = usual[row, column]
        passes, traffic = block["passes"].copy(), float(block["traffic"][0])
        for _ in range(MAX_ARROWS):
            heading = int(passes.argmax())
            if passes[heading] < MIN_SHARE * traffic:
                break
            near = (turns / turns[heading]).real > 0.1  # under a quarter turn away
            degrees = float(np.angle(passes[near] @ turns[near], deg=True))
            x, y, speed = (column + 0.5) / GRID, (row + 0.5) / GRID, np.exp(block["pace"][heading])
            found.append(Arrow(x, y, degrees, float(speed), _coverage(block) == "known"))
            passes[near] = 0
    return found


def blocks(usual: np.ndarray) -> list[Block]:
    return [
        Block(column / GRID, row / GRID, float(traffic), _coverage(usual[row, column]))
        for (row, column), traffic in np.ndenumerate(usual["traffic"][..., 0])
    ]


def _coverage(block: np.ndarray) -> str:
    if block["traffic"][0] < USED_TRAFFIC:
        return "unused"
    return "known" if block["traffic"][0] >= block["enough"].max() else "thin"
