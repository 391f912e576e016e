"""A device's parts for tests: the service on a thread, made-up alerts, and a disk that is full."""

import resource
import threading
from contextlib import contextmanager

from edge.config.loading import load_config
from edge.core import clock
from edge.mqtt.messages import AlertMessage
from edge.service.loop import Service
from tests.helpers.peers import PATIENCE


def message(name, phase="new", camera="gate", **more):
    fields = {"kind": "wrong_way", "score": 2.0, "reason": "Going up.", "box": (0, 0, 0.5, 0.5)}
    times = {"start": 1.0, "raised": 2.0, "end": 5.0 if phase == "end" else None}
    origin = {"device": "pole", "camera": camera, "bundle": None, "epoch": "", "sequence": 0}
    return AlertMessage(id=name, phase=phase, time=clock.now(), **fields | times | origin | more)


def write_config(folder, broker, text, health_seconds=0.2):
    """A file for the device `pole`."""
    folder.mkdir(parents=True, exist_ok=True)
    head = f'device = "pole"\nhealth_seconds = {health_seconds}\nbroker.url = "{broker.url}"\n'
    (folder / "config.toml").write_text(head + text)
    return folder / "config.toml"


@contextmanager
def running(config_file, earlier=None, *, reload=False):
    """The service in this process, with its state beside the file. A reload or a stop ends it."""
    state = config_file.with_name("state")
    state.mkdir(exist_ok=True)
    service = Service(load_config(config_file), state, earlier)
    thread = threading.Thread(target=service.run)
    thread.start()
    try:
        yield service
    finally:
        service.stop(service.config if reload else None)
        thread.join(PATIENCE)


@contextmanager
def writes_fail():
    """The kernel refuses every write of this process to a file, as on a full disk."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
