"""What the hub remembers of each camera's training, and when it is time to train again."""

import logging
import time
from pathlib import Path
from typing import Literal

from msgspec import Struct, field, structs

from edge.errors import UserError
from edge.mqtt.messages import decode

log = logging.getLogger(__name__)

FIRST_SECONDS = 900.0  # of footage; less the share that is held out, the least that can be ready
GROWTH = 1.5  # times the footage of the last round, which is worth another
REPEAT_SECONDS = 86_400.0  # a full sample stops growing, but is renewed
RETRY_SECONDS = 600.0  # after a round that did not reach a verdict
STAYS = "The running bundle stays."

Stage = Literal["pulling", "training", "checking", "pushing"]
Outcome = Literal["pushed", "unchanged", "not ready", "held back", "failed", "interrupted"]


class Result(Struct, frozen=True):
    outcome: Outcome
    reason: str  # sentences
    time: float = field(default_factory=time.time)
    missed: dict[int, str] = {}  # what came of each report of a missed event, by its time


class Inputs(Struct, frozen=True):
    """What a round starts from, in a form that shows a change."""

    seconds: float  # of footage on the box
    marks: float  # a checksum
    zones: tuple[str, ...]  # the names of ignore zones and masks
    missed: tuple[int, ...] = ()  # the times of the reports
    view: int = 0  # changes when the camera relearns it


class Status(Struct, frozen=True):
    stage: Stage | None = None  # of the round that is running
    result: Result | None = None  # of the last round
    inputs: Inputs | None = None  # likewise
    requested: bool = False  # an operator has asked for a round, which has not begun
    version: int = 1

    @classmethod
    def load(cls, path: Path) -> "Status":
        try:
            status = decode(path.read_bytes(), cls) if path.exists() else cls()
        except (OSError, UserError) as error:
            log.warning("cannot use %s, so the camera is trained afresh: %s", path, error)
            return cls()
        if status.stage:
            result = cut_short("interrupted", "The hub stopped", status.stage)
            return structs.replace(status, stage=None, result=result)
        return status

    def is_due(self, now: Inputs) -> bool:
        last, result = self.inputs, self.result
        if self.requested:
            return True
        # After a relearn the camera starts again. Its footage may be reported after its view.
        if not (last and result) or now.view != last.view or now.seconds < last.seconds / 2:
            return now.seconds >= FIRST_SECONDS
        unfinished = result.outcome in ("failed", "interrupted")
        return (
            abs(time.time() - result.time) >= (RETRY_SECONDS if unfinished else REPEAT_SECONDS)
            or now.seconds > GROWTH * last.seconds
            or structs.replace(now, seconds=last.seconds) != last
        )


def cut_short(outcome: Outcome, cause: str, stage: Stage) -> Result:
    """The result of a round that ended in this stage."""
    return Result(outcome, f"{cause} while {stage}. {effect_of_ending(stage)}")


def effect_of_ending(stage: Stage) -> str:
    """Once the offer may have been sent, the hub cannot know which bundle runs."""
    if stage == "pushing":
        return "The camera takes the checked bundle whole or not at all."
    return STAYS
