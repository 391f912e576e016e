"""Sending updates and rollbacks to cameras, and following each to its result.

A camera's update is retained on the broker until the camera has dealt with it.
"""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import msgspec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from edge.config.feasibility import dead_rules
from edge.config.patch import Entries, Patch, check_removal, entries, is_mask, masks, zone_name
from edge.errors import UserError
from edge.fleet.commands import MAX_UPDATE_BYTES, PROTOCOL, Change, Command, Outcome, State, Update
from edge.fleet.signing import Refused, message_id, public_text, sign, verify
from edge.mqtt import topics
from edge.mqtt.connection import Connection
from edge_tools.fleet.remote import next_counter, retained, send
from edge_tools.fleet.roster import Roster, Target
from edge_tools.fleet.settings import difference

POLL_SECONDS = 0.05
MAX_FILTERS = 20  # for more cameras, one subscription to all is quicker than one for each
UNKNOWN = State()  # of a camera that has not reported
OLD_ROLLBACK = (
    "its edgewatch is of an older version, whose rollback can remove masks; upgrade it, or push "
    "the earlier bundle or settings"
)


class _NotSent(UserError):
    """Why one camera is left out. The others are still sent theirs."""


@dataclass
class Delivery:
    """How far one camera's command has come."""

    target: Target
    message: str | None  # its id; None if nothing had to be sent
    words: str
    note: str = ""  # what became of an update that was still waiting
    finished: bool = False  # there is nothing more to wait for now
    good: bool = False
    was_automatic: bool = False
    difference: list[str] = field(default_factory=list)  # from the settings that it last reported


