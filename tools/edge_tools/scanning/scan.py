"""Running a pipeline over a clip, and keeping its scores, tracks, counts and snapshots."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TextIO

from edge.alerts.alert import Alert
from edge.alerts.lookback import Lookback, snapshot_with_owner
from edge.capture.footage import Clip
from edge.capture.frame import Frame
from edge.config.detect import Detect
from edge.core.kinds import LABELS
from edge.detectors.rules.lines import Crossing
from edge.pipeline import Pipeline, Result
from edge_tools.labels.tables import as_text
from edge_tools.scanning.reading import FrameInfo, prepared

# Each is called for every decoded frame. Only a viewer gets its pixels, which slows the scan.
Watcher = Callable[[Clip, FrameInfo, Result], None]
Viewer = Callable[[Clip, Frame, Result], None]


def scan(
    clip: Clip, pipeline: Pipeline, watchers: Sequence[Watcher] = (), viewers: Sequence[Viewer] = ()
) -> Iterator[Alert]:
    """Each alert of the clip, once, when it or the clip ends. The pipeline starts afresh."""
    pipeline.restart()
    for info, small, frame in prepared(clip, pipeline, whole=bool(viewers)):
        if small is None:
            result = Result(pipeline.score)
        else:
            result = pipeline.process(small, info.time, reduced=True)
        for watcher in watchers:
            watcher(clip, info, result)
        if frame:
            for viewer in viewers:
                viewer(clip, frame, result)
        for alert in result.alerts:
            if alert.end is not None:
                yield alert
    yield from pipeline.finish()


def score_writer(file: TextIO) -> Watcher:
    """Writes `clip,time,score` for every frame."""
    rows = csv.writer(file, lineterminator="\n")
    rows.writerow(("clip", "time", "score"))

    def write(clip: Clip, info: FrameInfo, result: Result) -> None:
        rows.writerow((as_text(clip.name), info.time, round(float(result.score), 6)))

    return write


def track_writer(file: TextIO) -> Watcher:
    """Writes `clip,time,id,label,left,top,right,bottom` for each track at each step."""
    rows = csv.writer(file, lineterminator="\n")
    rows.writerow(("clip", "time", "id", "label", "left", "top", "right", "bottom"))

    def write(clip: Clip, info: FrameInfo, result: Result) -> None:
        if result.observation and result.viewpoint:
            for identity, label, box in result.observation.tracks[["id", "label", "box"]].tolist():
                sides = (f"{side:.4f}" for side in result.viewpoint.pose.box(box))
                rows.writerow((as_text(clip.name), info.time, identity, LABELS[label], *sides))

    return write


class Counts:
    """A watcher that adds up the crossings of one clip."""

    HEADER = "clip", "line", "direction", "label", "count"

    def __init__(self, clip: Clip, settings: Detect) -> None:
        self._clip, self._lines = clip, settings.lines or ()
        self._totals: Counter[Crossing] = Counter()

    def __call__(self, clip: Clip, info: FrameInfo, result: Result) -> None:
        for crossing in result.crossings:
            self._totals[crossing] += 1

    def rows(self) -> list[tuple[str, str, str, str, int]]:
        """A direction in which nothing crossed has one row, with no label and a count of 0."""
        rows: list[tuple[str, str, str, str, int]] = []
        for line in self._lines:
            for way in line.directions:
                each = {
                    label or "": self._totals[Crossing(line.name, way, label)] for label in LABELS
                }
                counted = {label: number for label, number in each.items() if number} or {"": 0}
                rows += [(self._clip.name, line.name, way, *pair) for pair in counted.items()]
        return rows


def count_writer(file: TextIO) -> Callable[[Counts], None]:
    """Writes `clip,line,direction,label,count` for each clip that it is given."""
    rows = csv.writer(file, lineterminator="\n")
    rows.writerow(Counts.HEADER)
    return lambda counts: rows.writerows(
        (as_text(clip), as_text(line), *rest) for clip, line, *rest in counts.rows()
    )


def snapshot_writer(folder: Path, settings: Detect) -> Viewer:
    """Saves a JPEG of each alert as it is raised, named for its clip and its id."""
    lookback = Lookback()

    def write(clip: Clip, frame: Frame, result: Result) -> None:
        if frame.time == 0:  # each clip starts there
            lookback.clear()
        if not (result.observation and (viewpoint := result.viewpoint)):
            return
        lookback.add(frame, result.observation, settings, viewpoint)
        for alert in result.alerts:
            if alert.end is None:
                earlier = lookback.pictures(alert)
                path = folder / f"{file_stem(clip.name)}-{alert.id}.jpg"
                path.write_bytes(snapshot_with_owner(frame, alert, settings, earlier, viewpoint))

    return write


def file_stem(name: str) -> str:
    """A clip's or a scene's name, fit to begin the name of a file."""
    return re.sub(r"[^\w-]+", "-", name).strip("-")[-60:]
