"""`edgewatch eval`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edge_tools.cli.options import CameraName, ConfigFile, Fps, configuration
from edge_tools.cli.scanning import exit_if_unjudged
from edge_tools.wording import clock

if TYPE_CHECKING:
    from edge_tools.evaluation.metrics import Figures, FrameFigures
    from edge_tools.evaluation.scenes import Outcome

app = typer.Typer()

HEADER = ["scene", "AUC", "accuracy", "precision", "recall", "found", "alerts", "false"]
HEADER += ["false/h", "delay s", "on object", "CPU ms"]


@app.command("eval")
def evaluate_scenes(
    folders: Annotated[
        list[Path],
        typer.Argument(metavar="SCENE...", help="Folders with normal/, test/ and labels.csv."),
    ],
    as_json: Annotated[bool, typer.Option("--json", help="One JSON object a scene.")] = False,
    plots: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Draw each scene's scores here.")
    ] = None,
    each: Annotated[
        bool, typer.Option("--each", help="Also each detector alone, and the whole without it.")
    ] = False,
    mistakes: Annotated[
        bool, typer.Option("--mistakes", help="List the false alerts and missed events.")
    ] = False,
    config: ConfigFile = None,
    camera: CameraName = None,
    fps: Fps = None,
) -> None:
    """Train on labelled scenes, and measure the alerts."""
    from edge_tools.cli.terminal import Progress, print_table
    from edge_tools.evaluation.scenes import Scene, evaluate

    settings = configuration(config).detect_for(camera) if config else None
    # `footage/*` may bring a README along with the scenes.
    folders = [folder for folder in folders if not folder.is_file()] or folders
    scenes = [Scene.load(folder, fps, settings) for folder in folders]
    if plots:
        plots.mkdir(parents=True, exist_ok=True)
    outcomes = []
    with Progress(quiet=True) as progress:
        for scene in scenes:

            def stage(text: str, name: str = scene.name) -> None:
                progress.stage(f"{name}: {text}")

            outcomes.append(evaluate(scene, each=each, progress=stage))
            if plots:
                from edge_tools.evaluation.plots import save_plots

                save_plots(outcomes[-1], plots)
    if as_json:
        print(*map(_json, outcomes), sep="\n")
    else:
        rows = [row for outcome in outcomes for row in _rows(outcome)]
        print_table(HEADER, rows, "<" + ">" * (len(HEADER) - 1))
        _print_tracking(outcomes)
        if mistakes:
            _print_mistakes(outcomes)
    exit_if_unjudged([f"{one.scene.name}: {part}" for one in outcomes for part in one.unjudged])


def _json(outcome: "Outcome") -> str:
    import msgspec

    figures = msgspec.to_builtins(outcome.figures)
    more: dict[str, object] = {
        "cpu_ms": outcome.cpu_ms,
        "variants": outcome.variants,
        "unjudged": outcome.unjudged,
    }
    more["tracking"] = outcome.tracking
    return msgspec.json.encode({"scene": outcome.scene.name} | figures | more).decode()


def _rows(outcome: "Outcome") -> list[list[str]]:
    whole = outcome.figures
    rows = [[outcome.scene.name, *_cells(whole), f"{outcome.cpu_ms:.3f}"]]
    if whole.alerts:
        rows.append(["  from raised", *_frame_cells(whole.frames_from_raised)])
    rows += [[f"  {name}", *_cells(figures)] for name, figures in outcome.variants.items()]
    if whole.events:
        rows.append(["  always alert", *_frame_cells(whole.always_alert)])
        rows.append(["  time into clip", _shown(whole.time_auc)])
    return [row + [""] * (len(HEADER) - len(row)) for row in rows]


def _cells(figures: "Figures") -> list[str]:
    return [
        *_frame_cells(figures.frames),
        f"{figures.found}/{figures.events}",
        str(figures.alerts),
        str(len(figures.false)),
        _shown(figures.false_per_hour, ".1f"),
        _shown(figures.delay, ".1f"),
        _shown(figures.on_object, ".0%"),
    ]


def _frame_cells(frames: "FrameFigures") -> list[str]:
    return list(map(_shown, (frames.auc, frames.accuracy, frames.precision, frames.recall)))


def _shown(figure: float | None, style: str = ".3f") -> str:
    return "-" if figure is None else format(figure, style)


def _print_tracking(outcomes: Sequence["Outcome"]) -> None:
    from edge_tools.cli.terminal import print_table

    rows = [
        [
            outcome.scene.name,
            *map(_shown, (figures.recall, figures.precision, figures.idf1)),
            f"{figures.ids} for {figures.labelled_ids}",
        ]
        for outcome in outcomes
        if (figures := outcome.tracking)
    ]
    if rows:
        print()
        print_table(["tracks", "recall", "precision", "IDF1", "ids"], rows, "<>>>>")


def _print_mistakes(outcomes: Sequence["Outcome"]) -> None:
    from edge_tools.cli.terminal import print_table

    rows = []
    for outcome in outcomes:
        name = outcome.scene.name
        for label in outcome.figures.missed:
            rows.append([name, "missed", label.clip, clock(label.start), label.kind, ""])
        for one in outcome.figures.false:
            alert, what = one.alert, "false (box)" if one.misplaced else "false"
            rows.append([name, what, one.clip, clock(alert.raised), alert.kind, alert.reason])
    if rows:
        print()
        print_table(["scene", "mistake", "clip", "time", "kind", "reason"], rows, "<<<><<")
