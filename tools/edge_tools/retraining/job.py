"""One round of training for one camera, as the hub hands it to a process of its own."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from edge.config.broker import Broker
from edge.fleet.commands import State
from edge_tools.fleet.home import Home
from edge_tools.fleet.roster import Target


class Spans(NamedTuple):
    """When a camera's alerts that are not marked false began and ended, by its own clock."""

    tampered: Sequence[tuple[float, float]] = ()
    alerted: Sequence[tuple[float, float]] = ()  # the others, but not those of rules


@dataclass(frozen=True)
class Job:
    broker: Broker
    home: Home  # has the hub's key
    target: Target
    state: State  # as the camera last reported it
    folder: Path  # for its recordings and marked alerts
    alerts: Spans
