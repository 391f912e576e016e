"""The block dictionary: objects made of blocks that are rare, or rare in their context."""

import math

import numpy as np

from edge.detectors.base import Arrays, Finding, checked
from edge.detectors.tally import ObjectTally
from edge.settings import Detect
from edge.vision.blocks import WIDTH
from edge.vision.jit import inlined, kernel
from edge.vision.observation import Observation

ATOMS = 32
ATOM_BITS = 9  # an atom's norm is 1 << this, so that its product with a block fits in 16 bits
GRID = 16  # places across and down
# What is judged of each block: how much of it two atoms leave unexplained, and how rare its main
# atom is at its place, and its main atom beside its neighbour's.
DOUBT = 8  # blocks' worth of ordinariness that an object starts each step with
RATE = 0.3  # the share of an object's score that a step renews
LAYOUT = {
    "atoms": (np.int16, (WIDTH**2, ATOMS)),
    "overlaps": (np.int16, (ATOMS, ATOMS)),  # products of atoms, with the same norm
    # Each of these is already weighted and centred, so that a block's oddness is their sum.
    "residue": (np.float32, (1,)),  # for each unit of norm left unexplained
    "place": (np.float32, (GRID, GRID, ATOMS)),
    "neighbour": (np.float32, (ATOMS, ATOMS)),
    "lights": (np.bool_, (256,)),  # the scene's grey levels under which enough was seen
}


class BlockScorer:
    def __init__(self, arrays: Arrays, settings: Detect) -> None:
        self._model = checked(arrays, LAYOUT)
        self._tally = ObjectTally("unusual_object", "shaped unlike what ordinarily passes", RATE)

    def judge(self, observation: Observation, floor: float) -> list[Finding]:
        objects, tally = observation.objects, self._tally
        if not len(observation.blocks) or not len(objects):
            return []
        _judge(objects, observation.blocks, *self._model, tally.oddness)
        return tally.findings(objects, observation.time, floor)


@inlined
def _strongest(products: np.ndarray) -> tuple[int, int]:
    """The atom with the greatest product, and that product or 0: codes are never negative."""
    best = np.int32(0)
    for atom in range(ATOMS):  # one number carries both, so that the loop has no branch
        best = max(best, np.int32(np.int32(products[atom]) * ATOMS + atom))
    return best % ATOMS, best // ATOMS


@kernel
def encode(
    blocks: np.ndarray, atoms: np.ndarray, overlaps: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each block's main atom, and the norm of what is left when it and a second are taken out."""
    words, residues = np.empty(len(blocks), np.int64), np.empty(len(blocks), np.float32)
    products = np.empty(ATOMS, np.int16)
    for index in range(len(blocks)):
        shape, energy = blocks[index].shape, 0
        products[:] = 0
        for pixel in range(WIDTH**2):
            value = np.int16(shape[pixel])
            energy += value * value
            for atom in range(len(products)):
                products[atom] += value * atoms[pixel, atom]
        word, first = _strongest(products)
        for atom in range(len(products)):
            products[atom] -= np.int32(first) * np.int32(overlaps[word, atom]) >> ATOM_BITS
        second = _strongest(products)[1]
        words[index] = word
        residues[index] = math.sqrt(max(energy - (first**2 + second**2) / 4**ATOM_BITS, 0))
    return words, residues


@kernel
def neighbours(blocks: np.ndarray) -> np.ndarray:
    """For each block, the row of the nearest other one of its object."""
    nearest, first = np.arange(len(blocks)), 0
    while first < len(blocks):
        end = first + 1
        while end < len(blocks) and blocks[end].object == blocks[first].object:
            end += 1
        for index in range(first, end):
            x, y, best = np.int64(blocks[index].x), np.int64(blocks[index].y), 1 << 50 | index
            for other in range(first, end):
                distance = abs(np.int64(blocks[other].x) - x) + abs(np.int64(blocks[other].y) - y)
                best = min(best, distance << 32 | (other == index) << 51 | other)
            nearest[index] = best & 0xFFFFFFFF
        first = end
    return nearest


@kernel
def _judge(
    objects: np.ndarray,
    blocks: np.ndarray,
    atoms: np.ndarray,
    overlaps: np.ndarray,
    residue: np.ndarray,
    place: np.ndarray,
    neighbour: np.ndarray,
    lights: np.ndarray,
    oddness: np.ndarray,
) -> None:
    words, residues = encode(blocks, atoms, overlaps)
    nearest = neighbours(blocks)
    first = 0
    for row in range(min(len(objects), len(oddness))):
        index = first  # blocks are in the objects' order, but an ignored object leaves its own
        while index < len(blocks) and blocks[index].object != objects[row].id:
            index += 1
        total, count = 0.0, 0
        while index < len(blocks) and blocks[index].object == objects[row].id:
            block, word = blocks[index], words[index]
            if lights[block.light]:
                down, across = block.y * GRID // 256, block.x * GRID // 256
                total += residues[index] * residue[0] + place[down, across, word]
                total += neighbour[words[nearest[index]], word]
                count += 1
            index = first = index + 1
        oddness[row] = total / (count + DOUBT) * objects[row].steadiness if count else np.nan
