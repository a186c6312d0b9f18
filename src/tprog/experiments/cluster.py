"""Workers on a Dask cluster. Each is given one job at a time, however many threads it has."""

import contextlib
import logging
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from importlib.metadata import PackageNotFoundError, version
from typing import Any

from tprog.budget import Stopwatch
from tprog.errors import TprogError
from tprog.experiments.workers import Ended, Job, JobResult, perform

try:
    import dask
    import distributed
    from distributed.client import ClosedClientError
except ImportError as error:
    raise TprogError('--cluster needs Dask. In tprog\'s source folder, run: pip install ".[dask]"') from error

_LOGS = [logging.getLogger(name) for name in ("distributed", "distributed.client")]  # Dask gives each a level
_SECONDS_TO_CONNECT = 5
_SECONDS_TO_ANSWER = 120


class ClusterPool:
    """The `Pool` of the workers that a scheduler has. They may join and leave at any time."""

    def __init__(self, address: str, say: Callable[[str], None]) -> None:
        self.address, self.say = address, say
        self.workers: set[str] = set()
        self.busy: dict[Any, tuple[Job, str]] = {}  # by future: its job, and its worker
        self.is_waiting = self.is_lost = False
        self.log_levels = [log.level for log in _LOGS]
        for log in _LOGS:
            log.setLevel(logging.CRITICAL)  # Dask logs a traceback for what becomes a plain message here
        try:
            self.client = distributed.Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
        except (OSError, ValueError, RuntimeError) as error:
            self._restore_logs()
            raise TprogError(
                f"No Dask scheduler answers at {address} ({str(error).rstrip('.')}). "
                "Start one with `dask scheduler`, and give the address that it prints, such as tcp://HOST:8786."
            ) from error

    def size(self) -> int:
        self._count_workers()
        return len(self.workers)

    def submit(self, job: Job) -> None:
        with self._connected(), dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}):
            running = {worker for worker, keys in self.client.processing().items() if keys}
            free = self.workers - {worker for _, worker in self.busy.values()}
            worker = min(free - running or free)
            future = self.client.submit(_perform_here, job, pure=False, workers=[worker])
        self.busy[future] = job, worker

    def collect(self, seconds: float) -> Ended:
        """Dask would keep a job for its worker for ever, so one whose worker has left is taken back."""
        self._count_workers()
        waiting = Stopwatch()
        while waiting.seconds < seconds and not any(future.done() for future in self.busy):
            time.sleep(0.02)
        ended = []
        for future, (job, worker) in list(self.busy.items()):
            if future.done() or worker not in self.workers:
                ended.append((job, self._result(future) if worker in self.workers else None))
                del self.busy[future]
                future.release()
        return ended

    def close(self) -> None:
        was_connected = self.client.status == "running" and not self.is_lost
        with contextlib.suppress(OSError):
            self.client.close()
        if was_connected:  # otherwise its attempt to reconnect may still fail, and be logged
            self._restore_logs()

    def _restore_logs(self) -> None:
        for log, level in zip(_LOGS, self.log_levels):
            log.setLevel(level)

    def _result(self, future: Any) -> JobResult | None:
        try:
            return future.result(timeout=_SECONDS_TO_ANSWER)
        except (CancelledError, TimeoutError, distributed.KilledWorker):
            self._count_workers()
            return None
        except Exception as error:
            raise TprogError(
                f"The cluster at {self.address} cannot do a run ({type(error).__name__}: {error}). "
                "Install the same tprog and Dask for the scheduler and the workers."
            ) from error

    def _count_workers(self) -> None:
        with self._connected():
            present = set(self.client.nthreads(callback_timeout=_SECONDS_TO_ANSWER))
            if joined := sorted(present - self.workers):
                self._check_versions(joined)
        if not present and not self.is_waiting:
            self.say(f"The scheduler at {self.address} has no workers yet. Waiting for one.")
        self.workers, self.is_waiting = present, not present

    def _check_versions(self, workers: list[str]) -> None:
        found = self.client.run(version, "tprog", workers=workers, on_error="return")
        for worker, theirs in found.items():
            if isinstance(theirs, PackageNotFoundError) or (isinstance(theirs, str) and theirs != version("tprog")):
                held = f"tprog {theirs}" if isinstance(theirs, str) else "no tprog"
                raise TprogError(f"The worker {worker} has {held}. Install tprog {version('tprog')} there.")

    @contextlib.contextmanager
    def _connected(self) -> Iterator[None]:
        lost = TprogError(
            f"The scheduler at {self.address} stopped answering. The finished runs are kept: "
            "start it again, and repeat the command."
        )
        if self.client.status != "running":
            raise lost
        try:
            yield
        except (OSError, RuntimeError, CancelledError, ClosedClientError) as error:
            self.is_lost = True
            raise lost from error


def _perform_here(job: Job) -> JobResult:
    return perform(job, distributed.get_worker().local_directory)
