"""Measure edgewatch beside its peers. Real scenes are taken from EDGEWATCH_FOOTAGE, if set."""

import argparse
import os
import platform
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks import commands, features, frames, live, pauses
from benchmarks.bench import Bench, Figure, Missing
from edge.errors import UserError

ROWS: dict[str, Callable[[Bench], Iterator[Figure]]] = {
    "pipeline": frames.pipeline,
    "stages": frames.stages,
    "scan": commands.scan,
    "features": features.features,
    "nudge": features.nudge,
    "recording": features.recording,
    "live": live.cpu,
    "memory": live.memory,
    "pauses": pauses.pauses,
    "start": live.start_up,
    "train": commands.train,
    "pictures": commands.pictures,
    "fleet": commands.fleet,
    "hub": commands.hub,
}
ON_REQUEST = {"fleet", "hub"}  # minutes long


def main() -> int:
    rows = "\n".join(f"  {name:10} {row.__doc__}" for name, row in ROWS.items())
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description=__doc__,
        epilog=f"rows:\n{rows}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("rows", nargs="*", metavar="ROW", help="by default all but fleet and hub")
    parser.add_argument(
        "--scene", type=Path, action="append", default=[], help="a scene of your own, for pipeline"
    )
    options = parser.parse_args()
    if unknown := set(options.rows) - set(ROWS):
        parser.error(f"{unknown.pop()} is no row: choose from {', '.join(ROWS)}")

    print(f"{_processor()}, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}; ", end="")
    print(f"Python {platform.python_version()}")
    began, missed = time.monotonic(), 0
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(scratch), options.scene)
        for name in options.rows or [name for name in ROWS if name not in ON_REQUEST]:
            print(f"\n{name}: {ROWS[name].__doc__}", flush=True)
            try:
                for figure in ROWS[name](bench):
                    print(f"  {figure}", flush=True)
                    missed += figure.missed
            except Missing as lack:
                print(f"  not measured: {lack}")
    print(f"\nTargets missed: {missed}. Took {time.monotonic() - began:.0f} s.")
    return 1 if missed else 0


def _processor() -> str:
    about = Path("/proc/cpuinfo")
    lines = about.read_text().splitlines() if about.exists() else []
    names = (line.partition(": ")[2] for line in lines if line.lower().startswith("model"))
    return next((name for name in names if not name.isdigit()), platform.machine())


if __name__ == "__main__":
    try:
        sys.exit(main())
    except UserError as error:
        sys.exit(f"benchmarks: {error}")
