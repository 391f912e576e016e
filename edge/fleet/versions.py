"""Which bundle and settings a camera runs, kept so that a crash at any step leaves a working pair.

One small file, the ledger, names them, and replacing it is the only step that changes anything.
A bundle is written before a ledger names it, and deleted only after none does.

Going back, for whatever reason, keeps the masks of the version that is left.
"""

import hashlib
import logging
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import msgspec
from msgspec.structs import replace

from edge.config.detect import Detect, Ignore
from edge.config.patch import Patch, masks, with_masks, zone_name
from edge.core.files import PRIVATE_FOLDER, write_state
from edge.errors import UserError
from edge.fleet.commands import Outcome, Update
from edge.fleet.masks import MaskBackup
from edge.fleet.signing import Refused
from edge.formats.bundle import Bundle
from edge.pipeline import Pipeline

log = logging.getLogger(__name__)

FORMAT_VERSION = 1
MAX_INTERRUPTIONS = 1  # a power cut may end one trial; a second stop points at the update


@dataclass(frozen=True)
class Setup:
    """All that a pipeline is made from."""

    bundle: Bundle | None
    detect: Detect

    def __post_init__(self) -> None:
        object.__setattr__(self, "bundle", self.bundle and self.bundle.without_view())

    @property
    def bundle_id(self) -> str | None:
        return self.bundle.id if self.bundle else None


class Version(msgspec.Struct, frozen=True):
    """What was pushed. A part that is None comes from the configuration."""

    bundle: str | None = None  # a file beside the ledger; empty for none, after a relearn
    detect: Detect | None = None


class Trial(msgspec.Struct, frozen=True):
    version: Version
    to: str  # the id of the message that asked for it
    needs_view: bool = False  # it fails unless the bundle recognises the view
    interruptions: int = 0
    by_hand: bool = False  # the operator sent its bundle


class Ledger(msgspec.Struct, frozen=True, kw_only=True):
    version: int = FORMAT_VERSION
    counter: int = 0
    current: Version = Version()
    previous: Version | None = None
    trial: Trial | None = None
    outcome: Outcome | None = None
    configured: Version = Version()  # the configuration as last seen, with the bundle's id
    keeps_masks: bool = False  # false if written by an edgewatch whose pushes could drop masks
    automatic: bool = False  # the hub may replace the bundle; one that the operator chose ends that
    configured_automatic: bool = False  # `automatic_training` as last seen
    view: int = 0  # rises with each relearn

    @property
    def running(self) -> Version:
        return self.trial.version if self.trial else self.current

    def settings(self, version: Version) -> Detect:
        return version.detect or self.configured.detect or Detect()

    def masked(self, version: Version, zones: Iterable[Ignore]) -> Version:
        """That version with these masks too."""
        detect = with_masks(self.settings(version), zones)
        return version if detect == self.settings(version) else replace(version, detect=detect)


