"""From the detectors' findings, step by step, to one alert for each event."""

from collections import Counter, deque
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, field
from typing import get_args

import msgspec

from edge.alerts.alert import Alert
from edge.alerts.finding import Finding, about_whole, sightings
from edge.alerts.zones import Zones
from edge.config.detect import Rule
from edge.core.boxes import Box, Point, touch
from edge.core.kinds import Kind, Label
from edge.vision.observation import STEP_SECONDS, Observation

SUSTAIN = 0.6  # of the threshold: an object that raised an alert keeps it open down to this
QUIET_SECONDS = 3.0  # with no evidence, after which an event is over; bridges a passing obstacle
# For this long after an alert is raised, other objects that do the same join it. Learned detectors
# get longer, because they notice the parts of one event at different times.
JOIN_SECONDS, LEARNED_JOIN_SECONDS = 3.0, 10.0
CROWD = 3  # objects at once. Each newcomer to a crowd restarts the time for joining
MAX_CROWD_SECONDS = 60.0  # after which none joins, so an endless stream alerts once a minute
HANDOVER_SECONDS = 1.0  # within which a new id, where an object vanished, is that object
PART_SHARE = 0.5  # of the smaller box: an overlap from which two boxes are parts of one object
TRAIL_SECONDS = 8.0
MAX_OPEN = 32  # beyond this, more of the same join an open alert
KINDS: tuple[Kind, ...] = get_args(Kind)
STANDING: set[Kind] = {"person_down", "left_object", "removed_object", "stopped"}
PASSING: set[Kind] = {"rule", "wrong_way", "too_fast"}  # one object after another in one place
APART: set[Kind] = {"camera_tamper", "rule"}  # never merged with what was learned


@dataclass
class _Event:
    alert: Alert  # as it was raised
    kind: Kind  # the most specific of its reasons
    family: object
    seen: float  # when it last had evidence
    open_until: float  # the last time at which another object may join
    latest: list[Finding] = field(default_factory=list)  # the evidence at `seen`
    earlier: list[Finding] = field(default_factory=list)  # the evidence before `latest`
    reasons: dict[str, Finding] = field(default_factory=dict)  # each detector's most specific
    subjects: dict[int, float] = field(default_factory=dict)  # when each last gave evidence
    labels: Counter[Label] = field(default_factory=Counter)  # of its findings
    reported: Kind | None = None  # the kind that was last given out
    peak: float = 0.0  # the highest score
    joined: int = 1  # objects that came separately
    at_once: int = 1  # the most objects seen apart at one step

    def follows(self, finding: Finding) -> bool:
        """Whether the finding has the id of an object of this event."""
        return finding.subject in self.subjects and _family(finding) == self.family

    def touches(self, finding: Finding, time: float) -> bool:
        """Whether the finding's place shows it to be about an object of this event."""
        if _family(finding) != self.family:
            return False
        # A more specific kind that passes in front of an old event is a new event.
        if time - self.alert.raised > LEARNED_JOIN_SECONDS and _outranks(finding.kind, self.kind):
            return False
        return any(
            touch(finding.box, one.box) and not self._comes_after(finding, one, time)
            for one in self.earlier + self.latest
        )

    def _comes_after(self, finding: Finding, known: Finding, time: float) -> bool:
        """Whether a finding that touches a known one is about the next object to pass there."""
        if finding.kind not in PASSING or finding.subject is None or known.subject is None:
            return False
        if (last_seen := self.subjects.get(known.subject, 0.0)) < time:
            return time - last_seen > HANDOVER_SECONDS
        # Both are in view. A learned detector may also score a limb, which only touches its body.
        limit = self.open_until if finding.kind == "rule" else self.alert.raised + MAX_CROWD_SECONDS
        return time > limit and not _is_part(finding.box, known.box)

    def resembles(self, finding: Finding, time: float) -> bool:
        """Whether the finding is another object doing the same at once."""
        doing = {(self.alert.kind, self.alert.rule)} | {(one.kind, one.rule) for one in self.latest}
        return (finding.kind, finding.rule) in doing and time <= self.open_until

    def join(self, finding: Finding, time: float) -> None:
        self.joined += 1
        if self.at_once >= CROWD:
            latest = self.alert.raised + MAX_CROWD_SECONDS
            self.open_until = min(time + _join_seconds(finding.kind), latest)

    def add(self, detector: str, finding: Finding, time: float, threshold: float) -> None:
        if time != self.seen:
            self.seen, self.earlier, self.latest = time, self.latest, []
            self.subjects = {n: at for n, at in self.subjects.items() if time - at < QUIET_SECONDS}
        self.latest.append(finding)
        if finding.label:
            self.labels[finding.label] += 1
        self.peak = max(self.peak, finding.score)
        if (subject := finding.subject) is not None:
            self.subjects[subject] = time
        best = self.reasons.get(detector)
        if best is None or finding.kind == best.kind:
            better = best is None or finding.score > best.score
        elif {finding.kind, best.kind} == {"too_fast", "unusual_object"} and self.at_once < CROWD:
            # A cart seems a fast walker until enough of it is in view to show what it is.
            better = finding.kind == "unusual_object" and finding.score >= threshold
        else:
            least = min(threshold, best.score)
            better = _outranks(finding.kind, best.kind) and finding.score >= least
        if better:
            self.reasons[detector] = finding
            self.kind = min([one.kind for one in self.reasons.values()], key=KINDS.index)

    def recount(self, threshold: float) -> None:
        if len(self.latest) <= self.at_once:
            return
        strong = [one for one in self.latest if one.score >= threshold]
        if len({one.subject or one.box for one in strong}) > self.at_once:
            self.at_once = max(self.at_once, len(_separate(strong)))

    def ended(self) -> Alert:
        return msgspec.structs.replace(self.summary(), end=round(self.seen + STEP_SECONDS, 3))

    def summary(self) -> Alert:
        findings = sorted(self.reasons.values(), key=lambda one: KINDS.index(one.kind))
        reason = "; ".join(dict.fromkeys(one.reason for one in findings))
        label = self.labels.most_common(1)[0][0] if self.labels else None
        if any((one.kind, one.label) == ("unusual_object", "vehicle") for one in findings):
            label = "vehicle"  # judged by its size, where the tracker may take a cart for people
        if label:
            reason = f"a {label} {'' if self.kind == 'rule' else 'is '}{reason}"
        return msgspec.structs.replace(
            self.alert,
            kind=self.kind,
            label=label,
            score=round(self.peak, 3),
            reason=f"{reason[:1].upper()}{reason[1:]}.",
            count=max(self.joined, self.at_once),
        )


