"""The base install under aarch64 emulation: the same tracks and alerts as here, and NEON.

It needs Debian's qemu-user-static and mmdebstrap. A folder as its argument keeps the downloads and
the compiled kernels, which take most of the time.
"""

import json
import os
import re
import sys
import tempfile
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
alerts, tracks = [], []
for clip in find_clips(sys.argv[2:]):
    bundle = "highway" in clip.path.parts
    pipeline = edge.Pipeline.from_bundle(sys.argv[1]) if bundle else edge.Pipeline()
    results = [pipeline.process(frame.gray, frame.time) for frame in clip.frames()]
    found = [one for result in results for one in result.alerts]
    alerts += [(clip.name, one.kind, one.raised, one.end, one.box, one.score)
               for one in [*found, *pipeline.finish()] if one.end is not None]
    tracks += [row.tobytes().hex()
               for result in results if result.observation for row in result.observation.tracks]
print(json.dumps([platform.machine(), alerts, tracks]))
"""
# numba cannot show the code of a cached kernel, so it is made again from the kept LLVM module.
ASSEMBLY = """
from edge.vision import background, edges, parts, reducing
from edge.vision.static import pixels
from edge.vision.tracking import tracker
reducing.reduce(reducing.np.zeros((1080, 1920), "u1"))
for kernel in (edges._follow, background._steady, tracker._follow, parts._group, pixels.compare,
               pixels.update, reducing._average_squares):
    library = kernel.overloads[kernel.signatures[0]].library
    assembly = library.codegen._tm.emit_assembly(library._get_module_for_linking())
    print(json.dumps([f"{kernel.__module__}.{kernel.__name__}", assembly]))
"""
NEON = re.compile(r"^\s+(\w+)\s.*\bv\d+\.(?:16b|8b|8h|4s)", re.MULTILINE)
MIN_NEON = 20  # instructions: more than a few copies would account for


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
    python, bundle = install(folder), highway_bundle(folder)
    scan = bundle, highway() / "test", highway().with_name("campus") / "test"
    here, alerts, tracks = json.loads(run(sys.executable, "-c", SCAN, *scan))
    base = {"PYTHONPATH": str(folder / "site"), "NUMBA_CACHE_DIR": str(folder / "kernels")}
    emulated = {"env": os.environ | base, "cwd": folder}
    lines = run(*python, "-c", SCAN + ASSEMBLY, *scan, **emulated).splitlines()
    with tempfile.TemporaryDirectory() as state, tempfile.TemporaryFile("w+") as log:
        source = "--source", highway() / "test/speeding.mp4", "--bundle", bundle
        service = folder / "site/bin/edgewatchd", *source, "--state-dir", state
        run(*python, *service, stderr=log, **emulated)
        logged = os.pread(log.fileno(), 1 << 16, 0).decode()
    (there, their_alerts, their_tracks), *kernels = map(json.loads, lines)
    print(f"{here}: {alerts}\n{there}: {their_alerts}")
    used = {name: len(NEON.findall(assembly)) for name, assembly in kernels}
    verdict(
        {
            f"{here} beside {there}": (here, there) == ("x86_64", "aarch64"),
            f"the same {len(alerts)} alerts, to the score": alerts and alerts == their_alerts,
            f"the same {len(tracks)} rows of tracks, to the bit": tracks and tracks == their_tracks,
            "edgewatchd raises too_fast there": "new: too_fast" in logged,
            **{f"{name} has {n} NEON instructions": n >= MIN_NEON for name, n in used.items()},
        }
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if sys.argv[1:] else scratch).absolute())
