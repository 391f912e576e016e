"""Static foreground: the pixels that differ from the background and have kept one value since.

The background is called the scene here; unlike `vision.background`, it does not absorb what stands
still. Everything is at half the analysis size, and time is counted in samples.
"""

import numpy as np
from numpy import int16, int32

from edge.jit import bare, inlined
from edge.jit.intrinsics import scratch
from edge.vision.halving import halve_row

SAMPLE_SECONDS = 0.6
STATIC_SAMPLES = 4  # samples for which a pixel must hold its value to be static
MAX_HOLD = 16  # the cap on `hold`, and so about the samples for which a static pixel may be hidden
TRUSTED = 2  # samples that must confirm the scene before a difference from it counts
INITIAL_TENURE = 236  # what the first frame shows starts with this, and so is soon a fixture
VISIT = 14  # samples after movement at a place during which a thing may come to rest there
SLOW_LEARNING = 8  # there the scene learns from one sample in this many, or it would absorb a coat
LINGERING = 10  # of `activity`: reached after four samples in a row, which a passer-by does not
PASSING = 0.25  # object heights a second from which an object is passing by; a stroll is 0.5
STEADY_PASSING = 0.3  # the steadiness that it also needs; less is a step aside or a gesture
UNIT = 128  # a gain of one; so that a grey level times a gain fits in 16 bits
GAIN_STEP = 8  # in 128ths: a smaller change of exposure is learned like any change of light
SPREAD = 3  # pixels: each column's gain is averaged with those this far to each side
MAX_WIDTH = 256  # pixels; layers of a fixed width let the compiler see that they do not overlap

# One row of pixels in each layer.
ROW = np.dtype(
    [
        ("now", "u1", MAX_WIDTH),
        ("last", "u1", MAX_WIDTH),  # at the sample before
        ("scene", "u1", MAX_WIDTH),  # the background
        ("trust", "u1", MAX_WIDTH),  # samples that have confirmed `scene`, up to TRUSTED
        ("tenure", "u1", MAX_WIDTH),  # samples for which `scene` has been the background
        ("gain", "u1", MAX_WIDTH),  # the local ratio of the present light to the scene's
        ("differs", "u1", MAX_WIDTH),  # 1 where no change of light turns `scene` into `now`
        ("history", "u1", MAX_WIDTH),  # bit n is `differs` n samples ago
        ("activity", "u1", MAX_WIDTH),  # rises while it differs or flickers, and falls otherwise
        ("held", "u1", MAX_WIDTH),  # the grey level of what stands in front of the scene
        ("hold", "u1", MAX_WIDTH),  # samples that support `held`: static from STATIC_SAMPLES up
        ("visit", "u1", MAX_WIDTH),  # counts down from VISIT after movement nearby
        ("known", "u1", MAX_WIDTH),  # 1 while the pixel has an entry in `memory.MEMORY`
        ("gathered", "u1", MAX_WIDTH),  # 1 once the search for regions has reached it
        ("static_count", "i4"),  # static pixels in the row
    ],
    align=True,
)


@inlined
def _padded(width: int) -> int:
    """The width rounded up to whole SIMD vectors. The layers are 0 beyond the real width."""
    return (width + 31) // 32 * 32


@bare
def halve(picture: np.ndarray, rows: np.ndarray) -> None:
    for y in range(len(rows)):
        row, width = rows[y], picture.shape[1] // 2
        for x in range(_padded(width)):
            row.last[x] = row.now[x]
        halve_row(picture[2 * y], picture[2 * y + 1], row.now[:width], 0)


@inlined
def _quantile(counts: np.ndarray, share: float) -> int:
    rank, value = counts.sum() * share, 0
    while rank > counts[value]:
        rank, value = rank - counts[value], value + 1
    return value


