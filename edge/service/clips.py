"""A short video of each alert: gathered in memory, then written by a worker of its own."""

import logging
import math
import time
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import av

from edge.alerts.alert import Alert
from edge.alerts.lookback import INTERVAL, Picture
from edge.alerts.snapshot import blank, draw_earlier, mask_ids, privacy_masks, resized
from edge.capture.preroll import MAX_BYTES, SLACK_SECONDS, Excerpt
from edge.config.detect import Detect
from edge.config.schema import Storage
from edge.core.worker import Worker
from edge.service import mp4
from edge.service.clip_store import CameraOf, ClipStore, MasksOf, Origin
from edge.vision.alignment.aligner import Aligner
from edge.vision.alignment.pose import HOME
from edge.vision.masks import Masks

# An alert gets no clip while this much video, or this many clips, of its camera are unwritten.
MAX_WAITING_BYTES, MAX_WAITING_CLIPS = 3 * MAX_BYTES, 64
PROBLEM_SECONDS = 3600.0  # for which health gives the reason that a clip was lost

log = logging.getLogger(__name__)


@dataclass(eq=False)
class PendingClip:
    """What an alert's clip will be made from."""

    camera: str
    alert: Alert
    settings: Detect  # as they were at the alert
    excerpt: Excerpt
    present: Picture  # the alert's frame: it gives the shape, and stands in for an empty excerpt
    earlier: list[Picture]  # of the alert's start, if that was long ago
    aligner: Aligner = field(default_factory=Aligner)  # the camera's

    def __post_init__(self) -> None:
        self._viewpoint, self._view_number = self.aligner.viewpoint, self.aligner.view_number
        self._pose_before = self.aligner.mount.settled  # it lags, so it is the pre-roll's

    def render(self, lead: float, settings: Detect) -> bytes:
        """From at least `lead` seconds before the alert, masked as then and by `settings`."""
        masks = privacy_masks(self.settings, settings)
        poses = {self._pose_before, self.present.pose, self.aligner.mount.pose}
        comment = Origin(
            self.camera, mask_ids(masks), () if poses == {HOME} else (*poses,)
        ).comment()
        entries, coding = self.excerpt.entries, self.excerpt.coding
        if coding and not (masks.ignore or self.earlier) and mp4.playable(entries, coding):
            return mp4.copied(entries, coding, comment)
        return mp4.encoded(self._pictures(lead + SLACK_SECONDS, masks), comment)

    def _pictures(self, lead: float, masks: Detect) -> Iterator[mp4.Timed]:
        """The earlier pictures one after another, then a cut to the video around the alert."""
        present, frames = self.present.colour(), mp4.decoded(self.excerpt, lead)
        size = present.shape[1], present.shape[0]
        # By now the aligner may know a light that came after the alert, or have another view.
        latest = (
            self._viewpoint
            if self.aligner.view_number != self._view_number
            else self.aligner.viewpoint
        )
        pose, viewpoint, hidden = self.present.pose, latest.of_another_frame(), Masks.of(masks)
        video = ((at, viewpoint.conceal(resized(colour, size), hidden)) for at, colour in frames)
        start, first = next(video, None) or (0.0, blank(present, masks, pose))
        earlier = [one for one in self.earlier if one.time - self.alert.raised < start]
        for number, picture in enumerate(earlier, -len(earlier)):
            colour = blank(resized(picture.colour(pose), size), masks, pose)
            ago = self.alert.raised - picture.time
            yield start + number * INTERVAL, draw_earlier(colour, self.alert, ago)
        yield start, first
        yield from video


def _bytes_held(clips: list[PendingClip]) -> int:
    """Clips that overlap share their entries. Of those that begin alike, the longest has all."""
    by_length = sorted((clip.excerpt.entries for clip in clips), key=len)
    longest = {id(entries[0]): entries for entries in by_length if entries}
    return sum({id(one): one.size for entries in longest.values() for one in entries}.values())


class Clips:
    """The loop calls `add` at each alert and `cut` about once a second. Neither waits."""

    def __init__(
        self, folder: Path, storage: Storage, masks: MasksOf, camera_of: CameraOf = lambda _: None
    ) -> None:
        self.worker = Worker("clip writer", max_jobs=1 << 20)  # `add` bounds it for each camera
        self.seconds = storage.clip_seconds if storage.clips_mb else 0.0  # 0 keeps no clips
        self.lost: Counter[str] = Counter()  # alerts left without a clip, by camera
        self._store, self._masks = ClipStore(folder, storage.clips_mb, masks, camera_of), masks
        self._filming: deque[tuple[float, PendingClip]] = deque()  # each with its time to cut
        self._unwritten: set[PendingClip] = set()
        self._problem = -math.inf, ""  # until when it is shown, and the sentence

    @property
    def problem(self) -> str | None:
        until, sentence = self._problem
        return sentence if time.monotonic() < until else None

    def add(self, clip: PendingClip) -> None:
        waiting = [each for each in self._unwritten.copy() if each.camera == clip.camera]
        if len(waiting) >= MAX_WAITING_CLIPS or _bytes_held(waiting) > MAX_WAITING_BYTES:
            self._lose(clip, "alerts come faster than clips can be written")
        else:
            self._unwritten.add(clip)
            self._filming.append((time.monotonic() + self.seconds, clip))

    def cut(self, now: float) -> None:
        """End the clips that are due by this monotonic time, and have them written."""
        while self._filming and self._filming[0][0] <= now:
            clip = self._filming.popleft()[1]
            clip.excerpt.close()
            self.worker.submit(partial(self._write, clip))

    def path(self, alert_id: str) -> Path | None:
        """The alert's clip, with every mask that is set now. It may wait, so not on the loop."""
        remask = partial(self._store.remask, alert_id)
        return self._store.find(alert_id) or self.worker.ask(remask).result()

    def alerts(self) -> list[str]:
        """The ids of those that have a clip."""
        return self._store.alerts()

    def close(self, seconds: float) -> None:
        """Write what has been filmed so far, for at most `seconds`."""
        self.cut(math.inf)
        self.worker.close(seconds)
        for clip in self._unwritten.copy():
            self._lose(clip, "the service stopped before it was written")

    def _write(self, clip: PendingClip) -> None:
        try:
            self._store.add(clip.alert.id, clip.render(self.seconds, self._masks(clip.camera)))
        except (OSError, av.FFmpegError) as error:
            self._lose(clip, error.strerror or type(error).__name__)
        except Exception as error:
            self._lose(clip, repr(error))
            raise
        finally:
            self._unwritten.discard(clip)

    def _lose(self, clip: PendingClip, why: str) -> None:
        clip.excerpt.close()
        self.lost[clip.camera] += 1
        sentence = f"{clip.camera}: alert {clip.alert.id} has no clip: {why}"
        self._problem = time.monotonic() + PROBLEM_SECONDS, sentence
        log.warning("%s", sentence)
