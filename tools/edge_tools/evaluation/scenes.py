"""Training on a scene's ordinary clips, scanning its test clips, and measuring the result."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from edge.alerts.alert import Alert
from edge.capture.footage import Clip, find_clips
from edge.config.detect import Detect, DetectorName
from edge.config.loading import load_config
from edge.detectors.registry import DETECTORS, enabled
from edge.errors import UserError
from edge.pipeline import Pipeline, Result, warm_up
from edge.vision.masks import Masks
from edge.vision.observation import Observation
from edge_tools.evaluation.metrics import Figures, Run, measure
from edge_tools.evaluation.tracking import TrackFigures, measure_tracks, track_rows
from edge_tools.footage.observing import recordings
from edge_tools.labels.spans import Boxes, Label, read_boxes, read_labels
from edge_tools.scanning.coverage import Coverage
from edge_tools.scanning.reading import FrameInfo
from edge_tools.scanning.scan import scan
from edge_tools.training.trainer import train

Steps = list[tuple[int, Observation]]  # each observation, after the index of its frame


@dataclass(frozen=True)
class Scene:
    name: str
    normal: list[Clip]  # none: the scene runs with no bundle
    test: list[Clip]
    labels: list[Label]
    boxes: Boxes
    settings: Detect
    unreadable: tuple[str, ...] = ()  # why each such video in test/ was left out
    tracks: Boxes = field(default_factory=dict)  # of every object, with ids

    @classmethod
    def load(
        cls, folder: Path, fps: float | None = None, settings: Detect | None = None
    ) -> "Scene":
        """Check the whole folder. `settings` takes the place of its `config.toml`."""
        if not folder.is_dir():
            raise UserError(f"there is no folder {folder}")
        part = {path.name.casefold(): path for path in folder.iterdir()}
        if "test" not in part or "labels.csv" not in part:
            raise UserError(f"{folder} is not a scene: it needs test/ and labels.csv")
        if settings is None and "config.toml" in part:
            settings = load_config(part["config.toml"]).detect_for(None)
        unreadable: list[str] = []
        test = find_clips([part["test"]], fps, unreadable.append)
        lengths = {clip.name: clip.seconds for clip in test}
        return cls(
            name=folder.resolve().name,
            normal=find_clips([part["normal"]], fps) if "normal" in part else [],
            test=test,
            labels=read_labels(part["labels.csv"], lengths),
            boxes=read_boxes(part["boxes.csv"], lengths) if "boxes.csv" in part else {},
            settings=settings or Detect(),
            unreadable=tuple(unreadable),
            tracks=read_boxes(part["tracks.csv"], lengths, ids=True)
            if "tracks.csv" in part
            else {},
        )


@dataclass(frozen=True)
class Outcome:
    scene: Scene
    runs: list[Run]
    figures: Figures
    cpu_ms: float  # in the pipeline for each decoded frame; decoding is not counted
    unjudged: list[str]  # a sentence for each part of test/ that could not be judged
    tracking: TrackFigures | None  # where the scene has tracks.csv
    threshold: float = 1.0  # the score from which alerts began
    variants: dict[str, Figures] = field(default_factory=dict)


class _Timed(Pipeline):
    cpu_seconds = 0.0

    def reduce(self, *arguments: Any, **options: Any) -> np.ndarray:
        return self._timed(super().reduce, *arguments, **options)

    def process(self, *arguments: Any, **options: Any) -> Result:
        return self._timed(super().process, *arguments, **options)

    def _timed(self, work: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        before = time.process_time()
        result = work(*arguments, **options)
        self.cpu_seconds += time.process_time() - before
        return result


def evaluate(
    scene: Scene, *, each: bool = False, progress: Callable[[str], None] = lambda _: None
) -> Outcome:
    """With `each`, also every detector alone, and the whole with that detector switched."""
    progress("training")
    seen = recordings(scene.normal, masks=Masks.of(scene.settings))
    bundle = train(seen, scene.settings) if scene.normal else None
    progress("scanning")
    warm_up(bundle, scene.settings)  # so that loading the kernels is not timed
    pipeline = _Timed(bundle, scene.settings)
    watched = [_watch(clip, pipeline, keep=each or bool(scene.tracks)) for clip in scene.test]
    runs = [run for run, _, _ in watched]
    unjudged = [*scene.unreadable, *(span for _, _, spans in watched for span in spans)]
    cpu_ms = 1000 * pipeline.cpu_seconds / sum(len(run.times) for run in runs)
    found = {run.clip: track_rows(step for _, step in steps) for run, steps, _ in watched}
    tracking = measure_tracks(found, scene.tracks) if scene.tracks else None
    figures = measure(runs, scene.labels, scene.boxes)
    outcome = Outcome(scene, runs, figures, cpu_ms, unjudged, tracking, pipeline.threshold)
    if each:
        for name, settings in _variants(scene.settings).items():
            progress(name)
            again = [replay(run, steps, Pipeline(bundle, settings)) for run, steps, _ in watched]
            outcome.variants[name] = measure(again, scene.labels, scene.boxes)
    return outcome


def replay(run: Run, steps: Steps, pipeline: Pipeline) -> Run:
    """What another pipeline makes of the same observations, with no decoding and no vision."""
    scores: list[float] = [0.0]
    alerts: list[Alert] = []
    for _, observation in steps:
        result = pipeline.judge(observation)
        scores.append(result.score)
        alerts += [alert for alert in result.alerts if alert.end is not None]
    held = np.diff([0, *(index for index, _ in steps), len(run.times)])
    return Run(run.clip, run.times, np.repeat(scores, held), alerts + pipeline.finish())


def _watch(clip: Clip, pipeline: Pipeline, *, keep: bool) -> tuple[Run, Steps, list[str]]:
    times: list[float] = []
    scores: list[float] = []
    steps: Steps = []

    def note(_: Clip, info: FrameInfo, result: Result) -> None:
        if keep and result.observation:
            steps.append((len(times), result.observation))
        times.append(info.time)
        scores.append(result.score)

    coverage = Coverage(pipeline)
    alerts = list(scan(clip, pipeline, [note, coverage]))
    run = Run(clip.name, np.array(times), np.array(scores), alerts)
    return run, steps, list(map(str, coverage.unjudged(alerts)))


def _variants(settings: Detect) -> dict[str, Detect]:
    whole, variants = set(enabled(settings)), {}
    for name in DETECTORS:
        switched = f"without {name}" if name in whole else f"with {name}"
        variants[f"{name} alone"] = _only(settings, {name})
        variants[switched] = _only(settings, whole ^ {name})
    return variants


def _only(settings: Detect, names: set[DetectorName]) -> Detect:
    return msgspec.structs.replace(settings, detectors={name: name in names for name in DETECTORS})
