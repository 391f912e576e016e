"""Things that have come to rest, and places that things have left.

Regions split and merge as people come and go, so they have no identity. Each pixel remembers its
own past, and a region is whatever its pixels say on average.
"""

import numpy as np

from edge.vision import still_pixels as layers
from edge.vision import still_regions as regions
from edge.vision.jit import inlined, kernel
from edge.vision.observation import STEP_SECONDS, STILL

LOOK_SECONDS = 0.6
IDLE_SECONDS = 3.0  # between looks while nothing stands or has lately moved
ABSORB_SECONDS = 600.0  # after which whatever stays is part of the scene
MOST_REGIONS = 32
SAMPLE = 48  # pixels of a region that are asked for its past
FRINGE = 0.125  # of a region; so few new pixels are its flickering edge, and no new arrival
BLANK = 8  # grey levels of contrast below which there is no picture
STEADY = 3  # grey levels of change between looks, beyond noise, in a picture that is not changing
FAINTEST = 16  # a difference counts from this fraction of that contrast, beyond noise
LEAST_DIFFERENCE = 3  # grey levels, however flat the picture
UPHEAVAL = 0.4  # of the picture that differs, from which no pixel is believed
SUDDEN_UPHEAVAL = 0.1  # the same, when the whole picture has just changed: the lights, say
NEW_SCENE_LOOKS = 5  # for which a strange picture must be steady to be the scene; a lorry is not

CARRIED = 1.5  # times a thing's size that its bearer is tall, at least; a suitcase is half a person
PRESENT, GONE = 0.62, 0.38  # shares of the outline that are new; between them it is neither
SHEER = 0.75  # a region through which the scene's texture shows so well is light or shade
SOLID = 0.45  # a square of four pixels a side has 0.5; less is a scatter of scraps
DISTINCT = 2.2  # times the least difference that counts, by which a thing differs on average
FIXTURE = 245  # tenure for a thing to be missed when it goes: 5 s if it was always there, or 150
VAST = 0.03  # of the picture
DOUBT_SECONDS = 3.0  # for which a region may look like nothing before it is taken into the scene
FAINT_PATIENCE = 30  # times as long for a faint one, which may be a person in the ground's colour
STIR = 0.15  # pixels a look; more is a sign of life
RESTLESS = 0.4  # of recent looks with such a sign
RECENT_LOOKS = 10
BESIDE = (0.7, 0.2)  # across and down, in its bearer's heights: two paces
TALLEST_BEARER = 5  # times the thing's height; a taller shape was a crowd
SOMEBODY = 0.015  # of the bearer's height squared: as much of a person as head and shoulders
ANYBODY = 60  # pixels, which are somebody however tall a crowd has made the bearer
BYSTANDER = 3  # times as much, once the owner has left
HALTED = 0.15  # of its own width a second
ARRIVED_SECONDS = 1.5  # for which it must have been followed; a flicker is dropped sooner
TRACKED_SECONDS = 5.0  # of a region's age, up to which the object that became it is still followed
PARTED_SECONDS = 3.0  # alone, after which its owner has left

# What a still pixel remembers; and, averaged, its region.
MEMORY = np.dtype(
    [
        ("age", "f4"),
        ("alone", "f4"),
        ("bearer", "f4"),  # the height in pixels of the shape that it arrived in
        ("unrest", "f4"),  # the share of recent looks at which its region stirred
        ("doubt", "f4"),  # seconds for which its region has looked like nothing
        ("tracked", "f4"),  # 1 if a followed object came to rest here
        ("young", "f4"),  # only of a region: the share of it that has lately joined the rest
        ("proven", "f4"),  # 1 if its own region has looked like a thing that is there
    ]
)


