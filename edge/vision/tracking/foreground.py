"""Background subtraction, with a mean and a mean deviation for each cell.

The deviation raises the threshold where water ripples or leaves stir, and nowhere else. Layers have
a border and are processed as one run of cells, so that the loops compile to vector code.
"""

from typing import NamedTuple

import numpy as np
from numpy import int16, int32

from edge.jit import bare, inlined
from edge.jit.intrinsics import scratch
from edge.vision.halving import halve_row
from edge.vision.patches import ONE, quantile
from edge.vision.tracking.geometry import Rect, cells, clamp

BORDER = 2  # cells around the picture, which repeat its rim
FRACTION = 6  # bits, of `mean` and `deviation`
TICK_MS = 50  # the unit of `unchanged` and `trust`

CONTRAST_PARTS = 14  # the least difference that counts is this part of the picture's contrast
MIN_DIFFERENCE = 4  # grey levels, however flat the picture
DEVIATIONS = 3  # by which a cell must differ from its mean
MIN_GAIN_CHANGE = 5  # in 256ths; a smaller change of exposure is learned like any change of light
MEMORY_MS = 4000  # time constant of the mean
RISE_MS, FALL_MS = 8000, 25_000  # of the deviation, which must outlast the lull between gusts
ABSORB_MS = 1500  # after which a change that holds still, and is no track, becomes background
TRUST_MS = 900  # a background seen for less may be somebody who was there in the first frame
GHOST_MS = 500  # after which such a background gives way, even under a track
MAX_FOREGROUND = 70  # percent of the picture; more is a change of lighting

FOREGROUND, CHANGED, HELD = 1, 2, 4  # bits of `flags`: changed since the last step; under a track


class Layers(NamedTuple):
    """Each holds a value for every cell, row after row."""

    now: np.ndarray
    last: np.ndarray  # at the step before
    ground: np.ndarray  # `mean` in whole grey levels
    threshold: np.ndarray
    evidence: np.ndarray  # the difference from the ground in half thresholds, up to 4
    flags: np.ndarray
    unchanged: np.ndarray  # for how long it has held another value than the ground's
    trust: np.ndarray  # for how long the ground has been seen
    coverage: np.ndarray  # while tracks are corrected, how many of their boxes lie over it
    mean: np.ndarray
    deviation: np.ndarray
    pitch: int  # cells from one row to the next


def new_layers(rows: int, columns: int) -> Layers:
    pitch = columns + 2 * BORDER
    size = (rows + 2 * BORDER) * pitch
    return Layers(*np.zeros((9, size), np.uint8), *np.zeros((2, size), np.int16), pitch)  # type: ignore[call-arg]


@inlined
def view_of(layers: Layers) -> Rect:
    """The picture without the border."""
    right, bottom = layers.pitch - BORDER, len(layers.now) // layers.pitch - BORDER
    return BORDER * ONE, BORDER * ONE, right * ONE, bottom * ONE


@inlined
def _gap(a: int, b: int) -> int16:
    return int16(max(int16(a), int16(b)) - min(int16(a), int16(b)))


@bare
def load(picture: np.ndarray, scale: int, layers: Layers) -> Rect:
    """Take in a picture, with `scale` (1 or 2) pixels across each cell. Gives the view."""
    now, last = layers.now, layers.last
    for at in range(len(now)):
        last[at] = now[at]
    rows, columns = picture.shape[0] // scale, picture.shape[1] // scale
    for row in range(rows + 2 * BORDER):
        y = clamp(row - BORDER, 0, rows - 1) * scale
        upper, lower, line = picture[y], picture[y + scale - 1], now[row * layers.pitch :]
        out = line[BORDER:]
        if scale == 1:
            for x in range(columns):
                out[x] = upper[x]
        else:
            halve_row(upper, lower, out[:columns], 0)
        for x in range(BORDER):
            line[x], out[columns + x] = out[0], out[columns - 1]
    return view_of(layers)


@bare
def absorb(layers: Layers, box: Rect) -> None:
    """Make what shows in the box the background."""
    rows = len(layers.now) // layers.pitch
    left, top, right, bottom = cells(box, (0, 0, layers.pitch * ONE, rows * ONE))
    for y in range(top, bottom):
        for at in range(y * layers.pitch + left, y * layers.pitch + right):
            layers.ground[at], layers.mean[at] = layers.now[at], layers.now[at] << FRACTION


