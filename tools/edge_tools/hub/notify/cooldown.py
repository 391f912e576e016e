"""How often a receiver gets a message."""

import math
from collections.abc import Sequence

from edge_tools.hub.notify.notices import Notice

MAX_MESSAGES = 3  # in one cooldown: a second camera is heard at once, and a storm stays small


class Cooldown:
    """It starts with a message. Until it ends, only news from other sources gets through."""

    def __init__(self, seconds: float) -> None:
        self._seconds, self._ends = seconds, -math.inf
        self._told: set[tuple[str, str]] = set()
        self._messages = 0

    def due(self, notices: Sequence[Notice], now: float) -> list[Notice]:
        """Those that may go now, as one message."""
        if now >= self._ends:
            return list(notices)
        if self._messages >= MAX_MESSAGES:
            return []
        due, held = [], set()
        for each in notices:
            if (each.source, each.level) in self._told:
                held.add(each.source)
            if each.source not in held:  # or "is back" could come after a later "is offline"
                due.append(each)
        return due

    def sent(self, notices: Sequence[Notice], now: float) -> None:
        if now >= self._ends:
            self._ends, self._told, self._messages = now + self._seconds, set(), 0
        self._told |= {(each.source, each.level) for each in notices}
        self._messages += 1
