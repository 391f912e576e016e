"""Whether the camera still shows its view, or is covered, blinded, defocused or turned."""

from collections import deque

import numpy as np

from edge.detectors.base import Arrays, Finding, checked
from edge.settings import Detect
from edge.vision.observation import Observation
from edge.vision.view import COLUMNS, LOOK_SECONDS, ROWS, corners, detail, likeness

SCORE = 4.0
TAMPER_SECONDS = 5.0  # for which a strange view must stand still; a lorry has passed by then
GREY_SECONDS = 10.0  # for a decoder's grey, which lasts until the next key frame
UNSTEADY_SECONDS = 60.0  # for one that keeps changing, as a passing train does
ADOPT_SECONDS = 600.0  # after which, with no bundle, a turned camera's view is the view
SAME_VIEW = 0.18  # likeness: other scenes reach 0.12, and a view two thirds hidden keeps 0.22
BLURRED = 0.075  # sharpness, about that of a blur two pixels wide; a soft camera has 0.13
SOFTENED = 0.3  # and of the usual sharpness, both of which a defocused picture is below
BLANK = 18  # of detail: noise alone has 7 to 16, and a scene by day 40
DARK, GLARE = 60, 190  # median grey levels
DECODER_GREY = 128
NIGHT = 0.5  # of the brightness of the darkest view that the bundle knows
RECENT = 6  # views kept, so that night is known by dusk, and dusk by day
RECENT_SECONDS = 20.0  # between them
MOST_KNOWN = 8  # views in a bundle


class TamperScorer:
    """`view_known` is False while there is a bundle and the picture is not of its view.

    That is told from the first observation of a stream, and within two seconds of a change.
    """

    def __init__(self, arrays: Arrays, settings: Detect) -> None:
        self.view_known = True
        self._known: list[np.ndarray] = []
        self._sharpness = self._night = 0.0
        if arrays:
            count = min(len(arrays["views"]), MOST_KNOWN)
            layout = {"views": (np.int8, (count, ROWS, COLUMNS))}
            self._known = list(*checked(arrays, layout))
            self._sharpness = float(arrays["sharpness"].item())
            self._night = NIGHT * float(arrays["darkest"].item())
        self._recent: deque[np.ndarray] = deque(maxlen=RECENT)
        self._faded = False  # the last good view was next to blank, as at the end of dusk
        self._kept_at = self._last_at = self._start = -np.inf
        self._evidence: float | None = None  # of tampering, which 1 proves; None in a good view
        self._findings: list[Finding] = []

    def judge(self, observation: Observation, floor: float) -> list[Finding]:
        if len(observation.views):
            self._weigh(observation.views[0], observation.time)
            self._last_at = observation.time
        return self._findings

    def _weigh(self, view: np.void, time: float) -> None:
        shape = corners(view["thumbnail"].copy())
        blank = detail(shape) < BLANK
        sharpness = float(view["sharpness"])
        familiar = any(likeness(one, shape) >= SAME_VIEW for one in (*self._recent, *self._known))
        blurred = not blank and sharpness < min(BLURRED, SOFTENED * self._sharpness)
        if not (familiar or self._known):  # with no bundle, the first view is the view
            overdue = self._findings and time - self._start > ADOPT_SECONDS and not blank
            familiar = bool(overdue or self._faded or not self._recent)
        if (familiar and not blurred) or (self._faded and blank):
            self._accept(shape, sharpness, blank, time)
            return
        level = float(np.median(view["thumbnail"]))
        if (self._faded or not self._recent) and level < self._night and not blank:
            self.view_known = False  # it may be the view at night: nothing was seen to happen
        else:
            self._suspect(view, _cause(blank, blurred, level), time)

    def _accept(self, shape: np.ndarray, sharpness: float, blank: bool, time: float) -> None:
        self.view_known, self._evidence, self._findings = True, None, []
        if not 0 <= time - self._kept_at < RECENT_SECONDS:
            self._kept_at, self._faded = time, blank
            if not (blank and self._recent):
                self._recent.appendleft(shape)
                self._sharpness += (sharpness - self._sharpness) / len(self._recent)

    def _suspect(self, view: np.void, cause: str, time: float) -> None:
        if self._evidence is None:
            self._evidence, self._start = 0.0, time
        elif view["steady"]:
            grey = np.mean(abs(view["thumbnail"] - np.int16(DECODER_GREY)) <= 2) > 0.5
            needed = GREY_SECONDS if grey else TAMPER_SECONDS
            self._evidence += min(time - self._last_at, 2 * LOOK_SECONDS) / (needed - 1.5)
        else:
            self._evidence += (time - self._last_at) / UNSTEADY_SECONDS
        self.view_known = not self._known
        if self._evidence >= 1 and not self._findings:
            self._findings = [Finding("camera_tamper", SCORE, (0, 0, 1, 1), cause, self._start)]


def _cause(blank: bool, blurred: bool, level: float) -> str:
    if level > GLARE and (blank or blurred):
        return "the camera is blinded by light"
    if blank or (blurred and level < DARK):
        return "the camera is covered"
    return "the camera is out of focus" if blurred else "the camera is turned, or its view blocked"
