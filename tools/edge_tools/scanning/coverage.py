"""Which parts of scanned footage could not be judged: there, a lack of alerts means nothing."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from edge.alerts.alert import Alert
from edge.capture.footage import Clip
from edge.pipeline import Pipeline, Result
from edge_tools.scanning.reading import FrameInfo
from edge_tools.wording import clock

# Walkers are followed down to 2 frames a second, but fast traffic is not. In the `highway` scene,
# speeding is found at 4 frames a second and 96 pixels, not at 3 or 64.
MAX_INTERVAL = 0.3  # seconds between frames
MIN_SIDE = 96  # pixels of the longer side
# A lorry may fill the picture for a moment. Such spans count only if they are long or many.
MIN_SECONDS, MIN_SHARE = 5.0, 0.25

Cause = Literal["view", "rate", "size", "length"]
REASONS: dict[Cause, str] = {
    "view": "the view is not one that the bundle knows; train on footage of this view",
    "rate": "fast objects are missed at under 4 frames a second",
    "size": f"objects are missed in a picture under {MIN_SIDE} pixels across",
    "length": "the clip has too few frames",
}


@dataclass
class Unjudged:
    """A span of a clip, in seconds."""

    clip: str
    start: float
    end: float
    cause: Cause
    frames: int = 0

    def __str__(self) -> str:
        return f"{self.clip}, {clock(self.start)} to {clock(self.end)}: {REASONS[self.cause]}"


class Coverage:
    """A watcher for `scan`, over one clip."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._spans: list[Unjudged] = []
        self._clip, self._time = "", 0.0
        self._cause: Cause | None = None  # of the last frame
        self._observed = self._small = False

    def __call__(self, clip: Clip, info: FrameInfo, result: Result) -> None:
        if result.observation:
            self._observed, self._small = True, info.side < MIN_SIDE
        cause: Cause | None = None
        if info.time - self._time > MAX_INTERVAL:
            cause = "rate"
        elif self._small:
            cause = "size"
        elif not self._pipeline.view_known:
            cause = "view"
        if cause:
            if cause != self._cause:
                self._spans.append(Unjudged(clip.name, self._time, info.time, cause))
            self._spans[-1].end = info.time
            self._spans[-1].frames += 1
        self._clip, self._time, self._cause = clip.name, info.time, cause

    def unjudged(self, alerts: Sequence[Alert]) -> list[Unjudged]:
        """Call it at the clip's end. Time under a `camera_tamper` alert has been judged."""
        if not self._observed:
            return [Unjudged(self._clip, 0.0, self._time, "length")]
        tampering = [alert for alert in alerts if alert.kind == "camera_tamper"]
        spans = [span for span in self._spans if not _explained(span, tampering)]
        if sum(span.end - span.start for span in spans) < MIN_SHARE * self._time:
            spans = [span for span in spans if span.end - span.start >= MIN_SECONDS]
        return _merged(spans)


def _explained(span: Unjudged, tampering: Sequence[Alert]) -> bool:
    """Whether it is a pause in the recording, or a strange view that raised an alert."""
    if span.cause == "view":
        return any(
            alert.start <= span.end and span.start <= (alert.end or 0) for alert in tampering
        )
    return span.cause == "rate" and span.frames == 1 and span.end - span.start >= MIN_SECONDS


def _merged(spans: list[Unjudged]) -> list[Unjudged]:
    """Spans of one cause that nearly touch, as one."""
    merged: list[Unjudged] = []
    for span in spans:
        if merged and merged[-1].cause == span.cause and span.start - merged[-1].end < MIN_SECONDS:
            merged[-1].end = span.end
        else:
            merged.append(span)
    return merged