class Fusion:
    def __init__(
        self,
        zones: Zones,
        new_id: Callable[[], str],
        route_of: Callable[[int], str | None],
        rules: Mapping[str, Rule] | None = None,
    ) -> None:
        self._rules = rules or {}
        self._zones, self._new_id, self._route_of = zones, new_id, route_of
        self.changed: list[Alert] = []  # open alerts whose kind the last update changed
        self._events: list[_Event] = []
        self._time = 0.0
        self._recent: deque[Observation] = deque(maxlen=round(TRAIL_SECONDS / STEP_SECONDS))

    def update(
        self, observation: Observation, findings: Sequence[tuple[str, Finding]], threshold: float
    ) -> list[Alert]:
        """The alerts that begin or end, given findings that reach `SUSTAIN` of the threshold."""
        self._recent.append(observation)
        self._time = time = observation.time
        self.changed = []
        if not (findings or self._events):
            return []
        if findings:
            whole = [(detector, about_whole(one, observation)) for detector, one in findings]
            self._assign(whole, time, threshold)
        begun: list[Alert] = []
        going_on, ended = [], []
        for event in self._events:
            event.recount(threshold)
            if event.kind != event.reported:
                (self.changed if event.reported else begun).append(event.summary())
                event.reported = event.kind
            if 0 <= time - event.seen < QUIET_SECONDS:
                going_on.append(event)
            else:
                ended.append(event.ended())
        self._events = going_on
        return ended + begun

    def current(self) -> list[Alert]:
        return [
            msgspec.structs.replace(event.summary(), box=one.box, trail=self._trail(one))
            for event in self._events
            if event.seen == self._time
            for one in _separate(event.latest)
        ]

    def finish(self, keep: Container[Kind] = (), rules: Container[str] = ()) -> list[Alert]:
        """End the open alerts, except those of the kinds in `keep` and of these rules."""
        self._recent.clear()
        kept: list[_Event] = []
        ended: list[_Event] = []
        for event in self._events:
            (kept if event.kind in keep or event.alert.rule in rules else ended).append(event)
        self._events = kept
        return [event.ended() for event in ended]

    def take_over(self, earlier: "Fusion") -> None:
        """Go on with the alerts that are open in `earlier`."""
        self._events, self._recent, self._time = earlier._events, earlier._recent, earlier._time

    def _assign(
        self, findings: Sequence[tuple[str, Finding]], time: float, threshold: float
    ) -> None:
        """Give each finding to an event: by its id, then by its place, then as a new object."""
        unknown, new = [], []
        for detector, finding in findings:
            for known in self._events:
                if known.follows(finding):
                    known.add(detector, finding, time, threshold)
                    break
            else:
                unknown.append((detector, finding))
        for detector, finding in unknown:
            if event := self._owner(finding, time):
                event.add(detector, finding, time, threshold)
            elif finding.score >= threshold:
                new.append((detector, finding))
        for detector, finding in sorted(new, key=lambda pair: -pair[1].score):
            event = self._owner(finding, time) or self._place(finding, time)
            event.add(detector, finding, time, threshold)

    def _owner(self, finding: Finding, time: float) -> _Event | None:
        for event in self._events:
            if event.follows(finding) or event.touches(finding, time):
                return event
        return None

    def _place(self, finding: Finding, time: float) -> _Event:
        """The event that a finding about a new object joins or begins."""
        full = len(self._events) >= MAX_OPEN
        for event in reversed(self._events):
            alike = (event.alert.kind, event.alert.rule) == (finding.kind, finding.rule)
            if event.resembles(finding, time) or (full and alike):
                event.join(finding, time)
                return event
        left, top, right, bottom = (round(float(side), 4) for side in finding.box)
        alert = Alert(
            id=self._new_id(),
            kind=finding.kind,
            score=finding.score,
            reason=finding.reason,
            box=(left, top, right, bottom),
            start=round(min(float(finding.start), time), 3),
            raised=round(time, 3),
            trail=self._trail(finding),
            area=self._zones.name(finding.box),
            rule=finding.rule,
            route=self._route_of(finding.track) if finding.track else None,
        )
        if finding.rule and (rule := self._rules.get(finding.rule)):
            alert = msgspec.structs.replace(alert, title=rule.title, severity=rule.severity)
        open_until = time + _join_seconds(finding.kind)
        self._events.append(_Event(alert, alert.kind, _family(finding), time, open_until))
        return self._events[-1]

    def _trail(self, finding: Finding) -> tuple[Point, ...]:
        rows = sightings(self._recent, finding.subject) if finding.subject else ()
        boxes = [table["box"][row].tolist() for _, table, row in rows][::-1]
        return tuple((round((a + c) / 2, 3), round((b + d) / 2, 3)) for a, b, c, d in boxes)


def _family(one: Finding) -> object:
    """Evidence is merged only within a family: a passer-by is not the bag that it passes."""
    return (one.kind, one.rule) if one.kind in APART else one.kind in STANDING


def _join_seconds(kind: Kind) -> float:
    return JOIN_SECONDS if kind in STANDING or kind in APART else LEARNED_JOIN_SECONDS


def _outranks(kind: Kind, other: Kind) -> bool:
    return KINDS.index(kind) < KINDS.index(other)


def _is_part(a: Box, b: Box) -> bool:
    """Given that the boxes touch."""
    shared = (min(a[2], b[2]) - max(a[0], b[0])) * (min(a[3], b[3]) - max(a[1], b[1]))
    return shared >= PART_SHARE * min((box[2] - box[0]) * (box[3] - box[1]) for box in (a, b))


def _same_thing(a: Finding, b: Finding) -> bool:
    return (a.subject is not None and a.subject == b.subject) or touch(a.box, b.box)


def _separate(findings: list[Finding]) -> list[Finding]:
    """One finding for each thing that these are about."""
    return [
        one
        for index, one in enumerate(findings)
        if not any(_same_thing(one, other) for other in findings[:index])
    ]
