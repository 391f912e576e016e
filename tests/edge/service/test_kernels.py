"""`edgewatchd --compile` leaves the service nothing to compile. tests/soak/compile.py weighs it."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from edge.jit import store
from edge.service.compiling import MORE_TO_DO
from tests.helpers import walkway
from tests.helpers.films import film
from tests.helpers.peers import edgewatchd, wait_for

PROJECT = Path(__file__).parents[3]
RELEASED = PROJECT / "tests/released/a4e2181/plaza.bundle"
EDGEWATCHD = Path(sys.executable).with_name("edgewatchd")
SMALL = "edge.detectors.movement.network._grade-*"  # the file of a kernel that compiles quickly


@pytest.fixture(scope="module")
def installed():
    subprocess.run([EDGEWATCHD, "--compile"], check=True)
    return store.folders()[0]


@pytest.fixture
def cache(installed, tmp_path, monkeypatch):
    """A copy of the complete cache, which the test's children use."""
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "spare"))
    return shutil.copytree(installed, store.folders.__wrapped__()[0])


def test_every_call_of_a_kernel_is_compiled_for_every_type_that_it_is_given(installed, tmp_path):
    walkway.bundle().save(tmp_path / "new.bundle")
    audit = [sys.executable, "-m", "tests.helpers.kernel_audit", RELEASED, tmp_path / "new.bundle"]
    printed = subprocess.check_output(audit, cwd=PROJECT, text=True)
    assert re.fullmatch(r"[1-9]\d+ calls of kernels checked\n", printed), printed


def test_a_service_has_a_damaged_kernel_compiled_elsewhere_and_then_compiles_none(cache, tmp_path):
    clip = film(tmp_path / "a.mp4", 0.5)
    for file in cache.glob(SMALL):  # which a camera with no bundle does not need yet
        file.write_bytes(file.read_bytes()[:100])
    with edgewatchd(tmp_path / "first", "--source", clip) as service:
        waiting = psutil.Process(service.child.pid)
        wait_for(lambda: "compiling" in service.log and waiting.children(), "the compiler")
        assert waiting.memory_info().rss < 30e6
        assert service.wait() == 0 and "is watching" in service.log
    before = {file: file.stat().st_mtime_ns for file in cache.iterdir()}
    with edgewatchd(tmp_path / "second", "--source", clip, "--bundle", RELEASED) as service:
        assert service.wait() == 0 and "compiling" not in service.log
    assert before == {file: file.stat().st_mtime_ns for file in cache.iterdir()}


def test_a_kernel_that_does_not_fit_beside_the_pipeline_is_compiled_alone(cache):
    for file in cache.glob(SMALL):
        file.unlink()
    cramped = "from edge.service import compiler; compiler.MAX_BYTES = 0; compiler.main()"
    assert subprocess.run([sys.executable, "-c", cramped]).returncode == MORE_TO_DO
    assert len(list(cache.glob(SMALL))) == 1


def test_a_bad_bundle_or_a_cache_that_cannot_be_written_is_one_line(tmp_path):
    def refusal(*options, **env):
        command = [EDGEWATCHD, "--compile", *options]
        done = subprocess.run(command, env=os.environ | env, capture_output=True, text=True)
        assert done.returncode and done.stderr.count("\n") == 1
        return done.stderr

    assert "cannot read the bundle" in refusal("--bundle", tmp_path / "none")
    assert "cannot write" in refusal(NUMBA_CACHE_DIR="/dev/null", XDG_CACHE_HOME="/dev/null")


def test_a_card_moved_to_another_cpu_is_noticed_before_the_service_starts(cache):
    ask = [sys.executable, "-c", "from edge.service import kernels; print(kernels.all_compiled())"]
    for cpu, complete in (({}, "True\n"), ({"NUMBA_CPU_NAME": "generic"}, "False\n")):
        assert subprocess.check_output(ask, env=os.environ | cpu, text=True) == complete
