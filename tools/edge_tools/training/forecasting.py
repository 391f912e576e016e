"""Forecasts the alerts a day at each threshold, by raising alerts from held-out findings."""

import random
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import nbdtrik

from edge.alerts.alert import Alert
from edge.alerts.fusion import STANDING, SUSTAIN, Fusion
from edge.alerts.zones import Zones
from edge.config.detect import Detect
from edge.detectors.registry import DETECTORS
from edge.formats.forecast import MAX_THRESHOLD, MIN_THRESHOLD, Forecast, Rate
from edge.vision.observation import STEP_SECONDS, Observation
from edge_tools.training.judging import Findings, Judged

DAY = 86_400.0
THRESHOLDS = np.geomspace(MAX_THRESHOLD, MIN_THRESHOLD, 49).round(4).tolist()  # 6% apart
# Fewer alerts than this make a poor estimate, so rates above that threshold follow a Pareto tail.
TAIL_ALERTS = 8
ENOUGH_ALERTS = 100  # the rate is then known to a tenth, and the remaining footage is not replayed
NOISY_PER_DAY = 1000  # more than the highest target
NOISY_STRIDE = 6  # past that rate, one threshold in this many is tried
OUTSIDE = 0.025  # the share of days below the bounds, and the share above them
PRIOR = 0.5  # bursts of alerts that the upper bound adds to those seen: Jeffreys' prior
DAY_TO_DAY = 0.5  # relative deviation of one day's rate from another's; one day cannot show it
# The bundle learns from half as much again as a held-out model, and may score ordinary things this
# many times lower. The lower bound allows for that.
LEARNING = 1.2
BLOCKS = 24  # stretches of the footage. Alerts within one may share a cause, and count for less
CARRIED_SECONDS = 1.0  # a standing thing that alerts this soon stood before the recording began


class _Step(NamedTuple):
    observation: Observation
    findings: Findings
    highest: float


class _Count(NamedTuple):
    """Alerts in some footage."""

    peaks: list[float]  # the highest score of each
    days: float
    burst: float  # how many tend to come together: the index of dispersion, and at least 1


