"""Nudges and turns of a masked camera on real scenes: `[SCENE...]`, or all of them."""

import sys

import numpy as np

from tests.helpers.knocks import Move, knocked, pictures_of
from tests.soak.common import highway, verdict

NUDGES = [
    Move(0.03, 0.01),
    Move(0.1, 0),
    Move(0, -0.1),
    Move(-0.1, 0.1),
    Move(0.05, 0.06, 3),
    Move(-0.04, -0.03, -2, 0.03),
    Move(0, 0, 0, 0.06),
    Move(0.09, -0.06, 1, 0, 0.15),
]
TURNS = [Move(0.15, 0), Move(0, 0.2), Move(-0.3, 0.1), Move(0.02, 0, 12)]
MAX_ERROR = 0.015  # picture widths
NOT_JUDGED = {
    "shake": "its camera moves by itself, so the true pose is unknown",
    "water": "its middle shows nothing that stays in place",
}


def _cell(one):
    return f"{one.error:6.1%}{'T' if one.tamper else ' '}{'L' if one.leaks else ' '}"


def main(footage, scenes):
    print("The error unmoved, after each nudge and after each turn. T: tamper. L: a secret showed.")
    still, nudges, turns = [], [], []
    for scene in scenes or sorted(one.parent.name for one in footage.glob("*/test")):
        pictures = pictures_of(footage / scene)
        still.append(knocked(pictures, Move()))
        near, far = ([knocked(pictures, move) for move in moves] for moves in (NUDGES, TURNS))
        print(f"{scene:13}", *map(_cell, (still[-1], *near, *far)), flush=True)
        if scene in NOT_JUDGED:
            print(f"  Its moves are not counted: {NOT_JUDGED[scene]}.")
        else:
            nudges, turns = nudges + near, turns + far
    good = [one for one in nudges if one.error < MAX_ERROR and not one.tamper]
    error, delay, hidden = (
        np.median([getattr(one, name) for one in good]) for name in ("error", "delay", "hidden")
    )
    print(f"Medians: error {error:.2%} of the width, delay {delay:.1f} s, {hidden:.0%} is black")
    upset = sum(one.tamper or one.delay < np.inf for one in still)
    raised, leaks = sum(one.tamper for one in turns), sum(one.leaks for one in nudges + turns)
    verdict(
        {
            f"{upset} of {len(still)} unmoved cameras realigned or raised tamper": not upset,
            f"{len(good)} of {len(nudges)} nudges were realigned": len(good) == len(nudges),
            f"{raised} of {len(turns)} turns raised tamper": raised == len(turns),
            f"{leaks} pictures showed anything of a secret": not leaks,
        }
    )


if __name__ == "__main__":
    main(highway().parent, sys.argv[1:])
