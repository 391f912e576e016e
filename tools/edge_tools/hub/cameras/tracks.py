"""A camera's recent tracks, fetched for previews and kept in memory within a budget."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import accumulate, takewhile
from typing import NamedTuple

import numpy as np

from edge.alerts.zones import Zones
from edge.config.detect import Ignore
from edge.errors import UserError
from edge.fleet.recordings import span_of
from edge.formats.recording import Recording
from edge.vision.observation import Observation
from edge_tools.fleet.pulling import fetched, listing
from edge_tools.fleet.remote import Remote

# The newest recordings are taken until one of these is reached.
MAX_BYTES = 30e6  # over the camera's link, which may be metered
MAX_ROWS = 400_000  # of tracks and steps: 15 MB, and about ten seconds of replay

Spans = dict[str, tuple[float, float]]  # when each recording began and ended, newest first


class Minute(NamedTuple):
    """One recording, with only its tracks."""

    began: float  # Unix time, by the box's clock
    aspect: float
    times: np.ndarray  # of its steps, in stream time
    tracks: np.ndarray
    ends: np.ndarray  # of each step's rows in `tracks`

    @classmethod
    def of(cls, steps: list[Observation], began: float) -> "Minute":
        tracks = [step.tracks for step in steps]
        times, ends = np.array([step.time for step in steps]), np.cumsum([*map(len, tracks)])
        return cls(began, steps[0].aspect, times, np.concatenate(tracks), ends)

    @property
    def rows(self) -> int:
        return len(self.times) + len(self.tracks)

    def without_ignored(self, zones: Zones) -> "Minute":
        kept = np.flatnonzero(zones.watched(self.tracks))
        return self._replace(tracks=self.tracks[kept], ends=np.searchsorted(kept, self.ends))

    def steps(self) -> Iterator[Observation]:
        for at, tracks in zip(self.times.tolist(), np.split(self.tracks, self.ends), strict=False):
            yield Observation(at, self.aspect, tracks=tracks)


class RecentTracks:
    """It holds those of the camera that was last asked for, so each recording is fetched once."""

    def __init__(self) -> None:
        self._source: object = None
        self._held: dict[str, Minute] = {}

    def latest(
        self,
        remote: Remote,
        masks: tuple[Ignore, ...],
        choose: Callable[[Spans], list[str]],
        deadline: float,
    ) -> tuple[list[Minute], float]:
        """The chosen minutes, oldest first, and since when they are all.

        What was fetched under other `masks` is forgotten.
        """
        sizes = listing(remote, "recent")
        spans = {name: span for name in sorted(sizes, reverse=True) if (span := span_of(name))}
        names = _within(chosen := choose(spans), sizes, MAX_BYTES)
        same, self._source = self._source == (remote.target, masks), (remote.target, masks)
        held = self._held = {one: self._held[one] for one in names if same and one in self._held}
        for name, data in fetched(remote, "recent", [one for one in names if one not in held]):
            with suppress(UserError):  # a damaged file, as after a power cut
                if steps := Recording.from_bytes(data, name).observations:
                    held[name] = Minute.of(steps, spans[name][0])
            rows = sum(minute.rows for newer, minute in held.items() if newer >= name)
            if rows > MAX_ROWS or time.monotonic() > deadline:
                names = [newer for newer in names if newer >= name]
                break
        names = _within(names, {name: minute.rows for name, minute in held.items()}, MAX_ROWS)
        self._held = {name: held[name] for name in reversed(names) if name in held}
        if not self._held:
            raise UserError(f"{remote.target} holds no footage in which anything moves")
        left_out = chosen[len(names) :]
        since = spans[left_out[0]][1] if left_out else min(spans.values())[0]
        return list(self._held.values()), since


def _within(names: list[str], sizes: dict[str, int], most: float) -> list[str]:
    """The first names, up to and with the one at which their sizes pass `most`."""
    before = accumulate((sizes.get(name, 0) for name in names), initial=0)
    return names[: len([*takewhile(lambda total: total <= most, before)])]
