"""The movement detector's kernels: a decision on each string, and the evidence that adds up."""

import math

import numpy as np

from edge.detectors.candidates import offer
from edge.detectors.movement.network import SLOTS, WINDOWS
from edge.detectors.movement.strings import (
    ACROSS,
    AGAINST,
    ALPHABET,
    ASTRAY,
    MOVING,
    PACES,
    START,
    WINDOW,
    spell_one,
)
from edge.detectors.movement.subjects import (
    CYCLIST,
    VEHICLE,
    block_at,
    moves_with,
    outpaces_walking,
    row_of,
    subject_of,
)
from edge.detectors.object_state import KEY, find_row, is_current
from edge.jit import bare, inlined

# A part's score is the mean of a fast and a slow exponential moving average, with these rates.
QUICK, SLOW = 0.5, 0.15
HALF_QUICK, HALF_SLOW = 6, 4  # edges at which a part's evidence has half weight in each
BRISK = 0.08  # picture widths a second; slower things, like shadows, add evidence more slowly
STEADY = 0.8  # below this steadiness evidence is scaled down, since leaves sway
# Of the height of people at its place. A shorter part is a foot or a hand, which swings at twice
# a walker's speed, so its evidence is scaled down by the square of its share of this.
LIMB = 0.5
# The averages start at 0. A young part's score is corrected for that, but only up to this, which
# keeps no alert open: a few steps may be a mismatch.
YOUNG_CAP = 0.28
# Times the usual pace. A run is faster than the top speed class begins, and a runner is followed
# only in snatches, so from the first of these to the second rarity grows in proportion.
RUNNING, SPRINTING = 3.0, 4.5
# The least rarity of a cyclist where people only walk. Labels err, so it cannot alert alone.
RIDING = 0.6
ODD = 0.4  # rarity from which a step is part of the event
FAST_TIMES = 1.25  # of the usual pace, below which speed is not given as the reason

# People who run are each followed only briefly, so the crowd has evidence of its own: the share
# of it that is odd. Every track counts for at most CROWD_EDGES, and CROWD_DOUBT more are assumed
# ordinary, so that one or two cannot make a crowd.
CROWD_EDGES, CROWD_DOUBT, CROWD_RATE, CROWD_GAIN = 6, 15, 0.25, 1.5

FAST, BACKWARDS, CROSSING, OFF_TRACK, OTHER = CAUSES = range(5)  # what was odd about a step
AMONG_PEOPLE = len(CAUSES)  # FAST, where no vehicle's speed is known: it is odd for being one

STATE = np.dtype(
    [
        *KEY,
        ("since", "f8"),  # when it began to be odd
        ("node", "i4"),  # of the automaton
        ("key", "i4"),  # its size class and last symbols, as the network knows them
        ("rarity", "f4"),  # of those symbols; below 0 while the network is being asked
        ("times", "f4"),  # the usual pace
        ("steps", "i4"),
        ("box", "f4", 4),  # where it was last seen
        ("kind", "i4"),  # its class
        ("foreign", "?"),  # that class does not pass here, though people do
        ("running", "?"),  # it moves with its track, faster than one of that height could walk
        ("whole", "f4"),  # 1, or less for a limb
        ("odd", "f4"),  # as `quick`, with limbs counted in full
        ("quick", "f4"),
        ("slow", "f4"),
        ("blame", "f4", len(CAUSES)),  # recent evidence, by cause
    ]
)


@inlined
def _clear(state: np.record, time: float) -> None:
    state.since = time
    state.node = state.key = state.times = state.steps = 0
    state.odd = state.quick = state.slow = 0
    for cause in range(len(state.blame)):
        state.blame[cause] = 0


@inlined
def _state_of(identity: int, time: float, states: np.ndarray, table: np.ndarray) -> int:
    row, new = find_row(states, identity, time)
    if new:
        _clear(states[row], time)
        for _ in range(WINDOW - 1):
            states[row].node = table[states[row].node, START]
    return row


@bare
def decide(
    parts: np.ndarray,
    tracks: np.ndarray,
    time: float,
    aspect: float,
    usual: np.ndarray,  # of USUAL, by class, block and heading
    heights: np.ndarray,  # of people, by block
    footpaths: np.ndarray,  # by class and block: people pass, and that class does not
    table: np.ndarray,  # the automaton's next state, by state and symbol
    rarity: np.ndarray,  # by state; below 0 where no pattern covers the string
    knowledge: np.ndarray,  # the network's remembered answers
    states: np.ndarray,
    rows: np.ndarray,
    keys: np.ndarray,
) -> tuple[int, int]:
    """Add a symbol to each part's string, and note its state in `rows`.

    Counts the strings that no pattern covers, and of those the `keys` not in the knowledge base.
    """
    unsettled = asks = 0
    for index in range(len(parts)):
        rows[index] = _state_of(parts[index].id, time, states, table)
        state = states[rows[index]]
        whole = row_of(parts[index].track, tracks)
        state.kind, nearer = subject_of(parts[index], tracks, whole, heights, aspect)
        box, block = parts[index].box, block_at(parts[index].box)
        state.foreign = footpaths[state.kind][block]
        carried = whole >= 0 and moves_with(parts[index], tracks[whole])
        share = (box[3] - box[1]) / max(LIMB * heights[block], 1e-6)
        state.whole = 1 if carried else min(share, 1) ** 2
        state.running = carried and outpaces_walking(parts[index].velocity, tracks[whole], aspect)
        symbol, size, times = spell_one(parts[index], usual[state.kind], nearer)
        state.seen = time
        for side in range(4):
            state.box[side] = box[side]
        state.times += (times - state.times) * (QUICK if state.times else 1)
        state.key = size * WINDOWS + (state.key * ALPHABET + symbol) % WINDOWS
        state.node = table[state.node, symbol]
        state.rarity = rarity[state.node]
        if state.rarity < 0:
            unsettled += 1
            if knowledge[state.key % SLOTS].key == state.key:
                state.rarity = knowledge[state.key % SLOTS].rarity
            else:
                keys[asks] = state.key
                asks += 1
    return unsettled, asks


