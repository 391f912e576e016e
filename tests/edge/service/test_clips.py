import gc
import io
import math
import threading
from fractions import Fraction

import av
import cv2
import numpy as np
import psutil
import pytest

from edge.alerts.lookback import Picture
from edge.alerts.snapshot import jpeg
from edge.capture import preroll as buffering
from edge.capture.frame import Frame
from edge.capture.preroll import Coding, PreRoll
from edge.config.detect import Detect, Ignore
from edge.config.schema import Storage
from edge.mqtt.messages import snapshot_alert_id
from edge.service import clips as scheduling
from edge.service.clips import Clips, PendingClip
from tests.helpers.devices import message, running, write_config, writes_fail
from tests.helpers.films import RULE, film, pictures, watch
from tests.helpers.peers import PATIENCE, wait_for

OPEN = Detect()
PRIVATE = Detect(ignore=(Ignore(((0, 0), (0.5, 0), (0.5, 1), (0, 1)), blank=True),))


def stream(
    seconds, codec="h264", size=(320, 180), layout="yuv420p", key_frames=5, pixel=Fraction(1)
):
    """A camera's packets at 10 a second, each with the frames that it decodes to."""
    encoder = av.CodecContext.create({"h264": "libx264", "hevc": "libx265"}[codec], "w")
    encoder.width, encoder.height, encoder.pix_fmt = *size, layout
    encoder.time_base, encoder.sample_aspect_ratio = Fraction(1, 10), pixel
    quiet = {"x265-params": "log-level=none:open-gop=0"} if codec == "hevc" else {}
    encoder.options = {"preset": "veryfast", "g": str(key_frames), "bf": "1", **quiet}
    packets = []
    for number, picture in enumerate(pictures(seconds, size=size, crossing=(1, 6))):
        frame = av.VideoFrame.from_ndarray(picture, "bgr24").reformat(format=layout)
        frame.pts = number
        packets += encoder.encode(frame)
    decoder = av.CodecContext.create(codec, "r")
    decoder.thread_count = 1
    decoded = [(packet, decoder.decode(packet)) for packet in packets + encoder.encode(None)]
    decoded[-1][1].extend(decoder.decode(None))
    return [(packet, [Frame(one, one.pts / 10) for one in some]) for packet, some in decoded]


@pytest.fixture(scope="module")
def video():
    return stream(6)


def clip_of(video, name="a", *, codec="h264", at=40, seconds=0.5, camera="gate", **more):
    """The clip of an alert at packet number `at`."""
    preroll = PreRoll(seconds, Coding(codec, b"") if codec else None)
    for number, (packet, frames) in enumerate(video):
        if codec:
            preroll.add_packet(packet, packet.pts / 10)
        for frame in frames:
            preroll.add_picture(frame)
        if number == at:
            excerpt = preroll.excerpt()
    parts = {"settings": OPEN, "present": Picture.of(frame, OPEN), "earlier": []} | more
    return PendingClip(camera, message(name, raised=100.0), excerpt=excerpt, **parts)


def frames_of(clip, settings=OPEN, lead=0.5):
    return np.array(watch(io.BytesIO(clip.render(lead, settings))))


def assert_plays_on_phones(data, tag):
    with av.open(io.BytesIO(data)) as file:
        codec = file.streams.video[0].codec_context
        assert (codec.codec_tag, codec.pix_fmt) == (tag, "yuv420p")
        assert (codec.sample_aspect_ratio or 1) == 1
        assert codec.width % 2 == codec.height % 2 == 0
    assert data.index(b"moov") < data.index(b"mdat")


def assert_masked(frames):
    assert frames[:, :, :144].max() < 16
    assert frames[:, :, 176:].mean() > 80


@pytest.mark.parametrize(("codec", "tag"), [("h264", "avc1"), ("hevc", "hvc1")])
def test_a_clip_is_the_cameras_own_video_from_before_the_alert_to_its_last_frame(codec, tag):
    video = stream(4, codec)
    data = clip_of(video, codec=codec, at=30).render(0.5, OPEN)
    clip, sent = watch(io.BytesIO(data)), [one.colour() for _, some in video for one in some]
    assert 29 <= len(clip) < 40
    assert np.array_equal(clip, sent[-len(clip) :])
    assert_plays_on_phones(data, tag)