@bare
def _follow_exposure(layers: Layers) -> int:
    """Bring the background to the picture's exposure. Gives the least difference that counts."""
    now, ground, mean = layers.now, layers.ground, layers.mean
    gains, levels = scratch(2 * ONE, np.int32), scratch(ONE, np.int32)
    gains[:] = levels[:] = 0
    gains[ONE] = count = usable = 1
    for at in range(0, len(now), 37):
        levels[ground[at]] += 1
        count += 1
        # Black and burnt-out parts do not follow the exposure, and nor does a large figure.
        if 16 < ground[at] < 240 and not layers.flags[at] & FOREGROUND:
            gains[min((now[at] * ONE + ground[at] // 2) // ground[at], 2 * ONE - 1)] += 1
            usable += 1
    gain = int32(quantile(gains, usable // 2))
    if abs(gain - ONE) > MIN_GAIN_CHANGE:
        for at in range(len(now)):
            mean[at] = min(int32(mean[at] * gain) >> 8, int32(255 << FRACTION))
            ground[at] = mean[at] >> FRACTION
    contrast = quantile(levels, count * 97 // 100 - 1) - quantile(levels, count * 3 // 100)
    return max(contrast // CONTRAST_PARTS, MIN_DIFFERENCE)


@bare
def _weigh(layers: Layers, least: int, shaken: bool) -> None:
    """Set `threshold` and `evidence`."""
    pitch, count = layers.pitch, len(layers.now) - 2 * layers.pitch
    above, before, ground = layers.ground, layers.ground[pitch - 1 :], layers.ground[pitch:]
    after, below = layers.ground[pitch + 1 :], layers.ground[2 * pitch :]
    now, deviation = layers.now[pitch:], layers.deviation[pitch:]
    threshold, evidence = layers.threshold[pitch:], layers.evidence[pitch:]
    floor, slack, tremor = int16(least), int16(least // 3), int16(4 if shaken else 1)
    for at in range(count):
        slope = max(_gap(before[at], after[at]), _gap(above[at], below[at]))
        noise = int16(int16(int16(deviation[at] >> 2) * DEVIATIONS) >> FRACTION - 2)
        shift = int16(int16(slope * tremor) >> 3)  # what a slight shift of the picture explains
        threshold[at] = min(int16(max(int16(noise + slack), floor) + shift), int16(255))
    for at in range(count):
        quarters, unit = int16(_gap(now[at], ground[at]) * 4), int16(threshold[at])
        low = int16(quarters > unit) + int16(quarters > int16(3 * unit))
        evidence[at] = low + int16(quarters > int16(5 * unit)) + int16(quarters > int16(7 * unit))


@bare
def _mark(layers: Layers) -> int:
    """Set `flags`, by the evidence of each cell and its neighbours. Counts the foreground."""
    pitch, count = layers.pitch, len(layers.now) - 2 * layers.pitch - 2
    evidence, middle = layers.evidence, pitch + 1
    a, b, c = evidence, evidence[1:], evidence[2:]
    d, e, f = evidence[pitch:], evidence[middle:], evidence[middle + 1 :]
    g, h, i = evidence[2 * pitch :], evidence[2 * pitch + 1 :], evidence[2 * pitch + 2 :]
    now, last = layers.now[middle:], layers.last[middle:]
    threshold, flags, found = layers.threshold[middle:], layers.flags[middle:], int32(0)
    for at in range(count):
        corners, sides = a[at] + c[at] + g[at] + i[at], b[at] + d[at] + f[at] + h[at]
        flags[at] = np.uint8(corners + 2 * sides + 12 * e[at]) > np.uint8(48)  # a mean over 2
    for at in range(count):
        found = int32(found + flags[at])
        changed = int16(_gap(now[at], last[at]) * 10) > int16(threshold[at] * 7)
        flags[at] |= CHANGED if changed else 0
    return int(found)


@bare
def segment(layers: Layers, shaken: bool) -> tuple[int, bool]:
    """Find the foreground. Gives the least difference that counts, and whether all was relit."""
    least = _follow_exposure(layers)
    _weigh(layers, least, shaken)
    return least, 100 * _mark(layers) > MAX_FOREGROUND * len(layers.now)


@bare
def hold(layers: Layers, box: Rect) -> None:
    """Keep the foreground in this box from being learned at this step."""
    left, top, right, bottom = cells(box, view_of(layers))
    for y in range(top, bottom):
        line = layers.flags[y * layers.pitch + left : y * layers.pitch + right]
        for x in range(len(line)):
            line[x] |= HELD


@inlined
def _rate(elapsed_ms: int, memory_ms: int, steps: int) -> int16:
    """In 32768ths. The first steps make a plain mean, so that the start is soon forgotten."""
    return int16(min(max((elapsed_ms << 15) // memory_ms, (1 << 15) // (steps + 1)), 1 << 14))


@inlined
def _scaled(value: int16, rate: int16) -> int16:
    return int16(int32(int32(value) * int32(rate) + (1 << 14)) >> 15)


@bare
def _learn_levels(layers: Layers, least: int, elapsed_ms: int, steps: int) -> None:
    now, last, flags, evidence = layers.now, layers.last, layers.flags, layers.evidence
    mean, deviation = layers.mean, layers.deviation
    rate = _rate(elapsed_ms, MEMORY_MS, steps)
    rise, fall = _rate(elapsed_ms, RISE_MS, steps), _rate(elapsed_ms, FALL_MS, steps)
    slack = int16(least << FRACTION - 1)
    for at in range(len(now)):
        error, spread = int16(int16(now[at] << FRACTION) - mean[at]), deviation[at]
        held = flags[at] & HELD != 0
        # What passes moves the mean no more than noise does, and what has been left is no noise.
        pull = min(max(error, int16(-spread)), spread) if flags[at] & FOREGROUND else error
        mean[at] += int16(0) if held & (evidence[at] > 0) else _scaled(pull, rate)
        flicker = int16(_gap(now[at], last[at]) << FRACTION + 1)
        seen = min(max(error, int16(-error)), flicker, int16(int16(spread * 2) + slack))
        change = int16(min(seen, int16(100 << FRACTION)) - spread)
        deviation[at] += int16(0) if held else _scaled(change, rise if change > 0 else fall)


@bare
def _learn_changes(layers: Layers, elapsed_ms: int) -> None:
    """Take into the background what has come to stay, and what a ghost was hiding."""
    now, flags, evidence, mean = layers.now, layers.flags, layers.evidence, layers.mean
    ground, unchanged, trust = layers.ground, layers.unchanged, layers.trust
    ticks, trusted = int16(clamp(elapsed_ms // TICK_MS, 1, 20)), int16(TRUST_MS // TICK_MS)
    for at in range(len(now)):
        steady = (evidence[at] > 1) & (flags[at] & CHANGED == 0)
        unchanged[at] = min(int16(unchanged[at] + ticks), int16(200)) if steady else int16(0)
        seen = int16(0) if flags[at] & FOREGROUND else ticks
        trust[at] = min(int16(trust[at] + seen), int16(ABSORB_MS // TICK_MS))
    for at in range(len(now)):
        seen, shown, level = int16(trust[at]), int16(now[at] << FRACTION), mean[at]
        wait = int16(255) if flags[at] & HELD else seen
        stays = int16(unchanged[at]) > (wait if seen >= trusted else int16(GHOST_MS // TICK_MS))
        mean[at] = level = int16(level + stays * int16(shown - level))
        trust[at] = max(seen, int16(stays * trusted))
        ground[at] = int16(level + (1 << FRACTION - 1)) >> FRACTION


@bare
def learn(layers: Layers, least: int, elapsed_ms: int, steps: int) -> None:
    """Update the background. `steps` counts from 1."""
    _learn_levels(layers, least, elapsed_ms, steps)
    _learn_changes(layers, elapsed_ms)


@bare
def relight(layers: Layers) -> None:
    """Take the picture as the background, except where it is held."""
    for at in range(len(layers.now)):
        if not layers.flags[at] & HELD:
            layers.ground[at], layers.mean[at] = layers.now[at], layers.now[at] << FRACTION
            layers.trust[at] = layers.flags[at] = 0
