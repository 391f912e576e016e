"""Decoding ahead of the analysis.

Taking turns frame by frame, the decoder and the pipeline push each other out of the processor's
caches. In runs of some seconds, the analysis costs about a third less.
"""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from edge.capture.footage import Clip
from edge.capture.frame import Frame
from edge.capture.rate import Thinner
from edge.pipeline import Pipeline
from edge.vision.observer import EARLY

RUN = 200  # frames, which once reduced take 6 to 30 MB


class FrameInfo(NamedTuple):
    """What is still known of a frame whose pixels have been let go."""

    time: float
    side: int  # the longer one, in pixels


# With the reduced picture if it is to be analysed, and the frame if that was asked for.
Prepared = tuple[FrameInfo, np.ndarray | None, Frame | None]


def prepared(clip: Clip, pipeline: Pipeline, *, whole: bool) -> Iterator[Prepared]:
    """Every frame of the clip. `whole` frames are too large to be read ahead."""
    frames = _reduced(clip, pipeline, whole)
    while run := list(islice(frames, 1 if whole else RUN)):
        yield from run


def _reduced(clip: Clip, pipeline: Pipeline, whole: bool) -> Iterator[Prepared]:
    thinner, side = Thinner(), 0
    thinner.min_gap = EARLY / pipeline.rate
    for frame in clip.frames():
        small = None
        if thinner.due(frame.time):
            thinner.chose(frame.time)
            small, side = pipeline.reduce(frame.gray, frame.aspect), max(frame.gray.shape)
        yield FrameInfo(frame.time, side), small, frame if whole else None
