"""A camera's folders of observations, and each one's share of the disk budget."""

from pathlib import Path

from edge.fleet.commands import StoreName
from edge.fleet.missed import RecentStore, ReportStore
from edge.fleet.recordings import RecordingStore, SampleStore

# With one camera and the default budget: a sample of 19 days, a thousand alerts or more, three days
# of a busy road, and all the reports that are kept.
SAMPLE_SHARE, EXAMPLE_SHARE, RECENT_SHARE, REPORT_SHARE = 0.55, 0.2, 0.22, 0.03


class Stores:
    def __init__(self, folder: Path, max_bytes: float) -> None:
        recent = RecentStore(folder / "recent", max_bytes * RECENT_SHARE)
        self.sample = SampleStore(folder / "recordings", max_bytes * SAMPLE_SHARE)
        self.missed = ReportStore(folder / "missed", max_bytes * REPORT_SHARE, recent)
        self.named: dict[StoreName, RecordingStore] = {
            "recordings": self.sample,
            "lessons": RecordingStore(folder / "lessons", max_bytes * EXAMPLE_SHARE),
            "recent": recent,
            "missed": self.missed,
        }

    def clear(self) -> None:
        for store in self.named.values():
            store.clear()
