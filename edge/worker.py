"""A thread that does slow work, so that the analysis loop never waits for it."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import TypeVar

T = TypeVar("T")

log = logging.getLogger(__name__)


class Worker:
    """Runs jobs in order. One that fails is logged, and the next goes ahead."""

    def __init__(self, name: str, most_jobs: int) -> None:
        self._most_jobs = most_jobs
        self._jobs: SimpleQueue[Callable[[], object] | None] = SimpleQueue()
        self._began: float | None = None
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)
        self._thread.start()

    @property
    def waiting(self) -> int:
        return self._jobs.qsize()

    @property
    def busy_seconds(self) -> float:
        """How long the present job has taken so far."""
        began = self._began
        return 0.0 if began is None else time.monotonic() - began

    def submit(self, job: Callable[[], object], *, always: bool = False) -> bool:
        """False if the queue is full, and so the job will not run."""
        if self.waiting >= self._most_jobs and not always:
            log.warning("the %s is too far behind, and work is left out", self._thread.name)
            return False
        self._jobs.put(job)
        return True

    def ask(self, question: Callable[[], T]) -> Future[T]:
        answer: Future[T] = Future()

        def job() -> None:
            try:
                answer.set_result(question())
            except Exception as error:
                answer.set_exception(error)

        self.submit(job, always=True)
        return answer

    def close(self, seconds: float) -> None:
        """Finish the jobs that wait, if that takes no longer than `seconds`."""
        self._jobs.put(None)
        self._thread.join(seconds)

    def _run(self) -> None:
        while job := self._jobs.get():
            self._began = time.monotonic()
            try:
                job()
            except Exception:
                log.exception("the %s failed at a job", self._thread.name)
            self._began = job = None  # it may hold a frame or a clip
