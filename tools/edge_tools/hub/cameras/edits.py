"""Changes that a page makes to a camera's shapes and rules, and whether they can be made.

A change names one entry of the settings, as `edge.config.patch` does. It also says what the page
saw there, so it cannot undo somebody else's change unnoticed.
"""

import re
from typing import Annotated, Any

from msgspec import Meta, Struct

from edge.config.detect import Detect
from edge.config.feasibility import dead_rules
from edge.config.grammar import LABELS
from edge.config.patch import Entries, Patch, entries
from edge.errors import UserError

NOUNS = {
    "areas": "area",
    "lines": "line",
    "rules": "rule",
    "mask": "privacy mask",
    "ignore": "ignored zone",
    "time_zone": "time zone",
}
EDITABLE = r"(?s)^((areas|lines|rules|mask|ignore)\..*|time_zone)\Z"
MAX_NAME = 80  # characters, as for a line
# An area of such a name would take the word's place, and so change what the camera's rules mean.
RESERVED = (*LABELS, "for", "cross")


class Change(Struct, frozen=True, forbid_unknown_fields=True):
    before: Any = None  # None where the entry is added
    after: Any = None  # and where it is removed


Changes = dict[Annotated[str, Meta(pattern=EDITABLE)], Change]


def editable(settings: Detect) -> Entries:
    return {name: value for name, value in entries(settings).items() if re.match(EDITABLE, name)}


def edited(settings: Detect, changes: Changes) -> tuple[Detect, list[str]]:
    """The settings with the changes, and a warning for each other rule that can then never be met.

    Raises UserError for a mistake, and where an entry is no longer what the page saw.
    """
    present = entries(settings)
    added = {name: one.after for name, one in changes.items() if one.after is not None}
    after = Patch(added, tuple(changes.keys() - added.keys())).apply(settings)
    if (patch := Patch.between(settings, after)) == Patch():
        return settings, []
    for name, change in changes.items():
        if present.get(name) != change.before:
            raise UserError(f"somebody else has changed the {_label(name)} meanwhile")
    dead = dead_rules(after)
    for name in patch.set:
        key, _, own = name.partition(".")
        if name not in present and key in ("areas", "lines", "rules"):
            _check_name(key, own)
        if key == "rules" and after.detectors.get("rules") is False:
            raise UserError("this camera's rules are turned off by its setting detectors.rules")
        if key == "rules" and own in dead:
            raise UserError(dead[own])
    return after, list(dead.values())


def summary(before: Detect, patch: Patch) -> str:
    """Such as "added area yard, removed privacy mask 3fa2c1b0"."""
    present = entries(before)
    done = [f"{'changed' if name in present else 'added'} {_label(name)}" for name in patch.set]
    return ", ".join(done + [f"removed {_label(name)}" for name in patch.remove])


def _label(name: str) -> str:
    key, _, own = name.partition(".")
    return f"{NOUNS[key]} {own}".strip()


def _check_name(key: str, name: str) -> None:
    if not name.strip() or len(name) > MAX_NAME or re.search(r"[\0-\x1f\x7f]", name):
        raise UserError(f"each {NOUNS[key]} needs a name of one line, up to {MAX_NAME} characters")
    if key == "areas" and name.strip().casefold() in RESERVED:
        raise UserError(f"an area cannot be named {name!r}, since rules use that word")