class Stills:
    """Looks at the steadied picture every few steps."""

    def __init__(self, first: np.ndarray, seconds: float) -> None:
        self._rows = np.zeros(first.shape[0] // 2, layers.ROW)
        self._memory = np.zeros((len(self._rows), first.shape[1] // 2), MEMORY)
        self._members = np.empty((self._memory.size, 2), np.int16)
        self._table = self._nothing = np.empty(0, STILL)
        self._looked = self._stirred = seconds
        self._looks = self._strange_looks = 0
        self._noise = 1.0  # the usual change of a pixel between looks
        layers.halve(first, self._rows)
        layers.begin(self._rows, self._memory.shape[1])

    def step(self, picture: np.ndarray, objects: np.ndarray, seconds: float) -> np.ndarray:
        """The table of still regions as of the latest look."""
        if len(objects) or len(self._table) or self._strange_looks:
            self._stirred = seconds
        idle = seconds - self._stirred > layers.VISIT * LOOK_SECONDS
        elapsed = seconds - self._looked
        if elapsed > (IDLE_SECONDS if idle else LOOK_SECONDS) - STEP_SECONDS / 2:
            self._looked = seconds
            self._look(picture, objects, min(elapsed, IDLE_SECONDS))
        return self._table

    def _look(self, picture: np.ndarray, objects: np.ndarray, elapsed: float) -> None:
        """While the picture is blank or strange, everything waits as it was."""
        rows, width = self._rows, self._memory.shape[1]
        layers.halve(picture, rows)
        gain, noise, contrast = layers.survey(rows, width)
        if contrast < BLANK:
            return
        self._noise += (min(noise, 2 * self._noise + 1) - self._noise) / RECENT_LOOKS
        least = max(contrast // FAINTEST, LEAST_DIFFERENCE) + 2 * min(noise, round(self._noise))
        sudden = noise > STEADY + 2 * self._noise
        limit = SUDDEN_UPHEAVAL if sudden or self._strange_looks else UPHEAVAL
        if layers.compare(rows, width, gain, least) > limit * self._memory.size:
            self._strange_looks = 1 if sudden else self._strange_looks + 1
            if self._strange_looks > NEW_SCENE_LOOKS:
                layers.begin(rows, width)
            return
        self._looks, self._strange_looks = self._looks + 1, 0
        if abs(gain - layers.UNIT) >= layers.GAIN_STEP:
            layers.expose(rows, width, gain)
        layers.note_movers(rows, width, objects)
        self._table = self._nothing
        if layers.settle(rows, width, least, self._looks) >= regions.LEAST_PIXELS:
            self._table = _review(rows, self._memory, self._members, objects, noise, least, elapsed)


@kernel
def _recall(rows: np.ndarray, memory: np.ndarray, pixels: np.ndarray, out: np.record) -> float:
    """Set `out` to what a sample of the pixels remember. Gives the share of them that do."""
    sample = pixels[:: len(pixels) // SAMPLE + 1]
    ages = np.zeros(len(sample))
    known = 0
    alone = bearer = unrest = doubt = tracked = 0.0
    for index in range(len(sample)):
        x, y = sample[index, 0], sample[index, 1]
        if rows[y].known[x]:
            one = memory[y, x]
            ages[known], alone, bearer = one.age, alone + one.alone, bearer + one.bearer
            unrest, doubt, tracked = unrest + one.unrest, doubt + one.doubt, tracked + one.tracked
            known += 1
    share = 1 / max(known, 1)
    out.age = np.median(ages[: max(known, 1)])  # a flickering fringe is always young
    out.young = (ages[:known] < min(out.age / 3, PARTED_SECONDS)).sum() * share
    out.alone, out.bearer, out.unrest = alone * share, bearer * share, unrest * share
    out.doubt, out.tracked = doubt * share, tracked * share
    return known / len(sample)


@kernel
def _admit(rows: np.ndarray, memory: np.ndarray, pixels: np.ndarray, past: np.record) -> None:
    """Give the region's new pixels a past, and set `past` to the region's."""
    grown = _recall(rows, memory, pixels, past) < 1 - FRINGE
    bearer, alone = past.bearer, past.alone
    if grown:
        inherited = bearer if past.age > PARTED_SECONDS else 0  # by a bag that topples
        bearer, alone = max(regions.arrival_height(rows, memory.shape[1], pixels), inherited), 0
    for index in range(len(pixels)):
        x, y = pixels[index, 0], pixels[index, 1]
        if not rows[y].known[x]:
            rows[y].known[x], one = 1, memory[y, x]
            one.age, one.alone, one.bearer = (layers.SETTLE - 2) * LOOK_SECONDS, alone, bearer
            one.unrest, one.doubt, one.tracked, one.proven = past.unrest, past.doubt, 0, 0
    if grown:
        _recall(rows, memory, pixels, past)


@inlined
def _carried(region: np.record, past: np.record) -> bool:
    return past.bearer >= CARRIED * max(region.bottom - region.top, region.right - region.left)


@inlined
def _mark_of(region: np.record, past: np.record, least: int) -> int:
    taken = region.outline < GONE and _carried(region, past) and region.tenure >= FIXTURE
    if region.sheer > SHEER or not (region.outline > 0.5 or taken):
        return regions.NOTHING
    distinct = region.contrast >= DISTINCT * least and (taken or region.outline > PRESENT)
    if not distinct or region.solid < SOLID:
        return regions.FAINT
    return regions.THING if _carried(region, past) and past.unrest < RESTLESS else regions.ALIVE


@inlined
def _rests_in(objects: np.ndarray, box: np.ndarray) -> bool:
    """Whether an object that came from somewhere has halted in the box. Light has no such past."""
    for one in objects:
        x, y = (one.box[0] + one.box[2]) / 2, (one.box[1] + one.box[3]) / 2
        slow = abs(one.velocity[0]) + abs(one.velocity[1]) < HALTED * (box[2] - box[0])
        if slow and one.age >= ARRIVED_SECONDS and box[0] < x < box[2] and box[1] < y < box[3]:
            return True
    return False


@inlined
def _pass_time(
    rows: np.ndarray, width: int, region: np.record, past: np.record, mark: int, elapsed: float
) -> None:
    """Move the region's clocks on, by who is near it."""
    past.unrest += ((region.stir > STIR) - past.unrest) / RECENT_LOOKS
    pixels = region.end - region.first
    if mark < regions.ALIVE:
        moving, _ = regions.company(rows, width, region, 4, 4)
        undisturbed = moving < pixels / 4 and region.stir < STIR
        past.doubt += undisturbed * elapsed / (1 if mark == regions.NOTHING else FAINT_PATIENCE)
    else:
        past.doubt = 0
    alone = False
    if mark >= regions.ALIVE and _carried(region, past):
        height = min(past.bearer, TALLEST_BEARER * (region.bottom - region.top))
        across, down = int(BESIDE[0] * height), int(BESIDE[1] * height)
        moving, still = regions.company(rows, width, region, across, down)
        others = moving + still + pixels * (past.young - (mark == regions.ALIVE))
        least = min(SOMEBODY * height * height, pixels / 2, ANYBODY)
        alone = others < least * (BYSTANDER if past.alone > PARTED_SECONDS else 1)
    if alone:
        past.alone += elapsed
    else:  # an owner who only seemed to have left wipes the slate; a later bystander does not
        past.alone = max(past.alone - elapsed, 0) if past.alone > PARTED_SECONDS else 0
    if mark >= regions.FAINT and not past.alone:
        margin = 6 + int(past.bearer) // 4
        layers.visit(rows, region.left, region.top, region.right, region.bottom, margin)


@inlined
def _remember(
    rows: np.ndarray,
    memory: np.ndarray,
    pixels: np.ndarray,
    region: np.record,
    past: np.record,
    elapsed: float,
) -> None:
    """Write the region's past back to its pixels, and let go of those that are scene by now.

    A suitcase may touch the place that a train has left, so what was once proven is spared.
    Nor is a scrap of that place ever a thing that was taken.
    """
    spent = past.doubt > 1 or (region.outline < 0.5 and len(pixels) > VAST * memory.size)
    for index in range(len(pixels)):
        x, y = pixels[index, 0], pixels[index, 1]
        row, one = rows[y], memory[y, x]
        one.age += elapsed
        one.alone, one.unrest, one.doubt = past.alone, past.unrest, past.doubt
        if one.age < TRACKED_SECONDS:
            one.tracked = max(one.tracked, past.tracked)
        if spent:
            row.tenure[x] = 0
        if not past.doubt:
            one.proven = region.outline > PRESENT
        patience = DOUBT_SECONDS * (4 if one.proven else 1)
        if one.age > ABSORB_SECONDS or past.doubt > patience:
            row.scene[x] = row.held[x]
            row.hold[x] = row.history[x] = row.life[x] = row.known[x] = row.tenure[x] = 0
            row.trust[x] = layers.TRUSTED


@kernel
def _review(
    rows: np.ndarray,
    memory: np.ndarray,
    members: np.ndarray,
    objects: np.ndarray,
    noise: int,
    least: int,
    elapsed: float,
) -> np.ndarray:
    """Find the regions, move their memories on, and give the table of those that are something."""
    height, width = memory.shape
    found = np.empty(MOST_REGIONS, regions.REGION)
    found = found[: regions.find(rows, width, noise, members, found)]
    pasts, marks = np.zeros(len(found), MEMORY), np.empty(len(found), np.uint8)
    for index, region in enumerate(found):
        _admit(rows, memory, members[region.first : region.end], pasts[index])
        marks[index] = _mark_of(region, pasts[index], least)
        for at in range(region.first, region.end):
            rows[members[at, 1]].mark[members[at, 0]] = marks[index]
    table = np.empty(len(found), STILL)
    for region, past, mark, out in zip(found, pasts, marks, table):  # noqa: B905
        out.box[0], out.box[2] = region.left / width, region.right / width
        out.box[1], out.box[3] = region.top / height, region.bottom / height
        out.tracked = past.tracked > 0.3 and mark >= regions.FAINT
        past.tracked = max(past.tracked, _rests_in(objects, out.box))
        _pass_time(rows, width, region, past, mark, elapsed)
        _remember(rows, memory, members[region.first : region.end], region, past, elapsed)
        out.age, out.alone = past.age, past.alone
        out.carried = mark >= regions.ALIVE and _carried(region, past)
        out.gone, out.restless = region.outline < 0.5, past.unrest >= RESTLESS
    return table
