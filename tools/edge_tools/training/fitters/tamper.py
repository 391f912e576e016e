"""Learns what the camera's view looks like, in each light that the footage shows."""

from collections.abc import Callable, Sequence

import numpy as np

from edge.detectors.tamper import MAX_KNOWN, Sample
from edge.formats.bundle import Arrays
from edge.formats.recording import Recording
from edge.vision.alignment.aligner import MAX_REFERENCES, SAME_LIGHT
from edge.vision.alignment.registration import is_plain, reference_of, similarity
from edge.vision.observation import VIEW
from edge.vision.view import ALIKE, corners, likeness
from edge_tools.training.base import Fitter, TooLittle
from edge_tools.training.examples import is_about_view

MAX_RECORDINGS = 240
MAX_PICTURES = 48
LIVE_REFERENCES = 2  # places left for the lights that the camera meets later
MIN_SHARE = 0.05  # of the footage that must show a view; a moment with the lens covered is less


def fit(recordings: Sequence[Recording]) -> Arrays:
    """Each view is a mean of thumbnails that are alike, which leaves out whatever passes."""
    ordinary = [one for one in recordings if one.verdict is None]
    ordinary = ordinary[:: len(ordinary) // MAX_RECORDINGS + 1]
    taught = [one for one in recordings if one.verdict == "ordinary" and is_about_view(one)]
    seen, examples = ([t for t in map(_views, some) if len(t)] for some in (ordinary, taught))
    means = [np.mean([corners(one.copy()) for one in t["thumbnail"]], axis=0) for t in seen]
    groups = _grouped([mean.astype(np.int8) for mean in means], likeness, ALIKE)
    groups = [one for one in groups if len(one) >= MIN_SHARE * len(seen)]
    shapes = [np.mean(group, axis=0).astype(np.int8) for group in groups]
    marked: list[np.ndarray] = []
    for thumbnail in (one for table in examples for one in table["thumbnail"]):
        shape = corners(thumbnail.copy())
        if all(likeness(known, shape) < ALIKE for known in shapes[:MAX_KNOWN] + marked):
            marked.append(shape)
    shapes[MAX_KNOWN // 2 : MAX_KNOWN // 2] = marked  # they take the place of the rarest views
    if not shapes:
        raise TooLittle("the footage shows no view with any detail, so it goes by the live view")
    views = np.concatenate(seen or examples)
    softest = [table["sharpness"].min() for table in examples]
    return _references(recordings) | {
        "views": np.array(shapes[:MAX_KNOWN], np.int8),
        "sharpness": np.array([min([np.quantile(views["sharpness"], 0.25), *softest])], np.float32),
        "darkest": np.array([min(_sample(view).level for view in views)], np.float32),
    }


def _references(recordings: Sequence[Recording]) -> dict[str, np.ndarray]:
    """The view's texture in its commonest lights, by which a nudged camera is realigned."""
    pictures = [one.view for one in recordings if one.view is not None and one.verdict is None]
    textures = map(reference_of, pictures[:: len(pictures) // MAX_PICTURES + 1])
    groups = _grouped([one for one in textures if not is_plain(one)], similarity, SAME_LIGHT)
    medians = [np.median(group, axis=0) for group in groups[: MAX_REFERENCES - LIVE_REFERENCES]]
    return {"references": np.array(medians, np.int8)} if medians else {}


def _sample(view: np.void) -> Sample:
    return Sample.of(view, view["thumbnail"] > 0)  # a recording has 0 under its masks


def _views(recording: Recording) -> np.ndarray:
    """Its steady views that are not blank."""
    table = np.frombuffer(b"".join(step.views.tobytes() for step in recording.observations), VIEW)
    detailed = [not _sample(view).blank for view in table]
    return table[table["steady"] & np.array(detailed, bool)]


def _grouped(
    shapes: Sequence[np.ndarray], measure: Callable[[np.ndarray, np.ndarray], float], alike: float
) -> list[list[np.ndarray]]:
    """In groups that are alike by this measure, largest first."""
    groups: list[list[np.ndarray]] = []
    for shape in shapes:
        group = next((one for one in groups if measure(one[0], shape) >= alike), None)
        if group:
            group.append(shape)
        else:
            groups.append([shape])
    return sorted(groups, key=len, reverse=True)


FITTER = Fitter(fit, ("camera_tamper",))
