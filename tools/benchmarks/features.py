"""What tracks, lines, rules, masks, realigning and recording add to the command that has them."""

import shutil
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.bench import Bench, Figure, cost_of, fill_store, size_of
from benchmarks.commands import ROUNDS, after_start, run

MAX_LINES, MAX_RULES = 16, 64  # the most that the configuration takes
RULES = (
    "person in area{0} for {1}s",
    "(right | left){{2}} (up | down){{2}} in area{0}",
    "vehicle enter area{0} any? leave area{0} for {1}s",
    "up up (left | right)? down down outside area{0}",
)
MASK = "[[detect.ignore]]\npolygon = [[0, 0], [0.2, 0], [0.2, 0.2], [0, 0.2]]\nblank = true\n"
NUDGE = 0.03  # of the picture's width and height
DAY = 1440  # recordings: all that a trained camera keeps
# `edgewatchd` plays a file in real time, and here it must not.
UNHURRIED = "from edge.capture.reader import FileReader; FileReader.speed = float('inf')"
SERVICE = f"import sys; from edge.cli import main; {UNHURRIED}; sys.exit(main())"


def rules_and_lines(rules: int, lines: int) -> str:
    """Settings with this many of each, spread over the picture. Each rule has its own area."""
    text = "".join(f'detect.rules.r{n} = "{RULES[n % 4].format(n, 5 + n)}"\n' for n in range(rules))
    for number in range(rules):
        left = number / rules / 2
        corners = [[left, 0.1], [left + 0.5, 0.2], [left + 0.5, 1], [left, 0.9]]
        text += f'[[detect.areas]]\nname = "area{number}"\npolygon = {corners}\n'
    for number in range(lines):
        x = (number + 1) / (lines + 1)
        text += f'[[detect.lines]]\nname = "line{number}"\npoints = [[{x}, 0], [{x}, 1]]\n'
    return text


def features(bench: Bench) -> Iterator[Figure]:
    """CPU of `edgewatch scan` for each frame with each feature, beside none."""
    table = bench.scratch / "table.csv"

    def config(rules: int, lines: int) -> tuple[str, Path]:
        path = bench.scratch / f"{rules}-{lines}.toml"
        path.write_text(rules_and_lines(rules, lines))
        return "--config", path

    (masked := bench.scratch / "masked.toml").write_text(MASK)
    cases = {
        "a privacy mask": ("--config", masked),
        "--snapshots": ("--snapshots", bench.scratch / "snapshots"),
        "--tracks": ("--tracks", table),
        "--counts, 1 line": ("--counts", table, *config(0, 1)),
        f"--counts, {MAX_LINES} lines": ("--counts", table, *config(0, MAX_LINES)),
        "2 rules": config(2, 0),
        f"{MAX_RULES} rules": config(MAX_RULES, 0),
    }
    for name, height, seconds in (("avenue", 360, 40), ("motorway", 1080, 12)):
        clip = bench.busy(scene := bench.either(name), height, seconds)
        scan = partial(run, "scan", "--bundle", bench.bundle(scene))
        works = [partial(scan, *options) for options in ((), *cases.values())]
        plain, *costs = after_start(clip, bench.sized(clip, height, 1), works, ROUNDS)
        for what, cost in zip(cases, costs, strict=True):
            yield Figure(f"{scene}, {size_of(clip)}, {what}", cost, "ms", ("plain", plain))


def nudge(bench: Bench) -> Iterator[Figure]:
    """CPU of `edgewatch scan` for each frame of a realigned camera, beside one in its place."""
    scene = bench.either("avenue")
    clip, scan = bench.busy(scene, 360, 40), partial(run, "scan", "--bundle", bench.bundle(scene))
    costs = []
    for shift in (0, NUDGE):
        moved = f"pad=1.5*iw:1.5*ih:{shift}*iw:{shift}*ih,crop=iw/1.5:ih/1.5:0:0"
        shifted = bench.sized(clip, 360, 40, moved)
        costs += after_start(shifted, bench.sized(shifted, 360, 1), [scan], ROUNDS)
    yield Figure(f"{scene}, nudged by {NUDGE:.0%}", costs[1], "ms", ("in place", costs[0]))


def recording(bench: Bench) -> Iterator[Figure]:
    """CPU of `edgewatchd` on four minutes of footage, beside the same with no recordings kept."""
    clip, folder = bench.clips("plaza", "normal")[0].path, bench.scratch / "recording"

    def seconds(megabytes: int, stored: int, *options: object) -> float:
        shutil.rmtree(folder, ignore_errors=True)
        fill_store(folder, "camera", bench.busy("plaza", 360, 40), stored)
        (config := folder / "config.toml").write_text(f"fleet.recordings_mb = {megabytes}")
        given = "--source", clip, "--config", config, "--state-dir", folder, *options
        return cost_of(sys.executable, "-c", SERVICE, *given).cpu_seconds

    for what, options in (("untrained", ()), ("trained", ("--bundle", bench.bundle("plaza")))):
        cases = [(0, 0), (5000, 0), (5000, DAY), (5000, 10 * DAY)]
        rounds = [[seconds(*case, *options) for case in cases] for _ in range(2)]
        none, *costs = map(min, zip(*rounds, strict=True))
        for (_, stored), cost in zip(cases[1:], costs, strict=True):
            yield Figure(f"{what}, with {stored} stored", cost, "s", ("none kept", none))
