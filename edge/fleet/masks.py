"""A copy of a camera's pushed masks, for when its ledger is unreadable or it is renamed."""

import hashlib
import logging
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import msgspec

from edge.config.detect import Ignore
from edge.core.files import write_state

log = logging.getLogger(__name__)

FILE = "masks.json"  # there only while the camera has masks that its configuration lacks
WHOLE_PICTURE = Ignore(((0.0, 0.0), (1.0, 0.0), (1.0, 1.0), (0.0, 1.0)), blank=True)


class _Stored(msgspec.Struct, frozen=True):
    source: str  # a digest, since a source may hold a password
    masks: tuple[Ignore, ...]
    version: int = 1  # later versions may only add fields: every edgewatch must find the masks


class MaskBackup:
    def __init__(self, folder: Path, source: str) -> None:
        self._path, self._source = folder / FILE, digest(source)

    def read(self) -> tuple[Ignore, ...]:
        """If the file is damaged, there were masks and nobody knows where: all is masked."""
        stored = _read(self._path)
        return stored.masks if stored else ()

    def write(self, masks: tuple[Ignore, ...]) -> None:
        stored = _Stored(self._source, masks) if masks else None
        if stored == _read(self._path):
            return
        if stored:
            write_state(self._path, msgspec.json.encode(stored))
        else:
            self._path.unlink()


class Inheritance:
    """Which masks pass from one camera's name to another's, given each camera's source now.

    Masks follow their source. If that is gone as well, they go to the cameras that are new.
    """

    def __init__(self, folder: Path, sources: Mapping[str, str]) -> None:
        self.masks: dict[str, tuple[Ignore, ...]] = dict.fromkeys(sources, ())
        self._passed_on: dict[Path, list[str]] = {}
        digests = {name: digest(source) for name, source in sources.items()}
        known = {path.name for path in folder.glob("*")}
        for path in sorted(folder.glob(f"*/{FILE}")):
            owner, stored = path.parent.name, _read(path)
            if not stored or digests.get(owner) == stored.source:
                continue
            heirs = [name for name, own in digests.items() if own == stored.source]
            if owner not in sources:
                heirs = heirs or [name for name in sources if name not in known]
                self._passed_on |= {path: heirs} if heirs else {}
            for name in heirs:
                log.warning("%s takes over the masks that were pushed to %s", name, owner)
                self.masks[name] += stored.masks

    def finish(self) -> None:
        """Call once the heirs have stored their masks, so that these are passed on only once."""
        for path, heirs in self._passed_on.items():
            with suppress(OSError):
                if all((path.parents[1] / name / FILE).exists() for name in heirs):
                    path.unlink()


def _read(path: Path) -> _Stored | None:
    try:
        return msgspec.json.decode(path.read_bytes(), type=_Stored)
    except (OSError, ValueError, msgspec.DecodeError):
        return _Stored("", (WHOLE_PICTURE,)) if os.access(path, os.F_OK) else None


def digest(source: str) -> str:
    return hashlib.sha256(os.fsencode(source)).hexdigest()[:16]
