"""Data association: which blobs belong to which tracks.

`claims[track, blob]` counts the blob's cells in the track's predicted box, and is 0 where the track
has no claim on it. A track may have several blobs, and a blob several tracks.
"""

import numpy as np

from edge.jit import bare, inlined
from edge.jit.intrinsics import scratch
from edge.vision.patches import ONE
from edge.vision.tracking.blobs import cells_within
from edge.vision.tracking.geometry import (
    Rect,
    area,
    box_of,
    cells,
    centre,
    grown,
    height,
    intersection,
    length,
    percent,
    set_box,
    union,
    width,
)
from edge.vision.tracking.motion import YOUNG_MS
from edge.vision.tracking.state import (
    ENDED,
    VEHICLE,
    in_line,
    is_shown,
    is_stacked,
    moves_like,
    opposed,
)

# All are percent. A track claims a blob that it covers this much of, or that covers so much of it:
OF_BLOB, OF_TRACK = 30, 15
COVERED = 30  # of a tentative track that lies under older ones, for it to be a part of them
DWARFED = 4  # times a track's cells: so large a blob is another thing, which hides it
DRIFT, MAX_DRIFT = 2 * ONE, 4 * ONE  # a second, and in all: the doubt about a lost track's place
GRAZED = 40  # of its best claim; a lesser one is given up to a track that has a prior claim

# Two blobs of one track are one thing unless:
MAX_GAP, MAX_UPRIGHT_GAP = 15, 25  # they are further apart than this, of their joint length
MIN_JOINT_FILL = 65  # they do not fill their joint box
PAIR_WIDTH = 60  # both are upright, and together wider for their height than one person
AT_REST, ACTIVE = 5, 30  # or so much of one has changed since the last step, and of the other
SIZEABLE = 25  # of the main blob; a track that loses so much has split
SCRAP, SCRAP_REACH = 15, 12  # a loose blob so small and near is a head, a foot or an oar


@inlined
def _priority(track: np.record) -> int:
    return 0 if is_shown(track) else 1 if track.id else 2


@inlined
def _gives_way(
    tracks: np.ndarray, row: int, claims: np.ndarray, blob: int, prior: np.ndarray
) -> bool:
    """Whether this track leaves a blob to the `prior` rows, which already have it."""
    track, covered, best = tracks[row], 0, 0
    for other in prior:
        covered += area(intersection(box_of(track), box_of(tracks[other])))
    for count in claims[row]:
        best = max(best, count)
    part = 100 * covered > COVERED * area(box_of(track)) or is_stacked(track, tracks[prior[0]])
    larger = 2 * area(box_of(track)) > DWARFED * area(box_of(tracks[prior[0]]))
    oncoming = track.edges >= 2 and opposed(tracks[prior[0]], track.vx, track.vy)
    unproven = not (track.id or larger or oncoming) and (part or track.age_ms < YOUNG_MS)
    return unproven or 100 * claims[row, blob] < GRAZED * best


@inlined
def _dwarfs(blob: np.record, track: np.record, claimed: int, view: Rect) -> bool:
    """Whether the blob is something far larger that has come before the track."""
    entering = intersection(box_of(track), grown(view, -ONE)) != box_of(track)
    # A moving vehicle keeps its shape, and its edges can carry it past a queue.
    carried = track.label == VEHICLE and track.edges >= 4 and not track.resting_ms
    larger = blob.cells > (DWARFED // 2 if carried else DWARFED) * max(
        claimed, track.usual_cells if carried else track.cells
    )
    return larger and track.id != 0 and (track.resting_ms > 0 or not entering)


@bare
def _arbitrate(tracks: np.ndarray, claims: np.ndarray, blobs: np.ndarray, view: Rect) -> None:
    prior = scratch(len(tracks), np.int64)
    for index, blob in enumerate(blobs):
        claimed = 0
        for priority in range(3):
            for row in range(len(tracks)):  # oldest first
                if claims[row, index] and _priority(tracks[row]) == priority:
                    if blob.owners and _gives_way(tracks, row, claims, index, prior[: blob.owners]):
                        claims[row, index] = 0
                    else:
                        prior[blob.owners], claimed = row, claimed + claims[row, index]
                        blob.owners += 1
        owners = prior[: blob.owners]
        if blob.owners == 1 and _dwarfs(blob, tracks[owners[0]], claimed, view):
            blob.owners = 0  # so that it gets a track of its own
        for row in owners:
            tracks[row].shared |= blob.owners != 1


