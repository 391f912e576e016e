"""What the training loop asks of the hub's database."""

from dataclasses import dataclass

from edge_tools.fleet.roster import Target
from edge_tools.hub.database import Database
from edge_tools.hub.store import LATEST
from edge_tools.retraining.job import Spans

LEAD_SECONDS = 120.0  # by which tampering may begin before its alert is raised
ALERT_LEAD_SECONDS = 5.0  # likewise for other events
LOST_END_SECONDS = 600.0  # that tampering is taken to have lasted, as when its box was replaced
MAX_ALERT_SECONDS = 60.0  # a bag that stays for days must not cost those days' footage
MAX_ALERTS = 20_000  # of one camera, the latest: a thousand a day for as long as a sample lasts


@dataclass(frozen=True)
class StoredReviews:
    database: Database

    def checksums(self) -> dict[Target, float]:
        rows = self.database.sql.execute(
            """SELECT device, camera, total(number * unicode(verdict))
               FROM alerts INDEXED BY reviewed WHERE verdict IS NOT NULL GROUP BY device, camera"""
        )
        return {Target(device, camera): checksum for device, camera, checksum in rows}

    def spans(self, target: Target, *, view_known: bool) -> Spans:
        """If the camera shows its view now, tampering that has no end is over: the end was lost."""
        unended = LOST_END_SECONDS if view_known else LATEST
        tampered = self.database.sql.execute(
            """SELECT max(device_time, 0) - ?, min(max(device_time, 0) + ifnull(seconds, ?), ?)
               FROM alerts WHERE device = ? AND camera = ? AND kind = 'camera_tamper'
                   AND verdict IS NOT 'false' AND device_time < ?""",
            (LEAD_SECONDS, unended, LATEST, *target, LATEST),
        ).fetchall()
        alerted = self.database.sql.execute(
            """SELECT device_time - ?, device_time + min(ifnull(seconds, 0), ?)
               FROM alerts WHERE device = ? AND camera = ? AND device_time IS NOT NULL
                   AND kind NOT IN ('camera_tamper', 'rule') AND verdict IS NOT 'false'
               ORDER BY time DESC LIMIT ?""",
            (ALERT_LEAD_SECONDS, MAX_ALERT_SECONDS, *target, MAX_ALERTS),
        )
        return Spans(list(map(tuple, tampered)), list(map(tuple, alerted)))
