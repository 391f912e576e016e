"""The steps of the systemd soak. It runs these inside its Debian root, and nowhere else."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

CONFIG, IDENTITY = Path("/etc/edgewatch/config.toml"), Path("/etc/edgewatch/identity.toml")


def shell(line):
    return subprocess.run(line, shell=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def unit(key):
    return shell(f"systemctl show edgewatch --value -p {key}")


def heard(topic):
    return shell(f"mosquitto_sub -h 127.0.0.1 -C 1 -W 90 -t edgewatch/{topic}")


def alert(device="pole-7"):
    return json.loads(heard(f"{device}/camera/alert") or "{}")


def within(seconds, condition):
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.5)
    return condition()


def expect(claim, holds):
    print("ok  " if holds else "FAIL", claim)
    if not holds:
        sys.exit(shell("journalctl --no-pager -n 60 -u 'edgewatch*'"))


def first_boot():
    expect("it became ready at boot", within(300, lambda: unit("SubState") == "running"))
    started, ready = (int(unit(f"{k}TimestampMonotonic")) for k in ("ExecMainStart", "ActiveEnter"))
    expect(f"in {(ready - started) / 1e6:.1f} s, compiling nothing", not newly_compiled())
    expect("not as root", Path(f"/proc/{unit('MainPID')}").stat().st_uid != 0)
    expect("it raised an alert under the name from the boot partition", alert())
    expect("which no longer holds it", not Path("/boot/edgewatch-identity.toml").exists())
    expect("--check passes", "FIX" not in shell("edgewatchd --check || echo FIX"))
    exposure = re.search(r"service: ([\d.]+)", shell("systemd-analyze security edgewatch|tail -1"))
    expect(f"systemd-analyze security gives {exposure[1]}", float(exposure[1]) <= 3)
    verify = "systemd-analyze verify --recursive-errors=yes edgewatch.service 2>&1"
    expect("systemd-analyze verify has no remark", not shell(verify))


def newly_compiled():
    return shell("find /var/cache/edgewatch -name '*.nbc' -newer /etc/edgewatch/config.toml")


def troubles():
    pid = unit("MainPID")
    shell("systemctl reload edgewatch")
    expect("a reload keeps the process", alert() and unit("MainPID") == pid)
    os.kill(int(pid), signal.SIGSTOP)
    restarted = within(180, lambda: unit("MainPID") != pid and unit("SubState") == "running")
    watchdog = "Watchdog timeout" in shell("journalctl -u edgewatch")
    expect("after a hang the watchdog restarted it", restarted and watchdog and alert())
    shell("systemctl stop edgewatch")
    expect("it stopped cleanly", (unit("Result"), unit("ExecMainStatus")) == ("success", "0"))
    expect("and said so", heard("pole-7/status") == "offline")
    good = CONFIG.read_text()
    CONFIG.write_text("nonsense = 1\n")
    shell("systemctl start edgewatch 2>&1")
    time.sleep(12)
    stays_down = (unit("ActiveState"), unit("NRestarts")) == ("failed", "0")
    expect("a bad configuration causes no restart loop", stays_down)
    CONFIG.write_text(good + "# mine\n")


def upgrade():
    shell("systemctl start edgewatch")
    before = alert()
    said = shell("/opt/src/systemd/install.sh --wheels /opt/src/wheels")
    after = alert()
    expect("an upgrade succeeds", "Installed edgewatchd" in said)
    expect("it keeps the configuration", CONFIG.read_text().endswith("# mine\n"))
    expect("and the state", after["epoch"] == before["epoch"])
    expect("and one release", len(list(Path("/opt/edgewatch").glob("release-*"))) == 1)
    Path("/etc/edgewatch/unnamed").touch()
    shell("systemctl restart edgewatch")
    named = re.search(r"edgewatch-\w{8}", IDENTITY.read_text())
    expect(
        "a copy with no identity names itself", named and heard(f"{named[0]}/status") == "online"
    )


if __name__ == "__main__":
    if not Path("/opt/film.yuv").exists():
        sys.exit("run the soak named systemd instead")
    first_boot()
    troubles()
    upgrade()
    print("finished")