class Pusher:
    def __init__(
        self,
        connection: Connection,
        key: Ed25519PrivateKey,
        roster: Roster,
        report: Callable[[Delivery], None] = lambda _: None,
    ) -> None:
        """`report` is called at each step of each camera."""
        self._connection, self._key, self._roster, self._report = connection, key, roster, report

    def push(
        self, changes: Mapping[Target, Change], bundle: bytes = b"", seconds: float = 120
    ) -> list[Delivery]:
        """Send each camera its change, then follow them for at most `seconds`."""
        wanted = changes if len(changes) <= MAX_FILTERS else [Target("+", "+")]
        waiting = retained(self._connection, *(topics.update(*target) for target in wanted))
        deliveries = []
        for target, change in changes.items():
            try:
                delivery = self._send(target, change, bundle, waiting.get(topics.update(*target)))
            except _NotSent as error:
                delivery = Delivery(target, None, f"not sent: {error}", finished=True)
            deliveries.append(delivery)
            self._report(delivery)
        deadline = time.monotonic() + seconds
        while unfinished := [each for each in deliveries if not each.finished]:
            for delivery in unfinished:
                self._follow(delivery, late=time.monotonic() > deadline)
            time.sleep(POLL_SECONDS)
        return deliveries

    def _send(
        self, target: Target, change: Change, bundle: bytes, waiting: bytes | None
    ) -> Delivery:
        topic, state = topics.update(*target), self._state(target)
        used, note = [state.counter], ""
        asked = change.changes() if isinstance(change, Update) else Patch()
        pending = Patch()  # what a waiting update would do to the settings
        if waiting and not outcome_of(state, message_id(waiting)):
            earlier, earlier_bundle = self._own(target, waiting)
            used += [earlier.counter] if earlier else []
            note = "it replaces a command that was still waiting"
            if not earlier:
                _check_replaceable(waiting, state, asked)
            elif isinstance(earlier.action, Update):
                pending = earlier.action.changes()
                if isinstance(change, Update):
                    change = change if bundle else Update(any_view=earlier.action.any_view)
                    bundle, note = bundle or earlier_bundle, "joined to the update that was waiting"
                elif added := _new_masks(pending, state):
                    change, pending = Update(), Patch(added)
                    note = "withdrew the update that was waiting, but for its masks"
                elif not self._online(target):
                    send(self._connection, topic, b"", retain=True)
                    words = "withdrew the update that was waiting for it"
                    return Delivery(target, None, words, finished=True, good=True)
        lines: list[str] = []
        if isinstance(change, Update):
            change, lines = self._update(target, pending, asked, change.any_view)
        elif state.protocol < PROTOCOL and masks(state.detect):
            raise _NotSent(OLD_ROLLBACK)
        payload = sign(self._key, *target, next_counter(*used), change, bundle)
        if len(payload) > MAX_UPDATE_BYTES:
            raise UserError(f"an update may have at most {MAX_UPDATE_BYTES >> 20} MB")
        send(self._connection, topic, payload, retain=True)
        return Delivery(
            target,
            message_id(payload),
            "sent",
            note,
            was_automatic=state.automatic,
            difference=lines,
        )

    def _update(
        self, target: Target, pending: Patch, asked: Patch, any_view: bool
    ) -> tuple[Update, list[str]]:
        """Both patches in a form that the device takes, and the difference that they will make."""
        patch, state = pending.then(asked), self._state(target)
        if patch == Patch():
            return Update(any_view=any_view), []
        if state is UNKNOWN:  # a device of protocol 1 refuses a patch, which harms nothing
            return Update(None, any_view, patch), []
        try:
            for name in asked.remove:
                check_removal(name, entries(state.detect) | pending.set)
            after = patch.apply(state.detect)
            dead = dead_rules(after)
        except UserError as error:
            raise _NotSent(str(error)) from None
        # A rule that the camera has already is only warned of: it must not hold up a mask.
        if refused := [why for name, why in dead.items() if f"rules.{name}" in asked.set]:
            raise _NotSent("; ".join(refused))
        lines = (difference(state.detect, after) or ["no setting changes"]) + [*dead.values()]
        if "ignore" in asked.remove or any(map(is_mask, asked.set)):
            unnamed = (name for name in map(zone_name, masks(after)) if name not in asked.set)
            lines += [f"{name} stays; --remove {name} takes it away" for name in unnamed]
        if state.protocol < PROTOCOL:  # it only takes whole settings
            return Update(after, any_view), lines
        return Update(None, any_view, patch), lines

    def _follow(self, delivery: Delivery, late: bool) -> None:
        before = delivery.words
        outcome = outcome_of(self._state(delivery.target), delivery.message)
        if outcome and outcome.result != "on_trial":
            delivery.words, delivery.finished = outcome.words(), True
            delivery.good = outcome.result == "confirmed"
            if delivery.was_automatic and not self._state(delivery.target).automatic:
                delivery.words += "; the hub no longer trains it, until edgewatch automatic"
        elif not self._online(delivery.target):
            delivery.words = "offline: it will update when it returns"
            delivery.finished = delivery.good = True
        elif late:
            step = "on trial, waiting for the camera's frames" if outcome else "not yet answered"
            delivery.words, delivery.finished = f"{step}; edgewatch devices will tell", True
        elif outcome:
            delivery.words = outcome.words()
        if delivery.words != before:
            self._report(delivery)

    def _online(self, target: Target) -> bool:
        device = self._roster.devices.get(target.device)
        return bool(device and device.online)

    def _state(self, target: Target) -> State:
        device = self._roster.devices.get(target.device)
        return device.states.get(target.camera, UNKNOWN) if device else UNKNOWN

    def _own(self, target: Target, payload: bytes) -> tuple[Command | None, bytes]:
        """A waiting command, if we signed it: nothing else may go out under our signature."""
        try:
            command, body = verify(payload, [public_text(self._key)], *target, MAX_UPDATE_BYTES)
        except Refused:
            return None, b""
        return (command, body) if command.counter > self._state(target).counter else (None, b"")


def _new_masks(patch: Patch, state: State) -> Entries:
    held = entries(state.detect)
    return {name: zone for name, zone in patch.set.items() if is_mask(name) and name not in held}


def _check_replaceable(waiting: bytes, state: State, asked: Patch) -> None:
    """A waiting update that is not ours cannot be signed again, so its masks would be lost."""
    try:
        command = msgspec.json.decode(waiting.split(b"\n", 2)[1], type=Command)
    except (IndexError, ValueError, RecursionError, msgspec.DecodeError):
        return
    if isinstance(command.action, Update) and command.counter > state.counter:
        lost = _new_masks(command.action.changes(), state).keys() - asked.set.keys()
        if names := ", ".join(sorted(lost)):
            raise _NotSent(
                f"an update signed with another key is waiting, and adds {names}; "
                "push when the camera has taken it"
            )


def outcome_of(state: State, message: str | None) -> Outcome | None:
    """What the camera has said of the command with this id, if anything."""
    return next((one for one in (state.accepted, state.refused) if one and one.to == message), None)
