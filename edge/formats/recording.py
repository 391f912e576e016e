"""Observations kept for training: what a camera saw, without the video."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Literal

import cv2
import msgspec
import numpy as np

from edge.core.boxes import Box
from edge.core.kinds import Kind
from edge.formats.archive import Format
from edge.vision.masks import NO_MASKS, Masks
from edge.vision.observation import PART, TRACK, Observation

FORMAT = Format("recording", version=2, max_bytes=64 << 20)
SUFFIX = ".observations"
SECONDS = 60.0  # the length into which a stream is cut
VIEW_WIDTH = 640  # pixels at most
MAX_STEPS = 100_000
TABLES = tuple(field.name for field in fields(Observation) if field.type is np.ndarray)
STORED_NAMES = {"parts": "objects", "static_regions": "stills"}  # tables' names in the file
_PART_1 = np.dtype(PART.descr[:-1])  # as format 1 stored them

# "missed" is a stretch with an event somewhere in it. No fitter learns from it.
Verdict = Literal["ordinary", "rare", "missed"]


class _Header(msgspec.Struct):
    name: str
    verdict: Verdict | None
    box: Box | None
    kind: Kind | None


@dataclass(eq=False)
class Recording:
    """An unbroken stretch of one stream. With a verdict it is an example, and `box` its object."""

    name: str
    observations: list[Observation]
    view: np.ndarray | None = None  # a frame in colour (BGR)
    verdict: Verdict | None = None
    box: Box | None = None
    kind: Kind | None = None  # of the alert or label, where it has one
    file: str | None = None  # the name of the file that it was loaded from; not stored

    @property
    def source(self) -> str:
        """The file that the user knows it by."""
        return self.file or self.name

    @property
    def seconds(self) -> float:
        return self.observations[-1].time - self.observations[0].time if self.observations else 0.0

    def to_bytes(self) -> bytes:
        steps = self.observations
        arrays = {"steps": np.array([(step.time, step.aspect) for step in steps]).reshape(-1, 2)}
        for table in TABLES:
            stored = STORED_NAMES.get(table, table)
            parts = [getattr(step, table) for step in steps]
            if any(len(part) for part in parts):
                arrays[f"{stored}/columns"] = parts[0][:0]
                arrays[f"{stored}/counts"] = np.array([len(part) for part in parts], np.uint16)
                rows = b"".join(part.tobytes() for part in parts)
                # Byte by byte down the rows, since like bytes side by side compress far better.
                planes = np.frombuffer(rows, np.uint8).reshape(-1, parts[0].itemsize).T
                arrays[f"{stored}/planes"] = np.ascontiguousarray(planes)
        if self.view is not None:
            arrays["view"] = cv2.imencode(".jpg", self.view, [cv2.IMWRITE_JPEG_QUALITY, 80])[1]
        return FORMAT.pack(_Header(self.name, self.verdict, self.box, self.kind), arrays)

    @classmethod
    def load(cls, path: Path) -> "Recording":
        return replace(cls.from_bytes(FORMAT.read(path), str(path)), file=path.name)

    @classmethod
    def from_bytes(cls, data: bytes, name: str) -> "Recording":
        header, arrays = FORMAT.unpack(data, name, _Header)
        try:
            view = cv2.imdecode(arrays["view"], cv2.IMREAD_COLOR) if "view" in arrays else None
            steps = _observations(arrays)
            return cls(header.name, steps, view, header.verdict, header.box, header.kind)
        except (KeyError, TypeError, ValueError, cv2.error) as error:
            raise FORMAT.damaged(name, error) from None


def without_masked(recording: Recording, masks: Masks) -> Recording:
    """The recording without anything that lies under the masks, which may be newer than it.

    An example about an object under a mask comes back with no observations.
    """
    if not masks:
        return recording
    box = None if recording.kind == "camera_tamper" else recording.box
    if box and masks.hide(np.array([box]))[0]:
        return replace(recording, observations=[], view=None, box=None)
    return replace(
        recording,
        observations=[masks.strip(step) for step in recording.observations],
        view=None if recording.view is None else masks.black_out(recording.view),
    )


def _observations(arrays: dict[str, np.ndarray]) -> list[Observation]:
    if len(arrays["steps"]) > MAX_STEPS:
        raise ValueError(f"it has more than {MAX_STEPS} steps")
    steps = [Observation(time, aspect) for time, aspect in arrays["steps"].tolist()]
    for table in TABLES:
        stored = STORED_NAMES.get(table, table)
        if f"{stored}/planes" in arrays:
            planes = np.ascontiguousarray(arrays[f"{stored}/planes"].T)
            rows = planes.view(_columns(table, arrays[f"{stored}/columns"].dtype)).reshape(-1)
            parts = np.split(rows, np.cumsum(arrays[f"{stored}/counts"])[:-1])
            for step, part in zip(steps, parts, strict=True):
                setattr(step, table, part)
    if "objects/columns" in arrays and arrays["objects/columns"].dtype == _PART_1:
        for step in steps:
            _add_tracks(step)
    return steps


def _columns(table: str, stored: np.dtype) -> np.dtype:
    if stored != getattr(Observation(0, 0), table).dtype and (table, stored) != (
        "parts",
        _PART_1,
    ):
        raise ValueError(f"its {table} have other columns than format {FORMAT.version}")
    return stored


def _add_tracks(step: Observation) -> None:
    """Format 1 has no tracks, so each part stands for one, with no label."""
    old = step.parts
    step.parts, step.tracks = np.zeros(len(old), PART), np.zeros(len(old), TRACK)
    for table in (step.parts, step.tracks):
        for column in set(table.dtype.fields or ()) & set(_PART_1.fields or ()):
            table[column] = old[column]
    step.parts["track"] = old["id"]


class Recorder:
    """Cuts a stream's observations into recordings."""

    def __init__(self, name: str, masks: Masks = NO_MASKS) -> None:
        self._open, self._masks = Recording(name, []), masks

    def add(
        self, observation: Observation, colour: Callable[[], np.ndarray] | None = None
    ) -> Recording | None:
        """Keep one more, and give the recording that this ends, if any.

        `colour` is asked for the frame when a recording has no view yet.
        """
        steps = self._open.observations
        full = steps and not 0 <= observation.time - steps[0].time < SECONDS
        ended = self.finish() if full else None
        self._open.observations.append(observation)
        if colour and self._open.view is None:
            self._open.view = _shrunk(self._masks.black_out(colour()), observation.aspect)
        return ended

    def finish(self) -> Recording | None:
        """The recording so far, if there is one. Call it at the stream's end and at each gap."""
        ended, self._open = self._open, Recording(self._open.name, [])
        return ended if ended.observations else None


def _shrunk(picture: np.ndarray, aspect: float) -> np.ndarray:
    """In the shape in which it was analysed, which the bundle's view takes from it."""
    width = min(VIEW_WIDTH, picture.shape[1])
    return cv2.resize(picture, (width, round(width * aspect)), interpolation=cv2.INTER_AREA)
