"""`JobProcesses`: other processes that take jobs off the search's threads, which share one interpreter lock."""

import contextlib
import multiprocessing
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future
from dataclasses import replace
from typing import Any

from tprog.budget import Budget, Stopwatch
from tprog.processes import worker_pool
from tprog.progress import Monitor
from tprog.search.compilation import compile_kernels
from tprog.search.enumeration.sample import Sample
from tprog.search.solvers.lists.jobs import Job, JobLimits, JobResult, run_job

_MOST_PROCESSES = 3  # each of which takes some 400 MB
_SECONDS_ALONE = 2.0  # after which jobs also run in other processes


class JobProcesses(contextlib.AbstractContextManager["JobProcesses"]):
    """A job gives the same result wherever it runs. They take seconds to start, so only a long search starts them."""

    def __init__(self, threads: int, monitor: Monitor) -> None:
        self._count = 0 if multiprocessing.current_process().daemon else min(threads - 1, _MOST_PROCESSES)
        self._monitor, self._running = monitor, Stopwatch()
        self._free = threading.Semaphore(self._count)
        self._executor: Any = None
        self._started: Future[None] = Future()

    def start_if_worthwhile(self) -> None:
        is_long = self._running.seconds > _SECONDS_ALONE
        if self._count and self._executor is None and is_long and self._monitor.seconds_left() > _SECONDS_ALONE:
            self._executor = worker_pool(self._count)
            self._started = self._executor.submit(_prepare)

    def run(self, job: Job, sample: Sample, limits: JobLimits) -> JobResult:
        """In a process if one is ready and free, and otherwise in this thread."""
        arguments = replace(job, reduction=None), sample, limits
        if self._started.done() and not self._monitor.expired() and self._free.acquire(blocking=False):
            try:
                with contextlib.suppress(BrokenExecutor):
                    limit = self._monitor.clock, self._monitor.deadline
                    result: JobResult = self._executor.submit(_run, *limit, *arguments).result()
                    return result
            finally:
                self._free.release()
        return run_job(*arguments, self._monitor.expired)

    def __exit__(self, *_: object) -> None:
        if self._executor is not None:
            self._executor.shutdown(kill_workers=True)


def _prepare() -> None:
    compile_kernels(Monitor())


def _run(clock: Callable[[], int], deadline: float, job: Job, sample: Sample, limits: JobLimits) -> JobResult:
    _prepare()
    return run_job(job, sample, limits, Budget(clock=clock, deadline=deadline).expired)
