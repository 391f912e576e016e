import os
import subprocess
import sys

import pytest

PROGRAM = """
import numpy as np
from numba.core.runtime import rtsys
from edge.vision.jit import kernel

@kernel
def ramp(count):
    return np.arange(count)

assert ramp(3).tolist() == [0, 1, 2]
print("compiled" if ramp.stats.cache_misses else "loaded", "heavy" if rtsys._init else "lean")
"""


@pytest.fixture
def run(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)

    def run(cache):
        folders = dict.fromkeys(["NUMBA_CACHE_DIR", "XDG_CACHE_HOME"], str(cache))
        command = [sys.executable, tmp_path / "program.py"]
        return subprocess.check_output(command, env=os.environ | folders, text=True).strip()

    return run


def test_a_cached_kernel_loads_lean_and_a_torn_one_is_compiled_again(run, tmp_path):
    run(tmp_path / "cache")
    for file in (tmp_path / "cache").rglob("*.nb?"):
        file.write_bytes(b"")
    assert [run(tmp_path / "cache") for _ in range(2)] == ["compiled heavy", "loaded lean"]


def test_kernels_work_with_nowhere_to_keep_them(run, tmp_path):
    (tmp_path / "__pycache__").touch()
    assert run(tmp_path / "program.py") == "compiled heavy"
