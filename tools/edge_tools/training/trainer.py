"""From recordings to a bundle."""

import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from edge.alerts.snapshot import blank
from edge.alerts.zones import Zones
from edge.config.detect import Detect, DetectorName
from edge.detectors.registry import DETECTORS, enabled
from edge.errors import UserError
from edge.formats.bundle import SUPPRESSIONS, Arrays, Bundle, Info, Moment, Scale
from edge.formats.recording import Recording, without_masked
from edge.pipeline import DEFAULTS, without_ignored
from edge.vision.identity import LOST_SECONDS
from edge.vision.masks import Masks
from edge_tools.training.base import TooLittle
from edge_tools.training.calibration import HeldOut, calibrate, held_out, without
from edge_tools.training.forecasting import LOWEST_SCORE, forecast
from edge_tools.training.marks import identified, with_marks
from edge_tools.training.notes import skipped_note
from edge_tools.training.readiness import readiness
from edge_tools.training.registry import FITTERS
from edge_tools.training.shapes import in_one_shape
from edge_tools.training.views import ViewSurvey

MIN_SECONDS = 2.0
MAX_SECONDS = 4 * 3600.0  # of footage kept in memory; more is sampled evenly
VIEWS = 15  # frames whose median is the bundle's view
ODDEST = 8  # the highest-scoring moments of the footage that the bundle lists
APART_SECONDS = 5.0  # between two such moments of one clip
# Rules report what the operator asked for, and tampering shows only in an unbroken stream.
NOT_FORECAST = ("rules", "tamper")


def train(
    recordings: Iterable[Recording],
    settings: Detect = DEFAULTS,
    progress: Callable[[str], None] = lambda _: None,
    *,
    one_view: bool = False,
) -> Bundle:
    """The same recordings and settings give the same bundle.

    Footage of several views is refused, unless `one_view` says that they are all one.
    """
    masks, survey = Masks.of(settings), ViewSurvey()
    visible = (without_masked(one, masks) for one in recordings)
    kept, lengths = _sample(visible if one_view else map(survey.add, visible), settings)
    left_out, view_notes = survey.verdict()
    kept = in_one_shape([one for one in kept if one.source not in left_out])
    lengths = {key: seconds for key, seconds in lengths.items() if key[0] not in left_out}
    seconds = sum(lengths.values())
    plain = [one for one in kept if not one.verdict]  # these come first in `kept`
    with threadpool_limits(1):  # sums in another order would give another bundle
        fits = _Fits(kept, settings, progress)
        view = blank(_view(plain), settings)
        progress("Applying the marks")
        bundle, mark_notes = with_marks(
            lambda false: Bundle(Info(scales=fits.scales), view, fits.arrays(false)),
            [one for one in kept if one.verdict],
            fits.held_out,
            settings,
        )
        progress("Forecasting alerts")
        fixed = {
            name: held_out(name, [one for one in kept if _teaches(one, name)], settings)
            for name in enabled(settings)
            if not DETECTORS[name].learned and name not in NOT_FORECAST
        }
    expected = forecast(plain, fits.held_out, fixed, bundle.arrays.get(SUPPRESSIONS, {}), settings)
    skipped = [
        skipped_note(name, reason)
        for name, reason in fits.skipped.items()
        if name not in bundle.arrays
    ]
    info = Info(
        seconds=round(seconds, 1),
        clips=len({name for _, name in lengths}),
        notes=(*view_notes, *skipped, *mark_notes),
        scales=fits.scales,
        oddest=_oddest(fits.moments),
        forecast=expected,
        readiness=readiness(plain, seconds, expected),
    )
    return replace(bundle, info=info)


class _Fits:
    """Every detector, calibrated and fitted without the false marks, and refitted with them.

    Detectors that are off are fitted too, so that turning one on needs no training.
    """

    def __init__(
        self, recordings: Sequence[Recording], settings: Detect, progress: Callable[[str], None]
    ) -> None:
        self.scales: dict[str, Scale] = {}
        self.moments: list[Moment] = []  # the highest scores of the held-out footage
        self.held_out: dict[DetectorName, list[HeldOut]] = {}  # of those that are on; shared scale
        self.skipped: dict[str, str] = {}  # why, for each detector that learned nothing
        self._recordings: dict[DetectorName, list[Recording]] = {}  # that each is fitted on
        self._fitted: dict[tuple, Arrays | None] = {}  # by the detector and its false marks
        for name in FITTERS:
            progress(f"Fitting {name}")
            own = [one for one in recordings if one.verdict != "ordinary" and _teaches(one, name)]
            if DETECTORS[name].learned:
                try:
                    scored = held_out(name, own, settings)
                except TooLittle as lack:
                    self.skipped[name] = str(lack).rstrip(".")
                    continue
                scale, episodes, rare = calibrate(name, own, scored)
                moments = [_moment(one.peak, own, scale) for one in episodes[:ODDEST]]
                own = without(own, rare)
            self._recordings[name] = own
            if self._fit(name, []) and DETECTORS[name].learned:
                self.scales[name] = scale
                if name in enabled(settings):
                    self.moments += moments
                    self.held_out[name] = _on_shared_scale(scored, scale)

    def arrays(self, false: Sequence[Recording]) -> dict[str, Arrays]:
        """Each detector's arrays, given these examples that are marked false."""
        found: dict[str, Arrays] = {}
        for name in self._recordings:
            if name in self.scales or not DETECTORS[name].learned:
                marks = [one for one in false if _teaches(one, name)]
                if arrays := self._fit(name, marks) or self._fit(name, []):
                    found[name] = arrays
        return found

    def _fit(self, name: DetectorName, false: list[Recording]) -> Arrays | None:
        if (key := (name, *false)) not in self._fitted:
            try:
                self._fitted[key] = FITTERS[name].fit(self._recordings[name] + false)
            except TooLittle as lack:
                self._fitted[key], self.skipped[name] = None, str(lack).rstrip(".")
        return self._fitted[key]


