"""A cache of compiled kernels, fit for a small box with a fragile card.

numba's own misses a change in another file, cannot be read from a read-only card, and has no
checksum. This one leans on numba's internals, so pyproject.toml holds numba below its next version.
Nothing here catches an exception: a change in those internals must not pass for a damaged file.
"""

import hashlib
import itertools
import pickle
import secrets
import sys
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar

import llvmlite
import numba
import numpy as np
from llvmlite.binding import add_symbol, parse_assembly, parse_bitcode
from numba.core.bytecode import FunctionIdentity
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.registry import cpu_target
from numba.core.runtime._nrt_python import c_helpers
from numba.core.serialize import dumps

from edge.jit import store
from edge.jit.sources import source_digest

# All that a cached kernel needs of numba's runtime. Starting the whole runtime, as numba does
# before it looks in the cache, compiles code and costs 30 MB.
for name, address in c_helpers.items():
    add_symbol(name if name.startswith("_") else f"NRT_{name}", address)

# numba tells functions of one name apart by a counter, which each process starts at 1. Cached by
# different processes, its sort and its argsort can so get one symbol, and a kernel calls the wrong
# one. Numbers from a random start are unique across processes.
FunctionIdentity._unique_ids = itertools.count(
    next(FunctionIdentity._unique_ids) + secrets.randbits(56)
)


def toolchain() -> str:
    """All that compiled code depends on, beside its source."""
    # The target, and the CPU's model and features. On Arm, LLVM reads those in /proc/cpuinfo.
    cpu = cpu_target.target_context.codegen().magic_tuple()
    versions = sys.implementation.cache_tag, numba.__version__, llvmlite.__version__, np.__version__
    return repr((cpu, versions, numba.config.BOUNDSCHECK))  # type: ignore[attr-defined]


class KernelCache(NullCache):
    """One kernel's compiled forms: a file for each signature."""

    used: ClassVar[dict[str, str]] = {}  # the name and stamp of each file loaded or saved so far
    saved = unsaved = 0  # of the kernels that this process has compiled

    def __init__(self, function: Callable) -> None:
        self._name = f"{function.__module__}.{function.__qualname__}"
        self._source = source_digest(Path(function.__code__.co_filename))

    def load_overload(self, sig: Any, target_context: Any) -> CompileResult | None:
        name, stamp = self._file(sig)
        if not (payload := store.read(name, stamp)):
            return None
        self.used[name] = stamp
        return _unpack(payload, target_context)

    def save_overload(self, sig: Any, cres: Any) -> None:
        if cres.library.has_dynamic_globals:
            raise TypeError(f"{self._name} reads a large global array: pass it as an argument")
        name, stamp = self._file(sig)
        if store.write(name, stamp, _pack(*cres._reduce())):
            self.used[name] = stamp
            KernelCache.saved += 1
        else:
            KernelCache.unsaved += 1

    def _file(self, sig: Any) -> tuple[str, str]:
        """Its name, and the stamp without which it is out of date."""
        types = hashlib.sha256(repr(sig).encode()).hexdigest()[:12]
        name = f"{self._name}-{sys.implementation.cache_tag}-{types}.nbc"
        return name, name + self._source + toolchain()


def _pack(library: tuple, function: Any, *rest: Any) -> bytes:
    """Serialise `CompileResult._reduce()`, with the kernel's LLVM module set aside.

    That module is needed only to compile a new caller, and parsing every kernel's costs 8 MB. In
    its place numba gets a stub, from which it learns the name of the entry point.
    """
    name, kind, (machine_code, bitcode) = library
    stub = parse_assembly(f'define void @"{function.llvm_cpython_wrapper_name}"() {{ ret void }}')
    environment, signature, object_mode, lifted, _annotated_source, *others = rest
    library = name, kind, (machine_code, stub.as_bitcode())
    parts = library, function, environment, signature, object_mode, lifted, None, *others
    return dumps((parts, zlib.compress(bitcode)))


def _unpack(payload: bytes, target_context: Any) -> CompileResult:
    parts, bitcode = pickle.loads(payload)
    compiled = CompileResult._rebuild(target_context, *parts)
    compiled.library._get_module_for_linking = lambda: parse_bitcode(zlib.decompress(bitcode))
    return compiled
