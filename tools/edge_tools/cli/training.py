"""`edgewatch train` and `edgewatch inspect`."""

import json
import math
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edge_tools.cli.options import CameraName, ConfigFile, Fps, check_outputs, configuration
from edge_tools.wording import clock, count, length

if TYPE_CHECKING:
    from edge_tools.training.notes import Summary

app = typer.Typer()

UNITS = {"": 1, "s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400}  # in seconds


def _seconds(text: str) -> float:
    part = r"(\d+(?:\.\d+)?) ?([a-z]*) ?"
    parts = re.findall(part, text.lower()) if re.fullmatch(f"(?>{part})+", text.lower()) else []
    bare = len(parts) > 1 and not all(unit for _, unit in parts)
    if bare or not any(float(n) for n, _ in parts) or any(unit not in UNITS for _, unit in parts):
        raise typer.BadParameter(f"{text!r} is not a length of time such as 90s, 30m or 1h30m")
    return sum(float(number) * UNITS[unit] for number, unit in parts)


@app.command()
def train(
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE.bundle", help="The bundle to write.")
    ],
    footage: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="FOOTAGE...",
            help="Videos, .observations files, folders of those or of numbered images, or a live "
            "source. If none, the configured camera's source.",
        ),
    ] = None,
    labels: Annotated[
        Path | None, typer.Option(metavar="FILE.csv", help="Spans marked rare or ordinary.")
    ] = None,
    duration: Annotated[
        float | None,
        typer.Option(parser=_seconds, metavar="TIME", help="How long to watch live, such as 30m."),
    ] = None,
    report: Annotated[
        Path | None,
        typer.Option(metavar="FILE.html", help="The report.  [default: FILE.report.html]"),
    ] = None,
    one_view: Annotated[
        bool, typer.Option("--one-view", help="Train even if the files seem to show several views.")
    ] = False,
    config: ConfigFile = None,
    camera: CameraName = None,
    fps: Fps = None,
) -> None:
    """Learn what is ordinary, and write a bundle and a report."""
    from edge.config.camera import Camera
    from edge_tools.cli.terminal import Progress
    from edge_tools.footage.sources import Sources
    from edge_tools.labels.spans import read_labels, with_examples

    chosen = configuration(config)
    settings = chosen.detect_for(camera)
    watched = chosen.camera(camera) if camera or not footage else Camera()
    sources = Sources.find(footage or [], watched, duration, fps)
    inputs = [labels, config, *sources.stored, *(clip.path for clip in sources.clips)]
    report = report or output.parent / f"{output.stem}.report.html"
    check_outputs([output, report], inputs)
    lengths = {clip.name: clip.seconds for clip in sources.clips}
    marked = read_labels(labels, lengths) if labels else []

    from edge.vision.masks import Masks
    from edge_tools.report.page import write_report
    from edge_tools.training import trainer
    from edge_tools.training.notes import summary

    with Progress() as progress:
        progress.stage("Watching the footage", sources.seconds)
        seen = sources.recordings(progress.advance, Masks.of(settings))
        recordings = with_examples(seen, marked)
        bundle = trainer.train(recordings, settings, progress.stage, one_view=one_view)
    bundle.save(output)
    _print_summary(summary(bundle.info, settings))
    print(f"Wrote {output} ({bundle.id}), learned from {length(bundle.info.seconds)} of footage.")
    write_report(report, bundle, output.name, settings, sources.clips)
    print(f"See what it learned in {report}")


@app.command()
def inspect(
    path: Annotated[Path, typer.Argument(metavar="FILE.bundle", help="Made by `train`.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Write the report, with these zones.")
    ] = None,
    config: ConfigFile = None,
    camera: CameraName = None,
) -> None:
    """Describe a bundle."""
    import msgspec

    from edge.formats.bundle import Bundle
    from edge_tools.cli.terminal import print_table
    from edge_tools.training.notes import summary

    bundle = Bundle.load(path)
    settings = configuration(config).detect_for(camera)
    check_outputs([report], [path, config])
    if report:
        from edge_tools.report.page import write_report

        write_report(report, bundle, path.name, settings)
    info, told = bundle.info, summary(bundle.info, settings)
    if as_json:
        rate, stored = told.rate, msgspec.to_builtins(info)
        del stored["readiness"]
        about = msgspec.to_builtins(told.readiness) | {
            "alerts_per_day": rate and round(rate.expected, 2),
            "alerts_per_day_bounds": rate and [math.floor(rate.low), math.ceil(rate.high)],
            "threshold": round(told.threshold, 3),
            "id": bundle.id,
            "detectors": bundle.detectors,
        }
        print(json.dumps(about | stored))
        return
    _print_summary(told)
    print(f"Bundle     {bundle.id}, {path.stat().st_size / 1000:.0f} kB")
    print(f"Footage    {length(info.seconds)} in {count(info.clips, 'clip')}")
    print(f"Detectors  {', '.join(bundle.detectors) or 'none'}")
    for note in told.unused:
        print(f"           {note}")
    if info.oddest:
        print(f"\nThe oddest moments of its footage; an alert needs {told.threshold:.2f}:")
        rows = [[one.clip, clock(one.time), f"{one.score:.2f}", one.reason] for one in info.oddest]
        print_table(["clip", "time", "score", "reason"], rows, "<>><")


def _print_summary(told: "Summary") -> None:
    print(f"{told.verdict}. {told.readiness.reason}")
    print(f"Next: {told.readiness.next_step}")
    if told.forecast:
        print(f"Forecast: {told.forecast}")
    for note in told.warnings:
        print(f"Note: {note}")
    print()
