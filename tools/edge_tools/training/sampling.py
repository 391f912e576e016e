"""Divides the footage into what is fitted on, and what is spare and serves the forecast."""

import random
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from edge.alerts.zones import Zones
from edge.config.detect import Detect
from edge.errors import UserError
from edge.formats.recording import Recording
from edge.pipeline import without_ignored
from edge.vision.identity import LOST_SECONDS
from edge_tools.training.marks import identified

MIN_SECONDS = 2.0
MAX_SECONDS = 4 * 3600.0  # of footage that is fitted on, and so is in memory
# Of spare footage, which is kept compressed: the rest of a day, or 10 hours of a busy road.
MAX_SPARE_SECONDS, MAX_SPARE_BYTES = 20 * 3600.0, 100e6


@dataclass
class _Packed:
    order: int  # in the footage
    source: str
    seconds: float
    data: bytes


@dataclass
class Sample:
    fitted: list[Recording] = field(default_factory=list)  # unmarked footage, then every example
    # Seconds of all unmarked footage, by file and clip.
    lengths: dict[tuple[str, str], float] = field(default_factory=lambda: defaultdict(float))
    _spare: dict[float, _Packed] = field(default_factory=dict)  # by ticket
    _cutoff: float = 1.0  # no higher ticket is kept

    def spare(self, left_out: set[str]) -> Iterator[Recording]:
        """In their order, except those from these files."""
        for one in sorted(self._spare.values(), key=lambda one: one.order):
            if one.source not in left_out:
                yield Recording.from_bytes(one.data, one.source)

    def set_aside(self, ticket: float, order: int, recording: Recording) -> None:
        if ticket >= self._cutoff:
            return
        data = replace(recording, view=None).to_bytes()
        self._spare[ticket] = _Packed(order, recording.source, recording.seconds, data)
        while (
            sum(one.seconds for one in self._spare.values()) > MAX_SPARE_SECONDS
            or sum(len(one.data) for one in self._spare.values()) > MAX_SPARE_BYTES
        ):
            self._cutoff = max(self._spare)
            del self._spare[self._cutoff]


def sample_of(recordings: Iterable[Recording], settings: Detect) -> Sample:
    """Each unmarked recording draws a random ticket. The lowest tickets are fitted on."""
    sample, zones, chance = Sample(), Zones(settings), random.Random(0)
    drawn: dict[float, tuple[int, Recording]] = {}
    examples, held, cutoff = [], 0.0, 1.0
    for order, one in enumerate(one for one in recordings if one.observations):
        if settings.ignore:
            one = replace(one, observations=[without_ignored(o, zones) for o in one.observations])
        if one.verdict:
            examples.append(identified(one, settings))
            continue
        sample.lengths[one.source, one.name] += one.seconds
        if (ticket := chance.random()) < cutoff:
            drawn[ticket], held = (order, one), held + one.seconds
        else:
            sample.set_aside(ticket, order, one)
        while held > MAX_SECONDS:
            place, dropped = drawn.pop(cutoff := max(drawn))
            sample.set_aside(cutoff, place, dropped)
            held -= dropped.seconds
    if not drawn and any(one.verdict == "ordinary" for one in examples):  # all of it is marked
        plain = [
            replace(one, verdict=None) if one.verdict == "ordinary" else one for one in examples
        ]
        return sample_of(plain, settings)
    kept = [one for _, one in drawn.values()]
    _check_usable(kept, sum(sample.lengths.values()))
    sample.fitted = kept + examples
    return sample


def _check_usable(recordings: list[Recording], seconds: float) -> None:
    if seconds < MIN_SECONDS:
        raise UserError(
            f"there is only {seconds:.1f} s of ordinary footage: training needs at least "
            f"{MIN_SECONDS:.0f} s, and does well on half an hour"
        )
    gaps = np.concatenate([np.diff([step.time for step in one.observations]) for one in recordings])
    if np.median(gaps) > LOST_SECONDS:
        raise UserError(
            f"the footage has a frame only every {np.median(gaps):.1f} s: movement cannot be "
            "followed below 2 frames a second, and is best followed at 10 or more"
        )
