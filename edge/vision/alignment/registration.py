"""Finds the learned view in a picture, in any light, by matching tiles of their texture.

A **reference** is the texture of the learned view in one light. Texture is 0 where a picture is
flat, masked or out of sight.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import cv2
import numpy as np

from edge.jit import kernel
from edge.vision.alignment.pose import Pose, chained

WIDTH, HEIGHT, TILE = 160, 128, 16  # pixels of a texture, whatever the picture's shape
ROWS, COLUMNS = HEIGHT // TILE, WIDTH // TILE
FLAT = 1.5  # grey levels of local contrast at which texture has half of its full strength
STRENGTH = 48  # the deviation of texture at full strength
MIN_STRENGTH = 12  # a tile with less is too flat to match
BLACK = 2  # the highest grey level of a mask, after JPEG compression
EDGE = 4  # pixels of texture that the edge of a mask disturbs
REACH = 4  # pixels within which a tile is sought, once a pose is roughly known
MIN_CORRELATION = 0.35  # of a tile that counts as found; few reach it at a wrong place
MIN_AGREEMENT = 0.6  # the same for a spot that is known to show the view
IN_PLACE = 0.7  # the `similarity` that shows a pose to be right: one pixel out, it is lower
TOLERANCE = 1.25  # pixels by which a tile may disagree with a pose, and still support it
ROUNDS = 4  # of matching tiles and fitting; each reaches a little further from the middle
MIN_TILES = 10  # that must support a pose; other scenes reach 7
CHANCE = 0.3  # of the tiles found, the share that may agree by luck, as on ripples
MIN_SHARE = 0.2  # of the tiles that could. A lorry may hide the rest
SURE_SHARE = 0.5  # with so many for one pose, no other is sought
MIN_SPREAD = 0.5  # of the matchable area that support must span to be the scene, not a thing in it
RIVAL = 1.5  # times the support of the expected pose that another needs, since paving repeats
# The radians and zooms of the coarse search. The widest keep part of a twisted view from passing
# for a nudged one.
TWISTS = (0, 0), (-0.05, 0), (0.05, 0), (-0.17, 0), (0.17, 0), (0, -0.06), (0, 0.06)
MAX_TRIED = 3  # references, and guesses of the coarse search; this bounds the time taken
MAX_SEARCH = 0.5  # of the picture, in each direction
# The fit's prior for each unknown, as a deviation: the shift, the turn, zoom and two kinds of
# shear, and perspective. It keeps the fit rigid where few tiles are to be had.
PRIOR = np.array([1, 1, 0.05, 0.01, 0.01, 0.01, 0.1, 0.1])
MATCH_ERROR = 0.003  # of the width: the deviation of a tile's measured place

_MIDDLES = (np.mgrid[:ROWS, :COLUMNS][::-1].reshape(2, -1).T + 0.5) / (COLUMNS, ROWS)
# The top and bottom rows have no vote: a burnt-in clock there does not move with the scene.
_VOTERS = abs(_MIDDLES[:, 1] - 0.5) < 0.5 - 1 / ROWS


class Match(NamedTuple):
    pose: Pose
    tiles: int = 0  # that agree with it and have a vote
    share: float = 0.0  # of those that have texture in both pictures
    broad: bool = False  # they are spread over the picture
    reference: int = 0  # the index of the one that it was made with

    @property
    def holds(self) -> bool:
        return self.sure or (
            self.tiles >= MIN_TILES and self.share >= MIN_SHARE and self.pose.is_nudge
        )

    @property
    def sure(self) -> bool:
        return self.tiles >= MIN_TILES and self.share >= SURE_SHARE


def texture_of(picture: np.ndarray) -> np.ndarray:
    """The detail of a grey or BGR picture, over its local contrast."""
    grey = cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY) if picture.ndim == 3 else picture
    while grey.shape[1] > 3 * WIDTH:
        grey = cv2.pyrDown(grey)
    smooth = cv2.blur(cv2.resize(grey, (2 * WIDTH, 2 * HEIGHT)), (3, 3))
    levels = cv2.resize(smooth, (WIDTH, HEIGHT)).astype(np.float32)
    detail = levels - cv2.blur(levels, (5, 5))
    contrast = np.sqrt(np.abs(cv2.blur(detail * detail, (9, 9))))
    return np.asarray((STRENGTH * detail / (contrast + FLAT)).clip(-127, 127), np.int16)


def reference_of(picture: np.ndarray) -> np.ndarray:
    """The texture of a stored picture, less the parts that were blacked out."""
    levels = cv2.resize(picture, (WIDTH, HEIGHT)).reshape(HEIGHT, WIDTH, -1).max(axis=2)
    black = cv2.erode((levels <= BLACK).view(np.uint8), np.ones((3, 3), np.uint8))
    near_black = cv2.dilate(black, np.ones((2 * EDGE + 3,) * 2, np.uint8))
    return np.asarray(texture_of(picture) * (near_black == 0))


def is_plain(texture: np.ndarray) -> bool:
    """Whether it has too little detail to be matched."""
    return bool(np.sum(_energies(texture)[_VOTERS] > 0) < MIN_TILES)


@kernel
def similarity(first: np.ndarray, second: np.ndarray) -> float:
    """The correlation of two textures as they lie, where both have any."""
    both = own = other = np.int32(0)  # a whole texture at its greatest strength fits
    for y in range(len(first)):
        for x in range(WIDTH):
            a, b = np.int32(first[y, x]), np.int32(second[y, x])
            both = np.int32(both + a * b)
            own, other = np.int32(own + a * a * (b != 0)), np.int32(other + b * b * (a != 0))
    return both / max(math.sqrt(float(own) * float(other)), 1)


def agreement(reference: np.ndarray, texture: np.ndarray) -> np.ndarray:
    """Where the textures correlate as they lie: where the view shows, and no crowd or lorry."""
    first, second = reference.astype(np.float32), texture.astype(np.float32)
    both, energy = (cv2.blur(one, (9, 9)) for one in (first * second, first**2 + second**2))
    return np.asarray(2 * both > MIN_AGREEMENT * energy + 1)


def locate(
    references: Sequence[np.ndarray], texture: np.ndarray, expected: Pose, aspect: float
) -> Match | None:
    """Where the view is in this texture. Older references come first, so errors do not add up."""
    if is_plain(texture):
        return None
    aligned = expected.undo(texture)
    if references and similarity(references[0][TILE:-TILE], aligned[TILE:-TILE]) >= IN_PLACE:
        return Match(expected, ROWS * COLUMNS, 1.0, broad=True)  # the usual case, and much quicker
    tried = _likeliest(references, texture, aspect)
    nearby: list[Match] = []
    for index, reference in tried.items():
        match = _refined(reference, texture, expected, aspect)._replace(reference=index)
        # A newer reference may show a parked lorry, which has now moved off a little.
        doubted = any(
            one.holds and one.pose.distance(expected) < one.pose.distance(match.pose)
            for one in nearby
        )
        if match.sure and (match.pose == expected or not doubted):
            return match
        nearby.append(match)
    guesses = sorted(_guesses(tried, texture, aspect), key=lambda one: -one[0])[:MAX_TRIED]
    for reference, near in zip(tried.values(), nearby, strict=True):
        best = near
        for guess in (pose for _, index, pose in guesses if index == near.reference):
            match = _refined(reference, texture, guess, aspect)
            if match.tiles > max(best.tiles, RIVAL * near.tiles) and (
                match.broad or not near.holds
            ):
                best = match._replace(reference=near.reference)
            if match.holds:
                break
        if best.holds:
            return best if best.sure else best._replace(pose=best.pose.doubted())
    return None


def _likeliest(
    references: Sequence[np.ndarray], texture: np.ndarray, aspect: float
) -> dict[int, np.ndarray]:
    """The oldest, and those in the most similar light, in order and by their indices."""
    numbered = dict(enumerate(references))
    if len(numbered) <= MAX_TRIED:
        return numbered
    untwisted = islice(_guesses(numbered, texture, aspect), 1, len(numbered))
    best = sorted(untwisted, key=lambda one: -one[0])[: MAX_TRIED - 1]
    return {index: numbered[index] for index in sorted([0, *(one[1] for one in best)])}


def _guesses(
    references: dict[int, np.ndarray], texture: np.ndarray, aspect: float
) -> Iterator[tuple[float, int, Pose]]:
    """For each twist and reference: the best correlation at half size, its index, the pose."""
    width, height = WIDTH // 2, HEIGHT // 2
    seen, *halves = (
        cv2.resize(one.astype(np.float32), (width, height))
        for one in (texture, *references.values())
    )
    across, down = int(MAX_SEARCH * width), int(MAX_SEARCH * height)
    seen = np.pad(seen, ((down, down), (across, across)))
    for angle, zoom in TWISTS:
        turn = _homography(np.array([0, 0, angle, zoom, 0, 0, 0, 0]), aspect)
        for index, half in zip(references, halves, strict=True):
            sought = turn.inverse.undo(half)
            _, peak, _, (x, y) = cv2.minMaxLoc(cv2.matchTemplate(seen, sought, cv2.TM_CCORR))
            pose = turn.shifted((x - across) / width, (y - down) / height, aspect)
            yield peak / (cv2.norm(sought) + 1), index, pose


def _refined(reference: np.ndarray, texture: np.ndarray, pose: Pose, aspect: float) -> Match:
    """The pose near this one that most tiles support. It is this very one if they hardly differ."""
    known, size = _energies(reference), np.array([WIDTH, HEIGHT])
    for number in range(ROUNDS):
        aligned = pose.undo(texture)
        scales = np.sqrt(known * _energies(aligned))
        peaks = _match_tiles(reference, aligned)
        offsets, usable = peaks[:, :2], scales > 0
        found = usable & (peaks[:, 2] > MIN_CORRELATION * scales)
        if found.sum() < MIN_TILES // 2:
            return Match(pose)
        expected = np.zeros(2) if number else _commonest(offsets[found])
        agreeing = found & (np.hypot(*(offsets - expected).T) < TOLERANCE * (1 if number else 1.5))
        exact = found & (np.hypot(*offsets.T) < TOLERANCE / 2)
        if (
            exact.sum() >= (0.95 if number else 0.75) * found.sum()
            or agreeing.sum() < MIN_TILES // 2
        ):
            break
        seen = np.array(pose.points(_MIDDLES + offsets / size))
        for _ in range(2):
            pose = _fitted(_MIDDLES[agreeing], seen[agreeing], aspect)
            misses = np.hypot(*((pose.points(_MIDDLES) - seen) * size).T)
            agreeing |= found & (misses < 2 * TOLERANCE)
    else:
        offsets = misses[:, None] * (1, 0)
    found, voters = found & _VOTERS, usable & _VOTERS
    votes = found & (np.hypot(*offsets.T) < TOLERANCE)
    tiles = int(votes.sum()) if votes.sum() > CHANCE * found.sum() else 0
    broad = _area(votes) >= MIN_SPREAD * _area(voters)
    return Match(pose, tiles, tiles / max(voters.sum(), 1), broad)


def _energies(texture: np.ndarray) -> np.ndarray:
    """Each tile's sum of squares; 0 for one that is too flat."""
    squares = np.square(texture, dtype=np.float32)
    means = cv2.resize(squares, (COLUMNS, ROWS), interpolation=cv2.INTER_AREA).reshape(-1)
    return np.where(means >= MIN_STRENGTH**2, means * TILE**2, 0)


