"""The main method: each object's movement string, judged by the automaton or else the network."""

import math

import numpy as np

from edge.alerts.finding import Finding
from edge.config.detect import Detect
from edge.core.boxes import Box
from edge.core.kinds import Kind
from edge.detectors.base import Scorer, checked
from edge.detectors.candidates import candidate_table
from edge.detectors.movement import evidence
from edge.detectors.movement.manoeuvres import REASONS, Manoeuvres
from edge.detectors.movement.network import STEADY_KEYS, Network
from edge.detectors.movement.strings import ALPHABET, GRID, HEADINGS, USUAL, block_of
from edge.detectors.movement.subjects import AMONG_PEOPLE_REASON, CLASSES
from edge.detectors.object_state import state_table
from edge.formats.bundle import Arrays
from edge.vision.observation import Observation
from edge.vision.parts import MAX_PARTS

# The line of travel in the picture, from rightwards, turning towards down.
WAYS = (
    *("right", "down and right", "down", "down and left"),
    *("left", "up and left", "up", "up and right"),
)
CLASS_LAYOUT = {
    "paces": (USUAL, (len(CLASSES), GRID, GRID, HEADINGS)),
    "heights": (np.float32, (GRID, GRID)),
    "footpaths": (np.bool_, (len(CLASSES), GRID, GRID)),
}
_NO_ANSWERS = np.zeros(0, np.float32)


class MovementScorer(Scorer):
    """Finds wrong ways, speeding and other movement that the footage did not show."""

    def __init__(self, arrays: Arrays, settings: Detect) -> None:
        self._usual, table, rarity = arrays["usual"], arrays["table"], arrays["rarity"]
        if (self._usual.dtype, self._usual.shape) != (USUAL, (GRID, GRID, HEADINGS)):
            raise ValueError("the table of usual movement has the wrong form")
        if table.shape != (len(rarity), ALPHABET) or table.max() >= len(rarity):
            raise ValueError("the automaton leads outside itself")
        self.network = Network(arrays["network"])
        self.network.remember(STEADY_KEYS)
        by_class = _without_classes(self._usual) | dict(arrays)
        paces, heights, footpaths = checked(by_class, CLASS_LAYOUT)
        self._model = paces, heights, footpaths, table, rarity, self.network.knowledge
        self._emphasis = max(float(arrays.get("emphasis", 1.0)), 1.0)
        self._manoeuvres = Manoeuvres(arrays) if "turn_table" in arrays else None
        self._crowd, self._states = state_table(evidence.STATE, 1), state_table(evidence.STATE)
        self._times = self._states["times"]
        self._rows, self._keys = np.zeros((2, MAX_PARTS), np.int64)
        self._found = candidate_table()

    def judge(self, observation: Observation, floor: float) -> list[Finding]:
        count = self._judge_parts(observation, floor) if len(observation.parts) else 0
        if self._manoeuvres and len(observation.tracks):
            count = self._manoeuvres.add_candidates(observation, floor, self._found, count)
        findings = []
        for score, since, identity, cause, row, *sides in self._found[:count].tolist():
            finding = Finding("unusual_movement", score, tuple(sides), "", since)
            if cause < 0:
                finding.track, finding.reason = identity, REASONS[-1 - cause]
            elif cause == evidence.AMONG_PEOPLE:
                finding.part, finding.label = identity, "vehicle"
                finding.kind, finding.reason = "unusual_object", AMONG_PEOPLE_REASON
            else:
                finding.part, times = identity, self._times.item(self._rows.item(row))
                velocity = observation.parts["velocity"][row].tolist()
                finding.kind, finding.reason = self._explain(cause, times, finding.box, *velocity)
            findings.append(finding)
        return findings

    def _judge_parts(self, observation: Observation, floor: float) -> int:
        """Counts the candidates."""
        parts, time = observation.parts[:MAX_PARTS], observation.time
        seen = parts, observation.tracks, time, observation.aspect
        unsettled, asks = evidence.decide(*seen, *self._model, self._states, self._rows, self._keys)
        self.decisions += len(parts)
        self.unsettled += unsettled
        answers = self.network.rarity(self._keys[:asks]) if asks else _NO_ANSWERS
        state = self._states, self._crowd, self._rows, answers, self.network.knowledge
        return evidence.weigh(parts, time, *state, self._emphasis, floor, self._found)

    def _explain(
        self, cause: int, times: float, box: Box, vx: float, vy: float
    ) -> tuple[Kind, str]:
        turns = math.atan2(vy, vx) / math.tau
        moving = f"moving {_way(turns)}"
        if cause == evidence.FAST:
            return "too_fast", f"{moving} at {times:.1f} times the usual speed there"
        if cause == evidence.BACKWARDS:
            return "wrong_way", f"{moving} in the picture where traffic moves {_way(turns + 0.5)}"
        if cause == evidence.CROSSING:
            flow = _way(self._usual["passes"][block_of(box)].argmax() / HEADINGS)
            return "unusual_movement", f"{moving} across traffic that moves {flow}"
        if cause == evidence.OFF_TRACK:
            return "unusual_movement", f"{moving} where nothing ordinarily moves"
        return "unusual_movement", f"{moving} in a way that is rare there"


def _without_classes(usual: np.ndarray) -> dict[str, np.ndarray]:
    """The arrays that a bundle from before labels lacks: every class is judged alike."""
    blank = {name: np.zeros(shape, kind) for name, (kind, shape) in CLASS_LAYOUT.items()}
    return blank | {"paces": np.stack([usual] * len(CLASSES))}


def _way(turns: float) -> str:
    return WAYS[round(turns * len(WAYS)) % len(WAYS)]
