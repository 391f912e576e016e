"""Reports objects that meet the operator's rules. It needs no bundle."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Self

from edge.alerts.finding import Finding
from edge.alerts.zones import Zones
from edge.config.detect import Detect
from edge.config.rules import CompiledRule, compile_rules
from edge.detectors.base import Scorer
from edge.detectors.rules.following import HIDDEN_SECONDS, Followed, Follower
from edge.detectors.rules.lines import Sides, forget_other_lines
from edge.detectors.rules.progress import Progress, Reading
from edge.detectors.rules.strides import Pacer, Stride
from edge.formats.bundle import Arrays
from edge.vision.observation import Observation

SCORE = 1.0  # a rule is met or it is not
CROSSING_SECONDS = 1.5  # for which a crossing is reported; the object's label may come so late


@dataclass(slots=True)
class _State:
    pacer: Pacer = field(default_factory=Pacer)
    sides: Sides = field(default_factory=Sides)
    rules: defaultdict[str, Progress] = field(default_factory=lambda: defaultdict(Progress))


class RuleScorer(Scorer):
    learned = False

    def __init__(self, arrays: Arrays, settings: Detect) -> None:
        self._settings, self._zones = settings, Zones(settings)
        self._rules = compile_rules(settings)
        self._reasons = {
            name: f"meets the rule {name} ({' '.join(rule.when.split())})"
            for name, rule in settings.full_rules().items()
        }
        words = [word for rule in self._rules.values() for word in rule.words]
        named = {word.crossed[0] for word in words if word.crossed}
        self._lines = [line for line in settings.lines or () if line.name in named]
        self._follower = Follower(_State)
        self.timed = {name for name, rule in self._rules.items() if rule.sentence.seconds}

    def inherit(self, earlier: Self) -> None:
        """Objects keep their progress and clocks in each rule whose moves and places are kept."""
        common = self._rules.keys() & earlier._rules.keys()
        same = {name for name in common if self._meaning(name) == earlier._meaning(name)}
        self._follower = earlier._follower
        for one in self._follower.objects.values():
            forget_other_lines(one.state.sides, self._lines)
            for name in one.state.rules.keys() - same:
                del one.state.rules[name]

    def judge(self, observation: Observation, floor: float) -> list[Finding]:
        if not self._rules:
            return []
        self._follower.update(observation)
        findings = []
        for one in self._follower.objects.values():
            areas = self._zones.membership(one.last.box)
            strides = [] if one.unseen else self._strides(one, areas)
            for name, rule in self._rules.items():
                progress = one.state.rules[name]
                for stride in strides:
                    progress.read(rule, stride, observation.time)
                if not (progress.whole or progress.clock):  # as for most rules and objects
                    continue
                if rule.sentence.seconds:
                    met = self._held(one, rule, progress, areas)
                else:
                    met = _spelt(one, rule, progress, observation.time)
                if met and (progress.reported or _has_label(one, rule)):
                    progress.reported = name in self.timed
                    about = one.last.box, self._reasons[name], met.start
                    findings.append(Finding("rule", SCORE, *about, track=one.last.id, rule=name))
        return findings

    def _strides(self, one: Followed[_State], areas: int) -> list[Stride]:
        """Nothing counts until the object is proven. It is then said where it began."""
        pacer = one.state.pacer
        strides = pacer.step(one.last, areas, self._follower.step)
        crossed = one.state.sides.crossed(one, self._lines, self._follower.step)
        if not one.proven:
            return []
        if pacer.areas is None:
            pacer.areas = areas
            origin = 0 if one.first.at_rim else self._zones.membership(one.first.box)
            strides = [Stride("any", origin), *(strides or [Stride("any", areas)])]
        return [Stride("cross", areas, crossed=each) for each in crossed] + strides

    def _held(
        self, one: Followed, rule: CompiledRule, progress: Progress, areas: int
    ) -> Reading | None:
        """The clock runs on while the object is hidden, but only a sighting begins an alert."""
        seconds = min(self._follower.gap, HIDDEN_SECONDS)
        progress.run_clock(rule, areas, one.last.resting, seconds)
        present = not one.unseen or (progress.reported and not one.has_left)
        due = progress.held >= rule.sentence.seconds and (progress.reported or not progress.lapsed)
        return progress.clock if present and due else None

    def _meaning(self, name: str) -> object:
        """The rule's patterns, with the outlines of the areas and lines that they name."""
        rule, areas = self._rules[name], self._settings.areas
        lines = {line.name: line for line in self._lines}

        def outlines(bits: int) -> set:
            return {(one.polygon, bool(one.feet)) for n, one in enumerate(areas) if bits >> n & 1}

        words = [
            (move, outlines(inside), outlines(outside), crossed and (lines[crossed[0]], crossed))
            for move, inside, outside, crossed in rule.words
        ]
        return words, rule.automaton.table.tobytes(), rule.automaton.match.tobytes()


def _spelt(one: Followed, rule: CompiledRule, progress: Progress, time: float) -> Reading | None:
    """For a rule with no time. It holds while the object is seen to keep to its last word."""
    for reading in () if one.unseen else progress.whole:
        if not rule.words[reading.symbol].crossed or time - reading.reached <= CROSSING_SECONDS:
            return reading
    return None


def _has_label(one: Followed, rule: CompiledRule) -> bool:
    return not rule.sentence.labels or one.label in rule.sentence.labels
