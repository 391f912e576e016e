from fractions import Fraction

import av
import numpy as np
import pytest

from edge.capture.footage import find_clips
from edge.capture.frame import Frame
from tests.helpers.cameras import WebCamera, first_frames
from tests.helpers.films import pictures


@pytest.fixture
def squeezed(tmp_path):
    """A 320x180 view, stored in pixels twice as wide as high."""
    with av.open(tmp_path / "a.flv", "w") as output:
        stream = output.add_stream("libx264", rate=10, options={"preset": "ultrafast"})
        stream.codec_context.width, stream.codec_context.height = 160, 180
        stream.codec_context.sample_aspect_ratio = Fraction(2)
        for picture in pictures(0.5, size=(160, 180)):
            output.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "bgr24")))
        output.mux(stream.encode(None))
    return tmp_path / "a.flv"


def test_colour_has_square_pixels_from_a_file_and_from_a_camera(squeezed):
    (clip,) = find_clips([squeezed])
    with WebCamera() as camera:
        camera.pages["/flv"] = 200, {}, squeezed.read_bytes()
        frames = [*first_frames(camera.at("/flv"), 1), clip.frame_at(0.2), *clip.frames()]
    assert {(frame.gray.shape, frame.colour().shape) for frame in frames} == {
        ((180, 160), (180, 320, 3))
    }
    assert frames[0].reduced(90).colour().shape == (90, 160, 3)


def test_a_frame_is_scaled_once_however_many_alerts_ask():
    frame = Frame(av.VideoFrame(1920, 1080), 0.0)
    first, larger, again = (frame.reduced(side).gray for side in (640, 1280, 640))
    assert (first.shape, larger.shape) == ((360, 640), (720, 1280))
    assert np.shares_memory(first, again)
    assert frame.reduced(320).reduced(640).gray.shape == (180, 320)


def test_a_detached_frame_has_the_same_pixels_in_memory_of_its_own(squeezed):
    frames = find_clips([squeezed])[0].frames()
    frame = next(frames)  # the decoder still refers to it
    before, address = frame.colour(), frame.gray.ctypes.data
    frame.detach()
    assert frame.gray.ctypes.data != address and (frame.colour() == before).all()


def test_a_conversion_does_not_depend_on_the_one_before():
    planes = np.random.default_rng(0).integers(0, 256, (96, 64), np.uint8)
    for layout, rows in (("yuv420p", 96), ("yuvj420p", 96), ("yuv420p", 96), ("yuv420p", 48)):
        picture, alone = (av.VideoFrame.from_ndarray(planes[:rows], layout) for _ in range(2))
        assert (Frame(picture, 0.0).colour() == alone.to_ndarray(format="bgr24")).all()
