"""What a device publishes. A reader ignores fields that it does not know."""

from datetime import datetime
from typing import Annotated, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct

from edge.alerts.alert import Alert
from edge.capture.state import CameraState
from edge.core.jpeg import first_comment, with_comment
from edge.core.kinds import Label
from edge.errors import UserError

VERSION = 1
_TAG = b"edgewatch alert "

Time = Annotated[datetime, Meta(tz=True)]
Phase = Literal["new", "change", "end"]  # a change has a topic of its own
ArmingState = Literal["armed", "disarmed", "snoozed"]
Message = TypeVar("Message", bound=Struct)


class AlertMessage(Alert, frozen=True, kw_only=True):
    device: str
    camera: str
    bundle: str | None
    time: Time  # of `raised`, of the change or of `end`, by the phase
    phase: Phase
    epoch: str  # changes when the outbox is rebuilt
    sequence: int  # counts a device's messages from 1 in each epoch, so a gap shows
    # A change takes no number: it repeats the epoch and sequence of its alert's "new".
    interrupted: bool = False  # closed after a crash: the event may have gone on after `end`
    version: int = VERSION


class Total(Struct, frozen=True):
    line: str
    direction: str
    label: Label | None
    count: int


class CountsMessage(Struct, frozen=True, kw_only=True):
    """A camera's crossings of its lines, since the epoch began."""

    device: str
    camera: str
    time: Time  # when the totals were taken
    epoch: str  # changes when they begin again from 0
    began: Time  # when that last happened
    sequence: int = 0  # rises by 1 with each change within an epoch
    totals: tuple[Total, ...] = ()
    watched: dict[str, float] = {}  # seconds, for each line
    version: int = VERSION


class Realigned(Struct, frozen=True):
    """How far a nudged camera's picture has moved."""

    right: float  # fractions of its width and height
    down: float
    degrees: float  # clockwise
    zoom: float = 0.0  # the share by which it has grown


class CameraHealth(Struct, frozen=True, kw_only=True):
    state: CameraState
    problem: str | None = None
    bundle: str | None = None
    view_known: bool = True
    realigned: Realigned | None = None
    masks_confirmed: bool = True  # false while pictures are withheld
    relearning: bool = False  # from a relearn until there is a bundle again
    width: int = 0
    height: int = 0
    fps: float = 0.0  # received
    analysed_fps: float = 0.0
    dropped_frames: int = 0  # this and the next count from the camera's start
    reconnects: int = 0
    lost_clips: int = 0  # alerts whose clip could not be kept, since the service started
    cpu_ms_per_frame: float = 0.0  # of analysis, for each analysed frame
    alerts_per_hour: float = 0.0  # in the last hour
    unsettled_share: float = 0.0  # of the last hour's strings, those left to the network
    sample_seconds: float | None = None  # of footage held for training; None from an older device
    sample_span: float | None = None  # seconds from the oldest of that footage to the newest
    arming: ArmingState = "armed"
    snooze_seconds: int | None = None  # that are left
    off_schedule: tuple[str, ...] = ()  # the settings whose schedule is off now


class OutboxHealth(Struct, frozen=True, kw_only=True):
    epoch: str
    sequence: int = 0  # the last given out
    accepted: int = 0  # the highest of this epoch that the broker has accepted
    depth: int = 0  # messages that wait for the broker
    megabytes: float = 0.0
    lost_alerts: int = 0  # these two were never sent, and are gone
    lost_snapshots: int = 0
    durable: bool = True  # false while the disk fails and messages wait in memory


class Health(Struct, frozen=True, kw_only=True):
    device: str
    time: Time
    software: str = ""
    uptime: float = 0.0  # seconds since the service started
    interval: float = 30.0  # seconds to the next report, at most
    cpu_percent: float | None = None  # of one core, with camera programs; None until measured
    cpu_ms_per_frame: float | None = None  # all of that, for each frame received
    memory_mb: float = 0.0
    threads: int = 0
    descriptors: int = 0
    disk_free_mb: float | None = None
    celsius: float | None = None
    throttled: tuple[str, ...] | None = None  # what the board says of itself now, if it can
    watts: float | None = None
    watts_estimated: bool = True
    rate: float = 10.0  # frames a second that are analysed of the fastest camera
    limited_by: str | None = None  # the budget that holds `rate` down
    outbox: OutboxHealth
    cameras: dict[str, CameraHealth] = {}
    problems: tuple[str, ...] = ()  # a sentence for each thing that is wrong now
    version: int = VERSION


class _Versioned(Struct):
    version: int = VERSION


def encode(message: Struct) -> bytes:
    return msgspec.json.encode(message)


def decode(payload: bytes, kind: type[Message]) -> Message:
    """Raises UserError for a malformed message, and for one from a newer edgewatch."""
    try:
        version = msgspec.json.decode(payload, type=_Versioned).version
        if version > VERSION:
            raise UserError(f"a message of version {version} needs a newer edgewatch")
        return msgspec.json.decode(payload, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise UserError(f"a malformed message: {error}") from None


def tag_snapshot(jpeg: bytes, alert_id: str) -> bytes:
    """Name the alert in a comment, since MQTT 3.1.1 has no place for it beside the picture."""
    return with_comment(jpeg, _TAG + alert_id.encode())


def snapshot_alert_id(jpeg: bytes) -> str | None:
    """The id of the alert that a snapshot shows, or None if it does not say."""
    text = first_comment(jpeg)
    return text.removeprefix(_TAG).decode(errors="replace") if text.startswith(_TAG) else None
