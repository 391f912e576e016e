"""What a rule would have raised. A process of low priority works it out, so no alert waits.

The process keeps the tracks that it has fetched for the next preview, and ends when it is idle.
"""

import pickle
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass

import msgspec
from msgspec import Struct

from edge.config.broker import Broker
from edge.config.detect import Detect, Ignore
from edge.config.patch import masks
from edge.core.boxes import Box, Point
from edge.core.kinds import Label
from edge.errors import UserError
from edge_tools.fleet.home import Home
from edge_tools.fleet.roster import MAX_CLOCK_ERROR, Device, Target
from edge_tools.retraining.loop import lower_priority

MAX_SECONDS = 55.0  # under the minute after which proxies give up
IDLE_SECONDS = 300.0
REPLAY = (sys.executable, "-P", "-m", "edge_tools.hub.cameras.replay")  # -P: no code from the cwd


@dataclass(frozen=True)
class Job:
    broker: Broker
    home: Home
    target: Target
    settings: Detect  # with the page's changes
    masks: tuple[Ignore, ...]  # that the camera has now; they hold even if the page removes them
    rule: str
    clock_error: float  # the box's
    due: float  # when the hub gives up, by the monotonic clock, which processes share


class Hit(Struct, frozen=True):
    """One alert that the rule would have raised."""

    time: float  # Unix time
    label: Label | None
    box: Box
    trail: tuple[Point, ...]


class Preview(Struct, frozen=True, tag=True):
    since: float  # this and the next are Unix times
    until: float
    count: int  # of alerts
    hits: list[Hit]  # the latest of them, newest first


class Failure(Struct, frozen=True, tag=True):
    reason: str


class Previewer:
    def __init__(self, broker: Broker, home: Home) -> None:
        self._broker, self._home = broker, home
        self._child: subprocess.Popen[bytes] | None = None
        self._timer: threading.Timer | None = None
        self._busy = threading.Lock()

    def run(self, box: Device, camera: str, settings: Detect, rule: str) -> Preview:
        target, present = Target(box.name, camera), masks(box.states[camera].detect)
        clock_error = box.clock_error if abs(box.clock_error) > MAX_CLOCK_ERROR else 0.0
        due = time.monotonic() + MAX_SECONDS
        job = Job(self._broker, self._home, target, settings, present, rule, clock_error, due)
        if not self._busy.acquire(blocking=False):
            raise UserError("the hub is trying another rule; try again in a moment")
        try:
            answer = self._ask(job)
        finally:
            self._end_after(IDLE_SECONDS)
            self._busy.release()
        if isinstance(answer, Failure):
            raise UserError(answer.reason)
        return answer

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()
        child, self._child = self._child, None
        if child:
            child.kill()
            with suppress(BrokenPipeError), child:  # closes the pipes, and waits
                pass

    def _ask(self, job: Job) -> Preview | Failure:
        self._stop_timer()
        if not self._child or self._child.poll() is not None:
            self.close()
            pipe = subprocess.PIPE  # its own process group keeps Ctrl-C away from it
            self._child = subprocess.Popen(REPLAY, stdin=pipe, stdout=pipe, process_group=0)
            lower_priority(self._child.pid)
        requests, answers = self._child.stdin, self._child.stdout
        assert requests and answers
        self._end_after(MAX_SECONDS)
        with suppress(OSError, ValueError):  # it has ended, and its pipes may be closed
            pickle.dump(job, requests)
            requests.flush()
            for line in answers:
                with suppress(msgspec.DecodeError):  # a library may print too
                    return msgspec.json.decode(line, type=Preview | Failure)
        timed_out = self._child is None
        self.close()
        slow = f"it took over {MAX_SECONDS:.0f} s: the hub is busy, or the camera's link is slow"
        return Failure(slow if timed_out else "its process crashed")

    def _stop_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer.join()  # it may be ending the process just now

    def _end_after(self, seconds: float) -> None:
        self._stop_timer()
        self._timer = threading.Timer(seconds, self.close)
        self._timer.daemon = True
        self._timer.start()
