from typing import NamedTuple

import pytest

from edge_tools.cli import main
from edge_tools.simulator.plaza import Plaza, write_video
from edge_tools.simulator.traffic import Event


class Ran(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def edgewatch(capfd):
    def run(*arguments):
        capfd.readouterr()
        return Ran(main(list(map(str, arguments))), *capfd.readouterr())

    return run


@pytest.fixture(scope="session")
def plaza_scene(tmp_path_factory):
    """A scene folder: ordinary traffic in three clips, and a wrong-way car from 3 s to 10 s."""
    folder = tmp_path_factory.mktemp("plaza")
    for part in ("normal", "test"):
        (folder / part).mkdir()
    for seed, seconds in enumerate((90, 40, 50)):
        write_video(folder / f"normal/{seed}.mp4", Plaza(seed).frames(seconds))
    wrong_way = Plaza(7, [Event("wrong_way", 2)])
    write_video(folder / "test/wrong-way.mp4", wrong_way.frames(15, fps=20), fps=20)
    write_video(folder / "test/calm.mp4", Plaza(8).frames(5))
    (folder / "labels.csv").write_text("clip,start,end,kind\nwrong-way.mp4,2.5,10,wrong_way\n")
    return folder


@pytest.fixture(scope="session")
def plaza_bundle_file(plaza_scene):
    path = plaza_scene / "plaza.bundle"
    assert main(["train", str(plaza_scene / "normal"), "-o", str(path)]) == 0
    return path
