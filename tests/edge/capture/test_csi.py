import os
import sys

import numpy as np
import psutil
import pytest

from edge.capture import csi, stream
from edge.capture.reader import MAX_WAITING
from edge.errors import UserError
from tests.helpers.cameras import first_frames, reading, state
from tests.helpers.peers import wait_for

CAMERAS = [("pi-csi:0", "rpicam-vid"), ("jetson-csi:0", "gst-launch-1.0")]
# Like the makers' programs: planar 4:2:0 with no header, a log where each puts it, and on SIGINT
# the frame in hand is written out before the camera is released.
STAND_IN = """#!{python} -S
import os, re, signal, sys, time
line, stopping = " ".join(sys.argv), []
signal.signal(signal.SIGINT, lambda *_: stopping.append(1))
width, height = (int(re.search(side + r"[ =](\\d+)", line)[1]) for side in ("width", "height"))
own = re.search(r"nvarguscamerasrc sensor-id=0 .*format=I420.* fdsink fd=(\\d+)$", line)
assert own or line.endswith("-o -") and "--codec yuv420" in line and "-t 0" in line
size = "Output Stream W = 3280 H = 2464" if own else "Selected sensor format: 1640x1232-SBGGR10"
print(size, file=sys.stdout if own else sys.stderr, flush=True)
with open(int(own[1]) if own else 1, "wb") as frames:
    for level in range(50, 50 + {count}):
        frames.write(bytes([level]) * (width * height) + b"\\x80" * (width * height // 2))
        frames.flush()
        if stopping:
            break
        time.sleep(0.02)
    {then}
    while not stopping:
        time.sleep(0.02)
open(sys.argv[0] + ".released", "w").write(line)
"""
CABLE = "[0:01:02.3] [45] \x1b[1;31mERROR \x1b[0mRPI pipeline_base.cpp:1367 Check the cable"


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    def install(name, count=200, then="pass"):
        (tmp_path / name).write_text(STAND_IN.format(python=sys.executable, count=count, then=then))
        (tmp_path / name).chmod(0o755)
        return tmp_path / f"{name}.released"

    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    return install


@pytest.mark.parametrize(("source", "program"), CAMERAS)
def test_frames_come_whole_in_the_sensors_shape_and_the_stop_is_clean(stand_in, source, program):
    released = stand_in(program)
    before = psutil.Process().children()
    frames = first_frames(source, 5, rotation=180)
    assert {frame.gray.shape for frame in frames} == {(360, 640)}
    assert frames[0].colour().shape == (360, 480, 3)
    assert all(np.ptp(frame.gray) == 0 for frame in frames)
    assert (np.diff([int(frame.gray[0, 0]) for frame in frames]) > 0).all()
    assert psutil.Process().children() == before
    wanted = {
        "rpicam-vid": ["--mode 1640:1232", "--roi 0,0,1,1", "--lens-position", "--rotation 180"],
        "gst-launch-1.0": [" -e ", "sensor-mode=0", "flip-method=rotate-180"],
    }
    assert not [option for option in wanted[program] if option not in released.read_text()]


def test_a_stop_does_not_wait_for_a_first_frame(stand_in, monkeypatch):
    monkeypatch.setattr(csi, "START_SECONDS", 600)
    released = stand_in("rpicam-vid", count=0, then="open(sys.argv[0] + '.up', 'w').close()")
    with reading("pi-csi:0"):
        wait_for(released.with_suffix(".up").exists)
    assert released.exists()


def test_frames_that_nobody_takes_are_dropped_oldest_first_and_counted(stand_in):
    stand_in("rpicam-vid", count=30)
    with reading("pi-csi:0") as reader:
        wait_for(lambda: reader.dropped == 30 - MAX_WAITING)
        levels = [frame.gray[0, 0] for _, frame in iter(reader.take, None)]
    assert levels == list(range(80 - MAX_WAITING, 80))


def test_a_program_that_stalls_is_quoted_and_started_again(stand_in, monkeypatch):
    monkeypatch.setattr(stream, "STALL_SECONDS", 0.3)
    stand_in("rpicam-vid", count=3, then=f"print({CABLE!r}, file=sys.stderr, flush=True)")
    with reading("pi-csi:0") as reader:
        state(reader, "stalled")
        wait_for(lambda: reader.status[1] == "rpicam-vid sends no picture: Check the cable")
        wait_for(lambda: reader.received > 3)


@pytest.mark.parametrize(
    ("source", "settings", "complaint"),
    [
        ("pi-csi:0", {}, "rpicam-vid ended: ERROR: no cameras available"),
        ("pi-csi:0", {"width": 700}, "multiple of 128"),
        ("pi-csi:front", {}, "as pi-csi:0"),
    ],
)
def test_a_camera_that_cannot_be_opened_says_why(stand_in, source, settings, complaint):
    stand_in("rpicam-vid", count=0, then="sys.exit('ERROR: no cameras available')")
    with pytest.raises(UserError, match=complaint):
        first_frames(source, **settings)
