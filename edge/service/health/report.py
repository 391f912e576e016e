"""Putting the health report together."""

import shutil
import time
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import psutil
from msgspec import structs

from edge.capture import csi
from edge.config.schema import Config
from edge.core import clock
from edge.mqtt.messages import CameraHealth, Health, OutboxHealth
from edge.service.health import board
from edge.service.health.governor import Governor

IDLE_TIMES = ("idle", "iowait")
MIN_SECONDS = 0.5  # over which CPU use is measured: the system counts it in steps of 10 ms


class Reporter:
    """Rates are since the report before. It runs programs, so keep it off the loop."""

    def __init__(self, config: Config, state_dir: Path, governor: Governor) -> None:
        self._config, self._state_dir, self._governor = config, state_dir, governor
        self._software = version("edgewatch")
        self._process = psutil.Process()
        # Finding children reads every process of the machine, so it is done only if there are any.
        self._has_children = any(
            camera.source.startswith(csi.KINDS) for camera in config.cameras.values()
        )
        self._started = time.monotonic()
        self._cpu_share: float | None = None  # of one core; None until it has been measured
        self._busy_share: float | None = None  # of the whole machine, which draws the power
        self.start_measuring()

    def start_measuring(self) -> None:
        """Leave what has been used so far, as by starting up, out of the next report."""
        self._since = time.monotonic(), self._usage()[0], psutil.cpu_times()

    def report(
        self,
        cameras: dict[str, CameraHealth],
        outbox: OutboxHealth,
        problems: list[str],
        *,
        regular: bool,
    ) -> Health:
        """Only `regular` reports steer the analysis rate, so that it changes at a steady pace."""
        now, (cpu_seconds, memory) = time.monotonic(), self._usage()
        self._measure(now, cpu_seconds)
        cpu, fps = self._cpu_share, sum(camera.fps for camera in cameras.values())
        watts = measured = board.measured_watts()
        if measured is None and self._busy_share is not None:
            watts = board.estimated_watts(self._config.power, self._busy_share)
        health = Health(
            device=self._config.device,
            time=clock.now(),
            software=self._software,
            uptime=round(now - self._started, 1),
            interval=self._config.health_seconds,
            cpu_percent=None if cpu is None else round(100 * cpu, 1),
            cpu_ms_per_frame=None if cpu is None else round(1000 * cpu / fps if fps else 0, 2),
            memory_mb=round(memory / 1e6, 1),
            threads=self._process.num_threads(),
            descriptors=self._process.num_fds(),
            disk_free_mb=self._disk_free_mb(),
            celsius=board.celsius(),
            throttled=board.throttled(),
            watts=None if watts is None else round(watts, 2),
            watts_estimated=measured is None,
            outbox=outbox,
            cameras=cameras,
        )
        if regular:
            self._governor.update(health)
        found = [*problems, *_problems(health), self._governor.problem]
        return structs.replace(
            health,
            rate=self._governor.rate(health),
            limited_by=self._governor.limited_by,
            problems=tuple(problem for problem in found if problem),
        )

    def _measure(self, now: float, cpu_seconds: float) -> None:
        """If the last measurement is too recent for another, it stands."""
        then, cpu_then, before = self._since
        if now - then < MIN_SECONDS:
            return
        machine = psutil.cpu_times()
        self._since = now, cpu_seconds, machine
        self._cpu_share = max(cpu_seconds - cpu_then, 0) / (now - then)
        total = sum(machine) - sum(before)
        idle = sum(getattr(machine, key, 0) - getattr(before, key, 0) for key in IDLE_TIMES)
        self._busy_share = min(max(1 - idle / total, 0), 1) if total > 0 else 0.0

    def _usage(self) -> tuple[float, int]:
        """CPU seconds and bytes in memory, with the camera programs'. Ended ones' CPU counts."""
        cpu_seconds, memory = 0.0, 0
        children = self._process.children() if self._has_children else []
        for process in (self._process, *children):
            with suppress(psutil.Error):
                cpu_seconds += sum(process.cpu_times()[:4])
                memory += process.memory_info().rss
        return cpu_seconds, memory

    def _disk_free_mb(self) -> float | None:
        with suppress(OSError):
            return round(shutil.disk_usage(self._state_dir).free / 1e6)
        return None


def _problems(health: Health) -> list[str]:
    found = [f"{name}: {each.problem}" for name, each in health.cameras.items() if each.problem]
    if health.throttled:
        found.append(f"the board reports: {', '.join(health.throttled)}")
    return found
