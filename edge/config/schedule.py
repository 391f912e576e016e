"""Weekly schedules, such as `mon-fri 18:00-07:00; sat, sun`.

A schedule is a set of the week's minutes on the site's wall clock, so it follows daylight time.
"""

import re
from datetime import datetime
from difflib import get_close_matches
from typing import NamedTuple
from zoneinfo import ZoneInfo, available_timezones

from edge.config.detect import Detect
from edge.core.kinds import Kind
from edge.errors import UserError

DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
DAY = 24 * 60  # minutes
WEEK = 7 * DAY
ALWAYS = (1 << WEEK) - 1  # bit n stands for the n-th minute from Monday 00:00
EXAMPLE = "write it like 'mon-fri 18:00-07:00; sat, sun'"

_HOURS = re.compile(r"([0-9]{1,2}):([0-5][0-9])-([0-9]{1,2}):([0-5][0-9])")


class Schedules(NamedTuple):
    """When a camera, its kinds of alert and its rules are on."""

    zone: ZoneInfo
    camera: int
    kinds: dict[Kind, int]
    rules: dict[str, int]

    @classmethod
    def of(cls, settings: Detect) -> "Schedules | None":
        """None if there is no schedule. Raises UserError for a mistake."""
        kinds = {
            kind: parse(text, f"schedules.{kind}")
            for kind, text in (settings.schedules or {}).items()
        }
        rules = {
            name: parse(rule.schedule, f"the schedule of rule {name!r}")
            for name, rule in settings.full_rules().items()
            if rule.schedule is not None
        }
        text = settings.schedule
        camera = parse(text, "schedule") if isinstance(text, str) else ALWAYS
        zone = zone_named(settings.time_zone) if settings.time_zone else None
        if camera == ALWAYS and not (kinds or rules):
            return None
        if zone is None:
            raise UserError('a schedule needs a time_zone in [detect], such as "Europe/Berlin"')
        return cls(zone, camera, kinds, rules)

    def minute(self, posix_time: float) -> int:
        """The minute of the week at the site."""
        local = datetime.fromtimestamp(posix_time, self.zone)
        return local.weekday() * DAY + local.hour * 60 + local.minute

    def minutes(self, kind: Kind, rule: str | None = None) -> int:
        """When this may alert. The camera's schedule does not silence tampering."""
        camera = ALWAYS if kind == "camera_tamper" else self.camera
        own = ALWAYS if rule is None else self.rules.get(rule, ALWAYS)
        return camera & self.kinds.get(kind, ALWAYS) & own

    def allows(self, posix_time: float, kind: Kind, rule: str | None = None) -> bool:
        return bool(self.minutes(kind, rule) >> self.minute(posix_time) & 1)

    def off(self, posix_time: float) -> list[str]:
        """The names of the settings whose schedule is off at this time."""
        named = {"schedule": self.camera}
        named |= {f"schedules.{kind}": minutes for kind, minutes in self.kinds.items()}
        named |= {f"rules.{name}": minutes for name, minutes in self.rules.items()}
        now = self.minute(posix_time)
        return [name for name, minutes in named.items() if not minutes >> now & 1]


def posix_time(text: str, settings: Detect) -> float:
    """Of a date and time in ISO 8601. With no offset it is in the site's time zone."""
    try:
        time = datetime.fromisoformat(text.strip())
        if ":" not in text and "T" not in text:
            raise ValueError
        if time.tzinfo is None:
            time = time.replace(tzinfo=zone_named(settings.time_zone or "UTC"))
            if time.utcoffset() != time.replace(fold=1).utcoffset():
                raise UserError(f"the clocks change at {text}; add its offset, such as +01:00")
    except ValueError:
        raise UserError(f"{text[:40]!r} is no date and time like 2027-03-14T22:30") from None
    if not 1970 <= time.year < 9999:
        raise UserError(f"the year of {text} is out of range")
    return time.timestamp()


def parse(text: str, where: str) -> int:
    """The minutes that a schedule covers, as bits. `where` names it in an error."""
    tidy = re.sub(r" ?[-\u2013\u2014] ?", "-", " ".join(text.casefold().split()))
    minutes = 0
    try:
        for part in tidy.removesuffix(";").split(";"):
            minutes |= _part(part.replace(",", " ").split())
    except ValueError as error:
        raise UserError(f"{where}: {error}; {EXAMPLE}") from None
    return (minutes | minutes >> WEEK) & ALWAYS  # Sunday night runs into Monday


def _part(words: list[str]) -> int:
    """Days and then hours. With no days it is every day, and with no hours all day."""
    days: list[int] = []
    spans: list[tuple[int, int]] = []
    if not words:
        raise ValueError("it is empty")
    for word in words:
        if word[0].isdigit():
            spans.append(_span(word))
        elif spans:
            raise ValueError(f"{word[:30]!r} follows the hours; put ';' before more days")
        else:
            days += _days(word)
    minutes = 0
    for day in days or range(7):
        for start, length in spans or [(0, DAY)]:
            minutes |= (1 << length) - 1 << day * DAY + start
    return minutes


def _span(word: str) -> tuple[int, int]:
    """Its first minute and its length. An end before the start is on the next day."""
    if found := _HOURS.fullmatch(word):
        start, end = (int(found[n]) * 60 + int(found[n + 1]) for n in (1, 3))
        if start == end:
            raise ValueError(f"{word!r} ends when it starts")
        if start < DAY and end <= DAY:
            return start, (end - start) % DAY or DAY
    raise ValueError(f"{word[:30]!r} is not a span of hours on the 24-hour clock")


def _days(word: str) -> list[int]:
    if word in ("always", "daily"):
        return list(range(7))
    first, dash, last = word.partition("-")
    start, end = _day(first), _day(last if dash else first)
    return [(start + step) % 7 for step in range((end - start) % 7 + 1)]


def _day(word: str) -> int:
    for number, name in enumerate(DAYS):
        if len(word) >= 2 and name.startswith(word):
            return number
    raise ValueError(f"{word[:30]!r} is not a day")


def zone_named(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        known = sorted(available_timezones())
    places = [each for each in known if "/" in each]  # EST and its like have no daylight time
    close = [each for each in places if each.casefold().endswith(f"/{name.casefold()}")]
    close = close or get_close_matches(name, places, 1)
    advice = f"did you mean {close[0]}?" if close else "timedatectl list-timezones lists them"
    raise UserError(f"time_zone {name!r} is unknown; {advice if known else 'install tzdata'}")
