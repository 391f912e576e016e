"""From footage to the recordings that training reads."""

import os
import queue
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from itertools import islice, takewhile

import numpy as np

from edge.capture.footage import Clip
from edge.capture.frame import Frame
from edge.formats.recording import Recorder, Recording
from edge.vision.masks import NO_MASKS, Masks
from edge.vision.observer import Observer

AHEAD = 60  # packed recordings, an hour of footage, that a clip may hold until its turn comes
# FFmpeg's own limit. With fewer, however few the cores, they idle while a frame is analysed.
DECODING_THREADS = 16
POLL_SECONDS = 0.1  # seconds between a blocked worker's checks of whether it is still wanted

Advance = Callable[[float], None]  # told of each further stretch of footage seen, in seconds
Packed = queue.Queue[bytes | None]  # None ends a clip


def observe(
    name: str, frames: Iterable[Frame], advance: Advance, masks: Masks = NO_MASKS
) -> Iterator[Recording]:
    """The recordings of one unbroken stream."""
    observer, recorder = Observer(masks), Recorder(name, masks)
    told = None

    def picture(frame: Frame) -> np.ndarray:
        return observer.aligner.viewpoint.realign(frame.colour(), masks)

    for frame in frames:
        if not observer.due(frame.time):
            continue
        if seen := observer.observe(frame.gray, frame.time, aspect=frame.aspect):
            advance(0.0 if told is None else frame.time - told)
            told = frame.time
            if ended := recorder.add(seen, partial(picture, frame)):
                yield ended
    if ended := recorder.finish():
        yield ended


def recordings(
    clips: Sequence[Clip],
    advance: Advance = lambda _: None,
    workers: int | None = None,
    masks: Masks = NO_MASKS,
) -> Iterator[Recording]:
    """The clips' recordings in order, observed on all cores.

    Threads are enough, as decoding and the kernels release the interpreter's lock. One thread
    observes each clip from start to end. A clip that is most of the footage is decoded by several.
    """
    workers = workers or len(os.sched_getaffinity(0))
    seconds_a_core = sum(clip.seconds or 1 for clip in clips) / workers
    abandoned = threading.Event()

    def put(packed: Packed, item: bytes | None) -> None:
        while not abandoned.is_set():
            try:
                return packed.put(item, timeout=POLL_SECONDS)
            except queue.Full:
                continue

    def work(clip: Clip, packed: Packed) -> None:
        try:
            cores = round((clip.seconds or 1) / seconds_a_core)
            threads = DECODING_THREADS if cores > 1 else 1
            frames = takewhile(lambda _: not abandoned.is_set(), clip.frames(threads=threads))
            for recording in observe(clip.name, frames, advance, masks):
                put(packed, recording.to_bytes())
        finally:
            put(packed, None)

    def begin(clip: Clip) -> tuple[Clip, Packed, Future[None]]:
        packed: Packed = queue.Queue(AHEAD)
        return clip, packed, pool.submit(work, clip, packed)

    with ThreadPoolExecutor(workers) as pool:
        try:
            jobs = map(begin, clips)
            begun = deque(islice(jobs, 2 * workers))
            while begun:
                clip, packed, job = begun.popleft()
                for data in iter(packed.get, None):
                    yield Recording.from_bytes(data, clip.name)
                job.result()
                begun.extend(islice(jobs, 1))
        finally:
            abandoned.set()
