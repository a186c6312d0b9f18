"""Workers as processes on this machine. Each has an executor to itself, so that its death harms no other."""

import os
import signal
import threading
import time
from concurrent.futures import FIRST_COMPLETED, Future, wait
from pathlib import Path

import loky

from tprog.experiments.jobs import Delivery, Job, perform

_THREAD_LIMITS = (
    "OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS", "NUMBA_NUM_THREADS",
)  # fmt: skip


class LocalPool:
    def __init__(self, workers: int, threads: int, scratch: Path) -> None:
        self.workers, self.scratch = workers, str(scratch.absolute())
        self.environment = dict.fromkeys(_THREAD_LIMITS, str(threads))
        self.environment["LOKY_MAX_MEMORY_LEAK_SIZE"] = "1e15"  # or it takes a larger run for a leak
        self.idle: list[loky.ProcessPoolExecutor] = []
        self.busy: dict[Future[Delivery], tuple[Job, loky.ProcessPoolExecutor]] = {}

    def size(self) -> int:
        return self.workers

    def has_room(self) -> bool:
        return len(self.busy) < self.workers

    def submit(self, job: Job) -> None:
        worker = self.idle.pop() if self.idle else self._start()
        try:
            self.busy[worker.submit(perform, job, self.scratch)] = job, worker
        except loky.BrokenProcessPool:  # it died while idle
            self.submit(job)

    def collect(self, seconds: float) -> list[tuple[Job, Delivery | None]]:
        ended: list[tuple[Job, Delivery | None]] = []
        for future in wait(self.busy, seconds, FIRST_COMPLETED).done:
            job, worker = self.busy.pop(future)
            if isinstance(error := future.exception(), loky.BrokenProcessPool):
                worker.shutdown(kill_workers=True)
                ended.append((job, None))
            else:
                self.idle.append(worker)
                ended.append((job, future.result() if error is None else Delivery.of_failure(error)))
        return ended

    def close(self) -> None:
        for worker in (*self.idle, *(worker for _, worker in self.busy.values())):
            worker.shutdown(kill_workers=True)

    def _start(self) -> loky.ProcessPoolExecutor:
        return loky.ProcessPoolExecutor(1, initializer=_serve_only, initargs=(os.getpid(),), env=self.environment)


def _serve_only(parent: int) -> None:
    """Ctrl-C is the sweep's to answer, and a worker ends with the sweep even if that is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    if os.name == "posix":  # elsewhere a process keeps its dead parent's number
        threading.Thread(target=watch, daemon=True).start()