def _teaches(recording: Recording, name: DetectorName) -> bool:
    """Whether it is unmarked footage, or an example of a kind that this detector raises."""
    kinds = FITTERS[name].kinds if name in FITTERS else ()
    return not recording.verdict or recording.kind in (None, *kinds)


def _on_shared_scale(scored: Iterable[HeldOut], scale: Scale) -> list[HeldOut]:
    """Without those too weak to matter, which are most."""
    lowest = scale.own(LOWEST_SCORE)
    return [
        HeldOut(one.recording, one.time, one.finding.scored(scale.shared(one.finding.score)))
        for one in scored
        if one.finding.score >= lowest
    ]


def _sample(
    recordings: Iterable[Recording], settings: Detect
) -> tuple[list[Recording], dict[tuple[str, str], float]]:
    """Every example and a random sample of the rest; and unmarked seconds by file and clip."""
    zones, chance = Zones(settings), random.Random(0)
    drawn: list[tuple[float, Recording]] = []
    lengths: dict[tuple[str, str], float] = defaultdict(float)
    examples, held, cutoff = [], 0.0, 1.0
    for one in recordings:
        if not one.observations:
            continue
        if settings.ignore:
            one = replace(one, observations=[without_ignored(o, zones) for o in one.observations])
        if one.verdict:
            examples.append(identified(one, settings))
            continue
        lengths[one.source, one.name] += one.seconds
        # Each draws a number, and the highest are dropped while there is too much.
        if (ticket := chance.random()) < cutoff:
            drawn.append((ticket, one))
            held += one.seconds
        while held > MAX_SECONDS:
            cutoff, dropped = drawn.pop(max(range(len(drawn)), key=lambda n: drawn[n][0]))
            held -= dropped.seconds
    if not drawn and any(one.verdict == "ordinary" for one in examples):  # all of it is marked
        plain = [
            replace(one, verdict=None) if one.verdict == "ordinary" else one for one in examples
        ]
        return _sample(plain, settings)
    if (seconds := sum(lengths.values())) < MIN_SECONDS:
        raise UserError(
            f"there is only {seconds:.1f} s of ordinary footage: training needs at least "
            f"{MIN_SECONDS:.0f} s, and does well on half an hour"
        )
    kept = [one for _, one in drawn]
    gaps = np.concatenate([np.diff([step.time for step in one.observations]) for one in kept])
    if np.median(gaps) > LOST_SECONDS:
        raise UserError(
            f"the footage has a frame only every {np.median(gaps):.1f} s: movement cannot be "
            "followed below 2 frames a second, and is best followed at 10 or more"
        )
    return kept + examples, lengths


def _moment(peak: HeldOut, recordings: Sequence[Recording], scale: Scale) -> Moment:
    finding, clip = peak.finding, recordings[peak.recording].name
    left, top, right, bottom = map(float, finding.box)
    score = round(scale.shared(float(finding.score)), 3)
    return Moment(clip, round(peak.time, 2), score, (left, top, right, bottom), finding.reason)


def _oddest(moments: Iterable[Moment]) -> tuple[Moment, ...]:
    chosen: list[Moment] = []
    for one in sorted(moments, key=lambda one: -one.score):
        if len(chosen) == ODDEST or not one.score:
            break
        if all(one.clip != o.clip or abs(one.time - o.time) > APART_SECONDS for o in chosen):
            chosen.append(one)
    return tuple(chosen)


def _view(recordings: Sequence[Recording]) -> np.ndarray:
    """The median of the brighter views, which leaves out passing objects and the night."""
    views = [one.view for one in recordings if one.view is not None]
    if not views:
        return np.full((round(320 * recordings[0].observations[0].aspect), 320, 3), 128, np.uint8)
    views = sorted(views, key=lambda view: -view[::8, ::8].mean())[: max(len(views) // 2, VIEWS)]
    size = views[0].shape[1::-1]
    alike = [cv2.resize(view, size) for view in views[:: len(views) // VIEWS + 1]]
    return np.median(alike, axis=0).astype(np.uint8)
