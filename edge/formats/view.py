"""What a box remembers of a camera's view, so that its masks are in place after a restart."""

from pathlib import Path

import msgspec
import numpy as np

from edge.formats.archive import Format
from edge.vision.alignment.pose import Pose
from edge.vision.alignment.registration import HEIGHT, WIDTH
from edge.vision.alignment.viewpoint import Viewpoint
from edge.vision.masks import Masks

FORMAT = Format("view", version=1, max_bytes=1 << 20)


class Header(msgspec.Struct, frozen=True):
    source: str  # a digest, by which a camera that is renamed finds its view
    number: int  # as `State.view`
    pose: Pose
    cover: Masks


def pack(header: Header, references: tuple[np.ndarray, ...]) -> bytes:
    stacked = np.array(references, np.int8).reshape(-1, HEIGHT, WIDTH)
    return FORMAT.pack(header, {"references": stacked})


def load(path: Path) -> tuple[Header, Viewpoint]:
    header, arrays = FORMAT.unpack(FORMAT.read(path), str(path), Header)
    stacked = arrays.get("references", np.empty(0))
    if stacked.shape[1:] != (HEIGHT, WIDTH):
        raise FORMAT.damaged(str(path), "its references have another shape")
    references = tuple(stacked.astype(np.int16))
    return header, Viewpoint(header.pose, header.pose, references, cover=header.cover)
