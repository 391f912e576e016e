"""What a device stored before a mask was set, in a real service and from a real broker."""

import io
import json
import shutil
import stat
import threading
from contextlib import closing, contextmanager
from pathlib import Path

import av
import cv2
import numpy as np
import pytest

from edge.config.detect import Ignore
from edge.config.loading import load_config
from edge.config.patch import zone_name
from edge.errors import UserError
from edge.fleet.commands import Fetch
from edge.fleet.masks import WHOLE_PICTURE
from edge.fleet.redaction import Redactor
from edge.formats.recording import Recording
from edge.mqtt.connection import Connection
from edge.mqtt.store import Store
from edge.service.loop import Service
from edge_tools.cli import main
from edge_tools.fleet.home import Home
from edge_tools.fleet.remote import Remote
from edge_tools.fleet.roster import Target
from tests.helpers.fleet import film, looped
from tests.helpers.peers import wait_for

RELEASED = Path(__file__).parents[2] / "released/a4e2181"
RIGHT = Ignore(((0.5, 0), (1, 0), (1, 1), (0.5, 1)), blank=True)
RIGHT_TOML = "ignore = [{polygon = [[0.5, 0], [1, 0], [1, 1], [0.5, 1]], blank = true}]"
ALERT = "da30f4a430d69893"


def is_masked(picture):
    """Black on the right, but not on the left."""
    width = picture.shape[1]
    return picture[:, width * 11 // 20 :].max() < 25 < picture[:, : width * 9 // 20].mean()


def decoded(jpeg):
    return cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)


def clip_is_masked(data):
    with av.open(io.BytesIO(data)) as clip:
        return all(is_masked(frame.to_ndarray(format="gray")) for frame in clip.decode(video=0))


def on_the_right(recordings):
    """How many objects, thumbnails and views show something there."""
    count = 0
    for recording in recordings:
        count += recording.view is not None and not is_masked(recording.view)
        for step in recording.observations:
            count += (step.parts["box"][:, [0, 2]].mean(axis=1) > 0.5).sum()
            count += step.views["thumbnail"][:, :, 21:].any()
    return count


def held(folder):
    return [Recording.load(path) for path in folder.rglob("*.observations")]


@pytest.fixture(scope="module")
def footage_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("redaction")
    return looped(folder / "clips", film(folder / "clip.mp4", 5), times=30)


class Box:
    """The box that the release left, with a second camera."""

    def __init__(self, folder, source, url):
        self.folder, self._source, self._url = shutil.copytree(RELEASED, folder), source, url
        self.state, self.home = folder / "box/state", Home(folder / "home")

    @contextmanager
    def running(self, listener, detect=""):
        keys = load_config(self.folder / "box/config.toml").fleet.keys
        (file := self.folder / "new.toml").write_text(f"""
            device = "gate"
            broker.url = "{self._url}"
            fleet.keys = ["{keys[0]}"]
            cameras.lane.source = "{self._source}"
            cameras.yard.source = "{self._source}"
            [cameras.yard.detect]
            {detect}""")
        service = Service(load_config(file), self.state)
        (loop := threading.Thread(target=service.run)).start()
        try:
            wait_for(lambda: listener.health() and len(listener.payloads("/state")) >= 2)
            with Connection(self.home.broker(self._url)) as connection:
                yield Remote(connection, self.home.key(), Target("gate", "yard"))
        finally:
            service.stop()
            loop.join()

    def edgewatch(self, *arguments):
        reach = "--home", self.home.folder, "--broker", self._url
        assert main([str(argument) for argument in (*arguments, *reach)]) == 0


@pytest.fixture
def box(tmp_path, footage_folder, mosquitto, monkeypatch):
    monkeypatch.setattr("edge.fleet.updates.TRIAL_SECONDS", 0.4)
    return Box(tmp_path / "stored", footage_folder, mosquitto.url)


