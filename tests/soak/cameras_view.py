"""Times the live picture and a rule's preview, at their usual size and at ten times that.

python -m tests.soak.cameras_view [SCALE...]

A preview runs at low priority and stops at a deadline, so the machine must be otherwise quiet.
"""

import os
import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from urllib.error import HTTPError

import cv2
import psutil

from edge.fleet.missed import RecentStore
from edge.fleet.recordings import stamp
from edge_tools.simulator.plaza import Plaza, write_video
from tests.helpers.fleet import Box, HubProcess, Site, ask, looped
from tests.helpers.peers import wait_for
from tests.helpers.simulated import recordings

SECONDS = 12  # of each measurement of the live picture
DAY_MINUTES = 300  # in which anything moves
LANE = {"name": "lane", "polygon": [[0.2, 0.5], [0.8, 0.5], [0.8, 0.9], [0.2, 0.9]], "feet": True}
# The box logs the time of each step of its loop, less any wait for a core, and each picture's CPU.
PROBE = """
import time
from edge.service.watcher import Watcher

def unqueued():
    with open("/proc/thread-self/schedstat") as file:
        return time.monotonic() - int(file.read().split()[1]) / 1e9

def probe(name, attribute, clock):
    method = getattr(Watcher, attribute)
    def timed(*arguments):
        began, result = clock(), method(*arguments)
        print(f"\\nprobe {name} {1000 * (clock() - began)}\\n", end="", flush=True)
        return result
    setattr(Watcher, attribute, timed)

probe("work", "step", time.thread_time)
probe("step", "step", unqueued)
probe("picture", "picture", time.thread_time)
"""


def cpu_seconds(process):
    return sum(psutil.Process(process.child.pid).cpu_times()[:2])


@contextmanager
def measured(box, hub):
    """Prints what the box and the hub did meanwhile."""
    began, logged, before = time.monotonic(), len(box.log), (cpu_seconds(box), cpu_seconds(hub))
    yield
    seconds, lines = time.monotonic() - began, box.log[logged:].splitlines()
    steps, work, pictures = (
        [float(line.split()[2]) for line in lines if line.startswith(f"probe {name} ")]
        for name in ("step", "work", "picture")
    )
    by_box, by_hub = (
        100 * (cpu_seconds(one) - used) / seconds
        for one, used in zip((box, hub), before, strict=True)
    )
    print(f"  box {by_box:.0f}% of a core, hub {by_hub:.0f}%; load {os.getloadavg()[0]:.1f}")
    print(f"  the loop's longest step: {max(steps):.0f} ms, and {max(work):.0f} ms of CPU")
    if pictures:
        print(
            f"  a picture's CPU: {statistics.median(pictures):.1f} ms, at most {max(pictures):.1f}"
        )


def look(hub, camera, seconds):
    """As the page does. Gives the age and the size of each picture."""
    shown, pictures, until = None, [], time.monotonic() + seconds
    while (began := time.monotonic()) < until:
        answer = ask(hub, f"api/cameras/gate/{camera}/live", {"shown": shown})
        if answer.get("jpeg"):
            shown = answer["taken"]
            pictures.append((answer["age"], len(answer["jpeg"]) * 3 / 4))
        time.sleep(max(began + 0.25 - time.monotonic(), 0))
    return pictures


def time_live(box, hub, cameras):
    print(f"{len(cameras)} x 1080p, nobody looks")
    with measured(box, hub):
        time.sleep(SECONDS)
    began = time.monotonic()
    wait_for(lambda: look(hub, cameras[0], 0.1))
    print(f"a page on each; the first picture takes {time.monotonic() - began:.1f} s")
    with ThreadPoolExecutor(len(cameras)) as pages:
        list(pages.map(lambda camera: look(hub, camera, 2), cameras))
        with measured(box, hub):
            seen = list(chain(*pages.map(lambda camera: look(hub, camera, SECONDS), cameras)))
    age, size = map(statistics.median, zip(*seen, strict=True))
    rate = len(seen) / len(cameras) / SECONDS
    print(f"  {rate:.1f} pictures a second each, of {size / 1e3:.0f} kB, {age:.2f} s old")


def time_preview(box, hub, minutes):
    hour, used = time.gmtime(time.time() - 0.8 * 60 * minutes).tm_hour, 0.0
    always = {"when": "vehicle enter lane"}
    scheduled = always | {"schedule": f"{hour:02}:00-{hour + 1:02}:00"}
    for attempt, rule in (("first", always), ("again", always), ("one hour a day", scheduled)):
        entries = {"areas.lane": LANE, "rules.new": rule, "time_zone": "UTC"}
        changes = {name: {"after": value} for name, value in entries.items()}
        print(f"preview with {minutes} minutes of traffic on the box: {attempt}")
        with measured(box, hub):
            began = time.monotonic()
            found = ask(hub, "api/cameras/gate/yard/preview", {"changes": changes, "rule": "new"})
            seconds = time.monotonic() - began
        [child] = psutil.Process(hub.child.pid).children()
        before, used = used, sum(child.cpu_times()[:2])
        print(
            f"  {seconds:.1f} s; {found['count']} alerts in "
            f"{(found['until'] - found['since']) / 60:.0f} minutes; its process used "
            f"{used - before:.1f} s of CPU and holds {child.memory_info().rss / 1e6:.0f} MB"
        )


def run(folder, site, scales):
    frames = Plaza(1).frames(10, fps=5, width=640, colour=True)
    write_video(folder / "clip.mp4", ((cv2.resize(one, (1920, 1080)), at) for one, at in frames), 5)
    clips = looped(folder / "clips", folder / "clip.mp4", times=30)
    RecentStore(folder, 1e9).put("minute.observations", next(recordings(Plaza(0).frames(61))))
    for scale in scales:
        cameras = ["yard", *(f"lane-{number}" for number in range(1, scale))]
        mask = "[[detect.ignore]]\npolygon = [[0, 0], [0.2, 0], [0, 0.2]]\nblank = true\n"
        others = "".join(f'[cameras.{name}]\nsource = "{clips}"\n' for name in cameras[1:])
        box = Box(site, folder / f"box-{scale}", clips, others + mask, speed=1)
        box.command[2] = PROBE + box.command[2]
        box.config.write_text(box.config.read_text().replace("seconds = 0.2", "seconds = 30"))
        with box.identity.open("a") as identity:
            identity.write("automatic_training = true\nrecordings_mb = 20000\n")
        with box:  # or it would spend the run on putting its new mask on the footage below
            wait_for((box.state / "cameras/yard/redacted.json").exists)
            wait_for(lambda b=box: b.log.count("probe step") > 10)
            box.stop()
        box.log_file.unlink()
        (recent := box.state / "cameras/yard/recent").mkdir(exist_ok=True)
        for number in range(1, scale * DAY_MINUTES + 1):
            name = f"{stamp(time.time() - 60 * number)}-0.observations"
            (recent / name).hardlink_to(folder / "minute.observations")
        with HubProcess(site) as hub, box:
            wait_for(lambda b=box, n=scale: b.log.count("probe step") > 40 * n)
            time_live(box, hub, cameras)
            time_preview(box, hub, scale * DAY_MINUTES)
            hub.stop()
            box.stop()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary, Site(Path(temporary, "site")) as broker:
        try:
            run(Path(temporary), broker, map(int, sys.argv[1:] or (1, 10)))
        except HTTPError as refusal:
            sys.exit(f"the hub refused: {refusal.read().decode()}")
