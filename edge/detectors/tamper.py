"""Whether the camera still shows its view, or is covered, blinded, defocused or turned.

Each thumbnail is compared with the bundle's views and with the last few good thumbnails. The
second lets the view follow slow changes of light that training never saw.
"""

import math
from collections import deque
from enum import Enum, auto
from typing import NamedTuple, Self

import numpy as np

from edge.alerts.finding import Finding
from edge.config.detect import Detect
from edge.detectors.base import Scorer, checked
from edge.formats.bundle import Arrays, Bundle
from edge.jit import kernel
from edge.vision.alignment.registration import HEIGHT, WIDTH, is_plain, reference_of
from edge.vision.alignment.viewpoint import UNMOVED
from edge.vision.masks import Masks
from edge.vision.observation import BREAK_SECONDS, Observation
from edge.vision.view import ALIKE, BLANK, COLUMNS, ROWS, SAMPLE_SECONDS, corners, detail, likeness

SCORE = 4.0
# How long a bad view must last to raise the alert.
TAMPER_SECONDS = 3.5  # if it stands still; a passing lorry is gone sooner
# If it is a decoder's flat grey, which lasts until the next key frame; or black, on a camera that
# was trained in several lights and may be about to switch to infrared.
PASSING_SECONDS = 8.5
UNSTEADY_SECONDS = 60.0  # if it keeps changing, as a passing train does
ADOPT_SECONDS = 600.0  # after which, with no bundle, a turned camera's view is accepted
LONG_BREAK_SECONDS = 600.0  # in a longer break of the stream night may have fallen

SAME_VIEW = 0.16  # likeness: other scenes reach 0.12, and a view two thirds hidden keeps 0.2
BLURRED = 0.075  # the sharpness of a blur about two pixels wide; a soft camera has 0.13
SOFTENED = 0.3  # of the usual sharpness; a defocused picture is below both this and BLURRED
MIN_COMMON = 4  # `detail` that a view must keep outside the masks to be worth comparing with
DARK, GLARE = 40, 210  # mean grey levels
MAX_FADE = 40  # grey levels by which a blank view may change between two thumbnails, as at dusk
DECODER_GREY = 128
NIGHT = 0.5  # of the brightness of the bundle's darkest view; a darker picture may be night
RECENT = 6  # good views that are kept
RECENT_SECONDS = 20.0  # between them
MAX_KNOWN = 8  # views in a bundle


class Sample(NamedTuple):
    """The measurements of one thumbnail, outside the privacy masks."""

    shape: np.ndarray  # its corners
    level: float  # its mean grey level
    blank: bool
    grey: bool  # most of it is a decoder's grey
    sharpness: float
    steady: bool

    @classmethod
    def of(cls, view: np.void, visible: np.ndarray) -> Self:
        """`visible` marks the thumbnail's cells that no mask hides."""
        shape = np.empty((ROWS, COLUMNS), np.int8)
        measures = _measure(view["thumbnail"], visible, shape)
        return cls(shape, *measures, float(view["sharpness"]), bool(view["steady"]))


@kernel
def _measure(
    thumbnail: np.ndarray, visible: np.ndarray, shape: np.ndarray
) -> tuple[float, bool, bool]:
    """Fill in a sample's `shape`, and give its next three columns."""
    shown = np.empty((ROWS, COLUMNS), np.uint8)
    count = total = greys = 0
    for cell in np.ndindex(ROWS, COLUMNS):
        shown[cell] = thumbnail[cell] * visible[cell]
        level = np.int64(shown[cell]).item()
        count, total = count + visible[cell], total + level
        greys += abs(level - DECODER_GREY) <= 2
    found, count = corners(shown), max(count, 1)
    for cell in np.ndindex(ROWS, COLUMNS):
        shape[cell] = found[cell]
    return total / count, detail(found) * found.size / count < BLANK, 2 * greys > count


@kernel
def resemblance(known: np.ndarray, shape: np.ndarray) -> float:
    """The likeness to a known view by the signs of the corners, so a dim part counts in full.

    Cells that a mask has zeroed in `known` lower a true match, and leave chance matches as low.
    """
    signs = np.empty((ROWS, COLUMNS), np.int8)
    for cell in np.ndindex(ROWS, COLUMNS):
        signs[cell] = 1 if shape[cell] > 0 else -1
    return likeness(known, signs)


