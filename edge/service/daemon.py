"""The service as a process: its log, its folder, and the signals that stop and reload it."""

import fcntl
import logging
import os
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from edge.config.schema import Config
from edge.errors import UserError
from edge.service.logs import start_logging
from edge.service.loop import STOP_SECONDS, Service, connection_for
from edge.service.memory import prepare_process

log = logging.getLogger(__name__)


def state_dir(config: Config) -> Path:
    if folder := config.state_dir or os.environ.get("STATE_DIRECTORY"):
        return Path(folder).absolute()
    home = os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state"
    return Path(home, "edgewatch", config.device)


def serve(config: Config, reread: Callable[[], Config]) -> int:
    """Run until told to stop, and give the exit status. SIGHUP starts afresh from `reread()`."""
    prepare_process()
    start_logging()
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    before: Service | None = None
    while True:
        with _claimed(state_dir(config)) as folder:
            service = Service(config, folder, before)
            signal.signal(signal.SIGHUP, partial(_on_hang_up, service, reread))
            for number in (signal.SIGTERM, signal.SIGINT):
                signal.signal(number, partial(_on_stop, service))
            if before and not before.successor:  # told to stop while this one was being made
                service.stop()
            before = service
            service.run()
        if not service.successor:
            service.delivery.close(STOP_SECONDS)  # if told to stop in the middle of a reload
            return int(any(each.reader.status[0] == "failed" for each in service.watchers.values()))
        config = service.successor


def _on_stop(service: Service, *_: object) -> None:
    service.stop()


def _on_hang_up(service: Service, reread: Callable[[], Config], *_: object) -> None:
    def reload() -> None:
        try:
            config = reread()
            connection_for(config)
        except UserError as error:
            service.problem = f"the reload was refused, and the old settings go on: {error}"
            log.error("%s", service.problem)
            service.report_health()
        else:
            service.stop(successor=config)

    service.call_soon(reload)


@contextmanager
def _claimed(folder: Path) -> Iterator[Path]:
    """Keep a second service out. A folder that cannot be made is the outbox's to report."""
    with ExitStack() as stack:
        try:
            folder.mkdir(mode=0o750, parents=True, exist_ok=True)
            descriptor = os.open(folder, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                time.sleep(0.1)  # --check holds the lock for an instant, to look for a service
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UserError(f"another edgewatchd is using {folder}; give --state-dir") from None
        except OSError as error:
            log.warning("cannot use %s: %s", folder, error.strerror)
        yield folder
