"""A simulated week at the toll plaza, watched by a camera that the hub trains by itself.

    python -m tests.soak.week [--hours 2,2,2,2,2,2,24] [--seed 0]

It starts on Monday at 08:00 with no bundle. Roadworks move a lane for good on Tuesday, and the
camera is nudged on Thursday. Four cars a day go the wrong way in that lane, and somebody walks
across the road every night. Each noon an operator marks the newest page of alerts, but never
the walker.

By default only the last day, whose false alerts are counted, is played whole. Each of the others
takes two hours: the sun and the day's events come sooner, the traffic keeps its pace, and the
clocks then skip to the next morning. Of such a day the box keeps 24 minutes, a third of what it
keeps of a whole one. `--hours 24` plays all of the week.
"""

import argparse
import calendar
import math
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edge.alerts.alert import Alert
from edge_tools.hub.alerts_web import PAGE_ALERTS
from edge_tools.simulator.plaza import Plaza
from edge_tools.simulator.traffic import Event
from tests.helpers.unwired import Unwired
from tests.soak.common import verdict

DAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun", "Mon")
MONDAY = calendar.timegm((2030, 1, 7, 0, 0, 0))
# All in hours from Monday 00:00. Each day runs from START to START.
START, ROADWORKS, NUDGE = 8, 24 + 10, 3 * 24 + 13.5
WRONG_WAY, INTRUDER, REVIEW = (11, 18, 22.5, 24 + 5), 24 + 2, 12  # on every day
LAST = 6  # the day whose false alerts are counted
MAX_FALSE_PER_DAY = 1
FULL_SAMPLE_HOURS = 7.6  # a shorter day is sampled more densely, so as to give 24 minutes
POLL_SECONDS = 30  # of footage, between two looks by the hub


class Calendar:
    """Between stream time and the hours since Monday 00:00, for days of these lengths."""

    def __init__(self, hours):
        self.lengths, self.seconds = hours, 3600 * np.cumsum([0, *hours])
        self._hours = START + 24 * np.arange(len(hours) + 1)

    def hour(self, time):
        return float(np.interp(time, self.seconds, self._hours))

    def time(self, hour):
        return float(np.interp(hour, self._hours, self.seconds, right=np.inf))

    def day(self, time):
        return int((self.hour(time) - START) // 24)

    def clock(self, time):
        """Unix time. It keeps the stream's pace, and skips the rest of a short day."""
        day = self.day(time)
        return MONDAY + 3600 * (START + 24 * day) + time - self.seconds[day]

    def daily(self, *hours):
        return [self.time(24 * day + hour) for day in range(len(self.lengths)) for hour in hours]

    def name(self, time):
        days, minutes = divmod(int(60 * self.hour(time)), 24 * 60)
        return f"{DAYS[days]} {minutes // 60:02}:{minutes % 60:02}"


@dataclass
class Raised:
    alert: Alert  # as it ended, or else as it began
    event: Event | None  # that it is about
    marked: bool = False


def make_plaza(days, seed):
    events = [Event("wrong_way", at) for at in days.daily(*WRONG_WAY)]
    events += [Event("intruder", at) for at in days.daily(INTRUDER)]
    changes = {"roadworks": days.time(ROADWORKS), "nudge": days.time(NUDGE)}
    return Plaza(seed, events, hour=days.hour, **changes)


def watch(plaza, seconds, camera):
    """For each frame: its time, the pipeline's result, and a function that gives its picture."""
    for picture, time in plaza.frames(seconds):
        yield time, camera.pipeline.process(picture, time), lambda p=picture: np.dstack([p] * 3)


def review(raised, camera):
    """Mark the newest page of the alerts that are over and have no mark."""
    waiting = [
        one
        for one in raised.values()
        if one.alert.end and not one.marked
        and not (one.event and one.event.kind == "intruder")
    ]  # fmt: skip
    for one in waiting[-PAGE_ALERTS:]:
        camera.mark(one.alert, "real" if one.event else "false")
        one.marked = True


def play(days, plaza, camera):
    """Every alert of the week by its id, and the time of the first bundle."""
    raised, reviews, poll, trained_at = {}, days.daily(REVIEW), 0.0, math.inf
    for time, result, colour in watch(plaza, days.seconds[-1], camera):
        if not result.observation:
            continue
        camera.now = days.clock(time)
        camera.keep(result, colour)
        for alert in result.alerts:
            about = (event for event, truth in plaza.truth.items() if truth.explains(alert))
            raised.setdefault(alert.id, Raised(alert, next(about, None))).alert = alert
        if time >= poll:
            poll = time + POLL_SECONDS
            camera.share = min(days.lengths[days.day(time)] / FULL_SAMPLE_HOURS, 1)
            if reviews and time >= reviews[0]:
                reviews.pop(0)
                review(raised, camera)
            if outcome := camera.train_if_due():
                print(f"{days.name(time)} {outcome.outcome}: {outcome.reason}")
                if outcome.outcome == "pushed":
                    trained_at = min(trained_at, time)
    return raised, trained_at


def report(days, plaza, raised, trained_at):
    false = [one.alert for one in raised.values() if not one.event]
    caught = {one.event for one in raised.values() if one.event}
    named = {one.event for one in raised.values() if one.alert.kind == "wrong_way"}
    cars = [e for e in plaza.truth if e.kind == "wrong_way" and e.at > trained_at]
    walkers = [event for event in plaza.truth if event.kind == "intruder"]
    print("day  hours  wrong-way caught (as such)  intruder  false alerts")
    for day, hours in enumerate(days.lengths):
        own = {event for event in cars if days.day(event.at) == day}
        kinds = Counter(one.kind for one in false if days.day(one.raised) == day)
        print(
            f"{DAYS[day]}  {hours:5g}  {len(own & caught)} of {len(own)} ({len(own & named)})"
            f"{'':18}{'caught' if walkers[day] in caught else 'MISSED'}    {kinds.total()}",
            dict(kinds) or "",
        )
    late = [one for one in false if days.day(one.raised) == LAST]
    for one in late[:PAGE_ALERTS]:
        print(days.name(one.raised), one.kind, one.box, one.reason)
    hours = days.lengths[LAST]
    return {
        f"{len(late)} false alerts in the last day's {hours:g} hours: at most "
        f"{MAX_FALSE_PER_DAY} a day": len(late) <= MAX_FALSE_PER_DAY * hours / 24,
        f"all {len(cars)} wrong-way cars since the first bundle were caught": (
            len(cars) > 0 and caught.issuperset(cars)
        ),
        "the unmarked intruder alerts on the last night": walkers[-1] in caught,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--hours", default="2,2,2,2,2,2,24", help="in each day: one or seven")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    days = Calendar(np.broadcast_to(np.array(options.hours.split(","), float), 7).tolist())
    plaza = make_plaza(days, options.seed)
    with tempfile.TemporaryDirectory() as folder, Unwired(Path(folder)) as camera:
        raised, trained_at = play(days, plaza, camera)
    verdict(report(days, plaza, raised, trained_at))


if __name__ == "__main__":
    main()
