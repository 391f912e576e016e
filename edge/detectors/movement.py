"""The main method: each object's movement string, judged by the automaton or else the network."""

import math

import numpy as np

from edge.alerts import Box, Kind
from edge.detectors.base import Arrays, Finding
from edge.network import SLOTS, WINDOWS, Network
from edge.settings import Detect
from edge.strings import (
    ACROSS,
    AGAINST,
    ALPHABET,
    ASTRAY,
    GRID,
    HEADINGS,
    MOVING,
    PACES,
    START,
    WINDOW,
    spell_one,
)
from edge.vision.jit import inlined, kernel
from edge.vision.objects import LOST_SECONDS, MOST_OBJECTS
from edge.vision.observation import Observation

QUICK, SLOW = 0.5, 0.12  # the share of its evidence that an object renews at a step, in two pools
HALF_TRUST_EDGES = 5  # an object of so few edges is believed by half
ODD = 0.4  # rarity from which a step counts towards when the event began, and what it was
FAST, BACKWARDS, CROSSING, OFF_TRACK, OTHER = range(5)  # what was odd about a step
FAST_TIMES = 1.25  # of the usual pace, below which speed is not given as the reason
WORDS = (
    "right",
    "down and right",
    "down",
    "down and left",
    "left",
    "up and left",
    "up",
    "up and right",
)

TRACK = np.dtype(
    [
        ("id", "i4"),
        ("seen", "f8"),  # when it last took a step
        ("state", "i4"),  # of the automaton
        ("key", "i4"),  # its size class and last symbols, as the network knows them
        ("rarity", "f4"),  # of those symbols; below 0 while the network is being asked
        ("times", "f4"),  # the usual pace
        ("quick", "f4"),
        ("slow", "f4"),
        ("score", "f4"),
        ("since", "f8"),  # when it began to be odd
        ("blame", "f4", 5),  # recent rarity, by what was odd
    ]
)


class Movement:
    """Finds wrong ways, speeding and other movement that the footage did not show."""

    def __init__(self, arrays: Arrays, settings: Detect) -> None:
        self.network = Network(arrays["network"])
        self.decisions = self.unsettled = 0  # in all, and left open by the automaton
        self._usual, self._table, self._rarity = arrays["usual"], arrays["table"], arrays["rarity"]
        self._tracks = np.zeros(2 * MOST_OBJECTS, TRACK)
        self._tracks["seen"] = -np.inf
        self._rows = np.zeros(MOST_OBJECTS, np.int64)  # each object's track, at this step
        self._keys = np.zeros(MOST_OBJECTS, np.int64)  # those to ask the network about
        self._no_answers = np.zeros(0, np.float32)

    def judge(self, observation: Observation, floor: float) -> list[Finding]:
        objects, time, knowledge = observation.objects, observation.time, self.network.knowledge
        if not len(objects):
            return []
        model = (self._usual, self._table, self._rarity, knowledge)
        unsettled, asks = _decide(objects, time, model, self._tracks, self._rows, self._keys)
        self.decisions += len(objects)
        self.unsettled += unsettled
        answers = self.network.rarity(self._keys[:asks]) if asks else self._no_answers
        notable = _weigh(objects, time, self._tracks, self._rows, answers, knowledge, floor)
        return [self._finding(objects[i], self._tracks[self._rows[i]]) for i in notable.tolist()]

    def _finding(self, found: np.void, track: np.void) -> Finding:
        box: Box = tuple(found["box"].tolist())
        kind, reason = self._explain(found, track, box)
        return Finding(
            kind, float(track["score"]), box, reason, float(track["since"]), int(found["id"])
        )

    def _explain(self, found: np.void, track: np.void, box: Box) -> tuple[Kind, str]:
        vx, vy = found["velocity"].tolist()
        moving = f"moving {_word(math.atan2(vy, vx) / math.tau)}"
        blamed = track["blame"].argmax()
        if blamed == FAST:
            return "too_fast", f"{moving} at {track['times']:.1f} times the usual speed there"
        if blamed == OFF_TRACK:
            return "unusual_movement", f"{moving} where nothing ordinarily moves"
        if blamed == OTHER:
            return "unusual_movement", f"{moving} in a way that is rare there"
        row, column = (min(int((box[i] + box[i + 2]) / 2 * GRID), GRID - 1) for i in (1, 0))
        near = self._usual["passes"][row, column]
        flow = (near * (near > near.max() / 2)) @ np.exp(
            1j * math.tau * np.arange(HEADINGS) / HEADINGS
        )
        usual = _word(
            np.angle(flow) / math.tau if blamed == BACKWARDS else near.argmax() / HEADINGS
        )
        kind: Kind = "wrong_way" if blamed == BACKWARDS else "unusual_movement"
        return kind, f"{moving} in the picture where traffic moves {usual}"


