"""How tracks begin, are confirmed, merge and end."""

import numpy as np

from edge.jit import bare, inlined
from edge.vision.patches import ONE
from edge.vision.tracking import template
from edge.vision.tracking.foreground import FRACTION, Layers, absorb, hold, view_of
from edge.vision.tracking.geometry import (
    Rect,
    area,
    box_of,
    cells,
    centre,
    clamp,
    contains,
    grown,
    height,
    intersection,
    length,
    percent,
    set_box,
    union,
    width,
)
from edge.vision.tracking.motion import VX, VY, X, Y, velocity
from edge.vision.tracking.state import (
    ENDED,
    VEHICLE,
    in_line,
    is_stacked,
    moves_like,
    opposed,
    size,
    speed,
)

MIN_AREA = 12  # cells
MAX_FLATNESS = 6  # width over height; flatter is a wake, or the rim of a picture that has shifted
START_STEPS = 10  # until the background knows what stirs by itself, only edges are believed

# A track is confirmed once it has travelled, by its edges or else by its box alone.
EDGE_TRAVEL, MIN_EDGE_TRAVEL, MAX_EDGE_TRAVEL = 30, 2 * ONE, 5 * ONE  # percent of its size; limits
BOX_TRAVEL, MIN_BOX_TRAVEL, MAX_BOX_TRAVEL = 60, 6 * ONE, 10 * ONE
BOX_TRAVEL_MS, BULKY_TRAVEL_MS = 1500, 500  # the least age for the second way
RESTLESS = 50  # percent of the least difference: ground that deviates so asks 4 times the travel
BULKY_CELLS, BULKY_FILL = 150, 45  # so large and full a blob is no ripple or leaf
MANY_EDGES = 10  # nor is one with so many edges that have come far together
RESTLESS_LIKENESS = 58  # percent; one ripple is somewhat like the next
MIN_LIKENESS, MIN_FILL, MIN_OUTLINE = 45, 27, 55  # percent

ESTABLISHED_REACH = 10 * ONE  # or twice its width: from here it may stand for as long as it likes
PROBATION_MS = 2000  # for which the background waits for a track that has not come so far
GHOST_OUTLINE, GHOST_MS = 42, 500  # a track at rest whose outline is mostly the background's
CLEAR_GHOST_OUTLINE = 33  # the same, for a track that has come far
FADED_FILL, FADED_LIKENESS = 15, 35  # percent
REMNANT, REMNANT_MS = 33, 3000  # so much of its usual size, and frozen for so long
MAX_FROZEN_MS = 600_000  # a parked car becomes background, so that it hides nothing
FUSE_MS = 1000  # two tracks that have been apart for longer are two things
MAX_LOST_MS, MAX_TENTATIVE_LOST_MS, MAX_HIDDEN_MS = 2000, 300, 2500
MAX_HIDING_MS = 5000
LEAVING_SPEED, RETURN_MS = ONE, 3000  # a track that comes back within this is something else
LEAVER_PARTS = 6  # if it is no longer than this part of the picture
MIN_IN_VIEW = 60  # percent of a lost track's box, or it has left


@inlined
def _outline(track: np.record) -> int:
    """The percent of its outline's contrast that the background does not have."""
    return 100 * (track.outline + 1) // (track.outline + track.old_outline + 2)


@inlined
def _is_bulky(track: np.record) -> bool:
    return track.density > BULKY_FILL and percent(area(box_of(track)), track.density) > BULKY_CELLS


@inlined
def _travel(track: np.record) -> int:
    return max(abs(track.travel_x), abs(track.travel_y))


@inlined
def _unrest(layers: Layers, box: Rect, least: int) -> int:
    """The ground's mean deviation around a box, in percent of what counts as restless."""
    left, top, right, bottom = cells(grown(box, 2 * ONE), view_of(layers))
    total = 0
    for y in range(top, bottom):
        line = layers.deviation[y * layers.pitch + left : y * layers.pitch + right]
        for x in range(len(line)):
            total += line[x]
    count = max((right - left) * (bottom - top), 1)
    return total * 10_000 // (count * least * RESTLESS << FRACTION)


