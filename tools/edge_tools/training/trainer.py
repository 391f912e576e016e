"""From recordings to a bundle."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import chain

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from edge.alerts.snapshot import blank
from edge.config.detect import Detect, DetectorName
from edge.detectors.registry import DETECTORS, enabled
from edge.formats.bundle import Arrays, Bundle, Info, Moment, Scale
from edge.formats.recording import Recording, without_masked
from edge.pipeline import DEFAULTS
from edge.vision.masks import Masks
from edge_tools.training.base import TooLittle
from edge_tools.training.calibration import HeldOut, calibrate, held_out, without
from edge_tools.training.forecasting import forecast
from edge_tools.training.judging import LOWEST_SCORE, NOT_FORECAST, by_bundle, by_folds
from edge_tools.training.marks import with_marks
from edge_tools.training.notes import skipped_note
from edge_tools.training.readiness import readiness
from edge_tools.training.registry import FITTERS
from edge_tools.training.sampling import sample_of
from edge_tools.training.shapes import in_one_shape, reshaped
from edge_tools.training.views import ViewSurvey

VIEWS = 15  # frames whose median is the bundle's view
ODDEST = 8  # the highest-scoring moments of the footage that the bundle lists
APART_SECONDS = 5.0  # between two such moments of one clip


def train(
    recordings: Iterable[Recording],
    settings: Detect = DEFAULTS,
    progress: Callable[[str], None] = lambda _: None,
    *,
    one_view: bool = False,
    unfitted: Iterable[Recording] = (),
) -> Bundle:
    """The same recordings and settings give the same bundle.

    Footage of several views is refused, unless `one_view` says that they are all one.
    `unfitted` is more footage of the same days, for the forecast alone. It is read last.
    """
    masks, survey = Masks.of(settings), ViewSurvey()
    visible = (without_masked(one, masks) for one in recordings)
    sample = sample_of(visible if one_view else map(survey.add, visible), settings)
    left_out, view_notes = survey.verdict()
    kept = in_one_shape([one for one in sample.fitted if one.source not in left_out])
    lengths = {key: seconds for key, seconds in sample.lengths.items() if key[0] not in left_out}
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
        aspect = plain[0].observations[0].aspect
        spare = (reshaped(one, aspect) for one in chain(sample.spare(left_out), unfitted))
        expected = forecast(
            by_folds(plain, fits.held_out | fixed, bundle, settings),
            by_bundle(spare, bundle, settings),
            settings,
        )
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
