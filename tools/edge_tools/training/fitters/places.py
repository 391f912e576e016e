"""Fits the places detector: where people, cyclists and vehicles each go."""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import gaussian_filter

from edge.core.kinds import LABELS
from edge.detectors.movement.strings import MIN_SPEED
from edge.detectors.movement.subjects import CYCLIST, PERSON, UNKNOWN, VEHICLE
from edge.detectors.places import AMONG_PEOPLE, AMONG_VEHICLES, FIRST, GRID, UNVISITED
from edge.formats.bundle import Arrays
from edge.formats.recording import Recording
from edge.vision.observation import STEP_SECONDS
from edge_tools.training.base import Fitter
from edge_tools.training.examples import footage, subjects
from edge_tools.training.fitters.movement.subjects import fit_heights
from edge_tools.training.histories import Histories, centres, speeds

SMOOTHING = 1.2  # cells, over which a pass is spread
UNSEEN = 0.1  # passes through a cell below which nothing has been seen there
AMPLE = 2.25  # passes by others, from which the absence of a label means something
STRAY_SHARE = 0.05  # of a cell's passes: so many carry a wrong label
KNOWN = 0.5  # picture widths travelled in all, from which a label has been seen in the scene
# Somebody must move in an unvisited place for LONG_PATIENCE seconds after LONG_FOOTAGE seconds of
# training, and for longer in proportion after less, since short footage misses many places.
LONG_PATIENCE, LONG_FOOTAGE = 2.0, 4 * 3600.0
# A person is near the lens who looks so many times as tall as all but this share of the people
# seen, and fills at least this much of the picture's height.
CLOSE_TIMES, TALLER_SHARE, MIN_CLOSE = 1.5, 0.001, 0.5
MIN_PEOPLE = 500  # steps of people, to know how close they come: about ten crossings


def fit(recordings: Sequence[Recording]) -> Arrays:
    ordinary = footage(recordings)
    tracks = Histories.of(ordinary, whole=True).rows
    marked = subjects(recordings, "ordinary", whole=True).rows
    passes, accepted = _passes(tracks), _passes(marked) >= UNSEEN
    total = passes.sum(axis=0)
    absent = (passes < np.maximum(STRAY_SHARE * total, UNSEEN)) & ~accepted
    # What has no label could be anything, and recordings of the first release have none.
    absent &= passes[UNKNOWN] < np.maximum(total / 2, UNSEEN)
    absent &= passes[UNKNOWN].sum() < max(total.sum() / 2, KNOWN * GRID)
    cells = np.zeros(passes.shape, np.uint8)
    people = passes[PERSON] + passes[CYCLIST]  # most cyclists are labelled as people
    for label, seen in ((PERSON, people), (CYCLIST, people), (VEHICLE, passes[VEHICLE])):
        if seen.sum() < KNOWN * GRID:
            cells[label][absent[label]] = FIRST
        elif label == PERSON:
            cells[label][absent[label] & (total < UNSEEN)] = UNVISITED
    cells[VEHICLE][absent[VEHICLE] & (people >= AMPLE)] = AMONG_PEOPLE
    cells[PERSON][absent[PERSON] & absent[CYCLIST] & (passes[VEHICLE] >= AMPLE)] = AMONG_VEHICLES
    seconds = max(sum(one.seconds for one in ordinary), STEP_SECONDS)
    patience = LONG_PATIENCE * max(LONG_FOOTAGE / seconds, 1)
    return {
        "cells": cells,
        "patience": np.array(patience, np.float32),
        "heights": fit_heights(ordinary),
        "close": np.array(_close(tracks, marked), np.float32),
    }


def _close(tracks: np.ndarray, marked: np.ndarray) -> float:
    """The height from which a person is near the lens. `marked` were false alerts."""
    seen, accepted = (
        np.ptp(rows["box"][rows["label"] == PERSON, 1::2], axis=1) for rows in (tracks, marked)
    )
    if len(seen) < MIN_PEOPLE:
        return np.inf
    tallest = accepted.max(initial=np.quantile(seen, 1 - TALLER_SHARE))
    return max(CLOSE_TIMES * float(tallest), MIN_CLOSE)


def _passes(tracks: np.ndarray) -> np.ndarray:
    """By label and cell. They are counted by distance, so that what stands adds nothing."""
    tracks = tracks[speeds(tracks) >= MIN_SPEED]
    column, row = (centres(tracks) * GRID).astype(int).clip(0, GRID - 1).T
    passes = np.zeros((len(LABELS), GRID, GRID))
    np.add.at(passes, (tracks["label"], row, column), speeds(tracks) * STEP_SECONDS * GRID)
    return gaussian_filter(passes, SMOOTHING, axes=(1, 2))


FITTER = Fitter(fit, ("unusual_object", "unusual_movement"), min_limit=1.0)
