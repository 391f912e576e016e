"""What a bundle says of itself: how often it will alert, and whether it is ready for use."""

from typing import Annotated

import numpy as np
from msgspec import UNSET, Meta, Struct

from edge.config.detect import Detect

MIN_THRESHOLD, MAX_THRESHOLD = 0.25, 4.0  # on the shared scale: the range of 1 / sensitivity
# Of a target, that is left to the learned detectors even when alerts that follow no threshold use
# all of it. Silencing them would make the camera blind, and little quieter.
MIN_SHARE = 0.25
BLINDING = 1.5  # a threshold that risks even plain events: a wrong-way car scores about 1.7

PerDay = Annotated[float, Meta(ge=0)]


class Rate(Struct, frozen=True):
    """Alerts a day at one threshold. 19 days in 20 should have from `low` to `high`."""

    threshold: Annotated[float, Meta(ge=MIN_THRESHOLD, le=MAX_THRESHOLD)]
    expected: PerDay
    low: PerDay
    high: PerDay


class Forecast(Struct, frozen=True):
    """Measured on footage that the detectors were not fitted on."""

    seconds: float  # of that footage
    rates: Annotated[tuple[Rate, ...], Meta(min_length=1)]  # thresholds rise, and rates never do

    def at(self, threshold: float) -> Rate:
        table = np.array([(one.threshold, one.expected, one.low, one.high) for one in self.rates])
        expected, low, high = (float(np.interp(threshold, table[:, 0], y)) for y in table.T[1:])
        return Rate(threshold, expected, low, high)

    def threshold_for(self, alerts_per_day: float) -> float:
        """The lowest threshold that keeps to this rate, or comes near it if none can."""
        rates = self.rates
        allowed = max(alerts_per_day, rates[-1].expected + MIN_SHARE * alerts_per_day)
        first = next(index for index, one in enumerate(rates) if one.expected <= allowed)
        pair = rates[first], rates[max(first - 1, 0)]
        return float(np.interp(allowed, [r.expected for r in pair], [r.threshold for r in pair]))


class Readiness(Struct, frozen=True, omit_defaults=True):
    """Training's verdict on its footage."""

    ready: bool
    reason: str  # a sentence
    next_step: str  # a sentence
    lacks_footage: bool = False  # as against being too noisy


def alert_threshold(settings: Detect, forecast: Forecast | None) -> float:
    """The score from which the learned detectors alert."""
    if forecast and settings.alerts_per_day is not UNSET:
        return forecast.threshold_for(settings.alerts_per_day)
    return 1 / settings.sensitivity


def target_problem(settings: Detect, forecast: Forecast | None) -> str | None:
    """What the operator must know of a target, given the forecast of the bundle in use."""
    if settings.alerts_per_day is UNSET:
        return None
    if not forecast:
        return "alerts_per_day has no effect, as the bundle has no forecast: train again"
    if alert_threshold(settings, forecast) > BLINDING:
        return "alerts_per_day is so low that even a wrong-way car may be missed: raise it"
    return None
