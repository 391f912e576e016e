"""The fallback network, and the knowledge base that remembers its answers."""

import numpy as np

from edge.core.networks import load_network
from edge.detectors.movement.strings import (
    ALPHABET,
    FITS,
    MOVING,
    PACE_STEPS,
    PACES,
    SIZES,
    STILL,
    WINDOW,
)
from edge.jit import kernel

WINDOWS = ALPHABET**WINDOW  # a key is size class * WINDOWS + the symbols, as digits, oldest first
SLOTS = 32749  # answers remembered; a prime, so that keys spread evenly
ORDINARY_ODDS, RARE_ODDS = -8.0, 5.0  # log odds of "made up" at which rarity is 0 and 1
STEADY_CHANGE = 2  # speed classes from one step to the next, in a string that is steady
KNOWLEDGE = np.dtype([("key", "i4"), ("rarity", "f4")])


def _symbol_inputs() -> np.ndarray:
    """For each symbol: present, still, its fit (one of five), slow, and how fast."""
    inputs = np.zeros((ALPHABET, FITS + 4), np.float32)
    fit, pace = np.divmod(np.arange(FITS * PACES), PACES)
    inputs[STILL:, 0] = inputs[STILL, 1] = 1
    inputs[MOVING:, 2:-2] = np.eye(FITS)[fit]
    inputs[MOVING:, -2] = pace == 0
    inputs[MOVING:, -1] = np.r_[0, 0, PACE_STEPS[1:]][pace] / 2
    return inputs


_SYMBOL_INPUTS = _symbol_inputs()
DIGITS = ALPHABET ** np.arange(WINDOW - 1, -1, -1)


def _steady_keys() -> np.ndarray:
    """Of the strings with one fit and an even pace, at every size and however young."""
    paces = np.indices([PACES] * WINDOW).reshape(WINDOW, -1).T
    paces = paces[(abs(np.diff(paces)) <= STEADY_CHANGE).all(axis=1)]
    windows = (MOVING + PACES * np.arange(FITS)[:, None, None] + paces) @ DIGITS
    young = np.unique([windows % ALPHABET**length for length in range(1, WINDOW + 1)])
    return (np.arange(SIZES)[:, None] * WINDOWS + young).ravel()


# Two thirds of what no pattern covers. Asked for at the start, as one call costs as much as many.
STEADY_KEYS = _steady_keys()


@kernel
def inputs(keys: np.ndarray) -> np.ndarray:
    """What the network sees. It depends on the key alone, so remembering changes no result."""
    width = _SYMBOL_INPUTS.shape[1]
    rows = np.empty((len(keys), WINDOW * width + 1), np.float32)
    for row, key in enumerate(keys):
        for place, digit in enumerate(DIGITS):
            for column, value in enumerate(_SYMBOL_INPUTS[key // digit % ALPHABET]):
                rows[row, place * width + column] = value
        rows[row, -1] = 2 * (key // WINDOWS) / (SIZES - 1) - 1
    return rows


@kernel
def _grade(logits: np.ndarray) -> np.ndarray:
    rarity = np.empty(len(logits), np.float32)
    for row, (real, made_up) in enumerate(logits):
        share = min(max((made_up - real - ORDINARY_ODDS) / (RARE_ODDS - ORDINARY_ODDS), 0), 1)
        # Squared, so that even odds count for little; rounded, as machines differ in the last bits.
        rarity[row] = round(share * share * 256) / 256
    return rarity


class Network:
    """Grades movement strings from 0, ordinary, to 1, rare."""

    def __init__(self, model: np.ndarray) -> None:
        self._session = load_network(model.tobytes())
        self.knowledge = np.full(SLOTS, np.array((-1, 0), KNOWLEDGE))  # a key is at key % SLOTS
        self.calls = 0

    def remember(self, keys: np.ndarray) -> None:
        """Fill the knowledge base in one batch. Of keys that share a slot, the last is kept."""
        slots = keys % SLOTS
        self.knowledge["key"][slots], self.knowledge["rarity"][slots] = keys, self.rarity(keys)

    def rarity(self, keys: np.ndarray) -> np.ndarray:
        self.calls += 1
        return _grade(self._session.run(None, {"string": inputs(keys)})[0])
