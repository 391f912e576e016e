"""One round of compiling, in a process of its own: see compiling.py.

It gives up once it has grown too large, and the next round loads what this one saved. A kernel that
does not fit beside the pipeline is passed on to a process that loads only its module.
"""

import os
import pickle
import signal
import sys
from importlib import import_module
from pathlib import Path
from typing import Any, NoReturn

import psutil

from edge.errors import UserError
from edge.service.compiling import COMPILER, MORE_TO_DO
from edge.service.memory import block_unused_imports

block_unused_imports()

from numba.core import event  # noqa: E402

from edge.jit import store  # noqa: E402
from edge.jit.cache import KernelCache  # noqa: E402

# The rest of 280 MB is for the waiting process (15) and for LLVM, which cannot be stopped part-way.
MAX_BYTES = 216e6


class _MemoryLimit(event.Listener):
    """Hears of each function that numba compiles: kernels, their helpers, and its own."""

    def __init__(self, *, alone: bool) -> None:
        self._alone = alone
        self._compiling: list[dict[str, Any]] = []  # callers first

    def on_start(self, started: event.Event) -> None:
        self._compiling.append(started.data)
        if KernelCache.unsaved:
            _cannot_save()
        if psutil.Process().memory_info().rss > MAX_BYTES:
            if KernelCache.saved:
                os._exit(MORE_TO_DO)  # numba would take an exception for a typing error
            if not self._alone:
                self._pass_on()

    def on_end(self, _: event.Event) -> None:
        self._compiling.pop()

    def _pass_on(self) -> None:
        for one in reversed(self._compiling):
            if isinstance(getattr(one["dispatcher"], "_cache", None), KernelCache):
                function = one["dispatcher"].py_func
                kernel = pickle.dumps((function.__module__, function.__name__, one["args"]))
                os.execv(sys.executable, [*COMPILER, "--kernel", kernel.hex()])


def _cannot_save() -> NoReturn:
    print(f"edgewatchd: cannot write compiled kernels in {store.folders()[0]}", file=sys.stderr)
    os._exit(os.EX_CANTCREAT)


def _compile_one(kernel: str) -> int:
    module, name, types = pickle.loads(bytes.fromhex(kernel))
    getattr(import_module(module), name).compile(types)
    return MORE_TO_DO


def _compile_all(bundle: str | None) -> int:
    from edge.service import kernels

    try:
        kernels.load_all(Path(bundle) if bundle else None)
    except UserError as error:
        print(f"edgewatchd: {error}", file=sys.stderr)
        return os.EX_CONFIG
    return 0 if kernels.write_manifest() else _cannot_save()


def main(option: str | None = None, value: str | None = None) -> int:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C needs no traceback
    kernel = value if option == "--kernel" else None
    event.register("numba:compile", _MemoryLimit(alone=bool(kernel)))
    status = _compile_one(kernel) if kernel else _compile_all(value)
    return _cannot_save() if KernelCache.unsaved else status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
