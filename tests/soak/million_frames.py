"""A million frames through the whole service, as fast as it will go: memory stays flat.

At this speed dozens of clips wait to be written, as they never do live. So after each tenth the
stream stands still until they are written, and then memory is read from the next health reports.
"""

import math
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

from edge.capture import reader
from edge.capture.footage import find_clips
from edge.mqtt.outbox import Outbox
from edge.service.memory import prepare_process
from tests.helpers.devices import running, write_config
from tests.helpers.peers import Listener, Mosquitto, wait_for
from tests.soak.common import highway, highway_bundle, verdict

FRAMES = int(sys.argv[1]) if sys.argv[1:] else 1_000_000
MIN_ALERTS = 0.9 * FRAMES / 1000
MAX_GROWTH_MB = 3  # after the first tenth
HEALTH_SECONDS = 2


def one_long_stream(after_each_tenth):
    """The test clips over and over, events and all, with no break that would clear any state."""
    clips, count = find_clips([highway() / "test"]), 0
    while True:
        for clip in clips:
            for frame in clip.frames():
                frame.time, count = count / clip.rate, count + 1
                yield frame
                if count % (FRAMES // 10) == 0:
                    after_each_tenth()
                if count == FRAMES:
                    return


def megabytes_at_rest(service, heard):
    wait_for(lambda: not service.clips._unwritten, "the clips")
    heard.messages.clear()
    wait_for(lambda: len(heard.messages) >= 2, "health reports")
    return heard.health()["memory_mb"]


def main(folder):
    def measure():
        sizes.append(megabytes_at_rest(service, heard))
        print(f"{sizes[-1]} MB", flush=True)

    reader.find_clips = lambda _: [SimpleNamespace(frames=lambda: one_long_stream(measure))]
    reader.FileReader.speed = math.inf
    camera = f'cameras.road = {{source = "road", bundle = "{highway_bundle(folder)}"}}'
    small, sizes = "storage = {outbox_mb = 5, clips_mb = 5, clip_seconds = 1}", []
    prepare_process()
    with (
        Mosquitto(folder) as broker,
        Listener(broker.url, "edgewatch/+/health") as heard,
        running(write_config(folder, broker, f"{camera}\n{small}", HEALTH_SECONDS)) as service,
    ):
        source = service.watchers["road"].reader
        while not source.finished:
            time.sleep(1)
    with closing(Outbox(folder / "state/outbox.sqlite", 5)) as outbox:
        alerts = outbox.health().accepted // 2
    early, late = sizes[0], sizes[-1]
    verdict(
        {
            f"{source.received} frames": source.received == FRAMES,
            f"{alerts} alerts were delivered": alerts >= MIN_ALERTS,
            f"{early} MB after the first tenth, {late} at the end": late - early < MAX_GROWTH_MB,
        }
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
