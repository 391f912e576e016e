"""The installer and the unit under a real systemd, in a Debian root with no network.

It needs root and mmdebstrap. A folder as its argument keeps the downloads.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import cv2
import psutil

from tests.helpers.films import RULE, pictures
from tests.soak.common import PROJECT, run, verdict

PACKAGES = "systemd,dbus,python3,python3-venv,libstdc++6,mosquitto,mosquitto-clients"
ROOT_PYTHON = "3.11"  # Debian 12's, whichever runs this
MAX_SECONDS = 3000  # for each boot; both compile every kernel
# Run in new namespaces, with the root as $0. The kernel's settings are shown read-only.
ENTER = """
mount --bind "$0" "$0" && cd "$0" || exit
mount -t proc proc proc && mount -o bind,ro proc/sys proc/sys || exit
mount -t sysfs -o ro sysfs sys && mount -t cgroup2 none sys/fs/cgroup || exit
for folder in dev run; do mount -t tmpfs -o mode=755 none $folder || exit; done
for node in null zero random urandom; do : >dev/$node && mount --bind /dev/$node dev/$node; done
pivot_root . mnt && umount -l /mnt && mount --make-rshared / || exit
exec env -i container=soak PATH=/usr/local/bin:/usr/sbin:/usr/bin \\
    setpriv --bounding-set=-sys_boot,-sys_module,-sys_rawio,-sys_time,-syslog,-audit_control "$@"
"""
CAMERA = """#!/usr/bin/python3
import sys, time
film, size = open("/opt/film.yuv", "rb").read(), 640 * 360 * 3 // 2
while True:
    for start in range(0, len(film), size):
        sys.stdout.buffer.write(film[start : start + size])
        time.sleep(0.1)
"""
DRIVER_UNIT = """[Unit]
After=multi-user.target
Wants=multi-user.target
SuccessAction=exit
FailureAction=exit
[Service]
ExecStart=/usr/bin/python3 -u /opt/src/systemd_inside.py
StandardOutput=file:/opt/findings
"""


@contextmanager
def own_cgroup():
    mounts = psutil.disk_partitions(all=True)
    top = next(Path(mount.mountpoint) for mount in mounts if mount.fstype == "cgroup2")
    group = top / f"edgewatch-soak-{os.getpid()}"
    group.mkdir()
    try:
        yield group
    finally:
        time.sleep(1)
        for folder, _, _ in os.walk(group, topdown=False):
            Path(folder).rmdir()


def inside(root, *command):
    apart = [f"--{part}" for part in ("mount", "pid", "net", "uts", "ipc", "cgroup", "kill-child")]
    with own_cgroup() as group:
        subprocess.run(
            ["unshare", *apart, "sh", "-c", ENTER, root, *command],
            preexec_fn=lambda: (group / "cgroup.procs").write_text("0"),
            timeout=MAX_SECONDS,
            check=True,
        )


def prepare(folder):
    """A fresh root with the wheels, a stand-in for a Pi's camera, and an identity on offer."""
    base, root, source = folder / "base", folder / "root", folder / "root/opt/src"
    if not base.exists():
        folder.mkdir(parents=True, exist_ok=True)
        run("mmdebstrap", "-q", "--variant=apt", f"--include={PACKAGES}", "bookworm", base)
    pip, wheels = (sys.executable, "-m", "pip", "-q"), folder / "wheels"
    run(*pip, "wheel", "--no-deps", "-w", wheels, PROJECT)
    for_root = "--python-version", ROOT_PYTHON, "--only-binary", ":all:"
    run(*pip, "download", *for_root, "-d", wheels, *wheels.glob("edgewatch-*.whl"))
    shutil.rmtree(root, ignore_errors=True)
    run("cp", "-a", base, root)
    for part in (wheels, PROJECT / "systemd", PROJECT / "firmware_configs"):
        shutil.copytree(part, source / part.name)
    shutil.copy(Path(__file__).with_name("systemd_inside.py"), source)
    scene = pictures(6, size=(640, 360), crossing=(1, 3))
    raw = b"".join(cv2.cvtColor(each, cv2.COLOR_BGR2YUV_I420).tobytes() for each in scene)
    (root / "opt/film.yuv").write_bytes(raw)
    (root / "usr/local/bin/rpicam-vid").write_text(CAMERA)
    (root / "usr/local/bin/rpicam-vid").chmod(0o755)
    (root / "etc/hosts").write_text("127.0.0.1 localhost\n")
    (root / "boot/edgewatch-identity.toml").write_text(f'device = "pole-7"\n{RULE}')
    (root / "etc/systemd/system/driver.service").write_text(DRIVER_UNIT)
    return root


def main(folder):
    root = prepare(folder)
    image = "--wheels", "/opt/src/wheels", "--board", "pi4", "--image"
    inside(root, "/opt/src/systemd/install.sh", *image)
    try:
        inside(root, "/lib/systemd/systemd", "--unit=driver.service")
    finally:
        print(findings := (root / "opt/findings").read_text(), end="")
    verdict({"every step held": findings.endswith("finished\n")})


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if sys.argv[1:] else scratch).absolute())