def _commonest(offsets: np.ndarray) -> np.ndarray:
    near = np.abs(offsets[:, None] - offsets).max(axis=2) < TOLERANCE
    return np.asarray(offsets[near[near.sum(axis=1).argmax()]].mean(axis=0))


def _area(tiles: np.ndarray) -> float:
    hull = cv2.convexHull(_MIDDLES[tiles].astype(np.float32)) if tiles.any() else None
    return 0.0 if hull is None else cv2.contourArea(hull)


def _fitted(learned: np.ndarray, seen: np.ndarray, aspect: float) -> Pose:
    """The homography between these places, by ridge regression."""
    (x, y), (u, v) = (((places - 0.5) * (1, aspect)).T for places in (learned, seen))
    one, zero = np.ones_like(x), np.zeros_like(x)
    terms = np.hstack(
        [[one, zero, -y, x, x, y, -u * x, -u * y], [zero, one, x, y, -y, x, -v * x, -v * y]]
    )
    normal = np.einsum("in,jn", terms, terms) + np.diag((MATCH_ERROR / PRIOR) ** 2)
    moves = np.einsum("in,n", terms, np.r_[u - x, v - y])
    return _homography(cv2.solve(normal, moves[:, None])[1].reshape(-1), aspect)


def _homography(unknowns: np.ndarray, aspect: float) -> Pose:
    """From the terms of `PRIOR`, which are in picture widths from the middle."""
    right, down, turn, zoom, stretch, shear, tilt_x, tilt_y = unknowns.tolist()
    centred = np.array(
        [
            [1 + zoom + stretch, shear - turn, right],
            [shear + turn, 1 + zoom - stretch, down],
            [tilt_x, tilt_y, 1],
        ]
    )
    centre = np.array([[1, 0, -0.5], [0, aspect, -aspect / 2], [0, 0, 1]])
    return Pose.of(chained(cv2.invert(centre)[1], centred, centre), aspect)


