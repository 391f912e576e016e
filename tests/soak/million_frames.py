"""A million frames through the whole service, as fast as it will go: memory stays flat.

At this speed a clip is being encoded most of the time, which takes some 10 MB until the next health
report gives them back. So growth is judged by the least that is held; the median is shown too.
The least lasts only a few frames, so memory is read at each such report as well as by the clock.
"""

import math
import statistics
import sys
import tempfile
import time
from contextlib import closing
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import psutil

from edge.capture import reader
from edge.capture.footage import find_clips
from edge.mqtt.outbox import Outbox
from edge.service import loop
from edge.service.memory import prepare_process, release_memory
from tests.helpers.devices import running, write_config
from tests.helpers.peers import Mosquitto
from tests.soak.common import highway, highway_bundle, verdict

FRAMES = int(sys.argv[1]) if sys.argv[1:] else 1_000_000
MIN_ALERTS = 0.9 * FRAMES / 1000
CLIP_FRAMES = 125  # five seconds
WARM_UP = 0.1  # of the frames
MAX_GROWTH_MB = 3


def one_long_stream(cut_clips):
    """The test clips over and over, events and all, with no break that would clear any state."""
    clips, count = find_clips([highway() / "test"]), 0
    while True:
        for clip in clips:
            for frame in clip.frames():
                frame.time, count = count / clip.rate, count + 1
                yield frame
                if count % CLIP_FRAMES == 0:
                    cut_clips()
                if count == FRAMES:
                    return


def main(folder):
    services, process, samples = [], psutil.Process(), []

    def cut_clips():
        """The service goes by the wall clock, so at this speed each would be minutes long."""
        for service in services:
            service.call_soon(partial(service.clips.cut, math.inf))

    def sample():
        for service in services:
            share = service.watchers["road"].reader.received / FRAMES
            samples.append((share, process.memory_info().rss / 1e6))

    def release_and_sample():
        release_memory()
        sample()

    loop.release_memory = release_and_sample
    reader.find_clips = lambda _: [SimpleNamespace(frames=partial(one_long_stream, cut_clips))]
    reader.FileReader.speed = math.inf
    camera = f'cameras.road = {{source = "road", bundle = "{highway_bundle(folder)}"}}'
    small, began = "storage = {outbox_mb = 5, clips_mb = 5}", time.monotonic()
    prepare_process()
    with (
        Mosquitto(folder) as broker,
        running(write_config(folder, broker, f"{camera}\n{small}", 2)) as service,
    ):
        services.append(service)
        source = service.watchers["road"].reader
        while not source.finished:
            time.sleep(0.2)
            sample()
    with closing(Outbox(folder / "state/outbox.sqlite", 5)) as outbox:
        alerts = outbox.health().accepted // 2
    windows = [
        [size for share, size in samples if start <= share <= start + WARM_UP / 2]
        for start in (*(WARM_UP * number for number in range(1, 10)), 1 - WARM_UP / 2)
    ]
    for measure in (min, statistics.median):
        print(f"MB along the way, {measure.__name__}:", *(f"{measure(w):.1f}" for w in windows))
    (early, *_, late), pace = map(min, windows), FRAMES / 25 / (time.monotonic() - began)
    verdict(
        {
            f"{source.received} frames, {pace:.0f} times real time": source.received == FRAMES,
            f"{alerts} alerts were delivered": alerts >= MIN_ALERTS,
            f"{service.clips.lost.total()} have no clip": not service.clips.lost,
            f"{early:.1f} MB after warm-up, {late:.1f} at the end": late - early < MAX_GROWTH_MB,
        }
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
