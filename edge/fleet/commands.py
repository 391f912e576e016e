"""What is asked of a device through the broker, and what it answers. See docs/mqtt.md."""

from typing import Annotated, Literal, Self

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType

from edge.config.detect import Detect
from edge.config.patch import Patch, masks, zone_name
from edge.formats.forecast import Rate, Readiness

PROTOCOL = 2  # from 2 on, a device takes patches and grants, and keeps its masks by itself
MAX_UPDATE_BYTES = 16 << 20  # of any signed command; the broker allows a little more
CHUNK_BYTES = 256 << 10  # of a reply: short enough not to hold up alerts on a slow link
MAX_AT_ONCE = 100  # files in a fetch, spans in a resend
MAX_RECORD_SECONDS = 31 * 86_400
MAX_SNOOZE_SECONDS = 7 * 86_400
MAX_WATCH_SECONDS = 60  # so a hub that crashes costs a metered link little

Counter = Annotated[int, Meta(ge=1, le=(1 << 63) - 1)]
UnixTime = Annotated[int, Meta(ge=0, le=1 << 35)]  # by the device's clock
StoreName = Literal["recordings", "lessons", "recent", "missed"]  # "lessons": the alert examples
Review = Literal["real", "false"]
FileName = Annotated[str, Meta(pattern=r"^\w[\w.-]*\Z", max_length=128)]


class Action(Struct, frozen=True, forbid_unknown_fields=True, tag=str.lower, tag_field="do"):
    """Unknown fields are refused, so that an old device never obeys half a command."""


class Update(Action, frozen=True):
    """Change the settings, use the bundle that is the command's body, or both."""

    detect: Detect | None = None  # replaces all settings but the masks
    any_view: bool = False  # keep the bundle even if it does not recognise the camera's view
    patch: Patch | UnsetType = UNSET  # left out when unset, since protocol 1 would refuse it

    def changes(self) -> Patch:
        """All that it does to the settings."""
        whole = Patch.replacing(self.detect) if self.detect else Patch()
        return whole.then(self.patch or Patch())


class Rollback(Action, frozen=True):
    """Go back to what ran before the last update."""


class Record(Action, frozen=True):
    """Record this many seconds of observations, although there is a bundle. 0 stops."""

    seconds: Annotated[float, Meta(ge=0, le=MAX_RECORD_SECONDS)]


class Fetch(Action, frozen=True):
    """Send as many of these files as fit a reply. One that is gone has size 0."""

    shelf: StoreName
    names: Annotated[tuple[FileName, ...], Meta(max_length=MAX_AT_ONCE)]


class List(Action, frozen=True):
    """Name a store's files with their sizes, in order, as many as fit a reply."""

    shelf: StoreName
    after: str = ""


class Clip(Action, frozen=True):
    """Send part of an alert's clip."""

    alert: FileName
    offset: Annotated[int, Meta(ge=0)] = 0


class View(Action, frozen=True):
    """Send what the camera sees now, as a JPEG."""


class Watch(Action, frozen=True):
    """Send the live picture for this long. 0 stops it."""

    seconds: Annotated[float, Meta(ge=0, le=MAX_WATCH_SECONDS)]


class Automatic(Action, frozen=True):
    """Let the hub's key train this camera, or stop that."""

    on: bool


class Running(Action, frozen=True):
    """Send part of the bundle that runs now, without its pictures of the view."""

    offset: Annotated[int, Meta(ge=0)] = 0


class Offer(Action, frozen=True):
    """From the hub: try the bundle that follows the grant in the body. It changes no setting."""

    replaces: str | None  # the id of the bundle that it was checked against


class Missed(Action, frozen=True):
    """Keep the observations around this time as an example of an event."""

    time: UnixTime


class Withdraw(Action, frozen=True):
    """Take back the report of a missed event."""

    time: UnixTime


class Relearn(Action, frozen=True):
    """The camera has been moved: drop its bundle and footage, and let the hub train it anew."""


