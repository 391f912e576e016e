"""Tries a rule on a camera's recent tracks, with the pipeline that the camera runs.

As a program it answers each pickled Job with a line of JSON, until its input ends.
"""

import math
import pickle
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import get_args

import msgspec
from msgspec.structs import replace

from edge.alerts.zones import Zones
from edge.config.detect import DetectorName
from edge.config.patch import with_masks
from edge.config.rules import compile_rules
from edge.config.schedule import Schedules
from edge.errors import UserError
from edge.formats.recording import SECONDS
from edge.mqtt.connection import Connection
from edge.pipeline import Pipeline
from edge.vision.observation import BREAK_SECONDS
from edge_tools.fleet.remote import Remote
from edge_tools.hub.cameras.preview import Failure, Hit, Job, Preview
from edge_tools.hub.cameras.tracks import Minute, RecentTracks, Spans

# Of the time that is left when a job begins: on a busy hub, starting this process takes long.
# After each share, the work goes on with the footage that it has reached.
FETCH_SHARE, REPLAY_SHARE = 0.37, 0.73
BLOCK_MINUTES = 30  # replayed at a time
LEAD_MINUTES = 2  # before a block, besides the rule's own time: for an object's earlier moves
MAX_HITS = 50


def preview(job: Job, remote: Remote, tracks: RecentTracks) -> Preview:
    now = time.monotonic()
    fetch_by, replay_by = (now + share * (job.due - now) for share in (FETCH_SHARE, REPLAY_SHARE))
    minutes, since = tracks.latest(remote, job.masks, partial(_scheduled, job), fetch_by)
    return _replay(job, minutes, since, replay_by)


def _lead_minutes(job: Job) -> int:
    """How much footage before an alert can bear on it."""
    wait = compile_rules(job.settings)[job.rule].sentence.seconds
    return LEAD_MINUTES + math.ceil(wait / SECONDS)


def _scheduled(job: Job, spans: Spans) -> list[str]:
    """The recordings that matter, so that a busy day cannot crowd out a night rule's hours."""
    if not (spans and (schedules := Schedules.of(job.settings))):
        return list(spans)
    names, needed_after, lead = [], math.inf, _lead_minutes(job) * SECONDS
    for name, (began, ended) in spans.items():
        if any(schedules.allows(at + job.clock_error, "rule", job.rule) for at in (began, ended)):
            needed_after = began - lead
        if ended > needed_after:
            names.append(name)
    if not names:
        raise UserError(
            f"{job.target} holds no footage in which anything moves while this rule is on "
            "schedule; clear its schedule to try it on other hours"
        )
    return names


def _replay(job: Job, minutes: list[Minute], since: float, deadline: float) -> Preview:
    """In blocks, newest first, so that it is the oldest footage that a slow machine leaves out."""
    settings = with_masks(job.settings, job.masks)
    others_off = {name: False for name in get_args(DetectorName) if name != "rules"}
    rules, detectors = {job.rule: settings.rules[job.rule]}, settings.detectors | others_off
    pipeline = Pipeline(None, replace(settings, rules=rules, detectors=detectors, ignore=()))
    zones = Zones(settings)  # the pipeline would apply them step by step, which is slower
    minutes = [minute.without_ignored(zones) for minute in minutes]
    hits: list[Hit] = []
    count, end, lead = 0, len(minutes), _lead_minutes(job)
    while end:
        start = max(end - max(BLOCK_MINUTES, lead), 0)
        first = max(start - lead, 0)
        raised = [*_raised(pipeline, minutes[first:end], job.clock_error)][start - first :]
        found = [hit for each in raised for hit in each]
        count, hits, end = count + len(found), (hits + found[::-1])[:MAX_HITS], start
        if end and time.monotonic() > deadline:
            since = minutes[end].began
            break
    return Preview(since + job.clock_error, time.time(), count, hits)


def _raised(pipeline: Pipeline, minutes: list[Minute], clock_error: float) -> Iterator[list[Hit]]:
    """The alerts of each minute. Objects are followed from one to the next, but not over a gap."""
    reached = -math.inf
    for minute in minutes:
        if not 0 < minute.times[0] - reached <= BREAK_SECONDS:
            pipeline.restart()
        pipeline.began = zero = minute.began + clock_error - float(minute.times[0])
        reached = minute.times[-1]
        alerts = (alert for step in minute.steps() for alert in pipeline.judge(step).alerts)
        new = (alert for alert in alerts if alert.end is None)
        yield [Hit(zero + one.raised, one.label, one.box, one.trail) for one in new]


def answer(job: Job, tracks: RecentTracks) -> Preview | Failure:
    try:
        with Connection(job.broker) as connection:
            return preview(job, Remote(connection, job.home.key(), job.target), tracks)
    except (UserError, OSError) as error:
        return Failure(str(error))


def main() -> None:
    tracks = RecentTracks()
    with suppress(EOFError, BrokenPipeError):  # the hub has gone
        while True:
            job: Job = pickle.load(sys.stdin.buffer)
            sys.stdout.buffer.write(msgspec.json.encode(answer(job, tracks)) + b"\n")
            sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