@bare
def claim(
    tracks: np.ndarray, blobs: np.ndarray, runs: np.ndarray, view: Rect, claims: np.ndarray
) -> None:
    """Fill the table of claims. Sets each blob's `owners`, and each track's `shared`."""
    for row, track in enumerate(tracks):
        margin = ONE + min(track.lost_ms * DRIFT // 1000, MAX_DRIFT)
        reach = cells(grown(box_of(track), margin), view)
        track.shared, enough = False, OF_TRACK * area(box_of(track))
        for index, blob in enumerate(blobs):
            count = cells_within(blob, runs, reach)
            claims[row, index] = count * (100 * count > min(OF_BLOB * blob.cells, enough))
        body, split = _release(claims[row], blobs, track.label != VEHICLE)
        if split and area(body) < area(box_of(track)):  # the jump of its centre is no movement
            (old_x, old_y), (x, y) = centre(box_of(track)), centre(body)
            track.last_x, track.last_y = track.last_x + x - old_x, track.last_y + y - old_y
            set_box(track, body)
    _arbitrate(tracks, claims, blobs, view)


@inlined
def _is_figure(box: Rect, joint: Rect) -> bool:
    """Whether it is an upright figure of about the joint box's height, and not a sliver of one."""
    upright, tall = 2 * height(box) > 3 * width(box), 10 * height(box) > 6 * height(joint)
    return upright and tall and 100 * width(box) > 18 * height(joint)


@inlined
def _are_separate(body: Rect, piece: Rect, people: bool) -> bool:
    joint, between = union(body, piece), intersection(body, piece)
    across, down = -width(between), -height(between)
    wide = 100 * width(joint) > PAIR_WIDTH * height(joint)
    if people and across >= -ONE and wide and _is_figure(body, joint) and _is_figure(piece, joint):
        return True
    sparse = 100 * (area(body) + area(piece)) < MIN_JOINT_FILL * area(joint)
    if max(across, down) > 0 and sparse:
        return True
    # A belt or a coat in the ground's tone cuts a person in two. Vehicles follow one another.
    reach = MAX_UPRIGHT_GAP if height(joint) > 2 * width(joint) else MAX_GAP // 2
    too_wide = across > max(2 * ONE, percent(length(joint), MAX_GAP))
    return too_wide or down > max(2 * ONE, percent(height(joint), reach))


@inlined
def _strongest(counts: np.ndarray) -> int:
    best = 0
    for index in range(len(counts)):
        best = index if counts[index] > counts[best] else best
    return best


@bare
def _release(claims: np.ndarray, blobs: np.ndarray, people: bool) -> tuple[Rect, bool]:
    """Give up those of one track's claims that are on other things than its main blob.

    `people` is false for a vehicle, which is never a pair of figures. Gives the box round the rest,
    and whether the track has lost a sizeable part.
    """
    waiting, count = scratch(len(claims), np.int32), 0
    for index, cells_claimed in enumerate(claims):
        waiting[index], count = cells_claimed, count + (cells_claimed > 0)
    if count < 2:
        return (0, 0, 0, 0), False
    main = _strongest(waiting)
    body, split, waiting[main] = box_of(blobs[main]), False, 0
    for _ in range(count - 1):
        index = _strongest(waiting)
        waiting[index], blob, first = 0, blobs[index], blobs[main]
        between = intersection(body, box_of(blob))
        calm, busy = min(blob.changed, first.changed), max(blob.changed, first.changed)
        parted = min(width(between), height(between)) < -ONE and calm < AT_REST and busy > ACTIVE
        sizeable = 100 * blob.cells > SIZEABLE * first.cells
        if parted and sizeable and blob.changed > ACTIVE:  # the track goes with what moves
            claims[main] = 0
            main, body, split = index, box_of(blob), True
        elif parted or _are_separate(body, box_of(blob), people):
            claims[index] = 0
            split |= parted or sizeable
        else:
            body = union(body, box_of(blob))
    return body, split


@inlined
def _is_scrap(piece: Rect, body: Rect) -> bool:
    near = -height(intersection(piece, body)) < percent(length(body), SCRAP_REACH)
    limb = 2 * height(piece) < height(body) and 10 * height(body) > 13 * width(body)
    small = limb or 100 * area(piece) < SCRAP * area(body)
    return near and small and width(piece) <= 2 * width(body) and in_line(piece, body)


@bare
def adopt(tracks: np.ndarray, row: int, claims: np.ndarray, blobs: np.ndarray, body: Rect) -> Rect:
    """Extend a track's body over loose scraps that move with it, ending their tentative tracks."""
    changed = blobs[_strongest(claims[row])].changed
    for index, blob in enumerate(blobs):
        if claims[row, index] or 3 * blob.changed < changed or not _is_scrap(box_of(blob), body):
            continue
        loose = True
        for other, holder in enumerate(tracks):
            if claims[other, index]:
                loose &= not holder.id and moves_like(holder, tracks[row], 60, 5)
        if loose:
            for other, holder in enumerate(tracks):
                if claims[other, index]:
                    holder.lost_ms, claims[other] = ENDED, 0
            claims[row, index] = blob.owners = 1
            body = union(body, box_of(blob))
    return body
