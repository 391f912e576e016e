"""Cameras on a board's ribbon cable, read as raw video from the maker's own program."""

import os
import select
import subprocess
import tempfile
from collections.abc import Callable

from edge.config import Camera
from edge.errors import UserError

ROW_MULTIPLE = 128  # pixels; rpicam-vid pads the rows of any other width
START_SECONDS = 20.0  # for the first frame; Argus takes several seconds to set up a sensor


def pi_command(sensor: str, camera: Camera, descriptor: int) -> list[str]:
    return (
        f"rpicam-vid --camera {sensor} -t 0 -n -v 0 --codec yuv420 --width {camera.width} "
        f"--height {camera.height} --framerate {camera.fps} --flush -o -"
    ).split()


def jetson_command(sensor: str, camera: Camera, descriptor: int) -> list[str]:
    return (
        f"gst-launch-1.0 -q nvarguscamerasrc sensor-id={sensor} "
        f"! video/x-raw(memory:NVMM),framerate={camera.fps}/1 ! nvvidconv "
        f"! video/x-raw,format=I420,width={camera.width},height={camera.height} "
        f"! fdsink fd={descriptor}"
    ).split()


COMMANDS: dict[str, Callable[[str, Camera, int], list[str]]] = {
    "pi-csi": pi_command,
    "jetson-csi": jetson_command,
}


class Feed:
    """The program's frames (YUV 4:2:0), as a file whose reads do not wait for ever."""

    def __init__(self, camera: Camera, stall_seconds: float) -> None:
        kind, _, sensor = camera.source.partition(":")
        if not sensor.isdecimal():
            raise UserError(f"write the source as {kind}:0, with the sensor's number")
        if camera.width % ROW_MULTIPLE:
            raise UserError(f"a CSI camera's width must be a multiple of {ROW_MULTIPLE}")
        self._stall_seconds, self._patience = stall_seconds, START_SECONDS
        self._remarks = tempfile.TemporaryFile()  # noqa: SIM115 (closed in `close`)
        self._frames, frames_in = os.pipe()
        self._command = COMMANDS[kind](sensor, camera, frames_in)
        try:
            self._child = subprocess.Popen(
                self._command,
                stdin=subprocess.DEVNULL,
                # Argus chatters on standard output, so its frames have their own descriptor.
                stdout=frames_in if kind == "pi-csi" else self._remarks,
                stderr=self._remarks,
                pass_fds=[frames_in],
            )
        except OSError as error:
            self._close_files()
            raise UserError(f"cannot run {self._command[0]}: {error.strerror}") from None
        finally:
            os.close(frames_in)

    def read(self, size: int) -> bytes:
        """Empty once the program has ended or stalled; `fault` then says which."""
        waiting = select.poll()
        waiting.register(self._frames, select.POLLIN)
        if not waiting.poll(self._patience * 1000):
            self._patience = 0
            return b""
        self._patience = self._stall_seconds
        return os.read(self._frames, size)

    def fault(self) -> Exception:
        if not self._patience:
            return TimeoutError()
        size = os.fstat(self._remarks.fileno()).st_size
        remarks = os.pread(self._remarks.fileno(), 1000, max(size - 1000, 0))
        lines = remarks.decode(errors="replace").strip().splitlines() or ["it gave no reason"]
        errors = [line for line in lines if "error" in line.lower()]
        return UserError(f"{self._command[0]} ended: {(errors or lines)[-1].strip()}")

    def close(self) -> None:
        self._child.terminate()
        try:
            self._child.wait(1)
        except subprocess.TimeoutExpired:
            self._child.kill()
            self._child.wait()
        self._close_files()

    def _close_files(self) -> None:
        os.close(self._frames)
        self._remarks.close()
