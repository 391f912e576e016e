"""The board's sensors: watts, temperature and throttling. Each is None where there is none."""

import re
import shutil
import subprocess
from pathlib import Path

from edge.config.schema import Power

SYS = Path("/sys")
THROTTLING = ("undervoltage", "frequency capped", "throttled", "soft temperature limit")  # bits 0-3
SUM_CHANNEL = 7  # of an INA3221: the sum of its shunt voltages, not a rail
# A Pi 5's draw is this line through the sum of its rails, as a USB-C meter shows
# (github.com/jfikar/RPi5-power). The rest is lost in conversion, or bypasses the power chip.
PI5_FACTOR, PI5_OFFSET_WATTS = 1.1451, 0.5879
PMIC_ZONE = (
    "PMIC-Die"  # of older Jetsons. It has no thermometer, and says 100 °C until it overheats
)


def measured_watts() -> float | None:
    return _jetson_watts() or _pi5_watts()


def estimated_watts(power: Power, busy_share: float) -> float:
    """A straight line from idle to all cores at work."""
    return power.idle_watts + (power.busy_watts - power.idle_watts) * busy_share


def celsius() -> float | None:
    """The hottest of the chip's zones."""
    zones = SYS.glob("class/thermal/thermal_zone*")
    readings = [_number(zone / "temp") for zone in zones if _text(zone / "type") != PMIC_ZONE]
    # Zones that are switched off, or have no sensor, give nonsense.
    return max((milli / 1000 for milli in readings if milli and -5e4 < milli < 15e4), default=None)


def throttled() -> tuple[str, ...] | None:
    flags = re.search(r"throttled=0x([0-9a-fA-F]+)", _vcgencmd("get_throttled"))
    if not flags:
        return None
    return tuple(name for bit, name in enumerate(THROTTLING) if int(flags[1], 16) >> bit & 1)


def _pi5_watts() -> float | None:
    """Without what USB devices and HATs draw, which the power chip does not see."""
    text = _vcgencmd("pmic_read_adc")
    amps = dict(re.findall(r"(\w+)_A current\(\d+\)=([\d.]+)A", text))
    volts = dict(re.findall(r"(\w+)_V volt\(\d+\)=([\d.]+)V", text))
    rails = sum(float(amps[rail]) * float(volts[rail]) for rail in amps.keys() & volts.keys())
    return PI5_FACTOR * rails + PI5_OFFSET_WATTS if rails else None


def _jetson_watts() -> float | None:
    rails = {}
    for label in SYS.glob("bus/i2c/drivers/ina3221/*/hwmon/hwmon*/in*_label"):
        channel, name = int(label.name[2:].removesuffix("_label")), _text(label)
        millivolts = _number(label.with_name(f"in{channel}_input"))
        milliamps = _number(label.with_name(f"curr{channel}_input"))
        if channel != SUM_CHANNEL and name != "NC" and millivolts and milliamps:
            rails[name] = millivolts * milliamps / 1e6
    return rails.get("VDD_IN") or sum(rails.values()) or None


def _vcgencmd(command: str) -> str:
    if not shutil.which("vcgencmd"):  # far cheaper than failing to start it
        return ""
    try:
        return subprocess.run(
            ["vcgencmd", command], capture_output=True, text=True, timeout=2
        ).stdout
    except (OSError, subprocess.TimeoutExpired):
        return ""


def _text(file: Path) -> str:
    try:
        return file.read_text().strip()
    except (OSError, TypeError):  # a Jetson's idle zones answer EAGAIN, which Python reads as None
        return ""


def _number(file: Path) -> int | None:
    text = _text(file)
    return int(text) if text.removeprefix("-").isdecimal() else None
