"""`edgewatchd` with its main loop timed: python -m benchmarks.probe FILE [OPTIONS].

The loop is asked to answer every few milliseconds. At the end FILE gets a line for each answer:
its time, the pause before it, and the part of that pause which was the service's own doing.
"""

import sys
import threading
import time
from itertools import pairwise
from pathlib import Path

from edge.cli import main
from edge.service.memory import block_unused_imports

INTERVAL = 0.005  # seconds; a pause is overstated by up to this much

Answer = tuple[float, float, float]  # the time, the process's CPU, and the loop's wait for a core


def ask_for_ever(service: "Service", answers: list[Answer]) -> None:
    def answer() -> None:
        waited = int(Path("/proc/thread-self/schedstat").read_bytes().split()[1]) / 1e9
        answers.append((time.monotonic(), time.process_time(), waited))

    while True:
        service.call_soon(answer)
        time.sleep(INTERVAL)


def line(before: Answer, after: Answer) -> str:
    """A pause is not ours while the loop waits for a core, nor while none of our threads runs.

    The second is the case when the thread that holds the interpreter's lock waits for a core. It
    also is when the loop waits for the disk, which shows in the whole pause on a quiet machine.
    """
    whole, cpu, waited = (late - early for early, late in zip(before, after, strict=True))
    return f"{after[0]} {whole} {min(whole - waited, cpu)}\n"


if __name__ == "__main__":
    block_unused_imports()
    from edge.service.loop import Service

    file, run = Path(sys.argv.pop(1)), Service.run
    answers: list[Answer] = []

    def timed(self: Service) -> None:
        threading.Thread(target=ask_for_ever, args=(self, answers), daemon=True).start()
        run(self)

    Service.run = timed  # type: ignore[method-assign]
    status = main()
    file.write_text("".join(line(*pair) for pair in pairwise(answers)))
    sys.exit(status)
