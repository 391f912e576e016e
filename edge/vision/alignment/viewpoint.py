"""What is known of where a camera looks, and so what must be hidden in its pictures."""

from dataclasses import dataclass, replace

import numpy as np

from edge.vision.alignment.pose import HOME, MAX_SHIFT, MIN_MOVE, Pose
from edge.vision.alignment.registration import locate, texture_of
from edge.vision.masks import EVERYTHING, NO_MASKS, Masks, blacken
from edge.vision.view import is_blank


@dataclass(frozen=True, eq=False)
class Viewpoint:
    """As of one frame. It never changes, so any thread may use it."""

    pose: Pose = HOME  # by which frames are realigned
    found: Pose | None = HOME  # of this very frame; None if the view was not found in it
    references: tuple[np.ndarray, ...] = ()
    faded: bool = False  # the view has sunk into darkness or fog, with no sign of a move
    cover: Masks = NO_MASKS  # hidden as well, from a relearn until the masks are confirmed

    @property
    def exact(self) -> bool:
        """Whether the realigned frame lies on the learned view."""
        return self.found is not None and self.found.distance(self.pose) < MIN_MOVE

    @property
    def in_view(self) -> bool:
        """Whether the frame shows the learned view, nudged or not."""
        return self.found is not None and self.found.is_nudge

    @property
    def realigned(self) -> bool:
        """Whether the camera has been nudged, and that is undone in this frame."""
        return self.pose != HOME and self.exact

    @property
    def turned(self) -> bool:
        """Whether the view was found, too far off to be realigned."""
        return self.found is not None and not self.found.is_nudge

    def of_another_frame(self) -> "Viewpoint":
        """For a frame that was not analysed. The view will be sought in it."""
        return replace(self, found=None) if self.references else self

    def conceal(self, picture: np.ndarray, masks: Masks) -> np.ndarray:
        """Black out, in place, all that may show what is under the masks."""
        return blacken(picture, self._hidden(picture, masks)) if masks else picture

    def realign(self, picture: np.ndarray, masks: Masks) -> np.ndarray:
        """The same, and in the learned view."""
        return self.pose.undo(self.conceal(picture, masks))

    def _hidden(self, picture: np.ndarray, masks: Masks) -> np.ndarray:
        shape, found = picture.shape, self.found
        if found is None:
            if match := locate(
                self.references, texture_of(picture), self.pose, shape[0] / shape[1]
            ):
                found = match.pose
            elif self.faded and is_blank(picture):  # a nudge would not show
                found, masks = self.pose, replace(masks, margin=MAX_SHIFT)
            else:
                return EVERYTHING.pixels(shape)
        layers = {each.moved(pose) for each in (masks, self.cover) for pose in (self.pose, found)}
        return np.logical_or.reduce([each.pixels(shape) for each in layers if each])


UNMOVED = Viewpoint()
