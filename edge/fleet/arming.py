"""Whether a camera is armed, disarmed or snoozed. It outlasts a restart, and needs no push."""

import logging
import math
import re
import time

import msgspec

from edge.core import clock
from edge.core.files import write_state
from edge.errors import UserError
from edge.fleet.commands import MAX_SNOOZE_SECONDS, Arm, Disarm, Snooze
from edge.fleet.link import Link
from edge.mqtt.connection import Incoming
from edge.mqtt.messages import ArmingState, decode, encode

log = logging.getLogger(__name__)

_SNOOZE = re.compile(rb"snooze ([1-9][0-9]{0,6})")


class _Saved(msgspec.Struct):
    """An armed camera has no file, so one that is lost or damaged errs towards alerting."""

    since: float  # POSIX time
    seconds: float | None  # None while disarmed
    version: int = 1


class Arming:
    """The worker changes it, and any thread may read it."""

    def __init__(self, link: Link) -> None:
        self._camera, self._path = link.camera, link.folder / "arming.json"
        self.until = time.monotonic() + self._stored_seconds()  # when it is armed again

    @property
    def armed(self) -> bool:
        return time.monotonic() >= self.until

    @property
    def state(self) -> ArmingState:
        return "armed" if self.armed else "disarmed" if self.until == math.inf else "snoozed"

    @property
    def snooze_seconds(self) -> int | None:
        """The seconds that are left of a snooze."""
        left = self.until - time.monotonic()
        return math.ceil(left) if 0 < left < math.inf else None

    def obey(self, command: Arm | Disarm | Snooze) -> None:
        """Raises UserError if it could not be stored. A camera is then never silenced."""
        try:
            if isinstance(command, Arm):
                self.until = -math.inf
                self._path.unlink(missing_ok=True)
            else:
                seconds = command.seconds if isinstance(command, Snooze) else None
                write_state(self._path, encode(_Saved(time.time(), seconds)))
                self.until = time.monotonic() + (seconds or math.inf)
        except OSError as error:
            raise UserError(
                f"it is {self.state}, and cannot store that: {error.strerror}"
            ) from None
        log.info("%s is %s", self._camera, self.state)

    def receive_unsigned(self, message: Incoming) -> None:
        """A retained command is not obeyed: it would come again with every connection."""
        text = message.payload.strip().lower()
        try:
            if message.retained:
                raise UserError("it is retained")
            if text in (b"arm", b"disarm"):
                self.obey(Arm() if text == b"arm" else Disarm())
            elif (found := _SNOOZE.fullmatch(text)) and int(found[1]) <= MAX_SNOOZE_SECONDS:
                self.obey(Snooze(int(found[1])))
            elif text:  # an empty one clears a retained message
                raise UserError(f"send arm, disarm or snooze SECONDS, up to {MAX_SNOOZE_SECONDS}")
        except UserError as error:
            log.warning("refused a command on %s: %s", message.topic, error)

    def _stored_seconds(self) -> float:
        """How long it stays silent. A snooze ends if the clock cannot tell how much is left."""
        try:
            saved = decode(self._path.read_bytes(), _Saved)
        except FileNotFoundError:
            return 0.0
        except (OSError, UserError) as error:
            log.warning("cannot use %s, so %s is armed: %s", self._path, self._camera, error)
            return 0.0
        if saved.seconds is None:
            return math.inf
        passed = time.time() - saved.since
        return saved.seconds - passed if passed >= 0 and clock.is_set() else 0.0
