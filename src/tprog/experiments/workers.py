"""Workers: the job that one is sent, how it does it, what it sends back, and a pool of them on this machine."""

import sys
import tempfile
import threading
import time
import traceback
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from loky import BrokenProcessPool, ProcessPoolExecutor

from tprog.budget import Stopwatch
from tprog.data.examples import Splits
from tprog.errors import TprogError
from tprog.experiments.data_cache import DataCache
from tprog.experiments.spec import Fingerprint, Spec
from tprog.experiments.sweep_file import flags_as_keys
from tprog.learning.journal import Journal, identity_of
from tprog.learning.learners import choose_method, run_learners
from tprog.learning.result import save_run
from tprog.learning.scoring import Scorer
from tprog.learning.settings import Resources
from tprog.processes import worker_pool
from tprog.progress import Monitor
from tprog.store import runs
from tprog.store.manifest import files_at
from tprog.store.workspace import Workspace

if TYPE_CHECKING:
    from tprog.gradient.language.vectors import WordVectors
    from tprog.training.devices import Device

Files = dict[str, bytes]
"""A folder's content, by relative path."""

_ONE_AT_A_TIME = threading.Lock()  # PyTorch's seed and thread count belong to the whole process
_TASK_EXAMPLES = DataCache({})
_SPECIAL_TOKENS = 2  # padding and the start mark
_THREAD_LIMITS = (
    "OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS", "NUMBA_NUM_THREADS",
)  # fmt: skip


@dataclass
class Job:
    """A run and its data, so that a worker on another machine needs none of the caller's files."""

    spec: Spec
    threads: int
    device: str
    splits: Splits | None = None  # None for a built-in task, whose examples the worker draws itself
    vectors: "WordVectors | None" = None
    fingerprint: Fingerprint = field(default_factory=dict)  # of those examples and vectors
    training_files: Files = field(default_factory=dict)  # of the finished run whose model this one refines
    training_cpu_seconds: float = 0


@dataclass(frozen=True)
class JobResult:
    """The files of a finished run, or the error of a failed one."""

    files: Files = field(default_factory=dict)
    figures: dict[str, Any] = field(default_factory=dict)  # those of its row that the files do not give
    error: str | None = None
    traceback: str | None = None

    @classmethod
    def of_failure(cls, error: BaseException) -> "JobResult":
        if isinstance(error, TprogError):
            return cls(error=flags_as_keys(str(error)))
        return cls(error=f"{type(error).__name__}: {error}", traceback="".join(traceback.format_exception(error)))


Ended = list[tuple[Job, JobResult | None]]
"""Jobs with their results. None stands for a worker that died."""


def perform(job: Job, scratch: str) -> JobResult:
    """Does the job in a temporary folder under `scratch`. An exception becomes a failed result."""
    with _ONE_AT_A_TIME, tempfile.TemporaryDirectory(dir=scratch) as temporary:
        try:
            folder = Path(temporary, "run")
            splits = job.splits or _TASK_EXAMPLES.splits(job.spec)
            _load_libraries(job)
            began, monitor = time.process_time(), Monitor()
            monitor.start(job.spec.values.get("time_limit"))
            (_train_transformer if job.spec.method == "transformer" else _learn)(job, Scorer(splits), folder, monitor)
            files = {name: (folder / name).read_bytes() for name in files_at(folder, ["."])}
            cpu_seconds = job.training_cpu_seconds + time.process_time() - began
            figures = {"training_examples": len(splits.dataset.train), "cpu_seconds": round(cpu_seconds, 2)}
            if job.spec.is_function:  # whose own symbols overrule the setting
                figures["vocab_size"] = len(splits.dataset.vocabulary or ()) + _SPECIAL_TOKENS
            return JobResult(files, figures)
        except Exception as error:
            return JobResult.of_failure(error)


