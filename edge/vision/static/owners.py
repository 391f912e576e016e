"""What the tracks say about a static region: whose it is, and whether anybody is with it."""

import math

import numpy as np

from edge.core.kinds import LABELS
from edge.core.tables import copied
from edge.jit import bare, inlined, kernel

VEHICLE = LABELS.index("vehicle")
WALKING = 0.2  # its own heights a second, from which a track is on its way; a stroll is 0.5
TOUCHING = 0.1  # of a track's height: a smaller gap is within reach of a hand
BESIDE = (0.7, 0.35)  # two paces, in the person's heights: across, and between the lower edges
SEATED = 0.6  # of the owner's height: the least that is taken for that, as the person may sit
TALLEST_OWNER = 5  # times the thing's height; a taller track was a crowd or a lorry
COMPANION = 0.4  # of the owner's height, from which a shape may be somebody who sits or stands
SAME_BOX = 0.5  # intersection over union from which a track is on the thing itself
NEW_TRACK_SECONDS = 2.0  # a younger track beside the thing has come out of it, not up to it
STEP_AWAY_SECONDS = 2.0  # the most that the clock shows while the owner walks about beside it
HALTED = 0.15  # of its longer side a second: a slower vehicle has come to rest
VEHICLE_SHARE = 0.25  # of the larger box that a vehicle and its region share at least
MIN_VOTES = 3  # samples in motion with one label; a scrap of a crowd has one or two

Rect = tuple[float, float, float, float]  # left, top, right, bottom, in pixels


@inlined
def rect_of(region: np.record) -> Rect:
    return float(region.left), float(region.top), float(region.right), float(region.bottom)


@inlined
def _box(track: np.record, shape: tuple) -> Rect:
    box, (height, width) = track.box, shape
    return box[0] * width, box[1] * height, box[2] * width, box[3] * height


@inlined
def _speed(track: np.record, shape: tuple) -> float:
    return np.hypot(track.velocity[0], track.velocity[1]) * shape[1]


@inlined
def _area(box: Rect) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])


@inlined
def _stature(owner_height: float, thing: Rect) -> float:
    return min(owner_height, TALLEST_OWNER * (thing[3] - thing[1]))


@kernel
def _gaps(a: Rect, b: Rect) -> tuple[float, float]:
    """Between two boxes, across and down. Both are below 0 if they overlap."""
    return max(a[0], b[0]) - min(a[2], b[2]), max(a[1], b[1]) - min(a[3], b[3])


@kernel
def _shared(a: Rect, b: Rect) -> float:
    across, down = _gaps(a, b)
    return min(across, 0) * min(down, 0)


@kernel
def _touches(box: Rect, thing: Rect) -> bool:
    return max(_gaps(box, thing)) < TOUCHING * (box[3] - box[1])


@kernel
def _is_beside(box: Rect, thing: Rect, owner_height: float) -> bool:
    stature = _stature(owner_height, thing)
    height = min(max(box[3] - box[1], SEATED * stature), stature)
    across, down = _gaps(box, thing)[0], abs(box[3] - thing[3])
    return _touches(box, thing) or (across < BESIDE[0] * height and down < BESIDE[1] * height)


@kernel
def is_companion(box: Rect, thing: Rect, owner_height: float) -> bool:
    """Whether this box, of a track or of another region, may be a person beside the thing."""
    shared = _shared(box, thing)
    itself = shared > SAME_BOX * (_area(box) + _area(thing) - shared)
    tall = box[3] - box[1] >= COMPANION * _stature(owner_height, thing)
    return tall and not itself and _is_beside(box, thing, owner_height)


@kernel
def bringer(lately: tuple, shape: tuple, thing: Rect) -> tuple[int, float]:
    """The id and greatest height of the track that touched the thing at most samples, or zeros.

    Of equals it is the tallest, since a suitcase may have a track of its own.
    """
    touching = [
        (track.id, (track.box[3] - track.box[1]) * shape[0])
        for tracks in lately
        for track in tracks
        if _touches(_box(track, shape), thing)
    ]
    best, most, tallest = 0, 0, 0.0
    for identity, height in touching:
        samples = 0
        for other, _ in touching:
            samples += other == identity
        if (samples, height) > (most, tallest):
            best, most, tallest = identity, samples, height
    return best, tallest


@kernel
def has_vehicle(tracks: np.ndarray, shape: tuple, thing: Rect) -> bool:
    """Whether a vehicle stands on the region."""
    for track in tracks:
        box = _box(track, shape)
        halted = _speed(track, shape) < HALTED * max(box[2] - box[0], box[3] - box[1])
        fits = _shared(box, thing) > VEHICLE_SHARE * max(_area(box), _area(thing))
        if track.label == VEHICLE and halted and fits:
            return True
    return False


@kernel
def _hand_over(tracks: np.ndarray, shape: tuple, thing: Rect, past: np.record) -> None:
    """Find the owner again if the tracker has lost them, or has left their id on the thing."""
    lost, shrunk = past.parted < 0.5, False
    for track in tracks:
        if track.id == past.owner:
            lost, shrunk = False, not is_companion(_box(track, shape), thing, past.carrier)
    for track in tracks:
        emerged = shrunk and past.parted < 0.5 and track.age < NEW_TRACK_SECONDS
        if (lost or emerged) and is_companion(_box(track, shape), thing, past.carrier):
            past.owner = track.id
            return


@kernel
def is_attended(tracks: np.ndarray, shape: tuple, thing: Rect, past: np.record) -> bool:
    """Whether the owner is with the thing, or somebody else stands beside it.

    Updates `owner`, `carrier` and `parted`, and winds `alone` back while the owner is near.
    """
    _hand_over(tracks, shape, thing, past)
    stranger = False
    for track in tracks:
        box = _box(track, shape)
        walking = _speed(track, shape) > WALKING * (box[3] - box[1])
        if track.id != past.owner:
            stranger |= not walking and is_companion(box, thing, past.carrier)
        elif not _is_beside(box, thing, past.carrier):
            past.parted = 1
        else:
            if _touches(box, thing):
                past.carrier = max(past.carrier, box[3] - box[1])
            past.parted, past.alone = walking, min(past.alone, STEP_AWAY_SECONDS)
            if not walking or _shared(box, thing):
                return True
    return stranger or past.parted < 0.5


class MovingLabels:
    """Gives each track the label that it has had most often while it moved.

    A still shape says little: somebody who sits or lies is often labelled a vehicle.
    """

    def __init__(self) -> None:
        self._votes = np.zeros((0, 1 + len(LABELS)), np.int32)  # an id, and each label's count

    def relabelled(self, tracks: np.ndarray, aspect: float) -> np.ndarray:
        earlier, self._votes = self._votes, np.zeros((len(tracks), 1 + len(LABELS)), np.int32)
        if len(tracks):
            tracks = copied(tracks)
            _vote(tracks, aspect, earlier, self._votes)
        return tracks


@bare
def _vote(tracks: np.ndarray, aspect: float, earlier: np.ndarray, votes: np.ndarray) -> None:
    for row, track in enumerate(tracks):
        votes[row, 0], counts = track.id, votes[row, 1:]
        for old in earlier:
            for label in range(len(counts) if old[0] == track.id else 0):
                counts[label] = old[1 + label]
        speed = math.hypot(track.velocity[0], track.velocity[1])
        counts[track.label] += speed > WALKING * (track.box[3] - track.box[1]) * aspect
        track.label, most = 0, MIN_VOTES - 1
        for label, count in enumerate(counts):
            if count > most:
                track.label, most = label, count
