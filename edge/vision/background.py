"""The running background, and the steadying of each frame against it."""

import numpy as np
from numpy import int32

from edge.jit import bare, inlined
from edge.jit.intrinsics import scratch
from edge.vision.patches import (
    AREA,
    ONE,
    SIDE,
    brightness,
    difference,
    edge_strength,
    quantile,
    search,
)

MEMORY_MS = 6000  # how long the background takes to forget; long beside anything passing
STRIPES = 8  # each frame refreshes one row in this many, which is plenty for such a memory
KEY_FRAME_SHARE = 0.4  # of the picture changed at once, beyond which the background starts again
KEY_FRAME_CHANGE = 12 * AREA  # mean grey levels by which a patch must change to count there
ANCHOR_GRID = 5  # the picture's shift is read from the best patch in each of 5 x 5 parts
MIN_ANCHORS = 10  # on ground too plain for so many, the best patches may all be people
SHAKE_PIXELS = 12  # the most that a shaking mount moves the picture; more is a turned camera
SHAKEN_FRAMES = 20  # after its last jolt
MIN_EDGE = 3 * AREA  # in clean video, weaker edges than this are the codec's
REPEAT_CHANGE = 2 * AREA  # the most by which an encoder alters a patch of a repeated frame
LIVELY_CHANGE = 10 * AREA  # nothing that changes a patch so much stops within a frame
GAIN_STEP = 3  # in 256ths: a smaller change of exposure is not worth a pass over the picture

STATE = np.dtype(
    [
        ("shift_x", "i8"),  # of the camera's picture against the background, in pixels
        ("shift_y", "i8"),
        ("shaken", "i8"),  # frames for which the picture still counts as shaking
        ("noise", "i8"),  # the difference between two frames of a patch where nothing moves
        ("frames", "i8"),  # since the last key frame
        ("masked", "i8"),  # patches under privacy masks, which the statistics leave out
    ]
)


