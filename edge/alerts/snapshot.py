"""Pictures for people: an alert drawn on its frame, with private places blacked out."""

import re
import zlib
from collections.abc import Sequence

import cv2
import msgspec
import numpy as np

from edge.alerts.alert import Alert
from edge.config.detect import Detect
from edge.core.boxes import Point
from edge.core.jpeg import with_comment
from edge.vision.alignment.pose import HOME, Pose
from edge.vision.masks import Masks, blacken

MIN_WIDTH = 640  # pixels; smaller pictures are enlarged so that the caption can be read
MAX_WIDTH = 1280  # keeps a snapshot near 150 kB
QUALITY = 80
RED, YELLOW, WHITE, BLACK = (40, 40, 235), (0, 215, 255), (255, 255, 255), (0, 0, 0)  # BGR
FONT = cv2.FONT_HERSHEY_SIMPLEX
# A JPEG comment: how many pictures are stacked, the ids of their masks, and a moved camera's pose.
LAYOUT = re.compile(rb"\xff\xfe..edgewatch layout (\d)((?: \d+)*);(\{.*?\})?", re.DOTALL)


def snapshot(
    colour: np.ndarray,
    alert: Alert,
    settings: Detect,
    earlier: tuple[np.ndarray, float] | None = None,
    pose: Pose = HOME,
) -> bytes:
    """A JPEG of the frame (BGR, left unchanged) on which `alert` was raised, in this pose.

    `earlier` is a second picture to show below it, with its seconds before the alert.
    """
    height, width = colour.shape[:2]
    scale = np.clip(width, MIN_WIDTH, MAX_WIDTH) / width
    size = round(width * scale), max(round(height * scale), 1)
    picture = draw_alert(resized(blank(colour.copy(), settings, pose), size), alert)
    pictures = [picture]
    if earlier:
        before = resized(blank(earlier[0].copy(), settings, pose), size)
        pictures.append(draw_earlier(before, alert, earlier[1]))
    return _stacked(pictures, mask_ids(settings), pose)


def remasked(stored: bytes, settings: Detect) -> bytes | None:
    """The snapshot with the masks that were added since it was made; None if there are none."""
    layout = LAYOUT.search(stored)  # those of the first release have none
    count, applied = (int(layout[1]), set(map(int, layout[2].split()))) if layout else (1, set())
    if mask_ids(settings) <= applied or not (whole := decode_jpeg(stored)).ndim:
        return None
    pose = _stored_pose(layout[3]) if layout and layout[3] else HOME
    pictures = [blank(each, settings, pose) for each in np.vsplit(whole, count)]
    return _stacked(pictures, applied | mask_ids(settings), pose)


def _stored_pose(text: bytes) -> Pose:
    if not (pose := msgspec.json.decode(text, type=Pose)).error < 1:
        raise ValueError("no camera can have the pose that it states")
    return pose


def _stacked(pictures: list[np.ndarray], masks: set[int], pose: Pose) -> bytes:
    numbers = " ".join(map(str, [len(pictures), *sorted(masks)]))
    moved = b"" if pose == HOME else msgspec.json.encode(pose)
    return with_comment(jpeg(np.vstack(pictures)), f"edgewatch layout {numbers};".encode() + moved)


def resized(picture: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    method = cv2.INTER_AREA if size[0] < picture.shape[1] else cv2.INTER_LINEAR
    return cv2.resize(picture, size, interpolation=method)


def jpeg(picture: np.ndarray) -> bytes:
    return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, QUALITY])[1].tobytes()


def decode_jpeg(data: bytes) -> np.ndarray:
    """In BGR; with no dimensions if it is not a picture."""
    return np.asarray(cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR))


def mask_ids(settings: Detect) -> set[int]:
    """A checksum of each privacy mask, which a picture or a clip records to show that it has it."""
    return {zlib.crc32(np.array(each, "<f4").tobytes()) for each in Masks.of(settings).polygons}


def privacy_masks(*settings: Detect) -> Detect:
    """Settings that hold only the blanked zones of all of these."""
    zones = (zone for each in settings for zone in each.ignore if zone.blank)
    return Detect(ignore=tuple(dict.fromkeys(zones)))


def blank(picture: np.ndarray, settings: Detect, pose: Pose = HOME) -> np.ndarray:
    """Black out the privacy masks, in place, in a stored picture whose pose is known.

    A picture that comes straight from a camera must go through `Viewpoint.conceal`.
    """
    masks = Masks.of(settings).moved(pose)
    return blacken(picture, masks.pixels(picture.shape)) if masks else picture


def draw_alert(picture: np.ndarray, alert: Alert) -> np.ndarray:
    """Draw the alert's trail, box and caption, in place."""
    thickness = max(round(picture.shape[1] / 400), 1)
    if len(alert.trail) > 1:
        trail = pixels(alert.trail, picture)
        cv2.polylines(picture, [trail], False, BLACK, thickness + 2, cv2.LINE_AA)
        cv2.polylines(picture, [trail], False, YELLOW, thickness, cv2.LINE_AA)
        cv2.circle(picture, trail[-1].tolist(), 2 * thickness, YELLOW, cv2.FILLED, cv2.LINE_AA)
    corner, opposite = pixels([alert.box[:2], alert.box[2:]], picture).tolist()
    cv2.rectangle(picture, corner, opposite, RED, thickness)
    _draw_caption(picture, caption(alert), corner, RED)
    return picture


def caption(alert: Alert) -> str:
    """Its label, and its rule's title or name, or else its kind. The font has only ASCII."""
    names = (name for name in (alert.title, alert.rule) if name and name.isascii())
    text = ": ".join(filter(None, (alert.label, next(names, alert.kind).replace("_", " "))))
    return f"{text} x{alert.count}" if alert.count > 1 else text


def draw_earlier(picture: np.ndarray, alert: Alert, seconds: float) -> np.ndarray:
    """Mark, in place, a picture from `seconds` before the alert with that time and the box."""
    corner, opposite = pixels([alert.box[:2], alert.box[2:]], picture).tolist()
    cv2.rectangle(picture, corner, opposite, YELLOW, 1)
    _draw_caption(picture, f"{seconds:.0f} s earlier", (0, 0), BLACK)
    return picture


def _draw_caption(
    picture: np.ndarray, text: str, corner: Sequence[int], background: tuple[int, int, int]
) -> None:
    """Above and to the right of `corner`, or as near as fits in the picture."""
    width = picture.shape[1]
    size = max(width / 1200, 0.4)
    (length, height), below = cv2.getTextSize(text, FONT, size, 1)
    x, y = max(min(corner[0], width - length - 4), 0), max(corner[1], height + below + 2)
    cv2.rectangle(picture, (x, y - height - below - 2), (x + length + 4, y), background, cv2.FILLED)
    cv2.putText(picture, text, (x + 2, y - below), FONT, size, WHITE, 1, cv2.LINE_AA)


def pixels(points: Sequence[Point], picture: np.ndarray) -> np.ndarray:
    return np.rint(np.multiply(points, picture.shape[1::-1])).astype(np.int32)
