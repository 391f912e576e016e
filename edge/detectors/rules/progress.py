"""How far one object has come with one rule."""

from dataclasses import dataclass, field
from typing import NamedTuple

from edge.config.grammar import HEADINGS, Word
from edge.config.rules import CompiledRule
from edge.detectors.rules.strides import Stride

# Degrees off a heading within which a stride counts for it. Roads cross a picture at a slant, so
# `up` takes in both its diagonals; `up-left` is narrower, and leaves out plain up and plain left.
STRAIGHT_SPREAD, DIAGONAL_SPREAD = 67.5, 35.0
WOBBLE = 80.0  # degrees off a heading within which a stride does not break it either
SKEW = 60.0  # degrees by which the turn since the first heading may differ from the rule's
LAPSE_SECONDS = 3.0  # for which an object may step out of a timed rule and keep its clock

_DEGREES = {heading: 45.0 * index for index, heading in enumerate(HEADINGS)}
_OPPOSITES = {"approach": "retreat", "retreat": "approach", "still": "travel"}


class Reading(NamedTuple):
    """One way in which an object's latest strides spell the beginning of a rule."""

    symbol: int  # of the last word
    start: float  # when the first word was read
    reached: float  # when the last was
    slant: float | None  # degrees by which it was off the first heading


@dataclass(slots=True)
class Progress:
    # A stride can fit several words, so an object can be in several states of the automaton.
    readings: dict[int, Reading] = field(default_factory=dict)
    whole: list[Reading] = field(default_factory=list)  # those that spell all of the rule
    clock: Reading | None = None  # the one that started the clock of a timed rule
    held: float = 0.0  # seconds on that clock
    lapsed: float = 0.0
    reported: bool = False

    def read(self, rule: CompiledRule, stride: Stride, time: float) -> None:
        """Each reading goes on to a next word, or stays on its last one, or is broken."""
        _, words, automaton = rule
        before = self.readings
        if stride.swapped:  # the headings so far may be another object's
            before = {state: one for state, one in before.items() if one.slant is None}
        self.readings = after = {
            state: one for state, one in before.items() if not _breaks(stride, words[one.symbol])
        }
        for symbol, word in enumerate(words):
            if not _fits(stride, word):
                continue
            for state, (_, start, _, slant) in [*before.items(), (0, (0, time, time, None))]:
                reached = automaton.table.item(state, symbol)
                if not reached or reached in after:
                    continue
                if word.move in _DEGREES:
                    off = _degrees_off(stride, word)
                    slant = off if slant is None else slant
                    if abs(off - slant) > SKEW:  # it has not really turned as the word says
                        continue
                after[reached] = Reading(symbol, start, time, slant)
        self.whole = [one for state, one in after.items() if automaton.match.item(state) >= 0]

    def run_clock(self, rule: CompiledRule, areas: int, resting: bool, seconds: float) -> None:
        """It runs while the object keeps to the last word, and waits while a mover rests."""
        kept = [one for one in self.whole if _in_place(areas, rule.words[one.symbol])]
        if kept:
            moving = rule.words[kept[0].symbol].move not in ("any", "still", "cross")
            self.held += seconds if self.clock and not (moving and resting) else 0.0
            self.clock, self.lapsed = self.clock or kept[0], 0.0
        elif self.clock:
            self.lapsed += seconds
            if self.lapsed > LAPSE_SECONDS:
                self.clock, self.held, self.reported = None, 0.0, False


def _in_place(areas: int, word: Word) -> bool:
    return areas & (word.inside | word.outside) == word.inside


def _degrees_off(stride: Stride, word: Word) -> float:
    return (stride.heading - _DEGREES[word.move] + 180) % 360 - 180


def _fits(stride: Stride, word: Word) -> bool:
    if stride.crossed != word.crossed or not _in_place(stride.areas, word):
        return False
    if word.move not in _DEGREES:
        return word.move in ("any", stride.move)
    spread = DIAGONAL_SPREAD if _DEGREES[word.move] % 90 else STRAIGHT_SPREAD
    return stride.move == "travel" and abs(_degrees_off(stride, word)) <= spread


def _breaks(stride: Stride, word: Word) -> bool:
    """Whether the stride contradicts the word. A pause contradicts nothing."""
    if word.crossed and stride.crossed:
        return word.crossed[0] == stride.crossed[0]
    if stride.move == _OPPOSITES.get(word.move):
        return True
    if stride.move != "travel":
        return False
    astray = word.move in _DEGREES and abs(_degrees_off(stride, word)) > WOBBLE
    return astray or not _in_place(stride.areas, word)
