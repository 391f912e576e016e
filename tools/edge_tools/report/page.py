"""Filling in the report's template."""

import base64
from collections.abc import Sequence
from pathlib import Path

import cv2
import jinja2
import numpy as np

from edge.alerts.snapshot import blank, jpeg
from edge.capture.footage import Clip
from edge.config.detect import Detect
from edge.core.files import write_atomically
from edge.detectors.movement.strings import GRID
from edge.detectors.routes.scorer import route_names
from edge.detectors.tamper import references
from edge.formats.bundle import Bundle, Moment
from edge.vision.alignment.viewpoint import Viewpoint
from edge.vision.masks import Masks
from edge_tools import wording
from edge_tools.report import maps
from edge_tools.report.quiet import quiet_places
from edge_tools.training.notes import summary

WIDTH = 640  # of every picture, and of the drawings' coordinates


def write_report(
    path: Path, bundle: Bundle, name: str, settings: Detect, clips: Sequence[Clip] = ()
) -> None:
    """`clips` supply the frames of the oddest moments; without them the learned view is shown."""
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    usual = bundle.arrays.get("movement", {}).get("usual")
    paths = bundle.arrays.get("routes", {}).get("paths")
    page = templates.get_template("page.html").render(
        name=name,
        bundle=bundle,
        settings=settings,
        told=summary(bundle.info, settings),
        wording=wording,
        width=WIDTH,
        height=round(WIDTH * bundle.view.shape[0] / bundle.view.shape[1]),
        grid=GRID,
        view=_embedded(bundle.view, settings),
        arrows=[] if usual is None else maps.arrows(usual),
        blocks=[] if usual is None else maps.blocks(usual),
        routes={} if paths is None else dict(zip(route_names(paths), paths.tolist(), strict=True)),
        quiet=quiet_places(bundle),
        moments=[(one, _picture_of(one, clips, bundle, settings)) for one in bundle.info.oddest],
    )
    write_atomically(path, page.encode(errors="replace"))


def _picture_of(
    moment: Moment, clips: Sequence[Clip], bundle: Bundle, settings: Detect
) -> str | None:
    frame = next((clip.frame_at(moment.time) for clip in clips if clip.name == moment.clip), None)
    if not frame:
        return None
    viewpoint = Viewpoint(references=references(bundle)).of_another_frame()  # it may have moved
    return _embedded(viewpoint.conceal(frame.colour(), Masks.of(settings)), settings)


def _embedded(picture: np.ndarray, settings: Detect) -> str:
    scale = min(WIDTH / picture.shape[1], 1)
    small = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg(blank(small, settings))).decode()}"
