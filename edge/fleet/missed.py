"""Events that the operator says were missed, cut from the recent past and kept as examples."""

import logging
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from edge.errors import UserError
from edge.fleet.recordings import RecordingStore, span_of, stamp, time_of
from edge.fleet.signing import Refused
from edge.formats.recording import SUFFIX, Recording
from edge.vision.observation import BREAK_SECONDS, Observation

log = logging.getLogger(__name__)

# People give a time to the minute, and their watch may be half a minute out.
BEFORE_SECONDS, AFTER_SECONDS = 30, 90
MAX_RECENT = 3 * 1440  # minutes, so that Friday night can be reported on Monday
MAX_REPORTS = 50
STANDS, WITHDRAWN = "missed-", "withdrawn-"  # how a report's file name begins


def report_name(time: int, prefix: str = STANDS) -> str:
    return f"{prefix}{stamp(time)}{SUFFIX}"


def covers(report: int, name: str) -> bool:
    """Whether the recording of this name overlaps the event that was reported for this time."""
    span = span_of(name)
    return bool(span and span[0] <= report + AFTER_SECONDS and report - BEFORE_SECONDS <= span[1])


class RecentStore(RecordingStore):
    """Every recent minute in which anything was seen."""

    def put(self, name: str, recording: Recording) -> None:
        steps = recording.observations
        if any(len(one.parts) or len(one.tracks) or len(one.static_regions) for one in steps):
            # Blocks and thumbnails would be three quarters of what is written to the card.
            steps = [replace(one, blocks=one.blocks[:0], views=one.views[:0]) for one in steps]
            super().put(name, replace(recording, observations=steps))
            _trim(self, MAX_RECENT)

    def around(self, time: int) -> list[Observation]:
        """The longest unbroken run of steps around this time. Raises Refused if there is none."""
        runs: list[list[Observation]] = []
        for name in [name for name in self.sizes if covers(time, name)]:
            try:
                steps = Recording.from_bytes(self.read(name), name).observations
            except UserError as error:
                log.warning("skipped: %s", error)
                continue
            offset = time_of(name) - steps[0].time - time
            for step in (s for s in steps if -BEFORE_SECONDS <= s.time + offset <= AFTER_SECONDS):
                if not (runs and 0 < step.time - runs[-1][-1].time <= BREAK_SECONDS):
                    runs.append([])
                runs[-1].append(step)
        if not runs:
            raise Refused(self._why_not(time))
        return max(runs, key=len)

    def _why_not(self, time: int) -> str:
        if not self.max_bytes:
            return "it keeps no footage: its recordings_mb is 0"
        if (oldest := min(map(time_of, self.sizes), default=0)) > time:
            hours = (oldest - time) / 3600
            gap = f"{hours:.0f} hours" if hours >= 2 else f"{max(60 * hours, 2):.0f} minutes"
            return f"it has no footage from then: the oldest that it holds is {gap} later"
        return "it has no footage from then: it saw nothing move, or was not watching"


class ReportStore(RecordingStore):
    """One file for each report. A withdrawn one leaves an empty file, so that a pull can tell."""

    def __init__(self, path: Path, max_bytes: float, recent: RecentStore) -> None:
        super().__init__(path, max_bytes)
        self._recent = recent

    def reports(self) -> dict[int, bool]:
        """Whether each stands, by its time."""
        return {time_of(name): name.startswith(STANDS) for name in self.sizes}

    def report(self, time: int) -> None:
        example = Recording(f"missed {stamp(time)}", self._recent.around(time), verdict="missed")
        self._store(time, STANDS, WITHDRAWN, example)

    def withdraw(self, time: int) -> None:
        self._store(time, WITHDRAWN, STANDS, Recording("withdrawn", []))

    def _store(self, time: int, prefix: str, instead_of: str, recording: Recording) -> None:
        try:
            self.write(report_name(time, prefix), recording.to_bytes())
            self.replace(report_name(time, instead_of), b"")
        except OSError as error:
            raise Refused(f"the device cannot store it: {error.strerror}") from None
        _trim(self, MAX_REPORTS)


def _trim(store: RecordingStore, most: int) -> None:
    with suppress(OSError):  # writing reports a failing disk
        while len(store.sizes) > most:
            store.replace(next(iter(store.sizes)), b"")
