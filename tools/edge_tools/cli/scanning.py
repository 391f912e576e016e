"""`edgewatch scan`."""

import logging
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edge.errors import UserError
from edge_tools.cli.options import CameraName, ConfigFile, Fps, check_outputs, configuration
from edge_tools.wording import clock, count

if TYPE_CHECKING:
    from edge.alerts.alert import Alert
    from edge.config.detect import Detect

app = typer.Typer()
log = logging.getLogger(__name__)

UNJUDGED_STATUS = 3  # 1 is an error, and 2 a wrong command line


@app.command()
def scan(
    footage: Annotated[
        list[str],
        typer.Argument(metavar="FOOTAGE...", help="Videos, or folders of them or of images."),
    ],
    bundle: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Made by `train`.  [default: the camera's, if any]"),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="One JSON object an alert.")] = False,
    scores: Annotated[
        Path | None, typer.Option(metavar="FILE.csv", help="Write every frame's score.")
    ] = None,
    tracks: Annotated[
        Path | None, typer.Option(metavar="FILE.csv", help="Write every object's box and label.")
    ] = None,
    counts: Annotated[
        Path | None, typer.Option(metavar="FILE.csv", help="Write each line's crossings.")
    ] = None,
    began: Annotated[
        list[str] | None,
        typer.Option(
            metavar="TIME",
            help="When the clip began, for schedules: 2027-03-14T22:30. Repeat it for each clip.",
        ),
    ] = None,
    video: Annotated[
        Path | None, typer.Option(metavar="FILE.mp4", help="Write the footage with its alerts.")
    ] = None,
    snapshots: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Save a picture of each alert here.")
    ] = None,
    config: ConfigFile = None,
    camera: CameraName = None,
    fps: Fps = None,
) -> None:
    """Report what is not ordinary in recorded footage.

    Exits 0 if all of it was judged, with or without alerts, and 3 if some could not be.
    """
    from edge.capture.footage import find_clips
    from edge.formats.bundle import Bundle
    from edge.formats.forecast import target_problem
    from edge_tools.cli.terminal import Progress

    if any("://" in source for source in footage):
        raise UserError("scan reads recorded footage; edgewatchd --source watches a live camera")
    chosen = configuration(config)
    settings = chosen.detect_for(camera)
    if bundle is None and any(each.bundle for each in chosen.cameras.values()):
        bundle = chosen.camera(camera).bundle
    learned = Bundle.load(bundle) if bundle else None
    if learned and (problem := target_problem(settings, learned.info.forecast)):
        log.warning("%s", problem)
    unjudged: list[str] = []
    clips = find_clips(footage, fps, unjudged.append)
    check_outputs([scores, tracks, counts, video], [bundle, config, *(clip.path for clip in clips)])
    if counts and not settings.lines:
        raise UserError("--counts needs a --config with [[detect.lines]]")
    beginnings = _beginnings(began or [], len(clips), settings)

    from edge.pipeline import Pipeline
    from edge_tools.scanning import scan as scanning
    from edge_tools.scanning.annotation import AnnotatedVideo
    from edge_tools.scanning.coverage import Coverage

    pipeline = Pipeline(learned, settings)
    found: list[tuple[str, Alert]] = []
    crossed: list[tuple[str, str, str, str, int]] = []
    with ExitStack() as stack:
        watchers: list[scanning.Watcher] = []
        viewers: list[scanning.Viewer] = []
        if snapshots:
            snapshots.mkdir(parents=True, exist_ok=True)
            viewers.append(scanning.snapshot_writer(snapshots, settings))
        if video:
            viewers.append(stack.enter_context(AnnotatedVideo(video, pipeline)))
        for path, writer in ((scores, scanning.score_writer), (tracks, scanning.track_writer)):
            if path:
                file = stack.enter_context(path.open("w", encoding="utf-8", newline=""))
                watchers.append(writer(file))
        if counts:
            file = stack.enter_context(counts.open("w", encoding="utf-8", newline=""))
            write_counts = scanning.count_writer(file)
        progress = stack.enter_context(Progress(quiet=True))
        if sys.stderr.isatty():
            watchers.append(lambda _clip, info, _result: progress.reach(info.time))
        for number, clip in enumerate(clips, 1):
            progress.stage(f"{clip.name} ({number} of {len(clips)})", clip.seconds)
            ended, coverage, totals = [], Coverage(pipeline), scanning.Counts(clip, settings)
            pipeline.began = beginnings[number - 1]
            for alert in scanning.scan(clip, pipeline, [coverage, totals, *watchers], viewers):
                ended.append(alert)
                if as_json:
                    _print_json(clip.name, alert)
            found += [(clip.name, alert) for alert in sorted(ended, key=lambda one: one.raised)]
            unjudged += map(str, coverage.unjudged(ended))
            crossed += totals.rows()
            if counts:
                write_counts(totals)
    if not as_json:
        _print_counts(crossed)
        _print_alerts(found)
        total = f"{count(len(found), 'alert')} in {count(len(clips), 'clip')}"
        print(f"Incomplete: {total}, but not all was judged." if unjudged else f"{total}.")
        if learned is None:
            print("With no --bundle, only left and removed objects, tampering and rules are seen.")
    exit_if_unjudged(unjudged)


def _beginnings(times: list[str], clips: int, settings: "Detect") -> list[float | None]:
    """Each clip's POSIX time, if it was given."""
    from edge.config.schedule import Schedules, posix_time

    if not times:
        if Schedules.of(settings):
            print("edgewatch: with no --began, every schedule is taken to be on", file=sys.stderr)
        return [None] * clips
    if len(times) != clips:
        raise UserError(f"give one --began for each clip, in order ({clips} in all)")
    return [posix_time(text, settings) for text in times]


def exit_if_unjudged(unjudged: list[str]) -> None:
    """Name each part of the footage that was not judged, on standard error."""
    sys.stdout.flush()
    for part in unjudged:
        print(f"edgewatch: not judged: {part}", file=sys.stderr)
    if unjudged:
        raise typer.Exit(UNJUDGED_STATUS)


def _print_json(clip: str, alert: "Alert") -> None:
    import json

    import msgspec

    print(json.dumps({"clip": clip} | msgspec.to_builtins(alert)), flush=True)


def _print_counts(rows: list[tuple[str, str, str, str, int]]) -> None:
    from edge_tools.cli.terminal import print_table
    from edge_tools.scanning.scan import Counts

    if rows:
        print_table(list(Counts.HEADER), [list(map(str, row)) for row in rows], "<<<<>")
        print()


def _print_alerts(found: list[tuple[str, "Alert"]]) -> None:
    from edge_tools.cli.terminal import print_table

    rows = [
        [
            alert.id,
            clip,
            clock(alert.start),
            clock(alert.end or alert.start),
            alert.kind + (f" x{alert.count}" if alert.count > 1 else ""),
            f"{alert.score:.2f}",
            f"{alert.title}: {alert.reason}" if alert.title else alert.reason,
        ]
        for clip, alert in found
    ]
    if rows:
        print_table(["id", "clip", "start", "end", "kind", "score", "reason"], rows, "><>><><")
