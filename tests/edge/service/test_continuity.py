"""A camera's open alerts and its good view outlast whatever interrupts the service."""

import subprocess
from contextlib import ExitStack

import pytest
from msgspec.structs import replace

from edge.config.loading import load_config
from edge.detectors import tamper
from edge.fleet.versions import Setup
from edge.service import watcher as watcher_module
from tests.helpers.devices import running, write_config
from tests.helpers.films import film
from tests.helpers.peers import program, wait_for


@pytest.fixture(autouse=True)
def hurried(monkeypatch):
    monkeypatch.setattr(tamper, "TAMPER_SECONDS", 0.5)
    monkeypatch.setattr(watcher_module, "PAUSE_SECONDS", 0.1)


def black_film(path):
    source = ["-f", "lavfi", "-i", "color=0x101010:s=320x180:r=10:d=5", "-g", "3", "-bf", "0"]
    subprocess.run([program("ffmpeg"), "-v", "error", *source, path], check=True)
    return path


def watch_on(service, seconds=0.5):
    watcher = service.watchers["gate"]
    until = wait_for(lambda: watcher.frame).time + seconds
    wait_for(lambda: watcher.frame.time > until and watcher.status[0] == "ok")
    return watcher


@pytest.mark.logs_errors
def test_a_cover_stays_reported(tmp_path, mosquitto, listener, rtsp_server):
    config = write_config(tmp_path, mosquitto, f'cameras.gate.source = "{rtsp_server.url()}"\n')
    detect = load_config(config).cameras["gate"].detect
    yard, black = film(tmp_path / "yard.mp4", 3), black_film(tmp_path / "black.mp4")
    with ExitStack() as cameras:
        with running(config, reload=True) as service:
            with rtsp_server.camera(yard):
                watcher = watch_on(service)
            cameras.enter_context(rtsp_server.camera(black))  # covered while it was away
            (alert,) = wait_for(listener.alerts)
            service.call_soon(lambda: watcher.swap(Setup(None, replace(detect, sensitivity=2))))
            wait_for(lambda: watcher.pipeline.settings.sensitivity == 2)
            watch_on(service)

            def fail_once(*_):
                del watcher.pipeline.process
                raise ZeroDivisionError

            watcher.pipeline.process = fail_once
            wait_for(lambda: "process" not in vars(watcher.pipeline))
            watch_on(service)
        with running(config, service) as successor:
            assert watch_on(successor, 3.5).pipeline.tamper.tampered
            assert listener.alerts() == [alert]
        (end,) = wait_for(lambda: listener.alerts("end"))
        assert (end["kind"], end["id"]) == ("camera_tamper", alert["id"])
        with running(config):  # a restart of the whole service
            wait_for(lambda: len(listener.alerts("new")) == 2)


def test_a_camera_that_has_only_ever_been_blank_says_so(tmp_path, mosquitto, listener):
    source = black_film(tmp_path / "black.mp4")
    with running(write_config(tmp_path, mosquitto, f'cameras.gate.source = "{source}"\n')):
        wait_for(lambda: "the picture is blank" in str(listener.health().get("problems")))
    assert listener.alerts() == []