def _load_libraries(job: Job) -> None:
    """Loads what the job needs before its clock starts, so that a worker's first run is not charged for that."""
    if job.spec.method == "search":
        from tprog.search.compilation import compile_kernels

        compile_kernels(Monitor())
    else:
        import torch

        torch.set_num_threads(job.threads)
        torch.optim.Adam([torch.zeros(1)])  # the first optimiser imports much of PyTorch


@cache
def _usable_device(name: str) -> "Device":
    """The device that this worker trains on. It says once if that cannot be its GPU."""
    from tprog.training.devices import choose_device

    return choose_device(name, lambda message: print(message, file=sys.stderr))


def _train_transformer(job: Job, scorer: Scorer, folder: Path, monitor: Monitor) -> None:
    from tprog.learning.baseline import fit_baseline

    settings, device = job.spec.transformer_settings(), _usable_device(job.device)
    fit_baseline(scorer, settings, device, monitor, Stopwatch(), Workspace(folder))


def _learn(job: Job, scorer: Scorer, folder: Path, monitor: Monitor) -> None:
    """Writes the run as `learn` does, but for its report."""
    splits, settings, workspace, trained = scorer.splits, job.spec.learner_settings(), Workspace(folder), None
    journal = Journal(workspace, identity_of(settings, splits), Stopwatch())
    if job.training_files:
        from tprog.gradient.model_file import load_model

        for name, content in job.training_files.items():
            (folder.parent / name).write_bytes(content)
        trained = load_model(folder.parent / runs.TRAINED_MODEL)
        journal.prepend(runs.Run(folder.parent).metrics())
    device = job.device
    if job.spec.method != "search" and not (usable := _usable_device(device)).falls_back:
        device = usable.name
    resources = Resources(job.threads, device, workspace.checkpoint, trained=trained, vectors=job.vectors)
    method, monitor = choose_method(splits.dataset, settings), journal.recording(monitor)
    outcome = run_learners(method, splits, settings, resources, monitor)
    save_run(outcome, scorer, journal, monitor)
    workspace.clear_checkpoint()


class Pool(Protocol):
    """A set of workers, on this machine or on a cluster."""

    def size(self) -> int:
        """How many workers there are now."""

    def submit(self, job: Job) -> None: ...

    def collect(self, seconds: float) -> Ended:
        """The jobs that end within that time."""

    def close(self) -> None:
        """Abandons the jobs under way. May be called twice."""


class LocalPool:
    """Worker processes on this machine. Each has its own executor, so that its death does not break the others."""

    def __init__(self, workers: int, threads: int, scratch: Path) -> None:
        self.workers, self.scratch = workers, str(scratch.absolute())
        self.environment = dict.fromkeys(_THREAD_LIMITS, str(threads))
        self.environment["LOKY_MAX_MEMORY_LEAK_SIZE"] = "1e15"  # or loky restarts a worker whose memory has grown
        self.started: list[ProcessPoolExecutor] = []  # Ctrl-C may come while one is neither idle nor busy
        self.idle: list[ProcessPoolExecutor] = []
        self.busy: dict[Future[JobResult], tuple[Job, ProcessPoolExecutor]] = {}

    def size(self) -> int:
        return self.workers

    def submit(self, job: Job) -> None:
        if self.idle:
            worker = self.idle.pop()
        else:
            self.started.append(worker := worker_pool(1, self.environment))
        try:
            self.busy[worker.submit(perform, job, self.scratch)] = job, worker
        except BrokenProcessPool:  # it died while idle
            self.submit(job)

    def collect(self, seconds: float) -> Ended:
        ended: Ended = []
        for future in wait(self.busy, seconds, FIRST_COMPLETED).done:
            job, worker = self.busy.pop(future)
            if isinstance(error := future.exception(), BrokenProcessPool):
                worker.shutdown(kill_workers=True)
                ended.append((job, None))
            else:
                self.idle.append(worker)
                ended.append((job, future.result() if error is None else JobResult.of_failure(error)))
        return ended

    def close(self) -> None:
        for worker in self.started:
            is_busy = worker not in self.idle
            worker.shutdown(wait=is_busy, kill_workers=is_busy)