@bare
def _has_proved_itself(layers: Layers, track: np.record, least: int, steps: int) -> bool:
    box, bulky = box_of(track), _is_bulky(track)
    solid = track.density > MIN_FILL and _outline(track) > MIN_OUTLINE and area(box) >= MIN_AREA
    lasting = bulky or track.likeness > MIN_LIKENESS
    if not (solid and lasting and (steps > START_STEPS or _travel(track) > MIN_EDGE_TRAVEL)):
        return False
    unrest = 0 if bulky else min(_unrest(layers, box, least), 200)
    if unrest > 100 and track.likeness < RESTLESS_LIKENESS:
        return False
    needed = clamp(percent(size(box), EDGE_TRAVEL), MIN_EDGE_TRAVEL, MAX_EDGE_TRAVEL)
    if not (bulky or (track.edges >= MANY_EDGES and _travel(track) > MAX_EDGE_TRAVEL)):
        needed += 3 * needed * unrest**2 // 10_000
    x, y = centre(box)
    moved = max(abs(x - track.origin_x), abs(y - track.origin_y))
    if _travel(track) >= needed and moved > percent(needed, 70):
        return True
    far = max(clamp(percent(size(box), BOX_TRAVEL), MIN_BOX_TRAVEL, MAX_BOX_TRAVEL), 2 * needed)
    return moved > far and track.age_ms > (BULKY_TRAVEL_MS if bulky else BOX_TRAVEL_MS)


@inlined
def _is_scenery(track: np.record) -> bool:
    """Whether a track at rest is a ghost, a thing left by its bearer, or there to stay."""
    remnant = 100 * track.cells < REMNANT * track.usual_cells and track.frozen_ms > REMNANT_MS
    ghost = _outline(track) < (CLEAR_GHOST_OUTLINE if is_established(track) else GHOST_OUTLINE)
    return remnant or ghost or track.frozen_ms > MAX_FROZEN_MS


@inlined
def _has_changed_hands(track: np.record, view: Rect) -> bool:
    """Whether it has turned back as its object could not, and so has passed to another."""
    box, (vx, vy) = box_of(track), velocity(track)
    for side in range(4):
        outward = (vy if side % 2 else vx) * (1 if side > 1 else -1)
        if abs(box[side] - view[side]) <= 2 * ONE and outward > LEAVING_SPEED:
            track.exit, track.exit_ms = side, track.age_ms
        # One thing leaves where the next comes in. A large figure may just be cut off by the rim.
        lately = track.exit_ms > 0 and track.age_ms - track.exit_ms < RETURN_MS
        small = LEAVER_PARTS * length(box) < length(view)
        if side == track.exit and lately and small and outward < -LEAVING_SPEED:
            return True
    reverses = track.edges >= 4 and opposed(track, track.edge_vx, track.edge_vy)
    return reverses and track.label == VEHICLE


@bare
def confirm(layers: Layers, tracks: np.ndarray, least: int, steps: int, next_id: int) -> int:
    """Give ids to tracks that have earned them, and end those on scenery. Gives the next id."""
    for track in tracks:
        if track.lost_ms:
            continue
        if not track.id and _has_proved_itself(layers, track, least, steps):
            track.id, next_id = next_id, next_id % (1 << 30) + 1
        if track.id and _has_changed_hands(track, view_of(layers)):
            track.lost_ms = ENDED
        at_rest = track.id and track.resting_ms > GHOST_MS and not track.shared
        if at_rest and _is_scenery(track):
            absorb(layers, grown(box_of(track), 2 * ONE))
            track.lost_ms = ENDED
    return next_id


@inlined
def _share_a_blob(first: np.ndarray, second: np.ndarray) -> bool:
    shared = False
    for index in range(len(first)):
        shared |= (first[index] > 0) & (second[index] > 0)
    return shared


@inlined
def _is_piece(a: Rect, b: Rect) -> bool:
    """Whether the smaller box lies mostly in the other, or is a squat scrap beside it."""
    small, large = (a, b) if area(a) < area(b) else (b, a)
    scrap = 3 * area(small) < area(large) and 10 * height(small) < 17 * width(small)
    return scrap or 10 * area(intersection(a, b)) > 7 * area(a)


