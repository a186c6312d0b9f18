"""What a worker is sent, what it does, and what it sends back. It needs no file of the caller's."""

import tempfile
import threading
import time
import traceback
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from tprog.data.examples import Splits
from tprog.errors import TprogError
from tprog.experiments.keys import in_file_terms
from tprog.experiments.loading import Loader
from tprog.experiments.specs import Spec
from tprog.progress import Monitor
from tprog.store import runs

if TYPE_CHECKING:
    from tprog.gradient.language.vectors import WordVectors

Files = Mapping[str, bytes]
"""A folder's content, by relative path."""

_ONE_AT_A_TIME = threading.Lock()  # PyTorch's seed and thread count belong to the whole process
_DRAWN = Loader()


@dataclass(frozen=True)
class Job:
    spec: Spec
    threads: int
    device: str
    splits: Splits | None = None  # a worker draws a built-in task's examples itself
    vectors: "WordVectors | None" = None
    unrefined: Files = field(default_factory=dict)  # of the finished run whose model this one refines
    earlier_cpu_seconds: float = 0  # what that run took


@dataclass(frozen=True)
class Delivery:
    files: Files = field(default_factory=dict)
    cpu_seconds: float = 0
    training_examples: int = 0
    error: str | None = None
    traceback: str | None = None

    @classmethod
    def of_failure(cls, error: BaseException) -> "Delivery":
        if isinstance(error, TprogError):
            return cls(error=in_file_terms(str(error)))
        return cls(error=f"{type(error).__name__}: {error}", traceback="".join(traceback.format_exception(error)))


def perform(job: Job, scratch: str) -> Delivery:
    with _ONE_AT_A_TIME, tempfile.TemporaryDirectory(dir=scratch) as temporary:
        try:
            folder = Path(temporary, "run")
            splits = job.splits or _DRAWN.splits(job.spec)
            _load_libraries(job)
            began = time.process_time()
            (_train_transformer if job.spec.method == "transformer" else _learn)(job, splits, folder)
            files = [path for path in folder.rglob("*") if path.is_file()]
            content = {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}
            return Delivery(content, job.earlier_cpu_seconds + time.process_time() - began, len(splits.dataset.train))
        except Exception as error:
            return Delivery.of_failure(error)


def _load_libraries(job: Job) -> None:
    """Before the clock starts, so that a worker's first run is not charged for it."""
    if job.spec.method == "search":
        from tprog.search.core.kernel_registry import compile_kernels

        compile_kernels(Monitor())
    else:
        import torch

        torch.set_num_threads(job.threads)
        torch.optim.Adam([torch.zeros(1)])  # the first optimiser imports much of PyTorch


def _monitor(job: Job) -> Monitor:
    return Monitor().within(job.spec.values.get("time_limit", float("inf")))


def _train_transformer(job: Job, splits: Splits, folder: Path) -> None:
    from tprog.learning.baseline import fit_baseline
    from tprog.training.devices import choose_device

    settings, device = job.spec.transformer_settings(), choose_device(job.device)
    fit_baseline(splits, settings, device, _monitor(job), time.monotonic()).save(folder)


def _learn(job: Job, splits: Splits, folder: Path) -> None:
    from tprog.learning.journal import Journal, identity_of
    from tprog.learning.learners import Resources, choose_method, run_learners
    from tprog.learning.result import save_run
    from tprog.store.workspace import Workspace

    settings, workspace, trained = job.spec.learner_settings(), Workspace(folder), None
    journal = Journal(workspace, identity_of(settings, splits), time.monotonic())
    if job.unrefined:
        from tprog.gradient.model_file import load_model

        for name, content in job.unrefined.items():
            (folder.parent / name).write_bytes(content)
        trained = load_model(folder.parent / runs.TRAINED_MODEL)
        journal.prepend(runs.Run(folder.parent).metrics())
    resources = Resources(job.threads, job.device, workspace.checkpoint, trained, job.vectors)
    method, monitor = choose_method(splits.dataset, settings), journal.recording(_monitor(job))
    save_run(run_learners(method, splits.dataset, settings, resources, monitor), splits, journal)
    workspace.finish()