@inlined
def _cause(state: np.record) -> int:
    fit = (state.key % ALPHABET - MOVING) // PACES
    if fit == AGAINST:
        return BACKWARDS
    if fit == ACROSS:
        return CROSSING
    if fit == ASTRAY:
        return OFF_TRACK
    return FAST if state.times >= FAST_TIMES else OTHER


@inlined
def _add_lasting(state: np.record, found: np.record, evidence: float) -> None:
    speed = math.hypot(found.velocity[0], found.velocity[1])
    rate = SLOW * min(speed / BRISK, 1) if evidence > state.slow else SLOW
    state.slow += rate * (evidence - state.slow)


@inlined
def _take_over(state: np.record, part: np.record, states: np.ndarray, time: float) -> None:
    """Give a new part the lasting evidence of one that went the wrong way and vanished nearby.

    A car that is half out of view, or that turns sharply, is followed only in snatches.
    """
    speed = math.hypot(part.velocity[0], part.velocity[1])
    for lost in states:
        vanished = lost.seen < time and is_current(lost, time)
        if vanished and lost.blame[BACKWARDS] > lost.blame[FAST]:
            across = max(lost.box[0] - part.box[2], part.box[0] - lost.box[2])
            down = max(lost.box[1] - part.box[3], part.box[1] - lost.box[3])
            if max(across, down) <= speed * (time - lost.seen):
                state.slow = max(state.slow, lost.slow)


@inlined
def _fade_blame(state: np.record) -> None:
    for cause in range(len(state.blame)):
        state.blame[cause] *= 1 - SLOW


@inlined
def _most_blamed(state: np.record) -> int:
    most = OTHER
    for cause in range(len(state.blame)):
        if state.blame[cause] > state.blame[most]:
            most = cause
    return most


@inlined
def _crowd_weight(one: np.record, parts: np.ndarray) -> float:
    """Its share of its track's weight, or that of a whole track if it has none."""
    edges = 0
    for other in parts:
        edges += other.edges * (other.track == one.track)
    return one.edges * min(CROWD_EDGES / (edges if one.track else one.edges), 1)


@bare
def weigh(
    parts: np.ndarray,
    time: float,
    states: np.ndarray,
    crowds: np.ndarray,
    rows: np.ndarray,
    answers: np.ndarray,
    knowledge: np.ndarray,
    emphasis: float,
    floor: float,
    found: np.ndarray,
) -> int:
    """Take the network's answers and add each step to the evidence. Counts the candidates.

    A part's own evidence is its rarity to the power `emphasis`.
    """
    crowd = crowds[0]
    if not is_current(crowd, time):
        _clear(crowd, time)
    crowd.seen = time
    _fade_blame(crowd)
    answered, odd, everyone = 0, 0.0, float(CROWD_DOUBT)
    for index in range(len(parts)):
        state, edges = states[rows[index]], parts[index].edges
        if state.rarity < 0:
            known = knowledge[state.key % SLOTS]
            known.key = state.key
            known.rarity = state.rarity = answers[answered]
            answered += 1
        if state.rarity < ODD and state.odd < ODD / 2:
            state.since = time
        if not state.steps and _cause(state) == BACKWARDS:
            _take_over(state, parts[index], states, time)
        state.steps += 1
        steady = min(parts[index].steadiness / STEADY, 1)
        riding = state.foreign and state.kind == CYCLIST
        rarity = state.rarity + RIDING * riding * max(1 - state.rarity, 0)
        if state.running:
            rarity *= min(max(state.times, RUNNING), SPRINTING) / RUNNING
        belief = steady * rarity**emphasis
        evidence = belief * edges / (edges + HALF_QUICK)
        state.odd += QUICK * (evidence - state.odd)
        state.quick += QUICK * (state.whole * evidence - state.quick)
        _add_lasting(state, parts[index], state.whole * belief * edges / (edges + HALF_SLOW))
        _fade_blame(state)
        state.blame[_cause(state)] += evidence * state.rarity
        crowd.blame[_cause(state)] += evidence * state.rarity
        weight = _crowd_weight(parts[index], parts)
        odd += weight * steady * state.rarity  # here mild steps do count
        everyone += weight
    if CROWD_GAIN * crowd.quick < ODD / 2:
        crowd.since = time
    crowd.quick += CROWD_RATE * (odd / everyone - crowd.quick)
    count = 0
    for index, part in enumerate(parts):
        score, since, cause = _verdict(states[rows[index]], crowd)
        count = offer(found, count, floor, score, part, since, cause, index)
    return count


@inlined
def _verdict(state: np.record, crowd: np.record) -> tuple[float, float, int]:
    """A part's score, its own or as one of the crowd; when it began to be odd; and why."""
    total, gathered = (
        state.quick + state.slow,
        2 - (1 - QUICK) ** state.steps - (1 - SLOW) ** state.steps,
    )
    score = max(total / 2, min(total / gathered, YOUNG_CAP))
    since, cause = state.since, _most_blamed(state)
    shared = CROWD_GAIN * crowd.quick * min(state.odd / (ODD / 2), 1)
    if shared > score:
        # A runner is followed only in snatches, so the crowd knows better when they set off.
        score, since, cause = shared, min(since, crowd.since), _most_blamed(crowd)
    if cause == FAST and state.foreign and state.kind == VEHICLE:
        cause = AMONG_PEOPLE
    return score, since, cause
