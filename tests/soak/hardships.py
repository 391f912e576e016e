"""A disk that really fills, a torn outbox, a clock that really steps; and what a quiet hour writes.

It mounts a small tmpfs, so it needs root, and Debian's libfaketime.
"""

import os
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

import psutil

from tests.helpers.devices import write_config
from tests.helpers.films import RULE, film
from tests.helpers.peers import Listener, Mosquitto, RtspServer, edgewatchd, wait_for
from tests.soak.common import as_a_camera_sends, highway, highway_bundle, run, verdict

QUIET_SECONDS = 180
MAX_MB_AN_HOUR = 1


@contextmanager
def small_disk(folder):
    folder.mkdir(parents=True)
    run("mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", folder)
    try:
        yield folder
    finally:
        run("umount", folder)


def fill(disk):
    with suppress(OSError), (disk / "filler").open("ab", buffering=0) as filler:
        while filler.write(bytes(4096)):
            pass


def whole_alert(listener):
    """Wait for one more alert, with its snapshot and its end."""
    seen, shown = {each["id"] for each in listener.alerts()}, len(listener.payloads("/snapshot"))
    wait_for(lambda: len(listener.payloads("/snapshot")) > shown, "a snapshot")
    return wait_for(lambda: [each for each in listener.alerts("end") if each["id"] not in seen])[0]


def disk_troubles(folder, config, listener):
    def durable():
        return listener.health()["outbox"]["durable"]

    with small_disk(folder / "state") as disk, edgewatchd(folder, "--config", config) as service:
        whole_alert(listener)
        fill(disk)
        yield "alerts go on with the disk full", whole_alert(listener) and not durable()
        service.stop()
        fill(disk)
        service.start()
        yield "and after a start on a full disk", whole_alert(listener) and not durable()
        (disk / "filler").unlink()
        yield "the outbox returns to the disk", wait_for(durable) and whole_alert(listener)
        service.stop()
        epoch = listener.health()["outbox"]["epoch"]
        with (disk / "outbox.sqlite").open("r+b") as outbox:
            outbox.seek(4096)
            outbox.write(os.urandom(16384))
        service.start()
        yield "a torn outbox is rebuilt, in a new epoch", whole_alert(listener)["epoch"] != epoch
        service.stop()
    wait_for(lambda: listener.payloads("/status")[-1] == b"offline")
    new, end = ({each["id"] for each in listener.alerts(phase)} for phase in ("new", "end"))
    yield f"each of {len(new)} alerts through all that has its end", new == end


def clock_troubles(folder, config, listener):
    library = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)
    offset = folder / "offset"
    fake = {
        "LD_PRELOAD": str(library or sys.exit("install libfaketime")),
        "FAKETIME_TIMESTAMP_FILE": str(offset),
        "FAKETIME_CACHE_DURATION": "1",
        "FAKETIME_DONT_FAKE_MONOTONIC": "1",
    }
    offset.write_text("+0")
    with edgewatchd(folder, "--config", config, env=fake):
        whole_alert(listener)
        for years in (8, -8):
            offset.write_text(f"{years:+}y")
            time.sleep(2)
            ahead = datetime.fromisoformat(whole_alert(listener)["time"]) - datetime.now(UTC)
            steady = listener.health()["cameras"]["gate"]["reconnects"] == 0
            yield f"alerts go on at {years:+} years", round(ahead.days / 365) == years and steady


def quiet_writes(folder, server, broker):
    """Ordinary traffic, and a second camera that is down and so gives the log something to say.

    Recordings are off. They have a daily budget, and come too seldom to be extrapolated.
    The first play stores the camera's view, and so counts once.
    """
    road = as_a_camera_sends(highway() / "test/ordinary.mp4", folder / "road.mp4")
    cameras = f"""
        fleet.recordings_mb = 0
        cameras.road = {{source = "{server.url("road")}", bundle = "{highway_bundle(folder)}"}}
        cameras.absent.source = "{server.url("absent")}"
    """
    config = write_config(folder / "quiet", broker, cameras)
    with edgewatchd(config.parent, "--config", config) as service:
        wait_for(lambda: "is watching" in service.log)
        written = psutil.Process(service.child.pid).io_counters

        def play():
            before = written().write_bytes
            with server.camera(road, "road", loop=False) as camera:
                camera.wait()
            return (written().write_bytes - before) / 1e6

        start_up, steady, began = play(), 0, time.monotonic()
        while time.monotonic() < began + QUIET_SECONDS:
            steady += play()
        hourly = start_up + steady * 3600 / (time.monotonic() - began)
    yield f"a quiet hour would write {hourly:.2f} MB beside recordings", hourly <= MAX_MB_AN_HOUR


def main(folder):
    with Mosquitto(folder) as broker, RtspServer(folder) as server:
        config = write_config(folder, broker, f'cameras.gate.source = "{server.url()}"\n{RULE}')
        with server.camera(film(folder / "crossing.mp4", 6, crossing=(1, 3))):
            with Listener(broker.url) as listener:
                checks = dict(disk_troubles(folder / "disk", config, listener))
            with Listener(broker.url) as listener:
                checks |= dict(clock_troubles(folder, config, listener))
        verdict(checks | dict(quiet_writes(folder, server, broker)))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
