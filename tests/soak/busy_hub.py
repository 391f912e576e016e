"""Times alerts from 1,000 devices to the page in Chromium, while the hub notifies and trains.

python -m tests.soak.busy_hub [--devices 1000] [--rate 10]

Each simulated device has its own TLS connection and raises one alert with a snapshot, `--rate` of
them a second. Meanwhile the hub trains the camera of one real box over and over.
"""

import argparse
import multiprocessing
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
import psutil
from playwright.sync_api import sync_playwright

from edge.alerts.snapshot import jpeg
from edge.mqtt import topics
from edge.mqtt.messages import tag_snapshot
from edge_tools.simulator.plaza import Plaza
from tests.helpers.fleet import EDGEWATCH, Box, HubProcess, Site, ask, film, looped, subscribed
from tests.helpers.peers import program, wait_for
from tests.helpers.receivers import Webhook
from tests.soak.common import run, verdict
from tests.soak.notifications import alerts_told
from tests.soak.thousand_devices import DEVICES_A_PROCESS, PATIENCE, allow_many_files, start_devices

MAX_SECONDS = 2.0
CONNECT_SECONDS = 0.2  # between the devices of a process, which also spreads their reports
# For each alert, the seconds from its device's stamp until its card is on the page.
STOPWATCH = """() => {
    window.delays = {};
    new MutationObserver(() => {
        for (const { alert } of document.querySelectorAll(".alert")) {
            if (alert.device !== "gate") delays[alert.device] ??= Date.now() / 1000 - alert.time;
        }
    }).observe(document.querySelector("#alert-list"), { childList: true });
}"""


def run_devices(logins, offsets, go, picture):
    unused = multiprocessing.Value("i")
    devices = start_devices(logins, 0, unused, unused, pause=CONNECT_SECONDS)
    go.wait()
    began = time.monotonic()
    for device, offset in zip(devices, offsets, strict=True):
        time.sleep(max(began + offset - time.monotonic(), 0))
        device.resend(None, 1, 2)  # its alert's two messages
        device.link.publish(topics.snapshot(device.name, "yard"), picture)
    threading.Event().wait()


def is_training(hub):
    """Whether a round is under way. If none is, it asks for one."""
    return bool(ask(hub, "api/cameras/gate/yard/retrain", {})["stage"])


def measure(hub, go, devices):
    """Each alert's delay, and the share of the time in which the hub was training."""
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program("chromium")).new_page()
        page.goto(hub.url)
        page.locator("#device-list .device").nth(devices).wait_for(state="attached")
        page.evaluate(STOPWATCH)
        go.set()
        training, query = [], "SELECT count(seconds) FROM alerts WHERE device != 'gate'"
        deadline = time.monotonic() + PATIENCE
        while hub.query(query)[0][0] < devices and time.monotonic() < deadline:
            training.append(is_training(hub))
            time.sleep(1)
        time.sleep(2 * MAX_SECONDS)
        return list(page.evaluate("delays").values()), np.mean(training)


def soak(folder, devices, rate):
    names, go = [f"box-{number}" for number in range(devices)], multiprocessing.Event()
    [(frame, _)] = Plaza(1).frames(0.1, width=640, colour=True)
    source = looped(folder / "film", film(folder / "plaza.mp4", 240))
    with Site(folder / "site", [*names, "gate"]) as site:
        for at in range(0, devices, DEVICES_A_PROCESS):  # before this process has threads
            own = range(devices)[at : at + DEVICES_A_PROCESS]
            logins, offsets = [site.login(names[n]) for n in own], [n / rate for n in own]
            arguments = logins, offsets, go, tag_snapshot(jpeg(frame), "a1")
            multiprocessing.Process(target=run_devices, args=arguments, daemon=True).start()
        with (
            Webhook() as webhook,
            HubProcess(site, "--notify", webhook.url) as hub,
            Box(site, folder / "box", source, speed=10) as box,
        ):
            subscribed(site, hub)

            def ready():
                time.sleep(2)
                fleet = {one["name"]: one for one in ask(hub, "api/fleet")["devices"]}
                cameras = len(fleet) > devices and fleet["gate"]["cameras"]
                return cameras and (cameras[0]["training"]["sample_seconds"] or 0) >= 600

            wait_for(ready, "the devices, and ten minutes of footage", PATIENCE)
            run(EDGEWATCH, "automatic", "gate/yard", "--home", site.home.folder)
            run(EDGEWATCH, "disarm", "gate/yard", "--home", site.home.folder)
            wait_for(lambda: time.sleep(1) or is_training(hub), "training")
            process = psutil.Process(hub.child.pid)
            process.cpu_percent()
            delays, training = measure(hub, go, devices)
            load, cpu, memory = psutil.getloadavg()[0], process.cpu_percent(), process.memory_info()
            box.stop()
            stored = hub.query("SELECT count(*) FROM alerts WHERE device != 'gate'")[0][0]
            wait_for(lambda: not hub.query("SELECT 1 FROM notices"), "the notifications", PATIENCE)
            told, [(owed,)] = alerts_told(webhook), hub.query("SELECT count(*) FROM alerts")
    median, high, worst = np.percentile(delays, [50, 95, 100])
    print(f"to the page: median {median:.2f} s, 95% {high:.2f} s, slowest {worst:.2f} s")
    print(f"the hub: {cpu:.0f}% of a core, {memory.rss / 1e6:.0f} MB; load average {load:.1f}")
    return {
        f"{stored} of {devices} alerts are stored": stored == devices,
        f"{len(delays)} came on the page": len(delays) == devices,
        f"each within {MAX_SECONDS} s": worst <= MAX_SECONDS,
        f"{len(webhook.messages)} notifications told of {told} alerts": told == owed,
        f"the hub trained for {training:.0%} of the time": training > 0.5,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--devices", type=int, default=1000)
    parser.add_argument("--rate", type=float, default=10)
    options = parser.parse_args()
    allow_many_files()
    with tempfile.TemporaryDirectory() as folder:
        checks = soak(Path(folder), options.devices, options.rate)
    verdict(checks)


if __name__ == "__main__":
    main()