@pytest.mark.parametrize(
    ("options", "shape"),
    [
        ({"layout": "yuv420p10le"}, (180, 320)),
        ({"layout": "yuv444p", "size": (201, 97)}, (96, 200)),
        ({"size": (160, 180), "pixel": Fraction(2)}, (180, 320)),
    ],
)
def test_video_that_phones_would_not_show_rightly_is_encoded_again(options, shape):
    present = Picture(0, jpeg(np.zeros((*shape, 3), np.uint8)))
    data = clip_of(stream(1, **options), at=5, present=present).render(0.5, OPEN)
    assert_plays_on_phones(data, "avc1")
    assert np.shape(watch(io.BytesIO(data))) == (10, *shape, 3)


def test_other_video_is_thinned_shrunk_and_encoded():
    clip = clip_of(stream(1, size=(1280, 720)), codec=None, at=9)
    assert frames_of(clip).shape == (5, 360, 640, 3)


def test_a_long_preroll_of_pictures_is_thinned_to_fit(video, monkeypatch):
    monkeypatch.setattr(buffering, "HIGH_BYTES", 10 * 320 * 180 * 3 // 2)
    entries = clip_of(video, codec=None, at=59, seconds=4).excerpt.entries
    assert len(entries) <= 11
    assert entries[-1].stamp - entries[0].stamp >= 4


@pytest.mark.parametrize("at", range(30, 80, 7))
def test_key_frames_too_far_apart_for_the_buffer_still_give_a_whole_clip(monkeypatch, at):
    """8 Mbit/s with a key frame every 20 s, at a tenth of the time and of the memory."""
    small = Frame(av.VideoFrame.from_ndarray(np.zeros((16, 16, 3), np.uint8), "bgr24"), 0)
    monkeypatch.setattr(buffering, "MAX_BYTES", 1600_000)
    monkeypatch.setattr(buffering, "HIGH_BYTES", 1200_000)
    preroll, packet = PreRoll(0.5, Coding("h264", b"")), av.Packet(bytes(100_000))
    for number in range(at + 6):
        packet.is_keyframe, small.time = number % 20 == 0, number / 10
        preroll.add_packet(packet, number / 10)
        preroll.add_picture(small)
        assert preroll.held_bytes < 1650_000
        if number == at:
            excerpt = preroll.excerpt()
    stamps = [entry.stamp for entry in excerpt.entries]
    assert excerpt.entries[0].key
    assert stamps[0] <= at / 10 - 0.5
    assert stamps[-1] >= at / 10 + 0.3
    assert np.diff(stamps).max() < 0.25


def test_no_pictures_are_kept_while_the_packets_are_enough(video):
    preroll = PreRoll(30, Coding("h264", b""))
    preroll.add_picture(video[-1][1][0])  # the reader decodes a packet before it keeps it
    for packet, frames in video:
        preroll.add_packet(packet, packet.pts / 10)
        for frame in frames:
            preroll.add_picture(frame)
    assert preroll.held_bytes == sum(packet.size for packet, _ in video)


def test_an_alert_just_before_a_reconnection_keeps_its_own_frame(video):
    clip = clip_of(video)
    clip.excerpt = PreRoll(5, Coding("h264", b"")).excerpt()
    (frame,) = frames_of(clip)
    assert cv2.absdiff(frame, clip.present.colour()).mean() < 10


def test_the_clip_of_a_left_object_begins_with_the_earlier_pictures(video):
    white = jpeg(np.full((180, 320, 3), 255, np.uint8))
    clip = clip_of(video, earlier=[Picture(time, white) for time in (20, 21, 22, 99.5)])
    frames = frames_of(clip, PRIVATE)
    assert [frame[100:, 200:].mean() > 240 for frame in frames[:5]] == [True] * 3 + [False] * 2
    assert len(frames) > 35
    assert frames[:3, 100:, :144].max() < 16


@pytest.mark.parametrize(("then", "now"), [(PRIVATE, OPEN), (OPEN, PRIVATE)])
def test_a_mask_of_the_alerts_time_or_of_the_writing_covers_every_frame(video, then, now):
    frames = frames_of(clip_of(video, settings=then), now)
    assert len(frames) >= 35
    assert_masked(frames)


def written(folder, pending, masks=lambda _: OPEN, megabytes=100.0):
    clips = Clips(folder, Storage(clips_mb=megabytes, clip_seconds=1), masks)
    for clip in pending:
        clips.add(clip)
    clips.cut(math.inf)
    clips.worker.ask(lambda: None).result(PATIENCE)
    return clips


def test_a_stored_clip_is_rewritten_with_a_mask_that_came_later(video, tmp_path):
    masks = {"gate": OPEN}
    clips = written(tmp_path, [clip_of(video)], masks.get)
    original, masks["gate"] = clips.path("a"), PRIVATE
    assert [clips.path("a")] == list(original.parent.glob("*.mp4")) == [original]
    assert_masked(np.array(watch(original)))


def test_a_released_clip_names_no_camera_and_so_gets_every_cameras_masks(tmp_path):
    path = film(tmp_path / "0000000007-old.mp4", 1)
    assert written(tmp_path, []).path("old") == path
    assert_masked(np.array(watch(written(tmp_path, [], {None: PRIVATE}.get).path("old"))))


def test_fifty_alerts_at_once_on_twenty_cameras_all_get_clips(video, tmp_path):
    pending = [clip_of(video, str(number), camera=f"c{number % 20}") for number in range(50)]
    clips = written(tmp_path, pending)
    assert all(clips.path(str(number)) for number in range(50))
    assert (clips.lost, clips.problem) == ({}, None)


def test_a_hung_disk_costs_bounded_memory_and_every_loss_is_counted(video, tmp_path, monkeypatch):
    size = sum(entry.size for entry in clip_of(video).excerpt.entries)
    monkeypatch.setattr(scheduling, "MAX_WAITING_BYTES", 2.5 * size)
    clips, disk = written(tmp_path, []), threading.Event()
    clips.worker.submit(disk.wait)
    for name in "abcde":
        clips.add(clip_of(video, name))
    clips.add(clip_of(video, "f", camera="yard"))
    assert clips.lost == {"gate": 2}
    assert "faster than clips can be written" in clips.problem
    clips.close(0)
    disk.set()
    assert clips.lost == {"gate": 5, "yard": 1}


@pytest.mark.parametrize("settings", [OPEN, PRIVATE], ids=["copied", "encoded"])
def test_memory_stays_flat_with_no_cycle_collection(video, settings):
    clip, process = clip_of(video[:5], at=2), psutil.Process()
    gc.disable()
    try:
        used = []
        for _ in range(2):
            for _ in range(20):
                clip.render(1, settings)
            used.append(process.memory_info().rss)
    finally:
        gc.enable()
    assert used[1] - used[0] < 8e6


def test_the_oldest_clips_make_room_within_the_budget(video, tmp_path):
    megabytes = 2.5 * len(clip_of(video).render(1, OPEN)) / 1e6
    clips = written(tmp_path, [clip_of(video, name) for name in "dcba"], megabytes=megabytes)
    assert [name for name in "dcba" if clips.path(name)] == ["b", "a"]
    assert clips.path("*") is None


def test_a_failing_disk_leaves_no_piece_of_a_clip(video, tmp_path):
    pending = clip_of(video)
    with writes_fail():
        clips = written(tmp_path, [pending])
    assert not list(tmp_path.iterdir())
    assert clips.lost == {"gate": 1}


@pytest.fixture
def crossing(tmp_path):
    video = film(tmp_path / "crossing.mp4", 2, crossing=(0.3, 2))
    return f'cameras.gate.source = "{video}"\nstorage.clip_seconds = 1\n'


def test_health_counts_a_lost_clip_and_gives_the_reason(tmp_path, mosquitto, listener, crossing):
    with running(write_config(tmp_path, mosquitto, f"{crossing}storage.clips_mb = 0.001\n{RULE}")):
        wait_for(lambda: "more than the folder's budget" in str(listener.health().get("problems")))
    assert listener.health()["cameras"]["gate"]["lost_clips"] == 1


def test_a_mask_that_comes_after_the_alert_covers_its_snapshot_and_clip(
    tmp_path, mosquitto, listener, crossing
):
    disk = threading.Event()
    with running(write_config(tmp_path, mosquitto, crossing + RULE)) as service:
        for worker in (service.delivery.worker, service.clips.worker):
            worker.submit(lambda: disk.wait(PATIENCE))
        wait_for(lambda: service.watchers["gate"].pipeline.current())
        wait_for(lambda: service.clips.worker.waiting)
        service.watchers["gate"].pipeline.settings = PRIVATE
        disk.set()
        (shown,) = wait_for(lambda: listener.payloads("/snapshot"))
    picture = cv2.imdecode(np.frombuffer(shown, np.uint8), cv2.IMREAD_COLOR)
    assert picture[300:, :300].max() < 16
    assert snapshot_alert_id(shown) == listener.alerts()[0]["id"]
    (clip,) = (tmp_path / "state/clips").iterdir()
    assert_masked(np.array(watch(clip)))
