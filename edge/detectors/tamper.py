"""Whether the camera still shows its view, or is covered, blinded, defocused or turned."""

import math
from collections import deque

import numpy as np

from edge.detectors.base import Arrays, Finding, checked
from edge.settings import Detect
from edge.vision.observation import Observation
from edge.vision.view import COLUMNS, LOOK_SECONDS, ROWS, corners, detail, likeness

SCORE = 4.0
TAMPER_SECONDS = 3.5  # for which a strange view must stand still, once seen; a lorry does not
GREY_SECONDS = 8.5  # for a decoder's grey, which lasts until the next key frame
UNSTEADY_SECONDS = 60.0  # for one that keeps changing, as a passing train does
ADOPT_SECONDS = 600.0  # after which, with no bundle, a turned camera's view is the view
SAME_VIEW = 0.16  # likeness: other scenes reach 0.12, and a view two thirds hidden keeps 0.2
BLURRED = 0.075  # sharpness, about that of a blur two pixels wide; a soft camera has 0.13
SOFTENED = 0.3  # and of the usual sharpness, both of which a defocused picture is below
BLANK = 18  # of detail: noise alone has 7 to 16, and a scene by day 40
DARK, GLARE = 40, 210  # mean grey levels
FADING = 40  # grey levels by which a view that has faded may drift between two thumbnails
DECODER_GREY = 128
NIGHT = 0.5  # of the brightness of the darkest view that the bundle knows
RECENT = 6  # views kept, so that night is known by dusk, and dusk by day
RECENT_SECONDS = 20.0  # between them
MOST_KNOWN = 8  # views in a bundle


class _Look:
    """One view, and what can be said of it alone."""

    def __init__(self, view: np.void) -> None:
        self.thumbnail = view["thumbnail"].copy()
        self.shape = corners(self.thumbnail)
        self.level = int(self.thumbnail.sum()) / self.thumbnail.size
        self.blank = detail(self.shape) < BLANK
        self.blinded = self.blank and self.level > GLARE
        self.sharpness, self.steady = float(view["sharpness"]), bool(view["steady"])

    def resembles(self, shapes: list[np.ndarray]) -> bool:
        """By signs alone, so that a dim part counts in full and a hidden one counts against."""
        signs = (self.shape > 0).view(np.int8) * np.int8(2) - np.int8(1)
        return any(likeness(shape, signs) >= SAME_VIEW for shape in shapes)


class TamperScorer:
    """`view_known` is False while there is a bundle and the picture is not of its view.

    That is told from the first observation of a stream, and within two seconds of a change.
    """

    def __init__(self, arrays: Arrays, settings: Detect) -> None:
        self.view_known = True
        self._known: list[np.ndarray] = []
        self._sharpness, self._night = math.inf, 0.0
        if arrays:
            count = min(len(arrays["views"]), MOST_KNOWN)
            self._known = list(*checked(arrays, {"views": (np.int8, (count, ROWS, COLUMNS))}))
            self._sharpness = float(arrays["sharpness"].item())
            self._night = NIGHT * float(arrays["darkest"].item())
        self._recent: deque[_Look] = deque(maxlen=RECENT)
        self._kept: _Look | None = None  # the latest good view, of those far enough apart
        self._kept_at = self._last_at = self._start = -math.inf
        self._evidence: float | None = None  # of tampering, which 1 proves; None in a good view
        self._findings: list[Finding] = []

    def inherit(self, earlier: "TamperScorer") -> None:
        """Go on from before a break in the stream, so a night known by its dusk stays known."""
        if self._known:
            self._recent = earlier._recent
            self._kept = earlier._kept if earlier._kept and earlier._kept.blank else None

    def judge(self, observation: Observation, floor: float) -> list[Finding]:
        if len(observation.views):
            self._weigh(_Look(observation.views[0]), observation.time)
            self._last_at = observation.time
        return self._findings

    def _weigh(self, look: _Look, time: float) -> None:
        kept = self._kept
        unseen = kept is None or kept.blank  # the stream has just begun, or night or fog hid it
        unlit = look.blank and look.level < DARK
        usual = min([self._sharpness, *(one.sharpness for one in self._recent)])
        blurred = not unlit and look.sharpness < min(BLURRED, SOFTENED * usual)
        overdue = bool(self._findings) and time - self._start > ADOPT_SECONDS
        faded = kept and kept.blank and look.blank and abs(look.level - kept.level) < FADING
        if faded or not (kept or self._known):
            good = True
        elif (unseen or overdue) and not (self._known or look.blank):
            good = unseen or not blurred  # with no bundle, there is nothing else to go by
        else:
            shapes = [one.shape for one in self._recent] + self._known
            good = not (blurred or look.blinded) and look.resembles(shapes)
        if good:
            self._accept(look, time)
        elif unseen and look.level < self._night and not look.blank:
            self.view_known = False  # it may be the view at night: nothing was seen to happen
        else:
            self._suspect(look, _cause(look, blurred), time)

    def _accept(self, look: _Look, time: float) -> None:
        self.view_known, self._evidence, self._findings = True, None, []
        woken = self._kept is not None and self._kept.blank and not look.blank
        if woken or not 0 <= time - self._kept_at < RECENT_SECONDS:
            self._kept, self._kept_at = look, time
            if not (look.blank and self._recent):
                self._recent.appendleft(look)

    def _suspect(self, look: _Look, cause: str, time: float) -> None:
        if self._evidence is None:
            self._evidence, self._start = 0.0, time
        elif look.steady:
            grey = np.mean(abs(look.thumbnail - np.int16(DECODER_GREY)) <= 2) > 0.5
            needed = GREY_SECONDS if grey else TAMPER_SECONDS
            self._evidence += min(time - self._last_at, 2 * LOOK_SECONDS) / needed
        else:
            self._evidence += (time - self._last_at) / UNSTEADY_SECONDS
        self.view_known = not self._known
        if self._evidence >= 1 and not self._findings:
            self._findings = [Finding("camera_tamper", SCORE, (0, 0, 1, 1), cause, self._start)]


def _cause(look: _Look, blurred: bool) -> str:
    if look.level > GLARE:
        return "the camera is blinded by light"
    if look.blank:
        return "the camera is covered"
    return "the camera is out of focus" if blurred else "the camera is turned, or its view blocked"
