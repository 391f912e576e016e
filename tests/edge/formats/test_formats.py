"""Bundles and recordings, and the container that they share."""

import dataclasses
import io
import os
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge.errors import UserError
from edge.formats.bundle import FORMAT, Bundle, Info
from edge.formats.recording import TABLES, Recording
from edge.pipeline import Pipeline
from tests.helpers.tiles import traffic_bundle, traffic_recordings

SMALL = Bundle(Info(seconds=3.0), np.zeros((4, 4, 3), np.uint8), {"a": {"b": np.arange(50)}})


def test_a_running_bundle_keeps_its_view_only_if_it_is_realigned_by_it():
    old = Bundle(Info(), np.full((4, 6, 3), 9, np.uint8), {})
    new = Bundle(Info(), old.view, {"tamper": {"references": np.ones((1, 2, 2))}})
    lean = new.without_view().without_view()
    assert (lean.id, lean.view.shape, lean.view.strides) == (new.id, (4, 6, 3), (0, 0, 0))
    assert old.without_view().view is old.view


def test_a_bundle_comes_back_whole(tmp_path):
    traffic_bundle().save(tmp_path / "a.bundle")
    loaded = Bundle.load(tmp_path / "a.bundle")
    assert (loaded.id, loaded.info) == (traffic_bundle().id, traffic_bundle().info)
    assert loaded.id != SMALL.id


def test_a_recording_comes_back_whole():
    kept = dataclasses.replace(traffic_recordings()[0], verdict="rare", box=(0, 0, 0.5, 0.5))
    loaded = Recording.from_bytes(kept.to_bytes(), "a")
    assert (loaded.name, loaded.verdict, loaded.box) == (kept.name, kept.verdict, kept.box)
    assert loaded.view.shape == kept.view.shape
    for before, after in zip(kept.observations, loaded.observations, strict=True):
        assert (before.time, before.aspect) == (after.time, after.aspect)
        assert all(np.array_equal(getattr(before, t), getattr(after, t)) for t in TABLES)


@settings(derandomize=True, deadline=None, max_examples=400)
@given(st.integers(0, len(SMALL.to_bytes()) - 1), st.integers(1, 255), st.booleans())
def test_a_damaged_bundle_is_refused_by_name_or_is_unharmed(place, flip, cut):
    data = bytearray(SMALL.to_bytes())
    data[place] ^= flip
    try:
        assert Bundle.from_bytes(bytes(data[:place] if cut else data), "gate").id == SMALL.id
    except UserError as error:
        assert str(error).startswith("gate is ")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "is not an edgewatch bundle"),
        (Recording("a", []).to_bytes(), "is not an edgewatch bundle"),
        (dataclasses.replace(FORMAT, version=99).pack({"seconds": "?"}, {}), "is a newer bundle"),
        (FORMAT.pack(Info(), {"view": np.zeros(FORMAT.max_bytes, np.uint8)}), "is too large"),
    ],
    ids=["empty", "foreign", "newer", "huge"],
)
def test_other_files_are_refused_with_the_cause(data, cause):
    with pytest.raises(UserError, match=f"^gate {cause}"):
        Bundle.from_bytes(data, "gate")


def test_a_pickle_is_never_loaded():
    packed = io.BytesIO(SMALL.to_bytes())
    with zipfile.ZipFile(packed, "a") as archive, archive.open("a/c.npy", "w") as member:
        np.save(member, np.array([{}], object))
    with pytest.raises(UserError, match="damaged"):
        Bundle.from_bytes(packed.getvalue(), "gate")


@pytest.mark.parametrize("key", ["usual", "table", "rarity", "network"])
def test_arrays_that_a_kernel_would_read_beyond_are_refused(key):
    movement = dict(traffic_bundle().arrays["movement"])
    movement[key] = movement[key][:5]
    with pytest.raises(UserError, match="damaged"):
        Pipeline(dataclasses.replace(traffic_bundle(), arrays={"movement": movement}))


def test_a_failed_write_leaves_the_old_bundle(tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    SMALL.save(tmp_path / "a.bundle")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(UserError, match="No space left"):
        traffic_bundle().save(tmp_path / "a.bundle")
    assert [path.name for path in tmp_path.iterdir()] == ["a.bundle"]
    assert Bundle.load(tmp_path / "a.bundle").id == SMALL.id
