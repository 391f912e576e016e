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
BLANK = 8  # grey levels of contrast below which there is no picture
STEADY = 4  # grey levels of change between looks, up to which a new picture has stopped changing
NEW_SCENE_LOOKS = 5  # for which it must stay so to be the scene; a lorry has passed by then

CARRIED = 1.5  # times a thing's height that its bearer has at least; a suitcase is half a person
PRESENT, GONE = 0.62, 0.38  # shares of the outline that are new; between them it is neither
SHEER = 0.75  # a region through which the scene's texture shows so well is light or shade
SOLID = 0.45  # a square of four pixels a side has 0.5; less is a scatter of scraps
DISTINCT = 2.5  # times the least difference that counts, by which a thing differs on average
FIXTURE_LOOKS = 10  # for which a thing must have been seen in place, to be missed when it goes
DOUBT_SECONDS = 3.0  # for which a region may look like nothing before it is taken into the scene
FAINT_PATIENCE = 30  # times as long for a faint one, which may be a person in the ground's colour
STIR = 0.15  # pixels a look; more is a sign of life
RESTLESS = 0.4  # of recent looks with such a sign
RECENT_LOOKS = 10
BESIDE = (0.7, 0.2)  # across and down, in its bearer's heights: two paces
TALLEST_BEARER = 5  # times the thing's height; a taller shape was a crowd
SOMEBODY = 0.015  # of the bearer's height squared: as much of a person as head and shoulders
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
        least = layers.LEAST_CONTRAST + 2 * min(noise, STEADY)
        if layers.compare(rows, width, gain, least) > layers.UPHEAVAL * self._memory.size:
            self._strange_looks = self._strange_looks + 1 if noise <= STEADY else 1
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


@inlined
def _recall(rows: np.ndarray, memory: np.ndarray, pixels: np.ndarray, out: np.record) -> int:
    """Average what the pixels remember, of those that do. Gives how many they are."""
    known = 0
    age = alone = bearer = unrest = doubt = tracked = 0.0
    for index in range(len(pixels)):
        x, y = pixels[index, 0], pixels[index, 1]
        if rows[y].known[x]:
            one = memory[y, x]
            age, alone, bearer = age + one.age, alone + one.alone, bearer + one.bearer
            unrest, doubt, tracked = unrest + one.unrest, doubt + one.doubt, tracked + one.tracked
            known += 1
    share = 1 / max(known, 1)
    out.age, out.alone, out.bearer = age * share, alone * share, bearer * share
    out.unrest, out.doubt, out.tracked = unrest * share, doubt * share, tracked * share
    return known


@kernel
def _admit(rows: np.ndarray, memory: np.ndarray, pixels: np.ndarray, past: np.record) -> None:
    """Set `past` to the region's, and give its new pixels one. A few are merely its fringe."""
    known = _recall(rows, memory, pixels, past)
    fringe = known * 8 > len(pixels) * 7
    first = True
    for index in range(len(pixels) if known < len(pixels) else 0):
        x, y = pixels[index, 0], pixels[index, 1]
        if not rows[y].known[x]:
            if first and not fringe:
                inherited = past.bearer if past.age > PARTED_SECONDS else 0  # a bag that topples
                past.bearer = max(regions.arrival_height(rows, memory.shape[1], x, y), inherited)
                past.age, past.alone, first = (layers.SETTLE - 1) * LOOK_SECONDS, 0, False
            memory[y, x] = past
            rows[y].known[x] = 1
    if not fringe:
        _recall(rows, memory, pixels, past)


@inlined
def _carried(region: np.record, past: np.record) -> bool:
    return past.bearer >= CARRIED * (region.bottom - region.top)


@inlined
def _mark_of(region: np.record, past: np.record, least: int) -> int:
    taken = region.outline < GONE and _carried(region, past) and region.trust >= FIXTURE_LOOKS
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
        others = moving + still - (pixels if mark == regions.ALIVE else 0)
        least = min(SOMEBODY * height * height, pixels / 2)
        alone = others < least * (BYSTANDER if past.alone > PARTED_SECONDS else 1)
    if alone:
        past.alone += elapsed
    else:  # an owner who only seemed to have left wipes the slate; a later bystander does not
        past.alone = max(past.alone - elapsed, 0) if past.alone > PARTED_SECONDS else 0
    if mark >= regions.FAINT and not past.alone:
        margin = 4 + int(past.bearer) // 4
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
    """
    for index in range(len(pixels)):
        x, y = pixels[index, 0], pixels[index, 1]
        row, one = rows[y], memory[y, x]
        one.age += elapsed
        one.alone, one.unrest, one.doubt = past.alone, past.unrest, past.doubt
        if one.age < TRACKED_SECONDS:
            one.tracked = max(one.tracked, past.tracked)
        if not past.doubt:
            one.proven = region.outline > PRESENT
        patience = DOUBT_SECONDS * (4 if one.proven else 1)
        if one.age > ABSORB_SECONDS or past.doubt > patience:
            row.scene[x] = row.held[x]
            row.hold[x] = row.history[x] = row.life[x] = row.known[x] = 0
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
        out.tracked = past.tracked > 0.5
        past.tracked = max(past.tracked, _rests_in(objects, out.box))
        _pass_time(rows, width, region, past, mark, elapsed)
        _remember(rows, memory, members[region.first : region.end], region, past, elapsed)
        out.age, out.alone = past.age, past.alone
        out.carried = mark >= regions.ALIVE and _carried(region, past)
        out.gone, out.restless = region.outline < 0.5, past.unrest >= RESTLESS
    return table