class _Replay:
    """The findings of the learned detectors or of the others, ready to be turned into alerts."""

    def __init__(self, groups: Iterable[Sequence[Judged]], zones: Zones, *, learned: bool) -> None:
        """Each group is in order of time, and covers the same days."""
        self._zones = zones
        self._recordings = [
            (n * BLOCKS // len(group), one, _steps(one, learned=learned))
            for group in groups
            for n, one in enumerate(group)
        ]
        random.Random(0).shuffle(self._recordings)  # so that any first few are a fair sample

    def count(self, threshold: float) -> _Count:
        peaks: list[float] = []
        counts, seconds = np.zeros((2, BLOCKS))
        for block, recording, steps in self._recordings:
            alerts = [one for one in self._alerts(steps, threshold) if _is_new(one, recording)]
            peaks += [one.score for one in alerts]
            counts[block] += len(alerts)
            seconds[block] += recording.seconds
            if len(peaks) >= ENOUGH_ALERTS:
                break
        even = len(peaks) * seconds / seconds.sum()
        burst = np.square(counts - even).sum() / max(len(peaks), 1)
        return _Count(peaks, float(seconds.sum()) / DAY, max(float(burst), 1.0))

    def _alerts(self, steps: list[_Step], threshold: float) -> list[Alert]:
        """Each once, as it ended."""
        fusion, ended, going_on = Fusion(self._zones, str, lambda _: None), [], 0
        for observation, findings, highest in steps:
            if going_on or highest >= threshold:
                strong = [pair for pair in findings if pair[1].score >= SUSTAIN * threshold]
                for alert in fusion.update(observation, strong, threshold):
                    going_on += 1 if alert.end is None else -1
                    ended += [] if alert.end is None else [alert]
        return ended + fusion.finish()


def forecast(by_folds: Sequence[Judged], by_bundle: Sequence[Judged], settings: Detect) -> Forecast:
    """From the footage that cross-validation judged, and the rest, which the bundle did."""
    groups, zones = (by_folds, by_bundle), Zones(settings)
    folded, spare = (sum(one.seconds for one in group) for group in groups)
    always = _Replay(groups, zones, learned=False).count(1.0)  # these follow no threshold
    replay = _Replay(groups, zones, learned=True)
    counts: dict[float, _Count] = {}
    noisy = False
    for number, threshold in enumerate(THRESHOLDS):
        if not (noisy and number % NOISY_STRIDE):
            counts[threshold] = one = replay.count(threshold)
            noisy |= len(one.peaks) >= max(TAIL_ALERTS, NOISY_PER_DAY * one.days)
    thresholds = np.array(list(counts))
    lows, highs = np.array([_bounds(one, always) for one in counts.values()]).T
    learning = LEARNING ** (folded / (folded + spare))
    lows = np.interp(learning * thresholds, thresholds[::-1], lows[::-1])
    # At low thresholds alerts run into each other, which does not make the camera quieter.
    means, highs = np.maximum.accumulate([_smoothed(counts), highs], axis=1)
    means = (means + _per_day(always)).round(2)
    table = np.column_stack([thresholds, means, np.floor(lows), highs])
    rates = [
        Rate(threshold, mean, min(low, mean), max(high, mean))
        for threshold, mean, low, high in table.tolist()
    ]
    return Forecast(round(folded + spare, 1), tuple(reversed(rates)))


def _steps(recording: Judged, *, learned: bool) -> list[_Step]:
    """Those with findings, and an empty one at the end of each gap, so that alerts end in it."""
    steps: list[_Step] = []
    for step, findings in recording.steps:
        if own := [pair for pair in findings if DETECTORS[pair[0]].learned == learned]:
            if steps and step.time - steps[-1].observation.time > 2 * STEP_SECONDS:
                steps.append(_Step(Observation(step.time - STEP_SECONDS, step.aspect), [], 0.0))
            steps.append(_Step(step, own, max(one.score for _, one in own)))
    return steps


def _is_new(alert: Alert, recording: Judged) -> bool:
    return alert.kind not in STANDING or alert.raised - recording.start > CARRIED_SECONDS


def _per_day(count: _Count) -> float:
    return len(count.peaks) / count.days


def _smoothed(counts: Mapping[float, _Count]) -> list[float]:
    """The rate at each threshold. The tail's slope is the Hill estimate from the highest peaks."""
    enough = (threshold for threshold, one in counts.items() if len(one.peaks) >= TAIL_ALERTS)
    most = max(reversed(list(counts)), key=lambda threshold: len(counts[threshold].peaks))
    base = next(enough, most)
    peaks, days, _ = counts[base]
    # One made-up peak keeps a few that happen to be alike from promising silence just above them.
    index = 1 / np.log(np.array([*peaks, 2 * base]) / base).mean()
    rate = max(len(peaks), 0.5) / days  # none in short footage does not mean none in a day
    return [
        _per_day(one) if threshold < base else rate * (base / threshold) ** index
        for threshold, one in counts.items()
    ]


def _bounds(*counts: _Count) -> tuple[float, float]:
    """On one day's alerts. They rest on the counts alone, and on no shape of the tail."""
    mean = sum(map(_per_day, counts))
    variance = sum(one.burst * _per_day(one) / one.days for one in counts)  # of that mean
    burst = max(one.burst for one in counts)
    unseen = burst / min(one.days for one in counts)  # the rate of one burst in the footage

    def quantile(share: float, mean: float, variance: float) -> float:
        """Of a negative binomial: doubt about the rate, the day's own rate, and chance."""
        variance += (DAY_TO_DAY * mean) ** 2 + burst * mean
        return float(np.ceil(nbdtrik(share, mean**2 / (variance - mean), mean / variance)))

    low = quantile(OUTSIDE, mean, variance) if mean else 0.0
    return low, quantile(1 - OUTSIDE, mean + PRIOR * unseen, variance + PRIOR * unseen**2)
