"""Applies the marks to a bundle. An event marked real or missed wins over a false mark."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from edge.alerts.fusion import STANDING
from edge.config.detect import Detect, DetectorName
from edge.core.kinds import Kind
from edge.formats.bundle import SUPPRESSIONS, Bundle
from edge.formats.recording import Recording
from edge_tools.training.boosts import with_boost
from edge_tools.training.calibration import HeldOut
from edge_tools.training.replay import KINDS, findings_about, reported
from edge_tools.training.suppressions import with_grids, with_suppressions
from edge_tools.wording import count

Refit = Callable[[Sequence[Recording]], Bundle]  # gives the bundle fitted with these false marks


def identified(example: Recording, settings: Detect) -> Recording:
    """A missed event as a real one, if it shows something left or removed.

    Only training can have silenced that, and the fitters undo this for an example with a box.
    """
    if example.verdict == "missed":
        for _, one in findings_about(None, example, settings):
            if one.kind in STANDING and one.score >= 1 and one.start > example.observations[0].time:
                return replace(example, verdict="rare", box=one.box, kind=one.kind)
    return example


def with_marks(
    refit: Refit,
    examples: Sequence[Recording],
    ordinary: Mapping[DetectorName, Sequence[HeldOut]],  # findings in the unmarked footage
    settings: Detect,
) -> tuple[Bundle, list[str]]:
    """The bundle, and a note on each sort of mark that it does not follow."""
    rules = [one for one in examples if one.kind == "rule" and one.verdict == "ordinary"]
    false = [one for one in examples if one.kind != "rule" and one.verdict == "ordinary"]
    real = [one for one in examples if one.kind != "rule" and one.verdict != "ordinary"]
    bundle, boosted = refit([]), []
    for one in real:
        if better := with_boost(bundle, one, ordinary, settings):
            bundle = better
            boosted.append(one)
    boosts = bundle.arrays.get(SUPPRESSIONS, {})
    promised = {one: _kind_reported(bundle, one, settings) for one in real}
    kept: list[Recording] = []

    def add(marks: list[Recording]) -> None:
        """Keep these marks if every real event survives them; otherwise try each half."""
        nonlocal bundle
        trial = with_suppressions(with_grids(refit(kept + marks), boosts), kept + marks, settings)
        if all(kind in reported(trial, one, settings) for one, kind in promised.items() if kind):
            bundle = trial
            kept.extend(marks)
        elif half := len(marks) // 2:
            add(marks[:half])
            add(marks[half:])

    if false:
        add(false)
    notes = {
        "Training lowered the threshold at the place of {} marked real or missed": boosted,
        "Training set aside {} marked false, as it would have silenced an event marked real": [
            one for one in false if one not in kept
        ],
        "Training cannot silence {} marked false without going blind to real ones": [
            one for one in kept if one.kind in reported(bundle, one, settings)
        ],
        "Training cannot change rules, so edit the rule behind {} marked false": rules,
        "It would not report {} marked rare, real or missed, as ordinary footage looks the same": [
            one for one, kind in promised.items() if not (kind or one in boosted)
        ],
    }
    return bundle, [
        f"{text.format(count(len(marks), 'event'))}: {', '.join(map(_name, marks))}."
        for text, marks in notes.items()
        if marks
    ]


def _kind_reported(bundle: Bundle, example: Recording, settings: Detect) -> Kind | None:
    """The kind that the bundle reports it as: its own, or else the most specific."""
    kinds = reported(bundle, example, settings)
    return example.kind if example.kind in kinds else min(kinds, key=KINDS.index, default=None)


def _name(example: Recording) -> str:
    return example.file or f"{example.name} at {example.observations[0].time:.0f} s"
