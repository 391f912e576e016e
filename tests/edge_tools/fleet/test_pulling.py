from types import SimpleNamespace

import numpy as np

from edge.fleet.commands import PROTOCOL, Fetch, Reply, State
from edge.formats.recording import Recording
from edge.vision.observation import Observation
from edge_tools.fleet import pulling
from edge_tools.fleet.pulling import pull
from edge_tools.fleet.roster import Target

DATA = Recording("minute", [Observation(0, 0.5)], np.zeros((8, 8, 3), np.uint8)).to_bytes()


class Camera:
    target = Target("gate", "yard")

    def __init__(self, connection, numbers):
        self.connection, self.sizes = (
            connection,
            {f"{n:04}.observations": len(DATA) for n in numbers},
        )

    def ask(self, request):
        if isinstance(request, Fetch):
            return Reply("", files=dict.fromkeys(request.names, len(DATA))), DATA * len(
                request.names
            )
        return Reply("", files=self.sizes), b""


def test_a_bounded_folder_follows_the_devices_sample_and_keeps_marked_alerts(site, tmp_path):
    (folder := tmp_path / "pulled").mkdir()
    (example := folder / "alert-a1.observations").write_bytes(DATA)
    with site.connect() as connection:

        def pulled(numbers):
            got = pull(Camera(connection, numbers), folder, State(protocol=PROTOCOL), most=20)
            return got.recordings, sorted(int(path.stem) for path in folder.glob("0*"))

        _, first = pulled(range(200))
        new, second = pulled(range(50, 250))
    assert len(first) == len(second) == 20 and first[0] < 50 and first[-1] > 150
    assert second[0] >= 50 and second[-1] >= 200 and new < 10 and example.exists()


def test_a_damaged_example_does_not_stop_the_pull_and_is_fetched_again(tmp_path, monkeypatch):
    files = {"a1.observations": DATA, "a2.observations": DATA[:50]}

    def ask(request):
        sent = files if request.shelf == "lessons" else {}
        names = request.names if isinstance(request, Fetch) else sent
        sizes = {name: len(sent[name]) for name in names}
        return Reply("", files=sizes), b"".join(map(sent.get, names))

    monkeypatch.setattr(pulling, "_reviews", lambda _: dict.fromkeys(files, "real"))
    camera = SimpleNamespace(target=Camera.target, ask=ask)
    held = tmp_path / "alert-a1.observations"
    for _ in range(2):
        got = pull(camera, tmp_path, State(protocol=PROTOCOL))
        assert (got.real, got.missing) == (1, 1) and Recording.load(held).verdict == "rare"
        held.write_bytes(DATA[:50])
