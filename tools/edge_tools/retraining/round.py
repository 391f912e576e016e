"""Pull, train, check and push for one camera.

As a program it reads a pickled Job, and prints a line of JSON for each stage and for the result.
"""

import os
import pickle
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from queue import Empty, SimpleQueue

import msgspec
from msgspec import structs

from edge.config.detect import Detect
from edge.core.boxes import ninth
from edge.errors import UserError
from edge.fleet.commands import Offer, Outcome, State
from edge.fleet.recordings import time_of
from edge.formats.bundle import Bundle
from edge.formats.recording import Recording
from edge.mqtt import topics
from edge.mqtt.connection import Connection
from edge.mqtt.messages import decode
from edge_tools.fleet.pulling import pull
from edge_tools.fleet.remote import Remote
from edge_tools.retraining.checks import objections
from edge_tools.retraining.footage import Footage
from edge_tools.retraining.job import Job
from edge_tools.retraining.status import STAYS, Result, Stage, effect_of_ending
from edge_tools.training.readiness import as_sample_of
from edge_tools.training.replay import strongest
from edge_tools.training.trainer import train
from edge_tools.wording import count, length

MAX_RECORDINGS = 300  # five hours: training uses four, and the rest is held out
TRIAL_SECONDS = 120.0  # for which the result of the camera's trial is awaited


def attempt(job: Job, tell: Callable[[Stage], None]) -> Result:
    """As `run`, but an error of the link, the camera or the disk is a result too."""
    stages: list[Stage] = ["pulling"]

    def enter(stage: Stage) -> None:
        stages.append(stage)
        tell(stage)

    try:
        return run(job, enter)
    except (UserError, OSError) as error:
        return Result("failed", f"Training failed: {error}. {effect_of_ending(stages[-1])}")


def run(job: Job, enter: Callable[[Stage], None]) -> Result:
    key, state = job.home.hub_key(), job.state
    with Connection(job.broker) as connection:
        remote = Remote(connection, key, job.target)
        pulled = pull(remote, job.folder, state, most=MAX_RECORDINGS)
        data = remote.running_bundle() if state.bundle else None
    running = Bundle.from_bytes(data, f"{job.target}'s") if data else None
    enter("training")
    footage = Footage(job.folder, running, state.detect, job.alerts)
    try:
        candidate = train(footage.for_fitting(), state.detect, unfitted=footage.unfitted())
    except UserError as fault:  # too little of it, or several views: an early retry cannot help
        return _not_ready(f"Training cannot use the footage: {fault}.", footage)
    whole = pulled.sample_seconds * footage.usable_share
    candidate = replace(candidate, info=as_sample_of(candidate.info, whole))
    enter("checking")
    result = _push_if_sound(job, candidate, running, footage, enter)
    in_use = candidate if result.outcome in ("pushed", "unchanged") else running
    missed = {
        time_of(one.source): _outcome(one, in_use, candidate, state.detect)
        for one in footage.examples
        if one.verdict == "missed"
    }
    return structs.replace(result, missed=missed)


def _push_if_sound(
    job: Job,
    candidate: Bundle,
    running: Bundle | None,
    footage: Footage,
    enter: Callable[[Stage], None],
) -> Result:
    key, state = job.home.hub_key(), job.state
    if candidate.id == state.bundle:
        return Result("unchanged", "Training gave the bundle that runs already.")
    if refusal := _refusal(candidate, running, footage, state.detect):
        return refusal
    enter("pushing")
    with Connection(job.broker) as connection:
        outcome = _offer(Remote(connection, key, job.target), candidate, state.bundle)
    if not outcome:
        return Result("failed", f"The camera has not finished trying bundle {candidate.id}.")
    if outcome.result != "confirmed":
        return Result("held back", f"The camera tried it and {outcome.words()}. {STAYS}")
    learned = f"Bundle {candidate.id} learned from {length(candidate.info.seconds)} of footage"
    sentences = [f"{learned} and {count(len(footage.examples), 'mark')}.", *_left_out(footage)]
    # Other notes are about the footage, which the verdict covers.
    sentences += [note for note in candidate.info.notes if " marked " in note]
    return Result("pushed", " ".join(sentences))


def _refusal(
    candidate: Bundle, running: Bundle | None, footage: Footage, settings: Detect
) -> Result | None:
    readiness = candidate.info.readiness
    # One that is only noisy may still be quieter than the running bundle, which a check tells.
    if readiness and not readiness.ready and (readiness.lacks_footage or not running):
        return _not_ready(readiness.reason, footage)
    if running and (found := list(objections(candidate, running, footage, settings))):
        return Result("held back", " ".join(["The new bundle was not pushed.", *found, STAYS]))
    return None


def _not_ready(reason: str, footage: Footage) -> Result:
    waiting = "The hub tries again when there is more footage."
    return Result("not ready", " ".join([reason, *_left_out(footage), waiting]))


def _outcome(event: Recording, in_use: Bundle | None, candidate: Bundle, settings: Detect) -> str:
    """What came of a missed event. It names the object, which may not be the one that was meant."""
    if in_use and (found := strongest(in_use, event, settings)):
        left, top, right, bottom = found.box
        place = ninth((left + right) / 2, (top + bottom) / 2)
        return f"Bundle {in_use.id} reports it: {found.reason}, at the {place} of the picture."
    if strongest(candidate, event, settings):
        return "The new bundle would report it, but is not in use: see the last round."
    return (
        "Training cannot tell anything at that time from ordinary footage, so it would be missed "
        "again. Check the time, or describe the event in a rule."
    )


def _left_out(footage: Footage) -> list[str]:
    number = count(footage.left_out, "recording")
    return [f"Training left out {number} with alerts."] if footage.left_out else []


def _offer(remote: Remote, candidate: Bundle, replaces: str | None) -> Outcome | None:
    """The end of the camera's trial, if that comes in time."""
    states: SimpleQueue[bytes] = SimpleQueue()
    remote.connection.subscribe(topics.state(*remote.target), lambda one: states.put(one.payload))
    reply, _ = remote.ask(Offer(replaces), candidate.to_bytes())
    with suppress(Empty):
        while True:
            outcome = decode(states.get(timeout=TRIAL_SECONDS), State).accepted
            if outcome and outcome.to == reply.to and outcome.result != "on_trial":
                return outcome
    return None


def main() -> None:
    job: Job = pickle.load(sys.stdin.buffer)
    threading.Thread(target=_end_with_the_hub, daemon=True).start()
    _tell(attempt(job, _tell))


def _tell(news: Stage | Result) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(news) + b"\n")
    sys.stdout.buffer.flush()


def _end_with_the_hub() -> None:
    """The hub holds our input open, so its end shows even if the hub was killed."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


if __name__ == "__main__":
    main()
