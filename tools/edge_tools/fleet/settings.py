"""What a file asks to have pushed, and settings and their differences in words."""

import json
import shlex
from collections import defaultdict
from pathlib import Path

from edge.config.detect import Detect
from edge.config.loading import load_partial
from edge.config.patch import Patch, entries, is_mask
from edge_tools.fleet.roster import Target


class SettingsFile:
    def __init__(self, path: Path) -> None:
        self._config, self._table = load_partial(path)

    def patch(self, target: Target, camera: str | None = None, *, replace: bool = False) -> Patch:
        """For the file's `camera`, or else for the one with the target's own name."""
        name = camera or (target.camera if self._config.cameras else None)
        detect = self._config.detect_for(name)
        if replace:
            return Patch.replacing(detect)
        own = self._table.get("cameras", {}).get(name, {})
        return Patch.of(detect, [*self._table.get("detect", {}), *own.get("detect", {})])


def listing(settings: Detect) -> list[str]:
    return [f"{name} = {_shown(value)}" for name, value in entries(settings).items()]


def difference(old: Detect, new: Detect) -> list[str]:
    """A line for each entry that is added, changed or removed."""
    before, patch = entries(old), Patch.between(old, new)
    return [f"- {name} = {_shown(before[name])}" for name in patch.remove] + [
        f"~ {name} = {_shown(before[name])} -> {_shown(value)}"
        if name in before
        else f"+ {name} = {_shown(value)}"
        for name, value in patch.set.items()
    ]


def push_by_hand(target: Target, patch: Patch) -> dict[str, str]:
    """The `command` that pushes a patch of shapes and rules, and the `file` that it reads."""
    lines, lists = ["[detect]"], defaultdict(list)
    for name, value in patch.set.items():
        key, _, own = name.partition(".")
        if key == "rules":
            lines.append(f"rules.{_shown(own)} = {_shown(value)}")
        elif own:
            lists["ignore" if is_mask(name) else key].append(_shown(value))
        else:
            lines.append(f"{key} = {_shown(value)}")
    lines += [f"{key} = [{', '.join(values)}]" for key, values in lists.items()]
    command = ["edgewatch", "push", str(target), "--config", "changes.toml"]
    command += [word for name in patch.remove for word in ("--remove", name)]
    return {"command": shlex.join(command), "file": "\n".join([*lines, ""])}


def _shown(value: object) -> str:
    if isinstance(value, dict):
        pairs = (f"{key} = {_shown(item)}" for key, item in value.items() if item is not None)
        return f"{{ {', '.join(pairs)} }}"
    return json.dumps(value, ensure_ascii=False)