class Background:
    """What the camera sees when nothing passes, in 8.8 fixed point."""

    def __init__(self, first: np.ndarray, masked: np.ndarray, near_mask: np.ndarray) -> None:
        """Frames are black where `masked` is set. No anchor is chosen where `near_mask` is."""
        self._masked, self._near_mask = masked if masked.any() else None, near_mask
        self.picture = np.empty_like(first)
        self.state = np.zeros(1, STATE)
        self.change = np.zeros((first.shape[0] // SIDE, first.shape[1] // SIDE), np.int32)
        self._exact = np.empty(first.shape, np.uint16)
        self._anchors = np.zeros((ANCHOR_GRID**2, 2), np.int64)
        rows, columns = self.change.shape
        middles = masked[SIDE // 2 :: SIDE, SIDE // 2 :: SIDE][:rows, :columns]
        self.state["masked"] = 3 * middles.reshape(-1)[::3].sum()  # sampled as `_steady` samples
        self._restart(first)

    def steady(self, frame: np.ndarray, last: np.ndarray, out: np.ndarray, gap_ms: int) -> bool:
        """Write `frame` to `out` less its shake, and learn from it. False for a key frame.

        Afterwards `change` holds each patch's difference from `last`, which is first brought to
        this frame's exposure.
        """
        if _steady(frame, last, out, self.picture, self._anchors, self.change, self.state):
            if self._masked is not None:
                self._hold_masks_still(self._masked, last, out)
            anchors, near_mask = self._anchors, self._near_mask
            _learn(out, self._exact, self.picture, near_mask, anchors, self.state, gap_ms)
            return True
        out[:] = frame
        self._restart(out)
        return False

    def _hold_masks_still(self, masked: np.ndarray, last: np.ndarray, out: np.ndarray) -> None:
        """Steadying moves the masks with the picture, and their edges would become objects."""
        dx, dy = self.state["shift_x"][0], self.state["shift_y"][0]
        if dx or dy:
            np.copyto(out, last, where=np.roll(masked, (-dy, -dx), axis=(0, 1)))
            np.copyto(out, 0, where=masked)

    def _restart(self, frame: np.ndarray) -> None:
        self.picture[:] = frame
        np.multiply(frame, ONE, out=self._exact, dtype=np.uint16)
        self.state["shift_x"] = self.state["shift_y"] = self.state["frames"] = 0
        _choose_anchors(self.picture, self._near_mask, self._anchors)


@inlined
def _choose_anchor(
    picture: np.ndarray, near_mask: np.ndarray, anchors: np.ndarray, index: int
) -> None:
    margin = SHAKE_PIXELS + 2
    width = (picture.shape[1] - 2 * margin - SIDE) // ANCHOR_GRID
    height = (picture.shape[0] - 2 * margin - SIDE) // ANCHOR_GRID
    left, top = margin + index % ANCHOR_GRID * width, margin + index // ANCHOR_GRID * height
    best = MIN_EDGE
    anchors[index, 0] = 0  # none, unless one is found
    for y in range(top, top + height, SIDE):
        for x in range(left, left + width, SIDE):
            strength = edge_strength(picture, x, y)
            if strength > best and not near_mask[y, x]:
                best, anchors[index, 0], anchors[index, 1] = strength, x, y


@bare
def _choose_anchors(picture: np.ndarray, near_mask: np.ndarray, anchors: np.ndarray) -> None:
    for index in range(len(anchors)):
        _choose_anchor(picture, near_mask, anchors, index)


@bare
def _find_shift(
    frame: np.ndarray, background: np.ndarray, anchors: np.ndarray, state: np.record
) -> tuple[int, int]:
    """The shift that most anchors agree on.

    It is sought only if few fit the last one: people hide many, so a third will do on a calm mount.
    """
    last_x, last_y = state.shift_x, state.shift_y
    usable = staying = 0
    for index in range(len(anchors)):
        usable += anchors[index, 0] > 0
    for x, y in anchors:
        if x:
            _, at_x, at_y = search(background, x, y, frame, x + last_x, y + last_y, 1, 1)
            staying += at_x == x + last_x and at_y == y + last_y
        if usable < MIN_ANCHORS or 3 * staying >= usable * (2 if state.shaken else 1):
            return last_x, last_y
    shifts, count = scratch((usable, 2), np.int64), 0
    for x, y in anchors:
        if x:
            _, at_x, at_y = search(background, x, y, frame, x, y, SHAKE_PIXELS, 1)
            shifts[count, 0], shifts[count, 1], count = at_x - x, at_y - y, count + 1
    most = usable // 2  # a vote is worth 2, or 1 from a pixel away
    for x, y in shifts:
        votes = 0
        for other_x, other_y in shifts:
            votes += max(2 - max(abs(other_x - x), abs(other_y - y)), 0)
        if votes > most:
            most, last_x, last_y = votes, x, y
    return last_x, last_y


@inlined
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    for index in range(min(len(source), len(target))):  # numba's slice assignment is far slower
        target[index] = source[index]


@inlined
def _move(frame: np.ndarray, dx: int, dy: int, fill: np.ndarray, out: np.ndarray) -> None:
    """Copy `frame` shifted back by (dx, dy), with `fill` where it shows nothing."""
    height = len(frame)
    for y in range(height):
        row = out[y]
        if dx or not 0 <= y + dy < height:
            _copy(fill[y], row)
        if 0 <= y + dy < height:
            _copy(frame[y + dy, max(dx, 0) :], row[max(-dx, 0) :])


@bare
def _find_gain(frame: np.ndarray, last: np.ndarray) -> int:
    """The median ratio of brightness between the two, in 256ths."""
    counts = scratch(2 * ONE, np.int32)
    counts[:] = total = 0
    for y in range(0, frame.shape[0] - SIDE, 3 * SIDE):
        for x in range(0, frame.shape[1] - SIDE, 3 * SIDE):
            before = brightness(last, x, y)
            if 16 * AREA < before < 240 * AREA:  # black and burnt-out parts do not follow it
                counts[min((brightness(frame, x, y) * ONE + before // 2) // before, 511)] += 1
                total += 1
    return quantile(counts, total // 2) if total else ONE


@bare
def _amplify(picture: np.ndarray, gain: int) -> None:
    pixels = picture.reshape(-1)
    for index in range(len(pixels)):
        pixels[index] = min((np.uint32(pixels[index]) * np.uint32(gain) + ONE // 2) >> 8, 255)


@bare
def _compare(picture: np.ndarray, last: np.ndarray, change: np.ndarray) -> None:
    """The `difference` of every patch. Along whole rows it is quicker than patch by patch."""
    sums = scratch(change.shape[1] * SIDE, np.uint16)
    for row in range(len(change)):
        new, old, out = picture[row * SIDE :], last[row * SIDE :], change[row]
        for x in range(len(sums)):
            total = np.uint16(0)
            for y in range(SIDE):
                a, b = new[y, x], old[y, x]
                total = np.uint16(total + np.uint8(max(a, b) - min(a, b)))
            sums[x] = total
        for column in range(len(out)):
            total = np.uint16(0)
            for x in range(SIDE):
                total = np.uint16(total + sums[np.uint64(column * SIDE + x)])
            out[column] = total


@bare
def _steady(
    frame: np.ndarray,
    last: np.ndarray,
    out: np.ndarray,
    background: np.ndarray,
    anchors: np.ndarray,
    change: np.ndarray,
    states: np.ndarray,
) -> bool:
    state = states[0]
    _copy(frame.reshape(-1), out.reshape(-1))  # first, since memory is quickest read in order
    dx, dy = _find_shift(out, background, anchors, state)
    moved = dx != state.shift_x or dy != state.shift_y
    state.shaken = SHAKEN_FRAMES if moved else max(state.shaken - 1, 0)
    state.shift_x, state.shift_y = dx, dy
    if dx or dy:
        _move(frame, dx, dy, last, out)
    gain = _find_gain(out, last)
    if abs(gain - ONE) >= GAIN_STEP:
        _amplify(last, gain)
    counts = scratch(KEY_FRAME_CHANGE // SIDE + 1, np.int32)
    counts[:] = 0
    _compare(out, last, change)
    for amount in change.reshape(-1)[::3]:
        counts[min(amount, KEY_FRAME_CHANGE) // SIDE] += 3
    visible = change.size - state.masked
    state.noise = quantile(counts, state.masked + visible // 3) * SIDE
    return counts[-1] < KEY_FRAME_SHARE * visible


@bare
def _learn(
    frame: np.ndarray,
    exact: np.ndarray,
    background: np.ndarray,
    near_mask: np.ndarray,
    anchors: np.ndarray,
    states: np.ndarray,
    gap_ms: int,
) -> None:
    state = states[0]
    state.frames += 1
    rate = np.uint16(min(gap_ms * STRIPES * ONE // MEMORY_MS, ONE))
    keep = np.uint16(ONE - rate)
    for y in range(state.frames % STRIPES, frame.shape[0], STRIPES):
        seen, held, shown = frame[y], exact[y], background[y]
        for x in range(len(seen)):
            held[x] = level = np.uint16((np.uint32(held[x] * keep) >> 8) + seen[x] * rate)
            shown[x] = np.uint16(level + ONE // 2) >> 8
    _choose_anchor(background, near_mask, anchors, state.frames % len(anchors))


@bare
def is_repeat(frame: np.ndarray, last: np.ndarray, change: np.ndarray) -> bool:
    """Whether the picture has stopped dead, given each patch's `change` in the frame before."""
    amounts, liveliest = change.reshape(-1), int32(0)
    for index in range(len(amounts)):
        liveliest = max(liveliest, int32(amounts[index] << 16 | index))
    first = liveliest & 0xFFFF  # where a new frame is likeliest to show it
    for index in range(first, first + len(amounts)):
        row, column = divmod(index % len(amounts), change.shape[1])
        x, y = column * SIDE, row * SIDE
        if difference(frame, x, y, last, x, y) > REPEAT_CHANGE:
            return False
    return amounts[first] > LIVELY_CHANGE