@bare
def merge(tracks: np.ndarray, claims: np.ndarray, elapsed_ms: int) -> None:
    """End each track that has turned out to be a part of another, or a second box on it."""
    for row, track in enumerate(tracks):
        box, clear = box_of(track), not track.shared
        for index, other in enumerate(tracks):
            if index == row or not (track.id and other.id) or other.lost_ms >= ENDED:
                continue
            clear &= not area(intersection(grown(box, 2 * ONE), box_of(other)))
            overlap = area(intersection(box, box_of(other)))
            if overlap and track.hidden_ms > MAX_HIDDEN_MS:
                if (track.hidden_ms, row) > (other.hidden_ms, index):
                    track.lost_ms = ENDED
            elif index < row and track.shared and track.apart_ms < FUSE_MS and not track.lost_ms:
                part = is_stacked(track, other) or _is_piece(box, box_of(other))
                together = moves_like(track, other, 30, 2)
                if part and together and _share_a_blob(claims[row], claims[index]):
                    track.lost_ms = ENDED
                    set_box(other, union(box, box_of(other)))
        track.apart_ms += elapsed_ms if track.id and clear else 0


@inlined
def _patience(track: np.record) -> int:
    """For how long it may be lost. One that was slow may be standing behind something."""
    if not track.id:
        return MAX_TENTATIVE_LOST_MS
    slow = speed(track) < height(box_of(track)) // 2
    return MAX_HIDING_MS if slow and is_established(track) else MAX_LOST_MS


@inlined
def _has_faded(track: np.record) -> bool:
    flickers = track.likeness < FADED_LIKENESS and not (track.edges or _is_bulky(track))
    return track.age_ms > 1000 and (track.density < FADED_FILL or flickers)


@bare
def drop_ended(tracks: np.ndarray, view: Rect) -> int:
    """Move those that go on to the front, in order, and count them."""
    count = 0
    for row, track in enumerate(tracks):
        box = box_of(track)
        left = track.lost_ms and 100 * area(intersection(box, view)) < MIN_IN_VIEW * area(box)
        if not (left or track.lost_ms > _patience(track) or _has_faded(track)):
            if count < row:
                tracks[count] = track
            count += 1
    return count


@inlined
def _start(track: np.record, box: Rect, vectors: np.ndarray) -> None:
    set_box(track, box)
    track.origin_x, track.origin_y = centre(box)
    vx = vy = count = 0
    for index in range(vectors.shape[1]):
        within = contains(grown(box, ONE), vectors[X, index], vectors[Y, index])
        vx, vy = vx + vectors[VX, index] * within, vy + vectors[VY, index] * within
        count += within
    track.vx, track.vy, track.edges = vx // max(count, 1), vy // max(count, 1), count


@bare
def begin(
    layers: Layers, tracks: np.ndarray, count: int, blobs: np.ndarray, vectors: np.ndarray
) -> int:
    """Add a tentative track for each unclaimed blob, or stack of them. Gives the new count."""
    for index, blob in enumerate(blobs):
        if blob.owners or count == len(tracks):
            continue
        box = box_of(blob)
        for other in blobs[index + 1 :]:
            joint, gap = union(box, box_of(other)), -height(intersection(box, box_of(other)))
            if not other.owners and in_line(box, box_of(other)) and 5 * gap < height(joint):
                box, other.owners = joint, 1
        if 4 * area(box) >= 3 * MIN_AREA and 2 * ONE <= width(box) <= MAX_FLATNESS * height(box):
            tracks[count : count + 1].view(np.uint8)[:] = 0
            _start(tracks[count], box, vectors)
            template.renew(layers, tracks[count], 100)
            tracks[count].likeness = 50
            count += 1
    return count


@inlined
def is_established(track: np.record) -> bool:
    """Whether it has come further than a leaf sways."""
    return track.id != 0 and track.reach > min(ESTABLISHED_REACH, 2 * width(box_of(track)))


@bare
def protect(layers: Layers, tracks: np.ndarray, steps: int) -> None:
    """Keep the background from learning the tracks that are, or promise to be, real things."""
    for track in tracks:
        if track.id:
            real = is_established(track) or track.age_ms < PROBATION_MS
        else:
            followed = track.edges >= 2 and _travel(track) > ONE and track.likeness > 50
            bulky = steps > START_STEPS and track.age_ms < PROBATION_MS * 3 // 2
            followed |= track.age_ms < 500 and track.edges >= MANY_EDGES // 2
            real = followed or (bulky and _is_bulky(track))
        if real and not track.lost_ms:
            hold(layers, grown(box_of(track), ONE))
