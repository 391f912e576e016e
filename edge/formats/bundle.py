"""The bundle: all that was learned about one camera's view, in one file."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import msgspec
import numpy as np

from edge.core.boxes import Box
from edge.core.files import write_atomically
from edge.errors import UserError
from edge.formats.archive import Format
from edge.formats.forecast import Forecast, Readiness

FORMAT = Format("bundle", version=1, max_bytes=32 << 20)
SUPPRESSIONS = "excuses"  # stored name of the grids that suppress marked false alarms

Arrays = Mapping[str, np.ndarray]  # what one detector learned


class Scale(msgspec.Struct, frozen=True):
    """Puts one detector's own scores on the scale that all share."""

    typical: float = 0.0  # what ordinary footage scores; becomes 0
    limit: float = 1.0  # what ordinary footage is not expected to reach; becomes 1

    def __post_init__(self) -> None:
        if not self.limit > self.typical:
            raise ValueError("a scale's limit must be above its typical score")

    def shared(self, own: float) -> float:
        return max((own - self.typical) / (self.limit - self.typical), 0.0)

    def own(self, shared: float) -> float:
        return self.typical + shared * (self.limit - self.typical)


class Moment(msgspec.Struct, frozen=True):
    """Something odd in the training footage."""

    clip: str
    time: float
    score: float
    box: Box
    reason: str


class Info(msgspec.Struct, frozen=True, kw_only=True):
    seconds: float = 0.0  # of training footage
    clips: int = 0
    notes: tuple[str, ...] = ()  # what training had to tell the user
    scales: dict[str, Scale] = {}  # for each calibrated detector
    oddest: tuple[Moment, ...] = ()
    forecast: Forecast | None = None  # these two are None in a bundle from before they existed
    readiness: Readiness | None = None


@dataclass(frozen=True, eq=False)
class Bundle:
    info: Info
    view: np.ndarray  # the scene in colour (BGR). Every stream is analysed in its shape
    arrays: dict[str, Arrays]  # by detector; one that training skipped is absent

    @cached_property
    def id(self) -> str:
        """A short name that differs whenever what was learned does."""
        info = msgspec.structs.asdict(self.info)
        del info["forecast"], info["readiness"]  # older devices skip them, and must get the same id
        digest = hashlib.sha256(msgspec.json.encode(info))
        for name, array in self._flat().items():
            digest.update(name.encode() + array.tobytes())
        return digest.hexdigest()[:12]

    @property
    def detectors(self) -> list[str]:
        """Those that learned something."""
        return [name for name in self.arrays if name != SUPPRESSIONS]

    def without_view(self) -> "Bundle":
        """For running, with the same id. Of its view only the shape is kept, which saves memory."""
        if "references" not in self.arrays.get("tamper", {}):
            return self  # it is of the first release, and a nudged camera is realigned by the view
        lean = replace(self, view=np.broadcast_to(np.uint8(0), self.view.shape))
        vars(lean)["id"] = self.id
        return lean

    @classmethod
    def load(cls, path: Path | str) -> "Bundle":
        return cls.from_bytes(FORMAT.read(Path(path)), str(path))

    @classmethod
    def from_bytes(cls, data: bytes, name: str) -> "Bundle":
        info, flat = FORMAT.unpack(data, name, Info)
        if "view" not in flat or flat["view"].ndim < 2 or not flat["view"].size:
            raise FORMAT.damaged(name, "it has no view")
        view = flat.pop("view")
        arrays: dict[str, dict[str, np.ndarray]] = {}
        for path, array in flat.items():
            detector, _, key = path.partition("/")
            arrays.setdefault(detector, {})[key] = array
        return cls(info, view, dict(arrays))

    def to_bytes(self) -> bytes:
        return FORMAT.pack(self.info, self._flat())

    def save(self, path: Path | str) -> None:
        """Replace the file in one step, so that a failure leaves the old one whole."""
        try:
            write_atomically(Path(path), self.to_bytes())
        except OSError as error:
            raise UserError(f"cannot write the bundle {path}: {error.strerror}") from None

    def _flat(self) -> dict[str, np.ndarray]:
        return {"view": self.view} | {
            f"{detector}/{key}": array
            for detector, arrays in self.arrays.items()
            for key, array in arrays.items()
        }
