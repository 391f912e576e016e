"""Tries a rule on a camera's recent tracks, with the pipeline that the camera runs.

As a program it answers each pickled Job with a line of JSON, until its input ends.
"""

import math
import pickle
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import get_args

import msgspec
from msgspec.structs import replace

from edge.config.detect import DetectorName
from edge.config.patch import with_masks
from edge.config.rules import compile_rules
from edge.errors import UserError
from edge.formats.recording import SECONDS
from edge.mqtt.connection import Connection
from edge.pipeline import Pipeline
from edge.vision.observation import BREAK_SECONDS
from edge_tools.fleet.remote import Remote
from edge_tools.hub.cameras.preview import Failure, Hit, Job, Preview
from edge_tools.hub.cameras.tracks import Minute, RecentTracks

# From when the page asked. After each, the work goes on with the footage that it has reached.
FETCH_SECONDS, REPLAY_SECONDS = 20.0, 40.0
BLOCK_MINUTES = 30  # replayed at a time
LEAD_MINUTES = 2  # before a block, besides the rule's own time: for an object's earlier moves
MAX_HITS = 50


def replay(job: Job, minutes: list[Minute], since: float) -> Preview:
    """In blocks, newest first, so that it is the oldest footage that a slow machine leaves out."""
    settings = with_masks(job.settings, job.masks)
    others_off = {name: False for name in get_args(DetectorName) if name != "rules"}
    rules, detectors = {job.rule: settings.rules[job.rule]}, settings.detectors | others_off
    pipeline = Pipeline(None, replace(settings, rules=rules, detectors=detectors))
    wait = compile_rules(pipeline.settings)[job.rule].sentence.seconds
    lead = LEAD_MINUTES + math.ceil(wait / SECONDS)
    hits: list[Hit] = []
    count, end = 0, len(minutes)
    while end:
        start = max(end - max(BLOCK_MINUTES, lead), 0)
        first = max(start - lead, 0)
        raised = [*_raised(pipeline, minutes[first:end], job.clock_error)][start - first :]
        found = [hit for each in raised for hit in each]
        count, hits, end = count + len(found), (hits + found[::-1])[:MAX_HITS], start
        if end and time.monotonic() > job.asked + REPLAY_SECONDS:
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
            remote = Remote(connection, job.home.key(), job.target)
            minutes, since = tracks.latest(remote, job.masks, job.asked + FETCH_SECONDS)
        return replay(job, minutes, since)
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
