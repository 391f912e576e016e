"""Reports objects that meet the operator's rules. It needs no bundle."""

from dataclasses import dataclass, field, replace

from edge.alerts import Box
from edge.detectors.base import Arrays, Finding
from edge.grammar import HEADINGS, Word, compile_rules
from edge.settings import Detect
from edge.strides import STILL_SPEED, Pacer, Sighting, Stride
from edge.vision.observation import Observation
from edge.zones import Zones

SCORE = 1.0  # a rule is met or it is not
# Degrees off a heading within which a stride counts for it. The four straight headings share the
# whole circle; a diagonal is narrower, so that it leaves out plain up and plain left.
STRAIGHT_SPREAD, DIAGONAL_SPREAD = 45.0, 30.0
WOBBLE = 70.0  # degrees off a heading within which a stride does not break it either
LOST_SECONDS = 1.0  # for which an object that vanished on the move may reappear under another id
RESTING_SECONDS = 30.0  # the same for one that vanished at rest, as vision lets those go
LEAST_RESTING = 0.06  # a box's longer side: anything smaller may have faded into the distance
ALIKE = 0.6  # of the greater speed: the most by which two velocities of one thing differ
RIM = 0.02  # an object that appears this near the picture's edge came from outside every area

_DEGREES = {heading: 45.0 * index for index, heading in enumerate(HEADINGS)}
_OPPOSITES = {"approach": "retreat", "retreat": "approach", "still": "travel"}


@dataclass(slots=True)
class _Track:
    pacer: Pacer
    # A stride can fit several words, so a track has several readings. Each is a state of the
    # automaton, with the word that led to it and the time at which the reading began.
    readings: dict[int, tuple[Word, float]] = field(default_factory=dict)
    met: dict[str, float] = field(default_factory=dict)  # rule -> when the object began it


class RuleScorer:
    def __init__(self, arrays: Arrays, settings: Detect) -> None:
        self._rules = compile_rules(settings)
        self._zones = Zones(settings)
        self._reasons = {
            name: f"meets the rule {name} ({' '.join(text.split())})"
            for name, text in settings.rules.items()
        }
        self._tracks: dict[int, _Track] = {}

    def judge(self, observation: Observation, floor: float) -> list[Finding]:
        if not self._reasons or not (self._tracks or len(observation.objects)):
            return []
        time = observation.time
        self._tracks = {n: t for n, t in self._tracks.items() if _awaited(t.pacer, time)}
        findings = []
        for subject, now in self._sightings(observation):
            track = self._tracks.get(subject)
            if track is None or _jolted(track.pacer.last, now):
                track = self._tracks[subject] = self._begin(now)
            for stride in track.pacer.step(now):
                self._read(track, stride, time)
            findings += [
                Finding("rule", SCORE, now.box, self._reasons[name], start, subject, name)
                for name, start in track.met.items()
            ]
        return findings

    def _sightings(self, observation: Observation) -> list[tuple[int, Sighting]]:
        objects = observation.objects
        columns = [objects[name].tolist() for name in ("id", "box", "velocity", "growth")]
        places = self._zones.memberships(objects).tolist()
        return [
            (subject, Sighting(observation.time, tuple(box), complex(*velocity), growth, areas))
            for subject, box, velocity, growth, areas in zip(*columns, places, strict=True)
        ]

    def _begin(self, now: Sighting) -> _Track:
        """A new id often is an old object that split or was lost, and then takes over its past."""
        for track in self._tracks.values():  # oldest first
            if _continues(track.pacer, now):
                return replace(
                    track, pacer=replace(track.pacer, last=track.pacer.last._replace(time=now.time))
                )
        at_rim = min(now.box) < RIM or max(now.box) > 1 - RIM
        return _Track(Pacer(now, origin=0 if at_rim else now.areas))

    def _read(self, track: _Track, stride: Stride, time: float) -> None:
        """Each reading goes on to a next word, or stays on its last one, or is broken."""
        automaton, words, patterns = self._rules
        readings = {s: r for s, r in track.readings.items() if not _breaks(stride, r[0])}
        starts = [(0, time), *((state, start) for state, (_, start) in track.readings.items())]
        for symbol, word in enumerate(words):
            if _fits(stride, word):
                for state, start in starts:
                    if reached := int(automaton.table[state, symbol]):
                        readings.setdefault(reached, (word, start))
        track.readings = readings
        track.met = {
            patterns[pattern][0]: start
            for state, (_, start) in readings.items()
            for pattern in automaton.matches(state)
        }


def _in_place(stride: Stride, word: Word) -> bool:
    return stride.areas & (word.inside | word.outside) == word.inside


def _degrees_off(stride: Stride, word: Word) -> float:
    return abs((stride.heading - _DEGREES[word.move] + 180) % 360 - 180)


def _fits(stride: Stride, word: Word) -> bool:
    if not _in_place(stride, word):
        return False
    if word.move not in _DEGREES:
        return word.move in ("any", stride.move)
    spread = DIAGONAL_SPREAD if _DEGREES[word.move] % 90 else STRAIGHT_SPREAD
    return stride.move == "travel" and _degrees_off(stride, word) <= spread


def _breaks(stride: Stride, word: Word) -> bool:
    """Whether the stride contradicts the word. A pause contradicts nothing."""
    if stride.move == _OPPOSITES.get(word.move):
        return True
    if stride.move != "travel":
        return False
    astray = word.move in _DEGREES and _degrees_off(stride, word) > WOBBLE
    return astray or not _in_place(stride, word)


def _awaited(pacer: Pacer, time: float) -> bool:
    return 0 <= time - pacer.last.time <= (RESTING_SECONDS if pacer.resting else LOST_SECONDS)


def _jolted(last: Sighting, now: Sighting) -> bool:
    """Whether the id has passed to something else: nothing turns back at speed within a step."""
    backwards = (last.velocity * now.velocity.conjugate()).real < 0
    return backwards and min(abs(last.velocity), abs(now.velocity)) > 2 * STILL_SPEED


def _continues(pacer: Pacer, now: Sighting) -> bool:
    """Whether `now` can be the pacer's object: in the same place, and moving on alike."""
    last = pacer.last
    if not _touch(last.box, now.box):
        return False
    if pacer.resting and now.time - last.time > LOST_SECONDS:
        return max(last.box[2] - last.box[0], last.box[3] - last.box[1]) >= LEAST_RESTING
    speed = max(abs(last.velocity), abs(now.velocity))
    return abs(last.velocity - now.velocity) <= ALIKE * speed


def _touch(a: Box, b: Box) -> bool:
    return a[0] <= b[2] and b[0] <= a[2] and a[1] <= b[3] and b[1] <= a[3]
