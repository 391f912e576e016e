"""A label for each track, from its measurements. `make labeller` trains the network."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from edge.core.kinds import LABELS
from edge.core.networks import load_network
from edge.jit import bare
from edge.jit.intrinsics import scratch
from edge.vision.tracking.measures import inputs

MODEL = Path(__file__).with_name("labels.onnx")
CLASSES = ("other", "person", "cyclist", "vehicle", "group")  # its outputs: LABELS, and one more
PERSON, GROUP = LABELS.index("person"), CLASSES.index("group")
SURE = 0.6  # the probability from which a label is given
STILL_SURE = 0.4  # and down to which it is kept, so that it does not flicker


@cache
def _network() -> Any:
    return load_network(MODEL.read_bytes())


def label(tracks: np.ndarray) -> None:
    """Set `label` and `group` in a table of the tracker's state."""
    decide(_network().run(None, {"measures": inputs(tracks)})[0], tracks)


@bare
def decide(logits: np.ndarray, tracks: np.ndarray) -> None:
    odds = scratch(len(CLASSES), np.float64)
    for row, track in enumerate(tracks):
        total = 0.0
        for index in range(len(odds)):
            odds[index] = np.exp(min(np.float64(logits[row, index]), 100.0))
            total += odds[index]
        crowded = odds[GROUP] > odds[PERSON]
        odds[PERSON] += odds[GROUP]  # a group is people too
        kept = track.label if track.id and odds[track.label] > STILL_SURE * total else 0
        track.label = kept
        for index in range(len(LABELS)):
            track.label = index if odds[index] > SURE * total else track.label
        track.group = crowded and track.label == PERSON