@kernel
def _match_tiles(reference: np.ndarray, texture: np.ndarray) -> np.ndarray:
    """For each tile, the offset in `texture` of its greatest correlation, and that sum of products.

    The sum is 0 if the peak is at the edge of the search.
    """
    side = 2 * REACH + 1
    sums, products = np.zeros((ROWS * COLUMNS, side, side)), np.empty(WIDTH, np.int32)
    for row in range(ROWS):
        for dy in range(-REACH, REACH + 1):
            for dx in range(-REACH, REACH + 1):
                products[:] = 0
                for y in range(max(row * TILE, -dy), min((row + 1) * TILE, HEIGHT - dy)):
                    sought, seen = reference[y, max(-dx, 0) :], texture[y + dy, max(dx, 0) :]
                    out = products[max(-dx, 0) :]
                    for x in range(WIDTH - abs(dx)):
                        out[x] += np.int32(sought[x]) * np.int32(seen[x])
                for column in range(COLUMNS):
                    total = 0
                    for x in range(TILE):
                        total += products[column * TILE + x]
                    sums[row * COLUMNS + column, dy + REACH, dx + REACH] = total
    peaks = np.zeros((len(sums), 3))
    for tile, scores in enumerate(sums):
        y, x = divmod(int(scores.argmax()), side)
        if 0 < x < side - 1 and 0 < y < side - 1:
            top, left, right = scores[y, x], scores[y, x - 1], scores[y, x + 1]
            above, below = scores[y - 1, x], scores[y + 1, x]
            peaks[tile, 0] = x - REACH + (right - left) / (4 * top - 2 * (left + right) + 1)
            peaks[tile, 1] = y - REACH + (below - above) / (4 * top - 2 * (above + below) + 1)
            peaks[tile, 2] = top
    return peaks