@bare
def survey(rows: np.ndarray, width: int, masked: bool) -> tuple[int, int, int, int]:
    """Estimates from a sparse grid: the gain against the scene and, in grey levels, the change
    since the last sample, the noise and the contrast. If `masked`, black pixels are left out."""
    counts = scratch((4, 256), np.int32)
    counts[:] = 0
    gains, changes, noises, levels = counts
    gains[UNIT] = 1
    for y in range(2, len(rows), 8):
        row = rows[y]
        for x in range(y % 7, width - 1, 7):
            if masked and not (row.now[x] and row.now[x + 1]):
                continue
            now, scene = int32(row.now[x]), int32(row.scene[x])
            change, beside = now - row.last[x], int32(row.now[x + 1]) - row.last[x + 1]
            changes[abs(change)] += 1
            noises[(abs(change - beside) + 1) // 2] += 1  # light moves neighbours alike
            levels[now] += 1
            if 20 < scene < 235:  # black and burnt-out parts do not follow the exposure
                gains[min(int(np.float32(now * UNIT) / np.float32(scene) + 0.5), 255)] += 1
    contrast = _quantile(levels, 0.95) - _quantile(levels, 0.05)
    return _quantile(gains, 0.5), _quantile(changes, 0.5), _quantile(noises, 0.5), contrast


@inlined
def _lit(level: int, gain: int) -> int16:
    return min(int16(np.uint16(level * gain + UNIT // 2) >> 7), int16(255))


@inlined
def _gap(a: int | int16, b: int | int16) -> int16:
    return int16(max(int16(a), int16(b)) - min(int16(a), int16(b)))


@inlined
def _towards(level: int, goal: int) -> int16:
    return int16(level + (goal > level) - (goal < level))


@bare
def compare(rows: np.ndarray, width: int, gain: int, least: int) -> int:
    """Set `differs`, and count it.

    Light changes smoothly across a picture, and a thing has an edge. So a gain is tracked down each
    column and then up it. It adapts at pixels that it nearly explains, and is kept at the others.
    """
    last, width = width - 1, _padded(width)
    carried = scratch(width + 2 * SPREAD, np.int16)
    gains, before, after = carried[SPREAD:], carried[:width], carried[2 * SPREAD :]
    count = 0
    for upward in range(2):
        carried[:] = gain
        count = 0
        for y in range(len(rows)):
            row = rows[len(rows) - 1 - y if upward else y]
            for x in range(width):
                row.gain[x] = int16(before[x] + after[x] + 2 * gains[x] + 2) >> 2
            found = int16(0)
            for x in range(width):
                lit = _lit(row.scene[x], row.gain[x])
                differs = _gap(row.now[x], lit) > int16(least + (lit >> 4))
                nearer = int16(row.gain[x] + (int16(row.now[x] - lit + 1) >> 1))
                gains[x] = row.gain[x] if differs else min(max(nearer, int16(0)), int16(255))
                row.differs[x] = differs & (row.differs[x] | (not upward))
                found = int16(found + row.differs[x])
            for x in range(SPREAD):
                carried[x], gains[last + 1 + x] = gains[0], gains[last]
            count += int(found)
    return count


@bare
def expose(rows: np.ndarray, width: int, gain: int) -> None:
    """Scale the stored grey levels to the camera's new exposure."""
    for row in rows:
        for x in range(width):
            row.scene[x] = _lit(row.scene[x], gain)
            row.held[x] = _lit(row.held[x], gain)
            row.last[x] = _lit(row.last[x], gain)


@inlined
def _hold(row: np.record, x: int, least: int) -> None:
    """Update one pixel's `held`, `hold` and `activity`. It has no branch, so that it vectorises."""
    now, held, hold, differs = row.now[x], row.held[x], int16(row.hold[x]), row.differs[x] > 0
    # A static pixel may drift by a quarter of its contrast, as the light on it changes.
    slack = int16(_gap(held, row.scene[x]) >> 2 if hold >= STATIC_SAMPLES else 0)
    same = (hold > 0) & (_gap(now, held) <= max(int16(least + (held >> 4)), slack))
    hidden = hold > STATIC_SAMPLES  # if not the same: something is passing in front of it
    fresh = differs & (not same) & (not hidden)
    other = (
        int16(hold - 1) if hidden else int16(STATIC_SAMPLES + 1 if hold == STATIC_SAMPLES else 1)
    )
    hold = (
        (min(int16(hold + 1), int16(MAX_HOLD)) if same else other) if differs else int16(hold >> 1)
    )
    row.held[x] = now if fresh else _towards(held, now) if differs & same else held
    row.known[x] &= (hold >= STATIC_SAMPLES) & (not fresh)
    row.hold[x] = hold
    activity, active = int16(row.activity[x]), differs | (_gap(now, row.last[x]) > least)
    row.activity[x] = (
        min(int16(activity + 3), LINGERING + 2) if active else max(int16(activity - 2), 0)
    )


@inlined
def _learn(row: np.record, x: int, everywhere: bool) -> None:
    """Update the scene where it is visible, and where a change came with no movement nearby."""
    now, scene, trust, visit = row.now[x], row.scene[x], row.trust[x], row.visit[x]
    hold, tenure, history = row.hold[x], row.tenure[x], row.history[x] << 1 | row.differs[x]
    shows = hold == 0
    idle = (hold == STATIC_SAMPLES) & (row.known[x] == 0) & ((visit == 0) | (trust < TRUSTED))
    followed = _towards(scene, now) if shows & ((visit == 0) | everywhere) else int16(scene)
    # Every store is made, and none is in a branch: NEON cannot store to some lanes only.
    row.scene[x] = int16(now) if idle else followed
    row.trust[x] = max(int16(trust + (shows & (trust < TRUSTED))), int16(idle * TRUSTED))
    row.tenure[x] = (tenure + (shows & (tenure < 255))) * (not idle)
    row.hold[x], row.history[x] = hold * (not idle), history * (not idle)
    row.visit[x] = visit - (visit > 0)


@bare
def update(rows: np.ndarray, width: int, least: int, sample: int) -> int:
    """Learn from a sample that `compare` has marked. Returns the number of static pixels."""
    width, count = _padded(width), 0
    for row in rows:
        for x in range(width):
            _hold(row, x, least)
        static_count = int16(0)
        for x in range(width):
            _learn(row, x, sample % SLOW_LEARNING == 0)
            static_count = int16(static_count + (row.hold[x] >= STATIC_SAMPLES))
        row.static_count, count = static_count, count + int(static_count)
    return count


@inlined
def visit(rows: np.ndarray, left: int, top: int, right: int, bottom: int, margin: int) -> None:
    for row in rows[max(top - margin, 0) : bottom + margin]:
        row.visit[max(left - margin, 0) : right + margin] = VISIT


@inlined
def _passes(one: np.record, shape: tuple) -> bool:
    """Whether an object is passing by, in a picture of this shape."""
    pace = (abs(one.velocity[0]) + abs(one.velocity[1])) * shape[1]
    return (
        pace > PASSING * (one.box[3] - one.box[1]) * shape[0] and one.steadiness >= STEADY_PASSING
    )


@bare
def note_movers(rows: np.ndarray, width: int, parts: np.ndarray) -> None:
    """Set `visit` around every object, and clear `activity` under those that are passing by.

    An object's box holds only the edges that were followed, so it is given a margin.
    """
    for one in parts:
        left, right = int(one.box[0] * width), int(one.box[2] * width)
        top, bottom = int(one.box[1] * len(rows)), int(one.box[3] * len(rows))
        visit(rows, left, top, right, bottom, 4 + max(right - left, bottom - top) // 3)
        if _passes(one, (len(rows), width)):
            for row in rows[max(top - 2, 0) : bottom + 3]:
                row.activity[max(left - 2, 0) : right + 3] = 0


@bare
def begin(rows: np.ndarray, width: int) -> None:
    """Take the picture as the scene. Behind static pixels, relight the old scene like its left."""
    for row in rows:
        gain = beside = UNIT
        for x in range(width):
            if row.hold[x] >= STATIC_SAMPLES:
                row.held[x] = row.now[x]
                row.scene[x] = min(row.scene[x] * gain // UNIT, 255)
            else:
                gain, beside = beside, (row.now[x] + 1) * UNIT // (row.scene[x] + 1)
                row.scene[x], row.tenure[x] = row.now[x], INITIAL_TENURE
                row.trust[x] = row.hold[x] = row.history[x] = 0
