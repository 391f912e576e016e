"""What a detector hands to fusion."""

from collections.abc import Iterable, Iterator, Reversible
from dataclasses import dataclass, replace
from math import dist, hypot, inf

import numpy as np

from edge.core.boxes import Box, overlaps
from edge.core.kinds import LABELS, Kind, Label
from edge.vision.observation import Observation

# A part speaks for its whole track if it moves with it: within this share of its own speed.
SAME_MOVEMENT = 0.5
FRAGMENT = 0.5  # of a part's area: a smaller track has not yet taken in the whole object
SAME_PLACE = 0.3  # intersection over union, for a thing that has stopped to be a track


@dataclass(slots=True)
class Finding:
    """One detector's evidence about one thing at one step, repeated for as long as it holds."""

    kind: Kind
    score: float  # on the detector's own scale; higher is odder
    box: Box
    reason: str  # a clause in lower case with no full stop: "moving up where traffic moves down"
    start: float  # when the thing began to do this
    part: int | None = None  # the id of the part or of the track that it is about, if either
    track: int | None = None
    rule: str | None = None
    label: Label | None = None
    stationary: bool = False  # staying in place is the event, so it need not have travelled

    @property
    def subject(self) -> int | None:
        """A number for what it is about: a track's id, or minus a part's."""
        return self.track or (self.part and -self.part)

    def scored(self, score: float) -> "Finding":
        about = self.part, self.track, self.rule, self.label, self.stationary
        return Finding(self.kind, score, self.box, self.reason, self.start, *about)


def corroborate(findings: Iterable[tuple[str, Finding]]) -> None:
    """Where detectors agree on an object, the highest score becomes the root sum of their squares.

    They judge different things, so two that each find it fairly odd may raise an alert together.
    """
    leaders: dict[int, tuple[Finding, float]] = {}  # with the leader's own score
    for _, finding in findings:
        if subject := finding.subject:
            if subject not in leaders:
                leaders[subject] = finding, finding.score
                continue
            leader, own = leaders[subject]
            together = hypot(leader.score, finding.score)
            if finding.score > own:
                leader.score = own
                leader, own = leaders[subject] = finding, finding.score
            leader.score = together


def row_of(table: np.ndarray, identity: int | None) -> int | None:
    ids = table["id"].tolist()  # several times quicker than a mask, for so few
    return ids.index(identity) if identity in ids else None


def sightings(
    history: Reversible[Observation], subject: int, since: float = -inf
) -> Iterator[tuple[float, np.ndarray, int]]:
    """The time, table and row of each step that shows a `Finding.subject`, from the latest back."""
    for step in reversed(history):
        if step.time < since:
            return
        table = step.tracks if subject > 0 else step.parts
        if (row := row_of(table, abs(subject))) is not None:
            yield step.time, table, row


def whole_of(part: int | None, observation: Observation) -> int | None:
    """The row of the track that a part speaks for. None for a member of a group, or a limb."""
    parts, tracks = observation.parts, observation.tracks
    if (own := row_of(parts, part)) is None:
        return None
    if (row := row_of(tracks, parts["track"].item(own))) is None or tracks["group"].item(row):
        return None
    velocity = parts["velocity"][own].tolist()
    apart = dist(velocity, tracks["velocity"][row].tolist())
    return row if apart <= SAME_MOVEMENT * hypot(*velocity) else None


def about_whole(finding: Finding, observation: Observation) -> Finding:
    """The finding with its track's id, box and label, if it is about a whole object."""
    tracks = observation.tracks
    if finding.kind == "stopped" and len(tracks):
        shares = overlaps(tracks["box"], finding.box)
        label = LABELS[tracks["label"][shares.argmax()]] if shares.max() >= SAME_PLACE else None
        return replace(finding, label=label)
    row = row_of(tracks, finding.track) if finding.track else whole_of(finding.part, observation)
    if row is None:
        return finding
    whole, box = finding.scored(finding.score), tuple(tracks["box"][row].tolist())
    if _area(box) >= FRAGMENT * _area(finding.box):
        whole.box = box
    whole.track = tracks["id"].item(row)
    whole.label = finding.label or LABELS[tracks["label"].item(row)]
    return whole


def _area(box: Box) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])