def test_nothing_under_a_new_mask_is_sent_while_the_files_wait_their_turn(
    box, listener, monkeypatch
):
    monkeypatch.setattr(Redactor, "_step", lambda self: None)
    paths = sorted(box.state.rglob("*.observations"))
    assert on_the_right(held(box.state)) > 10
    with box.running(listener, RIGHT_TOML) as remote:
        sent = [remote.ask(Fetch(path.parent.name, (path.name,)))[1] for path in paths]
        assert clip_is_masked(remote.clip(ALERT))
        assert is_masked(
            decoded(wait_for(lambda: max(listener.payloads("yard/snapshot"), default=b"")))
        )
    recordings = [Recording.from_bytes(data, "sent") for data in sent if data]
    assert recordings and not on_the_right(recordings)


def test_nothing_under_a_pushed_mask_is_kept_on_the_box_or_by_pull(box, listener, tmp_path):
    (tmp_path / "mask.toml").write_text(f"[detect]\n{RIGHT_TOML}")
    pulled, record = tmp_path / "pulled", box.state / "cameras/yard/redacted.json"
    with box.running(listener):
        box.edgewatch("pull", "gate", "-o", pulled)
        assert sorted(path.name for path in pulled.iterdir()) == ["gate-lane", "gate-yard"]
        assert on_the_right(held(pulled / "gate-yard"))
        box.edgewatch("push", "gate/yard", "--config", tmp_path / "mask.toml")
        wait_for(
            lambda: record.exists() and zone_name(RIGHT) in json.loads(record.read_text())["masks"],
            "the files to be rewritten",
        )
        box.edgewatch("pull", "gate", "-o", pulled)
    for folder in (box.state / "cameras/yard", pulled / "gate-yard"):
        assert held(folder) and not on_the_right(held(folder))
    assert on_the_right(held(pulled / "gate-lane"))
    clips = list(box.state.glob("clips/*"))
    assert len(clips) == 2 and all(clip_is_masked(clip.read_bytes()) for clip in clips)
    with closing(Store(box.state / "outbox.sqlite")) as outbox:
        pictures = [item.payload for item in outbox.everything() if item.kind == "snapshot"]
    assert len(pictures) == 2 and all(is_masked(decoded(picture)) for picture in pictures)


def test_another_cameras_mask_spares_these_clips(box, listener, tmp_path):
    (tmp_path / "mask.toml").write_text(f"[detect]\n{RIGHT_TOML}")
    with box.running(listener) as remote:
        box.edgewatch("push", "gate/lane", "--config", tmp_path / "mask.toml")
        wait_for((box.state / "cameras/lane/redacted.json").exists)
        assert not clip_is_masked(remote.clip(ALERT))


def test_damaged_masks_withhold_what_is_stored_but_do_not_destroy_it(box, listener):
    before = {path: path.read_bytes() for path in box.state.rglob("*.observations")}
    for name in ("ledger.json", "masks.json"):
        (box.state / "cameras/yard" / name).write_text("{")
    with box.running(listener) as remote:
        with pytest.raises(UserError, match="withheld"):
            remote.clip(ALERT)
        wait_for(lambda: zone_name(WHOLE_PICTURE) in str(listener.health()["problems"]))
    assert before == {path: path.read_bytes() for path in before}


@pytest.mark.parametrize("upgraded", [True, False])
def test_state_and_pulled_files_are_private_and_deleted_ones_stay_deleted(
    box, listener, tmp_path, upgraded
):
    if not upgraded:
        shutil.rmtree(box.state)
        box.state.mkdir()
    (others := box.state / "notes.txt").touch()
    for path in (box.state, *box.state.rglob("*")):
        path.chmod(0o755)
    pulled = tmp_path / "pulled"

    def pull():
        box.edgewatch("pull", "gate/yard", "-o", pulled)
        return set(pulled.glob("*.observations"))

    with box.running(listener):
        first = wait_for(pull)
        for path in first:
            path.unlink()
        later = wait_for(pull)
        assert not later & first
        wait_for(lambda: max(pull()) > max(first))  # names from one second are in no order
        next(pulled.glob(".pulled-*")).unlink()  # as in a folder that the release made
        assert not pull() & first
        files = [*box.state.rglob("*"), *pulled.iterdir()]
        assert [path for path in files if stat.S_IMODE(path.stat().st_mode) & 0o077] == [others]