class Versions:
    """One camera's ledger and pushed bundles. A method that raises has changed nothing."""

    def __init__(self, folder: Path, configured: Setup, source: str = "") -> None:
        self._folder, self._configured = folder, configured
        self._path, self._backup = folder / "ledger.json", MaskBackup(folder, source)
        self.ledger = self._read()

    def start(self, inherited: tuple[Ignore, ...] = (), automatic: bool = False) -> Setup:
        """What to run at start-up: the newest version that has not shown itself to be bad."""
        ledger = _with_local_edits(self.ledger, self._configured)
        if automatic != ledger.configured_automatic:
            untrained = not (ledger.running.bundle or self._configured.bundle)
            ledger = replace(
                ledger,
                automatic=automatic and (untrained or ledger.automatic),
                configured_automatic=automatic,
            )
        if not ledger.keeps_masks:
            inherited += masks(self._configured.detect)
        ledger = _each_version(ledger, partial(ledger.masked, zones=inherited))
        if trial := ledger.trial:
            ledger = replace(ledger, trial=replace(trial, interruptions=trial.interruptions + 1))
            if trial.interruptions >= MAX_INTERRUPTIONS:
                ledger = _gone_back(ledger, "the service stopped twice while it was on trial")
        setup = self._keep_usable(replace(ledger, keeps_masks=True))
        with suppress(OSError):
            self._folder.mkdir(PRIVATE_FOLDER, parents=True, exist_ok=True)  # no longer new
            self._back_up_masks(self.ledger)
        return setup

    def confirmed_bundle(self) -> Bundle | None:
        """The one that ran before the trial, if it can still be used."""
        try:
            return self._load(self.ledger.current).bundle
        except UserError:
            return None

    def check(self, counter: int) -> None:
        if counter == self.ledger.counter:
            raise Refused("replayed: this command has been obeyed already")
        if counter < self.ledger.counter:
            raise Refused("replayed or superseded: a later command has been obeyed")

    def set_automatic(self, on: bool) -> None:
        self._write(replace(self.ledger, automatic=on))

    def relearn(self) -> Setup:
        """Go on with no bundle, and let the hub train one. `roll_back` brings the old one back."""
        ledger = self.ledger
        if ledger.trial:
            raise Refused("busy: an update is on trial; try again when that has ended")
        current = replace(ledger.current, bundle="")
        previous = ledger.previous if current == ledger.current else ledger.current
        view = max(ledger.view + 1, int(time.time()))  # it rises even if a ledger was lost
        self._write(replace(ledger, current=current, previous=previous, automatic=True, view=view))
        return self._load(current)

    def stage(
        self, counter: int, to: str, update: Update, bundle: bytes, *, by_hub: bool = False
    ) -> Trial:
        """Put what runs now, with these parts in place of its own, on trial."""
        running, earlier = self.ledger.running, self.ledger.trial
        name = f"{hashlib.sha256(bundle).hexdigest()[:16]}.bundle" if bundle else running.bundle
        needs_view = not update.any_view if bundle else bool(earlier and earlier.needs_view)
        patch, before = update.changes(), self.ledger.settings(running)
        detect = running.detect if patch == Patch() else patch.apply(before)
        by_hand = not by_hub if bundle else bool(earlier and earlier.by_hand)
        trial = Trial(Version(name, detect), to, needs_view, by_hand=by_hand)
        if bundle and name:
            write_state(self._folder / name, bundle)
        kept = [zone for zone in masks(before) if zone_name(zone) not in patch.remove]
        omitted = (
            [zone for zone in kept if zone not in update.detect.ignore] if update.detect else []
        )
        outcome = Outcome(to, "on_trial", _staying(omitted))
        self._write(replace(self.ledger, counter=counter, trial=trial, outcome=outcome))
        return trial

    def confirm(self) -> None:
        ledger, trial = self.ledger, self.ledger.trial
        assert trial
        if trial.version != ledger.current:  # pushing twice must not cost the way back
            ledger = replace(ledger, current=trial.version, previous=ledger.current)
        outcome = Outcome(trial.to, "confirmed", ledger.outcome.reason if ledger.outcome else "")
        automatic = ledger.automatic and not trial.by_hand
        self._keep(replace(ledger, trial=None, outcome=outcome, automatic=automatic))

    def go_back(self, reason: str) -> Setup:
        return self._keep_usable(_gone_back(self.ledger, reason))

    def roll_back(self, counter: int, to: str) -> Setup:
        """End the trial if there is one, or else swap the current version for the previous."""
        if not (self.ledger.trial or self.ledger.previous):
            raise Refused("nothing to go back to: the camera keeps one earlier version")
        ledger, kept = _one_step_back(self.ledger)
        ledger = replace(ledger, counter=counter, outcome=Outcome(to, "confirmed", _staying(kept)))
        if ledger.running.bundle != self.ledger.running.bundle:  # or the hub would send it again
            ledger = replace(ledger, automatic=False)
        setup = self._load(ledger.current)
        self._write(ledger)
        return setup

    def _keep_usable(self, ledger: Ledger) -> Setup:
        """Keep this ledger, gone further back for as long as what it names cannot be used."""
        while True:
            try:
                setup = self._load(ledger.running)
                break
            except UserError as error:
                log.warning("going back to an earlier version: %s", error)
                left, ledger = ledger, _gone_back(ledger, str(error))
                if not (left.trial or left.previous):  # only the configuration and masks remain
                    setup = Setup(self._configured.bundle, ledger.settings(ledger.current))
                    break
        self._keep(ledger)
        return setup

    def _load(self, version: Version) -> Setup:
        pushed = Bundle.load(self._folder / version.bundle) if version.bundle else None
        if pushed or version.detect:
            Pipeline(pushed, version.detect or Detect())  # an upgrade may have left it unusable
        bundle = self._configured.bundle if version.bundle is None else pushed
        return Setup(bundle, version.detect or self._configured.detect)

    def _read(self) -> Ledger:
        try:
            ledger = msgspec.json.decode(self._path.read_bytes(), type=Ledger)
            if ledger.version > FORMAT_VERSION:
                raise ValueError(f"it is of a newer format ({ledger.version})")
            return ledger
        except FileNotFoundError:
            pass
        except (OSError, ValueError, msgspec.DecodeError) as error:
            log.warning(
                "cannot use %s, so only the configuration and masks hold: %s", self._path, error
            )
        configured = Version(self._configured.bundle_id, self._configured.detect)
        fresh = Ledger(configured=configured, keeps_masks=True)
        return replace(fresh, current=fresh.masked(Version(), self._backup.read()))

    def _keep(self, ledger: Ledger) -> None:
        """A change that must hold even if the disk is full."""
        try:
            if ledger != self.ledger:
                self._write(ledger)
        except OSError as error:
            log.error("cannot write %s: %s", self._path, error.strerror)
            self.ledger = ledger

    def _write(self, ledger: Ledger) -> None:
        self._back_up_masks(ledger)
        write_state(self._path, msgspec.json.encode(ledger))
        self.ledger = ledger
        needed = {one.bundle for one in (ledger.running, ledger.current, ledger.previous) if one}
        for path in (*self._folder.glob("*.bundle"), *self._folder.glob(".*.part")):
            if path.name not in needed:
                path.unlink(missing_ok=True)

    def _back_up_masks(self, ledger: Ledger) -> None:
        both = ledger.masked(ledger.running, masks(ledger.settings(ledger.current)))
        configured = self._configured.detect.ignore
        pushed = tuple(zone for zone in masks(ledger.settings(both)) if zone not in configured)
        self._backup.write(pushed)


