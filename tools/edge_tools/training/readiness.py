"""Decides whether the footage is enough for what the scene shows."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np
from msgspec import structs

from edge.core.boxes import ninth
from edge.formats.bundle import Info
from edge.formats.forecast import Forecast, Readiness
from edge.formats.recording import Recording
from edge.vision.observation import TRACK
from edge_tools.wording import count, length

MIN_SECONDS = 600.0  # several cycles of traffic lights, barriers and passing cloud
DAY_SECONDS = 20 * 3600.0  # nearly a day: what this much seldom shows is indeed rare
MIN_OBJECTS = 60  # by the rule of three, whatever one object in 20 does has then been seen
# A movement is a cell of this grid with one of these headings.
GRID, HEADINGS = 6, 4
MIN_SPEED = 0.01  # picture widths a second, below which an object has no heading
MIN_SEEN = 10  # objects that must make a movement for it to be known
MAX_UNKNOWN = 0.1  # of all movements; it is also the share of tomorrow's that will look new
MAX_PER_DAY = 48  # alerts at the forecast's lower bound: two an hour, even on a quiet day

_WHOLE_DAY = "Train on a whole day and night."


def readiness(recordings: Sequence[Recording], seconds: float, forecast: Forecast) -> Readiness:
    """`recordings` are a sample of the ordinary footage, of which there are `seconds`."""
    footage = f"{length(seconds)} of footage"
    if seconds < DAY_SECONDS and (lack := _lack(recordings, seconds, footage)):
        return structs.replace(lack, lacks_footage=True)
    if forecast.at(1.0).low > MAX_PER_DAY:
        return Readiness(
            False,
            f"Judging by {footage}, it would alert more than twice an hour even on a quiet day.",
            "Look at the alerts in the report. Put ignore zones over foliage and screens, or add "
            "footage that shows more of what is ordinary, and train again.",
        )
    if seconds < DAY_SECONDS:
        return Readiness(
            True,
            f"The usual movement is well covered by {footage}.",
            "Put it on the camera. If the footage lacks night or rush hour, train again in a few "
            "days on the sample that the camera keeps.",
        )
    return Readiness(
        True, f"There is a whole day to learn from: {footage}.", "Put it on the camera."
    )


def as_sample_of(info: Info, seconds: float) -> Info:
    """For a bundle whose footage was drawn evenly from this much, which may be a whole day."""
    if seconds < DAY_SECONDS or not info.forecast:
        return info
    return structs.replace(info, readiness=readiness((), seconds, info.forecast))


def _lack(recordings: Sequence[Recording], seconds: float, footage: str) -> Readiness | None:
    objects = [made for one in recordings for made in _movements(one)]
    if not objects:
        reason = f"Nothing moves in {footage}, so any movement will be reported."
        return Readiness(False, reason, f"{_WHOLE_DAY} A place that stays empty is then ready.")
    if seconds < MIN_SECONDS:
        reason = f"{footage} is too short to trust: ordinary things that it lacks may be reported."
        return Readiness(False, reason, _more(seconds * MIN_OBJECTS / len(objects)))
    if len(objects) < MIN_OBJECTS:
        moved = count(len(objects), "object")
        reason = f"Only {moved} moved in {footage}: too few to show what is usual."
        return Readiness(False, reason, _more(seconds * MIN_OBJECTS / len(objects)))
    seen = Counter(movement for made in objects for movement in made)
    unknown = Counter[str]()
    for (column, row, _), times in seen.items():
        if times < MIN_SEEN:
            unknown[ninth((column + 0.5) / GRID, (row + 0.5) / GRID)] += times
    if (share := unknown.total() / seen.total()) <= MAX_UNKNOWN:
        return None
    reason = (
        f"{share:.0%} of the movement in {footage} is too thinly seen to be learned, most of all "
        f"at the {unknown.most_common(1)[0][0]} of the picture."
    )
    return Readiness(False, reason, _more(seconds * share / MAX_UNKNOWN))


def _more(needed: float) -> str:
    """Half as much again as the estimate, in whole half hours, so that one more try is enough."""
    seconds = max(math.ceil(1.5 * needed / 1800), 1) * 1800
    return f"Train on {length(seconds)} or more." if seconds < DAY_SECONDS / 2 else _WHOLE_DAY


def _movements(recording: Recording) -> list[set[tuple[int, int, int]]]:
    """For each object that moves, its columns, rows and headings."""
    tracks = np.frombuffer(b"".join(one.tracks.tobytes() for one in recording.observations), TRACK)
    tracks = tracks[np.hypot(*tracks["velocity"].T) >= MIN_SPEED]
    cells = ((tracks["box"][:, :2] + tracks["box"][:, 2:]) / 2 * GRID).clip(0, GRID - 1)
    across, down = tracks["velocity"].T
    headings = np.round(np.arctan2(down, across) * HEADINGS / math.tau) % HEADINGS
    made: dict[int, set[tuple[int, int, int]]] = {}
    rows = np.column_stack([tracks["id"], cells, headings]).astype(int)
    for identity, column, row, heading in np.unique(rows, axis=0).tolist():
        made.setdefault(identity, set()).add((column, row, heading))
    return list(made.values())
