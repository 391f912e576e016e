"""Counts true and false U-turn alerts on the simulated plaza, by day and by night.

python -m tests.soak.u_turns FIRST_SEED LAST_SEED

Each run has 90 s of traffic, with queues, and one U-turn.
"""

import sys
from itertools import product

import numpy as np

from edge.config.detect import Detect
from edge_tools.simulator.plaza import Plaza
from edge_tools.simulator.traffic import Event
from tests.helpers.simulated import alerts

RULES = {"u_turn": "up up (left | right)? down down", "back": "down down (left | right)? up up"}


def run(seed, hour):
    """For each alert, whether it came with the real U-turn."""
    event = Event("u_turn", 40)
    plaza = Plaza(seed, [event], hour=hour)
    frames = ((np.rot90(picture, -1), time) for picture, time in plaza.frames(90))
    raised, truth = alerts(None, frames, Detect(rules=RULES)), plaza.truth[event]
    during = [one for one in raised if truth.start < one.raised < truth.end + 3]
    return [one.rule == "u_turn" and one in during for one in raised if one.kind == "rule"]


def main(first, last):
    runs = [run(*each) for each in product(range(first, last + 1), (12, 23))]
    found, false = sum(map(any, runs)), sum(each.count(False) for each in runs)
    print(f"{len(runs)} runs: {found} U-turns found, {false} false alerts")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:])) if len(sys.argv) == 3 else sys.exit(__doc__)