def _word(turns: float) -> str:
    return WORDS[round(turns * len(WORDS)) % len(WORDS)]


@inlined
def _track_of(identity: int, time: float, tracks: np.ndarray, table: np.ndarray) -> int:
    """The row of this object's track; a new one takes that of the track longest unseen."""
    stalest = 0
    for row in range(len(tracks)):
        if tracks[row].id == identity and 0 < time - tracks[row].seen <= 2 * LOST_SECONDS:
            return row
        if tracks[row].seen < tracks[stalest].seen:
            stalest = row
    track = tracks[stalest]
    track.id, track.since = identity, time
    track.state = track.key = track.quick = track.slow = track.times = 0
    for what in range(len(track.blame)):
        track.blame[what] = 0
    for _ in range(WINDOW - 1):
        track.state = table[track.state, START]
    return stalest


@kernel
def _decide(
    objects: np.ndarray,
    time: float,
    model: tuple,
    tracks: np.ndarray,
    rows: np.ndarray,
    keys: np.ndarray,
) -> tuple[int, int]:
    """Add a symbol to each string. Counts those that no pattern covers, and the `keys` unknown."""
    usual, table, rarity, knowledge = model
    unsettled = asks = 0
    for index in range(min(len(objects), len(rows))):
        rows[index] = _track_of(objects[index].id, time, tracks, table)
        track = tracks[rows[index]]
        symbol, size, times = spell_one(objects[index], usual)
        track.seen = time
        track.times += (times - track.times) * (QUICK if track.times else 1)
        track.key = size * WINDOWS + (track.key * ALPHABET + symbol) % WINDOWS
        track.state = table[track.state, symbol]
        track.rarity = rarity[track.state]
        if track.rarity < 0:
            unsettled += 1
            if knowledge[track.key % SLOTS].key == track.key:
                track.rarity = knowledge[track.key % SLOTS].rarity
            else:
                keys[asks] = track.key
                asks += 1
    return unsettled, asks


@inlined
def _oddity(track: np.record) -> int:
    fit = (track.key % ALPHABET - MOVING) // PACES
    if fit == AGAINST:
        return BACKWARDS
    if fit == ACROSS:
        return CROSSING
    if fit == ASTRAY:
        return OFF_TRACK
    return FAST if track.times >= FAST_TIMES else OTHER


@kernel
def _weigh(
    objects: np.ndarray,
    time: float,
    tracks: np.ndarray,
    rows: np.ndarray,
    answers: np.ndarray,
    knowledge: np.ndarray,
    floor: float,
) -> np.ndarray:
    """Take the network's answers, add each step to its object's evidence, and list the notable."""
    scores = np.empty(min(len(objects), len(rows)))
    answered = 0
    for index in range(len(scores)):
        track, edges = tracks[rows[index]], objects[index].edges
        if track.rarity < 0:
            known = knowledge[track.key % SLOTS]
            known.key = track.key
            known.rarity = track.rarity = answers[answered]
            answered += 1
        if track.rarity < ODD and track.quick < ODD / 2:
            track.since = time
        evidence = track.rarity * edges / (edges + HALF_TRUST_EDGES)
        track.quick += QUICK * (evidence - track.quick)
        track.slow += SLOW * (evidence - track.slow)
        scores[index] = track.score = (track.quick + track.slow) / 2
        for what in range(len(track.blame)):
            track.blame[what] *= 1 - SLOW
        track.blame[_oddity(track)] += evidence
    return np.flatnonzero(scores >= min(floor, scores.max()))
