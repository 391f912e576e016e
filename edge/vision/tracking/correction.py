"""Correcting each track's predicted box by its blobs."""

import numpy as np

from edge.jit import bare, inlined
from edge.vision.patches import ONE
from edge.vision.tracking import template
from edge.vision.tracking.claims import adopt
from edge.vision.tracking.foreground import FOREGROUND, Layers, view_of
from edge.vision.tracking.geometry import (
    Rect,
    area,
    box_of,
    cells,
    centre,
    clamp,
    length,
    percent,
    set_box,
    towards,
    union,
)
from edge.vision.tracking.state import VEHICLE, size, speed

# Rates are percent for each step.
SETTLED_MS = 1000  # from this age a track knows its size, and changes it slowly
SIZE_RATE, YOUNG_SIZE_RATE, GROWING_RATE = 35, 70, 55
MAX_RESIZE = 20  # percent by which a blob is believed to be larger at once; smaller, half that
STREAK = 3  # steps after which a blob that is always larger, or smaller, is believed
CENTRE_RATE = 30  # where the blob's size leaves it open
SHARED_SIZE_RATE = 15
VELOCITY_RATE, SHARED_VELOCITY_RATE, GROWTH_RATE, FILL_RATE = 35, 21, 20, 20
COASTING = 93  # of its velocity, which a lost track keeps at each step
MIN_VISIBLE = 15  # percent of a track, below which it is hidden
NOTHING = (1 << 30, 1 << 30, -1 << 30, -1 << 30)  # the box round no blobs
FROZEN = 2  # percent of its cells that may change at a step
JITTER = 3 * ONE  # of edges' velocities
USUAL_RATE = 10
RESTING = 15  # percent of its length a second


