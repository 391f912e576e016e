"""Reporting a missed event to a camera, at a time as people type it."""

import re
import time
from datetime import UTC, date, datetime, timedelta, tzinfo
from typing import NamedTuple

from edge.config.schedule import DAYS, zone_named
from edge.errors import UserError
from edge.fleet.commands import Missed, State, Withdraw
from edge_tools.fleet.remote import Remote
from edge_tools.fleet.roster import Device

MAX_AHEAD_SECONDS = 60  # by which somebody's watch may be fast
MIN_CLOCK_ERROR = 10.0  # seconds; a smaller error of a box's clock may be only the link's delay
EXAMPLES = "such as 14:32, yesterday 11:10 pm, 2027-03-14 22:30 or 5 min ago"

_AGO = re.compile(r"(\d{1,5}) ?(s|sec|second|m|min|minute|h|hr|hour)s? ago", re.ASCII)
_CLOCK = re.compile(
    r"(?:(?P<day>[a-z]+|\d{4}-\d\d-\d\d),? (?:at )?)?"
    r"(?P<hour>\d\d?)(?:[:.h](?P<minute>\d\d)(?::(?P<second>\d\d))?)? ?(?:(?P<half>[ap])\.?m\.?)?",
    re.ASCII,
)


class Site(NamedTuple):
    """A camera's clock, and the time zone in which people speak of it."""

    zone: tzinfo | None  # None is this computer's
    clock_error: int  # seconds by which the box is behind

    @classmethod
    def of(cls, device: Device, camera: str, own_zone: str | None = None) -> "Site":
        """The user's `own_zone` serves if the camera has no `time_zone`."""
        name = device.states.get(camera, State()).detect.time_zone or own_zone
        error = round(device.clock_error) if abs(device.clock_error) > MIN_CLOCK_ERROR else 0
        return cls(zone_named(name) if name else None, error)

    def box_time(self, text: str) -> int:
        return round(parse_time(text, self.zone, time.time())) - self.clock_error

    def shown(self, box_time: int) -> str:
        local = datetime.fromtimestamp(box_time + self.clock_error, UTC).astimezone(self.zone)
        return f"{local:%a %Y-%m-%d %H:%M:%S %Z}"


def report(remote: Remote, device: Device, request: Missed | Withdraw) -> None:
    if device.states.get(remote.target.camera, State()).missed is None:
        raise UserError(f"{device.name} keeps no recent footage: upgrade its edgewatch")
    remote.ask(request)


def parse_time(text: str, zone: tzinfo | None, now: float) -> float:
    """Unix time. A time with no date, or with a day of the week, is the latest one in the past."""
    tidy = " ".join(text.casefold().split())
    if tidy in ("now", "just now"):
        return now
    if ago := _AGO.fullmatch(tidy):
        return now - int(ago[1]) * {"s": 1, "m": 60, "h": 3600}[ago[2][0]]
    try:
        moments = _moments(tidy, zone, datetime.fromtimestamp(now, zone).date())
        past = [one for one in moments if 0 <= one.timestamp() <= now + MAX_AHEAD_SECONDS]
    except (ValueError, OverflowError, OSError):
        raise UserError(f"{text[:40]!r} is not a time, {EXAMPLES}") from None
    if not past:
        raise UserError(f"{text[:40]!r} is not in the recent past")
    if past[0].timestamp() != past[0].replace(fold=1).timestamp():
        raise UserError(f"the clocks change at {text}: write it like 2027-10-31T02:30+01:00")
    return past[0].timestamp()


def _moments(text: str, zone: tzinfo | None, today: date) -> list[datetime]:
    """What the text may mean, latest first."""
    if not (found := _CLOCK.fullmatch(text)):
        if ":" not in text:
            raise ValueError
        moment = datetime.fromisoformat(text.upper())
        return [moment.replace(tzinfo=moment.tzinfo or zone)]
    hour, minute, second = (int(found[part] or 0) for part in ("hour", "minute", "second"))
    if found["half"] and 1 <= hour <= 12:
        hour = hour % 12 + 12 * (found["half"] == "p")
    elif found["half"] or not found["minute"]:
        raise ValueError
    days = _days(found["day"], today)
    return [datetime(d.year, d.month, d.day, hour, minute, second, tzinfo=zone) for d in days]


def _days(word: str | None, today: date) -> list[date]:
    week = [today - timedelta(days) for days in range(8)]
    if word in (None, "today", "yesterday"):
        return {"today": week[:1], "yesterday": week[1:2]}.get(word or "", week[:2])
    named = [day for day in week if len(word or "") >= 2 and DAYS[day.weekday()].startswith(word)]
    return named or [date.fromisoformat(word)]
