"""The block dictionary: objects made of blocks that are rare, or rare in their context."""

import math

import numpy as np

from edge.alerts.finding import Finding
from edge.config.detect import Detect
from edge.detectors.base import Scorer, checked
from edge.detectors.candidates import candidate_table, offer
from edge.detectors.object_state import state_table
from edge.detectors.running_score import AVERAGE, average
from edge.formats.bundle import Arrays
from edge.jit import kernel
from edge.vision.blocks import WIDTH
from edge.vision.observation import Observation

ATOMS = 32
ATOM_BITS = 9  # an atom's norm is 1 << this, so that its product with a block fits in 16 bits
GRID = 16  # places across and down
# What is judged of each block: how much of it two atoms leave unexplained, and how rare its main
# atom is at its place, and its main atom beside its neighbour's.
ORDINARY = 0.2  # standard deviations: objects differ this much by their clothes or paint alone
DOUBT = 24  # blocks' worth of ordinariness that an object starts each step with
RATE = 0.28  # of the moving average of an object's score, for each sample
REASON = "shaped unlike what ordinarily passes"
LAYOUT = {
    "atoms": (np.int16, (ATOMS, WIDTH**2)),
    "overlaps": (np.int16, (ATOMS, ATOMS)),  # products of atoms, with the same norm
    # Each of these is already weighted and centred, so that a block's oddness is their sum.
    "residue": (np.float32, (1,)),  # for each unit of norm left unexplained
    "place": (np.float32, (GRID, GRID, ATOMS)),
    "neighbour": (np.float32, (ATOMS, ATOMS)),
    "lights": (np.bool_, (256,)),  # the scene's grey levels under which enough was seen
}


class BlockScorer(Scorer):
    def __init__(self, arrays: Arrays, settings: Detect) -> None:
        atoms, overlaps, residue, place, neighbour, lights = checked(arrays, LAYOUT)
        self._model = atoms, overlaps, residue, place, neighbour, lights
        self._averages, self._found = state_table(AVERAGE), candidate_table()
        self._standing = 0  # candidates of the last sample, which stand until the next

    def judge(self, observation: Observation, floor: float) -> list[Finding]:
        if len(observation.blocks):
            seen = observation.parts, observation.blocks, observation.time
            count = self._standing = _judge(*seen, *self._model, self._averages, floor, self._found)
        elif count := self._standing:
            self._standing = 0
        else:
            return []
        return [
            Finding("unusual_object", score, tuple(box), REASON, since, part)
            for score, since, part, _, _, *box in self._found[:count].tolist()
        ]


@kernel
def _products(blocks: np.ndarray, atoms: np.ndarray) -> np.ndarray:
    """Atoms by blocks. The inner loop runs along the blocks, which compiles to vector code."""
    cells = np.empty((WIDTH**2, len(blocks)), np.int16)
    for index in range(len(blocks)):
        for cell in range(WIDTH**2):
            cells[cell, index] = blocks[index].shape[cell]
    products = np.zeros((ATOMS, len(blocks)), np.int16)
    for atom in range(ATOMS):
        for at in range(0, WIDTH**2, WIDTH):
            a, b, c = atoms[atom, at], atoms[atom, at + 1], atoms[atom, at + 2]
            d, e = atoms[atom, at + 3], atoms[atom, at + 4]
            for index in range(len(blocks)):
                total = a * cells[at, index] + b * cells[at + 1, index] + c * cells[at + 2, index]
                products[atom, index] += total + d * cells[at + 3, index] + e * cells[at + 4, index]
    return products


@kernel
def encode(
    blocks: np.ndarray, atoms: np.ndarray, overlaps: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each block's main atom, and the norm of what is left when it and a second are taken out."""
    products = _products(blocks, atoms)
    best = np.zeros(len(blocks), np.int32)  # product and atom in one; a code is never negative
    for atom in range(ATOMS):
        for index in range(len(blocks)):
            best[index] = max(best[index], np.int32(products[atom, index] * ATOMS + atom))
    words, residues = best & (ATOMS - 1), np.empty(len(blocks), np.float32)
    for index in range(len(blocks)):
        first, second, energy = best[index] // ATOMS, 0, 0
        overlap = overlaps[words[index]]
        for atom in range(ATOMS):
            second = max(second, products[atom, index] - (first * overlap[atom] >> ATOM_BITS))
        for cell in range(WIDTH**2):
            energy += blocks[index].shape[cell] * blocks[index].shape[cell]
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
            x, y = np.int64(blocks[index].x), np.int64(blocks[index].y)
            best = 1 << 50 | index  # distance, then row, in one number: the loop has no branch
            for other in range(first, end):
                distance = int(abs(blocks[other].x - x) + abs(blocks[other].y - y))
                best = min(best, distance << 32 | (other == index) << 51 | other)
            nearest[index] = best & 0xFFFFFFFF
        first = end
    return nearest


@kernel
def _judge(
    parts: np.ndarray,
    blocks: np.ndarray,
    time: float,
    atoms: np.ndarray,
    overlaps: np.ndarray,
    residue: np.ndarray,
    place: np.ndarray,
    neighbour: np.ndarray,
    lights: np.ndarray,
    averages: np.ndarray,
    floor: float,
    found: np.ndarray,
) -> int:
    """Add a sample to each part's running score. Counts the candidates in `found`."""
    words, residues = encode(blocks, atoms, overlaps)
    nearest = neighbours(blocks)
    first = listed = 0
    for row, one in enumerate(parts):
        index = first  # blocks are in the objects' order, but an ignored object leaves its own
        while index < len(blocks) and blocks[index].object != one.id:
            index += 1
        total, count = 0.0, 0
        while index < len(blocks) and blocks[index].object == one.id:
            block, word = blocks[index], words[index]
            if lights[block.light]:
                down, across = block.y * GRID // 256, block.x * GRID // 256
                total += residues[index] * residue[0] + place[down, across, word]
                total += neighbour[words[nearest[index]], word]
                count += 1
            index = first = index + 1
        mean = total / (count + DOUBT) * one.steadiness  # leaves only sway
        score, since = average(averages, one.id, time, mean - ORDINARY if count else np.nan, RATE)
        listed = offer(found, listed, floor, score, one, since, 0, row)
    return listed


SCORER = BlockScorer