@inlined
def _fit_axis(track: np.record, blob: Rect, view: Rect, axis: int) -> tuple[int, int]:
    """The two sides along one axis. A blob of another size is taken to match one of them."""
    low, high = box_of(track)[axis], box_of(track)[axis + 2]
    seen_low, seen_high = blob[axis], blob[axis + 2]
    if seen_low <= view[axis] + ONE or seen_high >= view[axis + 2] - ONE:
        return seen_low, seen_high  # it is entering or leaving, so its size is not known
    extent, error = high - low, seen_high - seen_low - (high - low)
    sign = (10 * error > extent) - (10 * error < -extent)
    track.streak[axis] = track.streak[axis] + sign if track.streak[axis] * sign > 0 else sign
    rate = YOUNG_SIZE_RATE
    if track.age_ms > SETTLED_MS:
        rate = GROWING_RATE if track.streak[axis] >= STREAK else SIZE_RATE
        if abs(track.streak[axis]) < STREAK:
            limit = percent(extent, MAX_RESIZE) + ONE
            error = clamp(error, -limit // 2, limit)
    extent += percent(error, rate)
    seen, slack = (seen_low + seen_high) // 2, abs(seen_high - seen_low - extent) // 2
    middle = clamp(towards((low + high) // 2, seen, CENTRE_RATE), seen - slack, seen + slack)
    return middle - extent // 2, middle + extent // 2


@inlined
def _confine_axis(box: Rect, blob: Rect, axis: int) -> tuple[int, int]:
    """The two sides along one axis, kept within a shared blob."""
    extent, room = box[axis + 2] - box[axis], blob[axis + 2] - blob[axis]
    rate = GROWING_RATE if 3 * room < 2 * extent else SHARED_SIZE_RATE
    half = towards(extent, min(extent, room), rate) // 2
    middle = centre(blob)[axis]
    if 2 * half < room:
        middle = clamp(centre(box)[axis], blob[axis] + half, blob[axis + 2] - half)
    return middle - half, middle + half


@inlined
def _stretched(box: Rect, blob: Rect, others: Rect, side: int) -> int:
    """One side, drawn out towards the blob's if no other track reaches further that way."""
    outward, extent = 1 if side > 1 else -1, box[side % 2 + 2] - box[side % 2]
    beyond = outward * (blob[side] - box[side])
    if others == NOTHING or outward * others[side] >= outward * box[side] or 2 * beyond <= 3 * ONE:
        return box[side]
    return box[side] + outward * percent(min(beyond, extent), SHARED_SIZE_RATE)


@inlined
def _extent(claims: np.ndarray, blobs: np.ndarray) -> Rect:
    """The box round one track's blobs."""
    box = NOTHING
    for index, blob in enumerate(blobs):
        if claims[index]:
            box = union(box, box_of(blob))
    return box


@bare
def _confine(tracks: np.ndarray, row: int, claims: np.ndarray, blobs: np.ndarray) -> None:
    """Fit a track to the blobs that it shares."""
    blob, others = _extent(claims[row], blobs), NOTHING
    for index in range(len(blobs)):
        if claims[row, index]:
            for other in range(len(tracks)):
                if claims[other, index] and other != row:
                    others = union(others, box_of(tracks[other]))
    left, right = _confine_axis(box_of(tracks[row]), blob, 0)
    top, bottom = _confine_axis(box_of(tracks[row]), blob, 1)
    box = left, top, right, bottom
    if tracks[row].label == VEHICLE and tracks[row].apart_ms > SETTLED_MS:  # its size is known
        others = NOTHING
    left, top = _stretched(box, blob, others, 0), _stretched(box, blob, others, 1)
    right, bottom = _stretched(box, blob, others, 2), _stretched(box, blob, others, 3)
    set_box(tracks[row], (left, top, right, bottom))


@bare
def _fit(tracks: np.ndarray, row: int, claims: np.ndarray, blobs: np.ndarray, view: Rect) -> None:
    """Fit a track to blobs that are its own."""
    track, body = tracks[row], _extent(claims[row], blobs)
    if track.id:
        body = adopt(tracks, row, claims, blobs, body)
    left, right = _fit_axis(track, body, view, 0)
    top, bottom = _fit_axis(track, body, view, 1)
    set_box(track, (left, top, right, bottom))


@inlined
def _fill(layers: Layers, box: Rect) -> int:
    left, top, right, bottom = cells(box, view_of(layers))
    count = 0
    for y in range(top, bottom):
        line = layers.flags[y * layers.pitch + left : y * layers.pitch + right]
        for x in range(len(line)):
            count += line[x] & FOREGROUND
    return 100 * count // max(area(box), 1)


@bare
def _note_movement(layers: Layers, track: np.record, old_size: int, elapsed_ms: int) -> None:
    box, mean_rate = box_of(track), 100 * elapsed_ms // track.age_ms  # for the first few steps
    x, y = centre(box)
    rate = max(SHARED_VELOCITY_RATE if track.shared else VELOCITY_RATE, mean_rate * 2 // 3)
    track.vx = towards(track.vx, (x - track.last_x) * 1000 // elapsed_ms, rate)
    track.vy = towards(track.vy, (y - track.last_y) * 1000 // elapsed_ms, rate)
    growth = (size(box) - old_size) * 2000 * ONE // (max(size(box) + old_size, 1) * elapsed_ms)
    track.growth = towards(track.growth, clamp(growth, -ONE, ONE), GROWTH_RATE)
    track.density = towards(track.density, _fill(layers, box), max(FILL_RATE, mean_rate))
    track.reach = max(track.reach, abs(x - track.origin_x), abs(y - track.origin_y))
    together = (
        track.scatter[0] + track.scatter[1] < abs(track.edge_vx) + abs(track.edge_vy) + JITTER
    )
    if track.edges >= 2 and together:  # those of ripples go every way
        track.travel_x += track.edge_vx * elapsed_ms // 1000
        track.travel_y += track.edge_vy * elapsed_ms // 1000
    resting = speed(track) < percent(length(box), RESTING)
    track.resting_ms = track.resting_ms + elapsed_ms if resting else 0
    frozen = resting and 100 * track.changed <= FROZEN * track.cells
    track.frozen_ms = track.frozen_ms + elapsed_ms if frozen else 0
    if not (resting or track.shared):
        track.usual_cells = towards(track.usual_cells, track.cells, max(USUAL_RATE, mean_rate))


@inlined
def _add_up(track: np.record, claims: np.ndarray, blobs: np.ndarray) -> None:
    track.cells = track.changed = track.outline = track.old_outline = 0
    for index, blob in enumerate(blobs):
        if claims[index]:
            track.cells += blob.cells
            track.changed += percent(blob.cells, blob.changed)
            track.outline += blob.outline
            track.old_outline += blob.old_outline


@bare
def correct(
    layers: Layers,
    tracks: np.ndarray,
    claims: np.ndarray,
    blobs: np.ndarray,
    least: int,
    elapsed_ms: int,
) -> None:
    for track in tracks:
        if track.shared and track.id:
            template.cover(layers, box_of(track), 1)
    for row, track in enumerate(tracks):
        _add_up(track, claims[row], blobs)
        old_size, covers = size(box_of(track)), int(track.shared and track.id != 0)
        if not track.cells:
            track.lost_ms += elapsed_ms
            track.vx, track.vy = percent(track.vx, COASTING), percent(track.vy, COASTING)
            continue
        if track.shared:
            template.cover(layers, box_of(track), -covers)
            hidden = template.locate(layers, track, least) < MIN_VISIBLE
            track.hidden_ms = track.hidden_ms + elapsed_ms if hidden else 0
            _confine(tracks, row, claims, blobs)
            template.cover(layers, box_of(track), covers)
        else:
            _fit(tracks, row, claims, blobs, view_of(layers))
            _add_up(track, claims[row], blobs)
            template.renew(layers, track, template.RATE)
            track.hidden_ms = 0
        track.lost_ms = 0
        _note_movement(layers, track, old_size, elapsed_ms)
    for track in tracks:
        if track.shared and track.id:
            template.cover(layers, box_of(track), -1)
