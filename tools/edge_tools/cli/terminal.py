"""Tables on standard output, and progress on standard error."""

import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack
from functools import cache

from rich.console import Console
from rich.progress import BarColumn, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.progress import Progress as Bar

LOGGED_STEPS = 10  # lines that a stage writes where there is no terminal to redraw


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]], align: str) -> None:
    """One line for each row, never wrapped or cut. `align` has `<` or `>` for each column."""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    for row in (header, *rows):
        cells = zip(row, align, widths, strict=True)
        print("  ".join(f"{cell:{side}{width}}" for cell, side, width in cells).rstrip())


class Progress:
    """A bar on a terminal. Anywhere else, plain lines, or with `quiet` nothing."""

    def __init__(self, *, quiet: bool = False) -> None:
        console = Console(stderr=True)
        self._plain = not (console.is_terminal or quiet)
        self._bar = Bar(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TaskProgressColumn(),
            TimeRemainingColumn(),
            console=console,
            transient=True,
            redirect_stdout=sys.stdout.isatty(),
            refresh_per_second=4,
            disable=not console.is_terminal,
        )
        self._lock = threading.Lock()

    def __enter__(self) -> "Progress":
        self._open = ExitStack()
        self._open.enter_context(self._bar)
        if "numba" in sys.modules and (self._plain or not self._bar.disable):
            self._open.enter_context(_on_first_compile(self._say_compiling))
        return self

    def __exit__(self, *_: object) -> None:
        self._open.close()

    def _say_compiling(self) -> None:
        text = "Compiling for this machine: this run takes up to three minutes longer."
        self._bar.console.out(text, highlight=False)

    def stage(self, text: str, total: float | None = None) -> None:
        for task in self._bar.task_ids:
            self._bar.remove_task(task)
        self._task = self._bar.add_task(text, total=total)
        self._total, self._done, self._logged = total, 0.0, 0
        if self._plain:
            print(text, file=sys.stderr)

    def advance(self, amount: float) -> None:
        """May be called from any thread."""
        with self._lock:
            self._done += amount
            self._bar.update(self._task, completed=self._done)
            steps = int(LOGGED_STEPS * self._done / self._total) if self._total else 0
            if self._plain and self._logged < steps < LOGGED_STEPS:
                self._logged = steps
                print(f"  {steps / LOGGED_STEPS:.0%}", file=sys.stderr)

    def reach(self, done: float) -> None:
        self.advance(done - self._done)


def _on_first_compile(call: Callable[[], None]) -> AbstractContextManager[object]:
    from numba.core import event

    once = cache(call)

    class Listener(event.Listener):
        def on_start(self, _: object) -> None:
            once()

        def on_end(self, _: object) -> None:
            pass

    return event.install_listener("numba:compile", Listener())
