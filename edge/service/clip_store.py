"""The folder of clips, and which privacy masks each clip was made with."""

from collections.abc import Callable
from pathlib import Path

import av
import msgspec
import numpy as np
from msgspec.structs import replace

from edge.alerts.snapshot import blank, mask_ids
from edge.capture.footage import find_clips
from edge.capture.preroll import PICTURE_SIDE
from edge.config.detect import Detect
from edge.core.folder import BoundedFolder
from edge.errors import UserError
from edge.service import mp4
from edge.vision.alignment.pose import HOME, Pose

RESERVE_BYTES = 64 << 20  # of the disk, left to the outbox and the system
DIGITS = 10  # of the serial number that begins a clip's name

MasksOf = Callable[[str | None], Detect]  # a camera's masks as of now; for None, every camera's
CameraOf = Callable[[str], str | None]  # of an alert's id, if that is known


class Origin(msgspec.Struct, frozen=True):
    """Stored as JSON in a clip's comment. Clips of the first release have none."""

    camera: str | None = None
    masks: set[int] = set()  # as `mask_ids` gives them
    poses: tuple[Pose, ...] = ()  # that the camera had meanwhile, if it had been nudged
    version: int = 1

    def comment(self) -> str:
        return msgspec.json.encode(self).decode()

    def blank(self, picture: np.ndarray, masks: Detect) -> np.ndarray:
        """Apply newer masks to a frame of the clip, wherever they may have been."""
        for pose in self.poses or [HOME]:
            blank(picture, masks, pose)
        return picture


class ClipStore:
    """For one thread. The oldest clips go first, by serial number, which no clock can upset."""

    def __init__(self, folder: Path, megabytes: float, masks: MasksOf, camera_of: CameraOf) -> None:
        pattern = f"{'[0-9]' * DIGITS}-*.mp4"
        self._folder = BoundedFolder(folder, pattern, megabytes * 1e6, RESERVE_BYTES, order=str)
        self._masks, self._camera_of = masks, camera_of

    def add(self, alert_id: str, video: bytes) -> Path:
        """Raises OSError if it cannot be kept."""
        number = int(next(reversed(self._folder.sizes), "0")[:DIGITS]) + 1
        name = f"{number:0{DIGITS}}-{alert_id}.mp4"
        self._folder.write(name, video)
        return self._folder.path / name

    def find(self, alert_id: str) -> Path | None:
        """A clip of the alert that hides all that is masked now. Any thread may ask."""
        for path, origin in self._copies(alert_id):
            if mask_ids(self._masks(origin.camera)) <= origin.masks:
                return path
        return None

    def remask(self, alert_id: str) -> Path | None:
        """Like `find`, but if a mask is newer than the clip, first rewrite it with that mask."""
        if (found := self.find(alert_id)) or not (copies := self._copies(alert_id)):
            return found
        path, origin = copies[0]
        masks = self._masks(origin.camera)
        pictures = (
            (frame.time, origin.blank(frame.reduced(PICTURE_SIDE).colour(), masks))
            for frame in find_clips([path])[0].frames()
        )
        comment = replace(origin, masks=origin.masks | mask_ids(masks)).comment()
        self._folder.replace(path.name, mp4.encoded(pictures, comment))
        return path

    def alerts(self) -> list[str]:
        return [name[DIGITS + 1 : -len(".mp4")] for name in list(self._folder.sizes)]

    def _copies(self, alert_id: str) -> list[tuple[Path, Origin]]:
        names = (name for name in list(self._folder.sizes) if name[DIGITS:] == f"-{alert_id}.mp4")
        paths = filter(Path.exists, map(self._folder.path.joinpath, names))
        return [(path, self._origin(path, alert_id)) for path in paths]

    def _origin(self, path: Path, alert_id: str) -> Origin:
        try:
            origin = msgspec.json.decode(mp4.comment_of(path) or "{}", type=Origin)
        except (av.FFmpegError, msgspec.DecodeError):
            raise UserError("its clip is damaged") from None
        return replace(origin, camera=origin.camera or self._camera_of(alert_id))
