"""The tracker's step: segment, predict, associate, correct, and learn."""

import numpy as np

from edge.core.tables import copied, roomy_table
from edge.jit import bare
from edge.jit.intrinsics import scratch
from edge.vision.background import Background
from edge.vision.edges import Edges
from edge.vision.observation import TRACK
from edge.vision.patches import ONE
from edge.vision.tracking import foreground, lifecycle
from edge.vision.tracking.blobs import BLOB, MAX_BLOBS, find_blobs
from edge.vision.tracking.claims import claim
from edge.vision.tracking.correction import correct
from edge.vision.tracking.foreground import Layers
from edge.vision.tracking.geometry import Rect, area, box_of, height, intersection, width
from edge.vision.tracking.labels import label
from edge.vision.tracking.measures import measure
from edge.vision.tracking.motion import edge_vectors, predict, velocity
from edge.vision.tracking.runs import new_runs
from edge.vision.tracking.state import MAX_TRACKS, STATE, is_shown

MAX_CELLS_ACROSS = 256  # a larger picture is halved
IDLE_SECONDS = 0.9  # between steps while there is no track and no edge
MAX_STEP_SECONDS = 1.2  # across a longer break, only what stood still is found again
LEARN_MS = 300  # when steps are shorter, the background learns at every other one
LABEL_MS = 1000  # between calls of the network, unless a track has just been confirmed
_NONE = np.empty(0, TRACK)


class Tracker:
    """Follows whole objects through one stream of steadied pictures."""

    def __init__(self, first: np.ndarray, next_id: int = 1) -> None:
        self.next_id = next_id
        self._scale = 2 if max(first.shape) > MAX_CELLS_ACROSS else 1
        self.layers = foreground.new_layers(*(side // self._scale for side in first.shape))
        self._runs = new_runs(self.layers)
        self._table, self._out = roomy_table(MAX_TRACKS, STATE), np.zeros(MAX_TRACKS, TRACK)
        self.tracks = self._table[:0]  # tentative ones too
        self._steps = self._frame = self._shown = self._label_due = 0
        self._skipped = 0.0  # seconds
        self._view = foreground.load(first, self._scale, self.layers)
        foreground.relight(self.layers)

    def step(
        self, picture: np.ndarray, edges: Edges, background: Background, elapsed: float
    ) -> np.ndarray:
        """The confirmed tracks, as a table of TRACK, `elapsed` seconds after the last call."""
        frames, self._frame = edges.frame - self._frame, edges.frame
        self._skipped += elapsed
        busy = len(self.tracks) or edges.count or self._steps <= lifecycle.START_STEPS
        if not (busy or self._skipped >= IDLE_SECONDS):
            return _NONE
        elapsed_ms, self._skipped = max(round(min(self._skipped, MAX_STEP_SECONDS) * 1000), 1), 0.0
        self._steps += 1
        count, next_id = _follow(
            self.layers,
            self._runs,
            self._table,
            (len(self.tracks), self.next_id),
            (picture, self._scale, background.state),
            (edges.table[: edges.count], edges.clock, edges.frame, frames),
            elapsed_ms,
            self._steps,
        )
        self.tracks = self._table[:count]
        self._label_due -= elapsed_ms
        if next_id != self.next_id or (self._shown and len(self.tracks) and self._label_due <= 0):
            self.next_id, self._label_due = next_id, LABEL_MS
            label(self.tracks)
        self._shown = _report(self.tracks, self._view, self._out)
        return copied(self._out[: self._shown])


@bare
def _follow(
    layers: Layers,
    runs: np.ndarray,
    table: np.ndarray,
    counts: tuple[int, int],
    seen: tuple[np.ndarray, int, np.ndarray],
    moved: tuple[np.ndarray, np.ndarray, int, int],
    elapsed_ms: int,
    steps: int,
) -> tuple[int, int]:
    """One step. `counts`, and the result, are the rows of `table` in use and the next id."""
    tracks, next_id = table[: counts[0]], counts[1]
    (picture, scale, mount), (edges, clock, frame, frames) = seen, moved
    view = foreground.load(picture, scale, layers)
    least, relit = foreground.segment(layers, mount[0].shaken > 0)
    vectors = scratch((4, len(edges)), np.int32)
    edge_vectors(edges, clock, frame, frames, scale, vectors)
    predict(tracks, vectors, elapsed_ms)
    if relit:
        lifecycle.protect(layers, tracks, steps)
        foreground.relight(layers)
    blobs = scratch(MAX_BLOBS, BLOB)
    blobs = blobs[: find_blobs(layers, least, runs, blobs)]
    claims = scratch((len(tracks), len(blobs)), np.int32)
    claim(tracks, blobs, runs, view, claims)
    correct(layers, tracks, claims, blobs, least, elapsed_ms)
    next_id = lifecycle.confirm(layers, tracks, least, steps, next_id)
    lifecycle.merge(tracks, claims, elapsed_ms)
    measure(layers, tracks)
    count = lifecycle.begin(layers, table, lifecycle.drop_ended(tracks, view), blobs, vectors)
    lifecycle.protect(layers, table[:count], steps)
    every_step = steps <= lifecycle.START_STEPS or elapsed_ms > LEARN_MS
    if every_step or steps % 2:
        foreground.learn(layers, least, elapsed_ms if every_step else 2 * elapsed_ms, steps)
    return count, next_id


@bare
def _report(tracks: np.ndarray, view: Rect, out: np.ndarray) -> int:
    count = 0
    for track in tracks:
        box = intersection(box_of(track), view)
        if is_shown(track) and area(box):
            one, count = out[count], count + 1
            for side in range(4):
                extent = height(view) if side % 2 else width(view)
                one.box[side] = (box[side] - view[side % 2]) * 512 // extent / 512
            vx, vy = velocity(track)
            one.velocity[0] = np.rint(vx * 1024 / width(view)) / 1024
            one.velocity[1] = np.rint(vy * 1024 / width(view)) / 1024
            one.id, one.label, one.group = track.id, track.label, track.group
            one.age, one.growth = track.age_ms // 125 / 8, np.rint(track.growth * 16 / ONE) / 16
    return count