def _with_local_edits(ledger: Ledger, configured: Setup) -> Ledger:
    """The latest change wins: an edit of the configuration overrides a push of the same entry."""
    # A bundle that is missing today has not been edited.
    before = ledger.configured
    now = Version(configured.bundle_id or before.bundle, configured.detect)
    if now == before:
        return ledger
    if ledger.trial:
        ledger = _gone_back(ledger, "the configuration was changed while it was on trial")
    edit = Patch.between(before.detect or Detect(), configured.detect)

    def edited(version: Version) -> Version:
        if not version.detect:
            return version
        try:
            return replace(version, detect=edit.apply(version.detect))
        except UserError as error:  # together they pass a limit
            log.warning("the configuration replaces the pushed settings: %s", error)
            kept = (zone for zone in masks(version.detect) if zone_name(zone) not in edit.remove)
            return replace(version, detect=with_masks(configured.detect, kept))

    ledger = replace(_each_version(ledger, edited), configured=now)
    if now.bundle != before.bundle:
        ledger = replace(ledger, automatic=False)
    if now.bundle != before.bundle and ledger.current.bundle is not None:
        current = replace(ledger.current, bundle=None)
        return replace(ledger, current=current, previous=ledger.current)
    return ledger


def _each_version(ledger: Ledger, change: Callable[[Version], Version]) -> Ledger:
    trial = ledger.trial and replace(ledger.trial, version=change(ledger.trial.version))
    previous = ledger.previous and change(ledger.previous)
    return replace(ledger, current=change(ledger.current), previous=previous, trial=trial)


def _one_step_back(ledger: Ledger) -> tuple[Ledger, list[Ignore]]:
    """Without its trial, or else its current version; and the masks that were carried over."""
    target = ledger.current if ledger.trial else ledger.previous or Version()
    held = ledger.settings(target).ignore
    kept = [zone for zone in masks(ledger.settings(ledger.running)) if zone not in held]
    previous = ledger.previous if ledger.trial else None
    return replace(ledger, current=ledger.masked(target, kept), previous=previous, trial=None), kept


def _gone_back(ledger: Ledger, reason: str) -> Ledger:
    ledger, kept = _one_step_back(ledger)
    reason = "; ".join(filter(None, (reason, _staying(kept))))
    to = ledger.outcome.to if ledger.outcome else ""
    return replace(ledger, outcome=Outcome(to, "went_back", reason))


def _staying(zones: list[Ignore]) -> str:
    names = ", ".join(map(zone_name, zones))
    return names and f"kept {names}, since only push --remove takes a mask away"