class ConfirmMasks(Action, frozen=True):
    """These masks, which must be the camera's, fit what it shows now."""

    masks: tuple[str, ...]  # their names

    @classmethod
    def of(cls, settings: Detect) -> Self:
        return cls(tuple(sorted(set(map(zone_name, masks(settings))))))


class Arm(Action, frozen=True):
    """Alert again."""


class Disarm(Action, frozen=True):
    """Raise only `camera_tamper`, until armed."""


class Snooze(Action, frozen=True):
    """Raise only `camera_tamper`, for this long."""

    seconds: Annotated[float, Meta(gt=0, le=MAX_SNOOZE_SECONDS)]


Change = Update | Rollback
Silencing = Arm | Disarm | Snooze
Reporting = Missed | Withdraw
Viewing = Clip | View | Watch  # what the hub's key may always ask
Training = List | Fetch | Running | Offer | Relearn  # and what it may ask of an automatic camera
Request = Silencing | Reporting | Record | Automatic | ConfirmMasks | Viewing | Training


class Command(Struct, frozen=True, forbid_unknown_fields=True):
    """What is signed. Size and digest bind the body to it."""

    device: str
    camera: str
    counter: Counter
    action: Change | Request
    size: int
    sha256: str


class _Head(Struct, frozen=True, omit_defaults=True):
    """One line of JSON, followed by the bytes that it describes."""

    def pack(self, body: bytes = b"") -> bytes:
        return msgspec.json.encode(self) + b"\n" + body

    @classmethod
    def unpack(cls, payload: bytes) -> tuple[Self, bytes]:
        head, _, body = payload.partition(b"\n")
        return msgspec.json.decode(head, type=cls), body


class Reply(_Head, frozen=True):
    """The answer to a request."""

    to: str  # the request's message id
    error: str | None = None
    counter: int | None = None  # given when the request's own was too low
    files: dict[FileName, int] = {}  # sizes; after a fetch, the files follow in this order
    size: int = 0  # of a whole clip or bundle
    detect: Detect | None = None  # the settings that go with a view


class Live(_Head, frozen=True):
    """Precedes each live picture. No JPEG follows if the camera has given no new frame."""

    sent: float  # this and the next are by the device's monotonic clock
    taken: float | None = None
    masks: tuple[str, ...] = ()  # the names of those that are on the picture
    error: str | None = None  # why there is no picture


class Outcome(Struct, frozen=True):
    """What became of an update or a rollback."""

    to: str  # its message id
    result: Literal["on_trial", "confirmed", "went_back", "refused"]
    reason: str = ""

    def words(self) -> str:
        return ": ".join(filter(None, (self.result.replace("_", " "), self.reason)))


class State(Struct, frozen=True, kw_only=True):
    """What a camera runs, and the results of the latest commands."""

    counter: int = 0  # of the last update or rollback that was accepted
    bundle: str | None = None
    detect: Detect = Detect()
    accepted: Outcome | None = None  # the latest of each
    refused: Outcome | None = None
    protocol: int = 1
    automatic: bool = False  # the hub may train it
    view: int = 0  # rises with each relearn
    readiness: Readiness | None = None  # these two are the bundle's, if it has them
    forecast: Rate | None = None  # at the camera's settings
    # For each report of a missed event, false if it is withdrawn. None from a box that takes none.
    missed: dict[UnixTime, bool] | None = None

    def standing_reports(self) -> tuple[int, ...]:
        return tuple(sorted(time for time, stands in (self.missed or {}).items() if stands))


class Span(Struct, frozen=True):
    """Some of a device's alert messages, by sequence number, both ends included."""

    epoch: Annotated[str, Meta(max_length=64)]
    first: Counter
    last: Counter


class Spans(Struct, frozen=True):
    """What the hub asks to have sent again, or what the device no longer has."""

    spans: Annotated[tuple[Span, ...], Meta(max_length=MAX_AT_ONCE)]


class Verdicts(Struct, frozen=True):
    """A camera's reviewed alerts, by id. A verdict that was taken back is null."""

    alerts: dict[str, Review | None]
