"""Simulated devices send alerts while the hub, and then the broker, are killed.

python -m tests.soak.thousand_devices [--devices 1000] [--alerts 100000]

Each device has its own TLS connection and password, and the broker has the shipped configuration.
"""

import argparse
import heapq
import logging
import multiprocessing
import resource
import sys
import tempfile
import threading
import time
from functools import partial
from pathlib import Path

import psutil

from edge.fleet.resending import answer_resend
from edge.mqtt import topics
from edge.mqtt.connection import Connection
from edge.mqtt.messages import encode
from tests.helpers.fleet import HubProcess, Site, alert_message, ask, health_message, subscribed
from tests.helpers.peers import wait_for

DEVICES_A_PROCESS = 250  # paho's select() takes descriptors below 1,024 only
HEALTH_SECONDS = 10
PATIENCE = 1800


class Device(threading.Thread):
    """Sends each alert's two messages in order, until the broker accepts them."""

    def __init__(self, login, alerts, accepted, resent):
        super().__init__(name=login.username, daemon=True)
        self.unsent = list(range(1, 2 * alerts + 1))
        self.highest, self.accepted, self.resent = 0, accepted, resent
        self.lock, self.woken = threading.Lock(), threading.Event()
        self.link = Connection(login, self.name, will=(topics.status(self.name), topics.OFFLINE))
        asked = partial(answer_resend, self.link, self.name, self.resend)
        self.link.subscribe(topics.resend(self.name), asked)
        online = topics.status(self.name), topics.ONLINE
        self.link.on_connect(lambda: self.link.publish(*online, retain=True))

    def resend(self, _, first, last):
        with self.lock:
            self.unsent = sorted({*self.unsent, *range(first, last + 1)})
        count(self.resent, last - first + 1)
        self.woken.set()
        return range(first, last + 1)

    def run(self):
        self.link.start()
        while True:
            until = time.monotonic() + HEALTH_SECONDS
            while self.unsent and time.monotonic() < until:
                self.send_next()
            health = encode(health_message(self.name, self.highest))
            self.link.publish(topics.health(self.name), health, qos=0, retain=True)
            if not self.unsent:
                self.woken.wait(HEALTH_SECONDS)
                self.woken.clear()

    def send_next(self):
        with self.lock:
            sequence = heapq.heappop(self.unsent)
        ending = {} if sequence % 2 else {"end": 12.0}
        alert = alert_message(sequence, self.name, id=f"a{(sequence + 1) // 2}", **ending)
        if self.link.publish(topics.alert(self.name, "yard"), encode(alert)).exception():
            with self.lock:
                heapq.heappush(self.unsent, sequence)
            time.sleep(1)
        elif sequence > self.highest:
            self.highest = sequence
            count(self.accepted, 1)
        time.sleep(0.2)


def count(counter, more):
    with counter.get_lock():
        counter.value += more


def start_devices(logins, *arguments, pause=0.0):
    logging.disable(logging.WARNING)
    # Each thread that waits for the interpreter's lock wakes this often. At the usual 5 ms,
    # hundreds of them take the machine from the hub that is being measured.
    sys.setswitchinterval(1.0)
    devices = [Device(login, *arguments) for login in logins]
    for device in devices:
        device.start()
        time.sleep(pause)
    return devices


def run_devices(logins, *arguments):
    start_devices(logins, *arguments)
    threading.Event().wait()


def soak(folder, devices, each):
    names = [f"box-{number}" for number in range(devices)]
    accepted, resent, total = multiprocessing.Value("i"), multiprocessing.Value("i"), devices * each
    with Site(folder, names) as site, HubProcess(site) as hub:
        subscribed(site, hub)
        began = time.monotonic()
        for at in range(0, devices, DEVICES_A_PROCESS):
            logins = [site.login(name) for name in names[at : at + DEVICES_A_PROCESS]]
            arguments = (logins, each, accepted, resent)
            multiprocessing.Process(target=run_devices, args=arguments, daemon=True).start()
        for share, name, victim in ((0.3, "hub", hub), (0.6, "broker", site)):
            wait_for(lambda s=share: accepted.value > 2 * total * s, "alerts", PATIENCE)
            victim.kill()
            print(f"killed the {name} after {accepted.value} messages", flush=True)
            time.sleep(3)
            victim.start()

        def whole():
            time.sleep(2)
            return hub.query("SELECT count(seconds) FROM alerts")[0][0] >= total and not hub.query(
                "SELECT 1 FROM gaps"
            )

        wait_for(whole, "the hub to have all", PATIENCE)
        stored = hub.query("SELECT device, id FROM alerts")
        seconds, asked = time.monotonic() - began, time.monotonic()
        listed = len(ask(hub, "api/fleet")["devices"])
        print(f"listing {listed} devices: {1000 * (time.monotonic() - asked):.0f} ms")
        process = psutil.Process(hub.child.pid)
        cpu, memory = sum(process.cpu_times()[:2]), process.memory_info().rss / 1e6
        print(f"the hub since its restart: {cpu:.1f} s of CPU, {memory:.0f} MB")
    expected = sorted((name, f"a{n + 1}") for name in names for n in range(each))
    print(
        f"{len(stored)} of {total} alerts stored, {len(set(stored))} distinct, in {seconds:.0f} s"
    )
    print(f"the hub asked for {resent.value} messages again")
    return sorted(stored) == expected


def allow_many_files():
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--devices", type=int, default=1000)
    parser.add_argument("--alerts", type=int, default=100_000)
    options = parser.parse_args()
    allow_many_files()
    with tempfile.TemporaryDirectory() as folder:
        good = soak(Path(folder, "site"), options.devices, options.alerts // options.devices)
    sys.exit(0 if good else "not every alert was stored exactly once")


if __name__ == "__main__":
    main()