def references(bundle: Bundle) -> tuple[np.ndarray, ...]:
    """What a nudged camera is realigned by. A bundle of the first release has only its picture."""
    stored = bundle.arrays.get("tamper", {}).get("references")
    usable = stored is not None and stored.shape[1:] == (HEIGHT, WIDTH)
    found = stored[:MAX_KNOWN] if stored is not None and usable else [reference_of(bundle.view)]
    return tuple(one.astype(np.int16) for one in found if not is_plain(one))


class State(Enum):
    NORMAL = auto()  # the picture is of the expected view
    DARK = auto()  # too dark to recognise, but nothing was seen to happen: it may be night
    SUSPECT = auto()  # it is of something else, and evidence of tampering is adding up
    TAMPERED = auto()  # for long enough to alert


class TamperScorer(Scorer):
    """Any state goes to NORMAL on a good view. A bad one leads through SUSPECT to TAMPERED."""

    learned = False
    view_known = True  # false while the picture is not of the view that the bundle was trained on

    def __init__(self, arrays: Arrays, settings: Detect) -> None:
        # From the alert until the next good view. Set it at the start if the camera was left so:
        # a blank or blurred first picture is then not taken for the view.
        self.tampered = False
        self.always_blank = False  # there was no view to compare with, and none has shown detail
        self.blank = False  # the latest sample is
        self.viewpoint = UNMOVED  # of the step that is judged, if the aligner has seen its frame
        self._visible = ~Masks.of(settings).thumbnail_cells
        self._same_view = min(SAME_VIEW, ALIKE * math.sqrt(self._visible.mean()))
        self._known: list[np.ndarray] = []  # the corners of the bundle's views
        self._sharpness, self._night = math.inf, 0.0
        if arrays:
            count = min(len(arrays["views"]), MAX_KNOWN)
            (views,) = checked(arrays, {"views": (np.int8, (count, ROWS, COLUMNS))})
            self._known = [one for one in views * self._visible if detail(one) >= MIN_COMMON]
            self._sharpness = float(arrays["sharpness"].item())
            self._night = NIGHT * float(arrays["darkest"].item())
        self._recognised = False  # this camera has shown one of the bundle's views
        self._turn_accepted = False  # the last good view was of a turned camera
        self._state = State.NORMAL
        self._recent: deque[Sample] = deque(maxlen=RECENT)
        self._kept: Sample | None = None  # the latest good view, renewed every RECENT_SECONDS
        self._kept_at = self._sampled_at = self._start = -math.inf
        self._stepped_at = math.inf
        self._evidence = 0.0  # of tampering; at 1 the alert is raised
        self._findings: list[Finding] = []

    def inherit(self, earlier: Self) -> None:
        """Keep the camera's good views and any open alert, whatever the bundle and masks now are.

        So a bundle for another camera leaves the view unknown, and raises no alert.
        """
        recent = [one._replace(shape=one.shape * self._visible) for one in earlier._recent]
        self._recent.extend(one for one in recent if one.blank or detail(one.shape) >= MIN_COMMON)
        if self._recent:
            self._kept, self._kept_at = earlier._kept, earlier._kept_at
            self._recognised = self._resembles(self._recent[0], self._known)
        if earlier._recognised:
            pairs = ((old, new) for old in earlier._known for new in self._known)
            self._recognised |= any(likeness(*pair) >= ALIKE for pair in pairs)
        self.tampered, self.always_blank = earlier.tampered, earlier.always_blank
        self._state, self._start, self._evidence = earlier._state, earlier._start, earlier._evidence
        self._sampled_at, self._stepped_at = earlier._sampled_at, earlier._stepped_at
        self._findings, self._turn_accepted = earlier._findings, earlier._turn_accepted
        if self._sampled_at > -math.inf:
            self._note_view()

    def judge(self, observation: Observation, floor: float) -> list[Finding]:
        time = observation.time
        if time - self._stepped_at > BREAK_SECONDS:
            self._sampled_at = time  # a break is no evidence
            if time - self._stepped_at > LONG_BREAK_SECONDS and not self.tampered:
                self._state = State.NORMAL
                self._kept = self._kept if self._kept and self._kept.blank else None
        self._stepped_at = time
        if len(observation.views):
            self._weigh(Sample.of(observation.views[0], self._visible), time)
            self._sampled_at = time
            self._note_view()
        return self._findings

    @property
    def accepts(self) -> bool:
        """Whether the latest sample gave no cause for suspicion."""
        return self._sampled_at > -math.inf and self._state in (State.NORMAL, State.DARK)

    def _note_view(self) -> None:
        self.view_known = not self._known or (self._recognised and self._state is State.NORMAL)

    def _resembles(self, sample: Sample, shapes: list[np.ndarray]) -> bool:
        return any(resemblance(shape, sample.shape) >= self._same_view for shape in shapes)

    def _weigh(self, sample: Sample, time: float) -> None:
        kept, self.blank = self._kept, sample.blank
        unseen = kept is None or kept.blank  # the stream has just begun, or night or fog hid it
        unlit = sample.blank and sample.level < DARK
        usual = min([self._sharpness, *(one.sharpness for one in self._recent)])
        blurred = not unlit and sample.sharpness < min(BLURRED, SOFTENED * usual)
        overdue = self._state is State.TAMPERED and time - self._start > ADOPT_SECONDS
        if kept and kept.blank and sample.blank and abs(sample.level - kept.level) < MAX_FADE:
            good = True
        elif not (kept or self._known):  # nothing to compare with
            good = not (self.tampered and (sample.blank or blurred))
            self.always_blank = good and sample.blank
        elif (unseen or overdue) and not (self._known or sample.blank):
            good = unseen or not blurred
        else:
            blinded = sample.blank and sample.level > GLARE
            shapes = [one.shape for one in self._recent] + self._known
            # A realigned picture is a poorer likeness, but the aligner has recognised it.
            # One that it has found twisted may still be a fair likeness.
            turned = self.viewpoint.turned and not self._turn_accepted
            same = self.viewpoint.realigned or (not turned and self._resembles(sample, shapes))
            good = same and not (blurred or blinded)
        if good:
            self._accept(sample, time)
        elif unseen and sample.level < self._night and not (sample.blank or self.tampered):
            self._state = State.DARK if self._state is State.NORMAL else self._state
        else:
            self._add_evidence(sample, _cause(sample, blurred), time)

    def _accept(self, sample: Sample, time: float) -> None:
        self._state, self._findings, self.tampered = State.NORMAL, [], False
        self._recognised = self._recognised or self._resembles(sample, self._known)
        self.always_blank &= sample.blank
        self._turn_accepted = self.viewpoint.turned
        cleared = self._kept is None or (self._kept.blank and not sample.blank)
        if cleared or not 0 <= time - self._kept_at < RECENT_SECONDS:
            self._kept, self._kept_at = sample, time
            if not (sample.blank and self._recent):
                self._recent.appendleft(sample)

    def _add_evidence(self, sample: Sample, cause: str, time: float) -> None:
        if self._state in (State.NORMAL, State.DARK):
            self._state, self._evidence, self._start = State.SUSPECT, 0.0, time
        elif sample.steady or self.viewpoint.turned:  # which no passing train could make it seem
            switching = len(self._known) > 1 and sample.blank and sample.level < DARK
            needed = PASSING_SECONDS if sample.grey or switching else TAMPER_SECONDS
            self._evidence += min(time - self._sampled_at, 2 * SAMPLE_SECONDS) / needed
        else:
            self._evidence += (time - self._sampled_at) / UNSTEADY_SECONDS
        if self._state is State.SUSPECT and self._evidence >= 1:
            self._state, self.tampered = State.TAMPERED, True
            self._findings = [Finding("camera_tamper", SCORE, (0, 0, 1, 1), cause, self._start)]


def _cause(sample: Sample, blurred: bool) -> str:
    if sample.level > GLARE:
        return "the camera is blinded by light"
    if sample.blank:
        return "the camera is covered"
    return "the camera is out of focus" if blurred else "the camera is turned, or its view blocked"


SCORER = TamperScorer
