"""The base install under aarch64 emulation: the same alerts from the same bundle, and NEON.

It needs Debian's qemu-user-static and mmdebstrap. A folder as its argument keeps the downloads.
"""

import json
import os
import re
import sys
import tempfile
from collections import Counter
from pathlib import Path

from tests.soak.common import PROJECT, highway, highway_bundle, run, verdict

# onnxruntime reads this file, and the host's describes the wrong processor.
CPUINFO = """processor\t: 0
Features\t: fp asimd evtstrm crc32 cpuid
CPU implementer\t: 0x41
CPU architecture: 8
CPU variant\t: 0x0
CPU part\t: 0xd08
CPU revision\t: 3

"""
SCAN = """
import json, platform, sys
import edge
from edge.capture.footage import find_clips
alerts = []
for clip in find_clips([sys.argv[2]]):
    pipeline = edge.Pipeline.from_bundle(sys.argv[1])
    found = [one for f in clip.frames() for one in pipeline.process(f.gray, f.time).alerts]
    alerts += [(clip.name, one.kind, one.raised, one.end, one.box, one.score)
               for one in [*found, *pipeline.finish()] if one.end is not None]
print(json.dumps([platform.machine(), alerts]))
"""
# numba cannot show the code of a kernel that it took from its cache, so this run must compile.
ASSEMBLY = """
from edge.vision import background, edges
for kernel in (edges._follow, background._steady):
    print(json.dumps([kernel.__name__, kernel.inspect_asm(kernel.signatures[0])]))
"""
NEON = re.compile(r"^\s+(\w+)\s.*\bv\d+\.(?:16b|8b|8h|4s)", re.MULTILINE)
DIFFERENCES = {"uabd", "uabdl", "uabal", "uabdl2", "uabal2"}  # absolute, of many pixels at once


def install(folder):
    root, site = folder / "root", folder / "site"
    if not root.exists():
        folder.mkdir(parents=True, exist_ok=True)
        packages = "--include=python3.11,libstdc++6,zlib1g"
        run("mmdebstrap", "-q", "--variant=extract", "--arch=arm64", packages, "bookworm", root)
        (root / "proc").mkdir(exist_ok=True)
        (root / "proc/cpuinfo").write_text(CPUINFO)
    pip = sys.executable, "-m", "pip", "-q", "--disable-pip-version-check"
    run(*pip, "wheel", "--no-deps", "-w", folder, PROJECT)
    arm = [f"--platform=manylinux{tag}_aarch64" for tag in ("2014", "_2_27", "_2_28", "_2_34")]
    wheels = "--only-binary=:all:", "--python-version=3.11", *folder.glob("edgewatch-*.whl")
    run(*pip, "install", "--upgrade", "--target", site, *arm, *wheels)
    return "qemu-aarch64-static", "-cpu", "cortex-a72", "-L", root, root / "usr/bin/python3.11"


def main(folder):
    python, scan = install(folder), (highway_bundle(folder), highway() / "test")
    here, ours = json.loads(run(sys.executable, "-c", SCAN, *scan))
    with tempfile.TemporaryDirectory() as cache:
        base = {"PYTHONPATH": str(folder / "site"), "NUMBA_CACHE_DIR": cache}
        emulated = {"env": os.environ | base, "cwd": folder}
        lines = run(*python, "-c", SCAN + ASSEMBLY, *scan, **emulated).splitlines()
        source = "--source", highway() / "test/speeding.mp4", "--bundle", scan[0]
        service = folder / "site/bin/edgewatchd", *source, "--state-dir", Path(cache, "state")
        with tempfile.TemporaryFile("w+") as log:
            run(*python, *service, stderr=log, **emulated)
            logged = os.pread(log.fileno(), 1 << 16, 0).decode()
    (there, theirs), *kernels = map(json.loads, lines)
    print(f"{here}: {ours}\n{there}: {theirs}")
    used = {name: Counter(NEON.findall(assembly)) for name, assembly in kernels}
    verdict(
        {
            f"{here} beside {there}": (here, there) == ("x86_64", "aarch64"),
            f"the same {len(ours)} alerts, times, boxes and scores": ours and ours == theirs,
            "edgewatchd raises too_fast there": "new: too_fast" in logged,
            **{
                f"{name} has {counts.total()} NEON instructions": DIFFERENCES & counts.keys()
                for name, counts in used.items()
            },
        }
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if sys.argv[1:] else scratch).absolute())
