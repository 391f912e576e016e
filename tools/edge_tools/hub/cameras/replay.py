"""Tries a rule on a camera's recent tracks, with the pipeline that the camera runs.

As a program it answers each pickled Job with a line of JSON, until its input ends.
"""

import math
import pickle
import sys
import time
from collections import deque
from contextlib import suppress
from typing import get_args

import msgspec
from msgspec.structs import replace

from edge.config.detect import DetectorName
from edge.config.patch import with_masks
from edge.errors import UserError
from edge.mqtt.connection import Connection
from edge.pipeline import Pipeline
from edge.vision.observation import BREAK_SECONDS
from edge_tools.fleet.remote import Remote
from edge_tools.hub.cameras.preview import Failure, Hit, Job, Preview
from edge_tools.hub.cameras.tracks import Minute, RecentTracks

REPLAY_SECONDS = 20.0  # after which the answer is from the footage that has been reached
MAX_HITS = 50


def replay(job: Job, minutes: list[Minute], since: float) -> Preview:
    settings = with_masks(job.settings, job.masks)
    others_off = {name: False for name in get_args(DetectorName) if name != "rules"}
    rules, detectors = {job.rule: settings.rules[job.rule]}, settings.detectors | others_off
    pipeline = Pipeline(None, replace(settings, rules=rules, detectors=detectors))
    hits: deque[Hit] = deque(maxlen=MAX_HITS)
    count, until, reached = 0, time.time(), -math.inf
    deadline = time.monotonic() + REPLAY_SECONDS
    for minute in minutes:
        first, began = float(minute.times[0]), minute.began + job.clock_error
        if time.monotonic() > deadline:
            until = began
            break
        if not 0 < first - reached <= BREAK_SECONDS:
            pipeline.restart()
        pipeline.began, reached = began - first, minute.times[-1]  # for schedules
        for step in minute.steps():
            for alert in pipeline.judge(step).alerts:
                if alert.end is None:
                    count += 1
                    at = began + alert.raised - first
                    hits.appendleft(Hit(at, alert.label, alert.box, alert.trail))
    return Preview(since + job.clock_error, until, count, list(hits))


def answer(job: Job, tracks: RecentTracks) -> Preview | Failure:
    try:
        with Connection(job.broker) as connection:
            remote = Remote(connection, job.home.key(), job.target)
            minutes, since = tracks.latest(remote, job.masks)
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
