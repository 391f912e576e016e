"""The test, on every frame, of whether the picture has stayed where it was."""

import numpy as np

from edge.jit import inlined, kernel
from edge.vision.patches import AREA, SIDE, difference, edge_strength, search

GRID = 8  # an anchor is the best corner in each of 8 x 8 parts of the picture
SCATTER = 27  # parts from one anchor to the next, so that any few are spread over the picture
SPAN = 2 * SIDE  # pixels, of an anchor's side
SHAKE = 12  # pixels within which anchors are sought on a shaking mount
BORDER = 8  # the top and bottom eighths have no anchor, since a burnt-in clock never moves
MIN_STRENGTH = 2 * AREA  # of an anchor's edges
# So many anchors, and this share of all, must fit. At a wrong place one in nine does, by chance.
MIN_FITTING, MIN_SHARE = 7, 0.4
MIN_LEAD = 7  # of anchors that fit over those that do not, at which the rest need not be tried
STEP = 2  # pixels from an anchor's place to those that it must fit worse


class Anchors:
    """Corners of one picture, to be found again in later ones."""

    def __init__(self, picture: np.ndarray, hidden: np.ndarray, fixed: np.ndarray) -> None:
        """None has its middle where `hidden` is set. If enough can, all are on `fixed` things."""
        self._picture = picture.copy()
        # What is known to be fixed is no noise, so may be fainter.
        trusted = _choose(self._picture, hidden | ~fixed, MIN_STRENGTH // 2)
        enough = len(trusted) >= 1.5 * MIN_FITTING
        self._places = trusted if enough else _choose(self._picture, hidden, MIN_STRENGTH)

    def shift(
        self, picture: np.ndarray, last: tuple[int, int], *, seek: bool
    ) -> tuple[int, int] | None:
        """By how many pixels this picture is shifted, if by `last` or, with `seek`, a little."""
        if picture.shape != self._picture.shape:
            return None
        found, dx, dy = _shift(self._picture, picture, self._places, *last, seek)
        return (dx, dy) if found else None


@kernel
def _choose(picture: np.ndarray, hidden: np.ndarray, min_strength: int) -> np.ndarray:
    margin = SHAKE + STEP
    first = max(len(picture) // BORDER, margin)
    width, height = picture.shape[1] - 2 * margin - SPAN, len(picture) - 2 * first - SPAN
    places, count = np.zeros((GRID**2, 2), np.int64), 0
    for number in range(GRID**2):
        part = number * SCATTER % GRID**2
        column, row, best = part % GRID, part // GRID, min_strength
        for y in range(first + row * height // GRID, first + (row + 1) * height // GRID, 4):
            for x in range(
                margin + column * width // GRID, margin + (column + 1) * width // GRID, 4
            ):
                strength = edge_strength(picture, x + SIDE // 2, y + SIDE // 2)
                if strength > best and not hidden[y + SIDE, x + SIDE]:
                    best, places[count, 0], places[count, 1] = strength, x, y
        count += best > min_strength
    return places[:count]


@inlined
def _misfit(known: np.ndarray, x: int, y: int, picture: np.ndarray, at_x: int, at_y: int) -> int:
    total = 0
    for down in (0, SIDE):
        for across in (0, SIDE):
            total += difference(known, x + across, y + down, picture, at_x + across, at_y + down)
    return total


@inlined
def _enough_fit(
    known: np.ndarray, picture: np.ndarray, places: np.ndarray, dx: int, dy: int
) -> bool:
    """An anchor fits if it matches better at its place than at the eight around it."""
    wanted, fitting = max(MIN_SHARE * len(places), MIN_FITTING), 0
    for index in range(len(places)):
        x, y = places[index, 0], places[index, 1]
        own, better = _misfit(known, x, y, picture, x + dx, y + dy), 0
        for down in range(dy - STEP, dy + STEP + 1, STEP):
            for across in range(dx - STEP, dx + STEP + 1, STEP):
                better += _misfit(known, x, y, picture, x + across, y + down) <= own
        fitting += better == 1
        if fitting >= wanted or 2 * fitting - (index + 1) >= MIN_LEAD:
            return True
    return False


@kernel
def _shift(
    known: np.ndarray, picture: np.ndarray, places: np.ndarray, dx: int, dy: int, seek: bool
) -> tuple[bool, int, int]:
    for attempt in range(1 + seek):
        if attempt:  # the shift that most anchors vote for, each also for those a pixel away
            votes = np.zeros((2 * SHAKE + 3, 2 * SHAKE + 3), np.int64)
            for x, y in places + SIDE // 2:
                _, at_x, at_y = search(known, x, y, picture, x, y, SHAKE, 1)
                row, column = at_y - y + SHAKE + 1, at_x - x + SHAKE + 1
                votes[row - 1 : row + 2, column - 1 : column + 2] += 1
                votes[row, column] += 1
            row, column = divmod(int(votes.argmax()), len(votes))
            dx, dy = column - SHAKE - 1, row - SHAKE - 1
        if max(abs(dx), abs(dy)) <= SHAKE and _enough_fit(known, picture, places, dx, dy):
            return True, dx, dy
    return False, 0, 0
