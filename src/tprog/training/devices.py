"""Where training runs: the device, PyTorch's threads and its global seed."""

import contextlib
import math
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
import torch

from tprog.budget import Budget, Exhausted, Stopwatch
from tprog.errors import TprogError
from tprog.progress import Monitor, Update
from tprog.training.memory import is_out_of_memory
from tprog.training.switches import default_switches

Result = TypeVar("Result")

_MOST_MARKS, _SECONDS_TIMED = 4, 1.0  # reports of progress by which a device is timed, or fewer if they take this long
_SECONDS_TO_START = 15


@dataclass(frozen=True)
class Device:
    """A PyTorch device. If it `falls_back`, nobody asked for it, and the CPU takes over if it is slower or fails."""

    name: str = "cpu"
    falls_back: bool = False

    def __str__(self) -> str:
        return self.name

    @property
    def type(self) -> str:
        return torch.device(self.name).type

    def run(self, train: Callable[["Device", Monitor], Result], monitor: Monitor) -> Result:
        """Trains here, with PyTorch's default switches. A device that fails, or a full memory, becomes a message."""
        try:
            with default_switches():
                if not self.falls_back or (own := self._pace(train, monitor)) < (cpu := Device()._pace(train, monitor)):
                    return train(self, monitor)
            failure = "is slower for this model" if cpu < own else "saves no time on so brief a run"
        except (RuntimeError, MemoryError) as error:
            if self.type == "cpu":
                if is_out_of_memory(error):
                    raise TprogError("Memory ran out. Free some, or ask for a smaller model.") from error
                raise
            failure = "ran out of memory" if is_out_of_memory(error) else f"failed ({_cause(error)})"
            if not self.falls_back:
                raise TprogError(
                    f"The device {self} {failure}. Ask for a smaller model, or use --device cpu."
                ) from error
        monitor.say(f"The device {self} {failure}, so training goes on on the CPU.")
        return Device().run(train, monitor)

    def _pace(self, train: Callable[["Device", Monitor], object], monitor: Monitor) -> float:
        """The seconds that the whole training would take here, by a few steps after the first."""
        marks, watch, trial = list[tuple[float, float]](), Stopwatch(), Budget()

        def note(update: Update) -> None:
            marks.extend([(watch.seconds, update.step / update.steps)] if update.step and update.steps else [])
            if len(marks) == _MOST_MARKS or (marks and marks[-1][0] - marks[0][0] > _SECONDS_TIMED):
                raise Exhausted

        trial.start(None if self.type == "cpu" else _SECONDS_TO_START)
        with trial.enforced():
            train(self, replace(monitor, report=note, say=lambda message: None))
        if len(marks) < 2 or marks[-1][1] <= marks[0][1]:
            return math.inf if trial.expired() else 0
        return (marks[-1][0] - marks[0][0]) / (marks[-1][1] - marks[0][1])


def choose_device(name: str = "auto", say: Callable[[str], None] = lambda message: None) -> Device:
    """For "auto", a CUDA GPU if there is one that works, and otherwise the CPU. Any PyTorch device can be named."""
    if name == "auto" and not torch.cuda.is_available():
        return Device()
    device = Device("cuda", falls_back=True) if name == "auto" else Device(name)
    try:
        torch.Generator(device.name)
        ones = torch.ones(2, 2, device=device.name)
        (ones @ ones).cpu()  # a GPU that this build of PyTorch has no kernels for can still allocate memory
    except (RuntimeError, AssertionError, ImportError, torch.cuda.DeferredCudaCallError) as error:
        if name != "auto":
            raise TprogError(f"PyTorch cannot use the device {name!r} here. Use --device auto or cpu.") from error
        say(f"PyTorch finds a CUDA GPU but cannot use it ({_cause(error)}), so training runs on the CPU.")
        return Device()
    return device


def _cause(error: BaseException) -> str:
    return str(error).partition("\n")[0].rstrip(".")


@contextlib.contextmanager
def seeded(seed: int, device: torch.device | None = None) -> Iterator[None]:
    """Seeds PyTorch's global generator, and that of a GPU if given, and gives the caller's states back afterwards."""
    gpus = [device] if device is not None and device.type in ("cuda", "mps", "xpu") else []
    with torch.random.fork_rng(gpus, device_type=gpus[0].type if gpus else "cuda"):
        torch.default_generator.manual_seed(seed)
        for gpu in gpus:
            module = torch.get_device_module(gpu)
            with contextlib.nullcontext() if gpu.type == "mps" else module.device(gpu):
                module.manual_seed(seed)
        yield


@contextlib.contextmanager
def torch_threads(count: int) -> Iterator[None]:
    """Sets the number of PyTorch's threads, and gives the caller's back afterwards."""
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextlib.contextmanager
def single_threaded_workers(count: int) -> Iterator[ThreadPoolExecutor]:
    """A pool of `count` threads, while PyTorch itself uses one.

    Our tensors are too small for PyTorch to spread over cores, so each thread takes a part of the batch instead, which
    also makes results independent of the number of cores. The threads flush the slow denormals of low temperatures.
    """
    # Once it has freed a block this large, glibc keeps its heap between steps instead of faulting it in again.
    torch.empty(30 << 20, dtype=torch.uint8)
    # NumPy works out a type's limits on first use, and before 2.2 warns if that thread flushes denormals.
    for precision in (np.float32, np.float64):
        np.finfo(precision)
    with torch_threads(1), ThreadPoolExecutor(count, initializer=torch.set_flush_denormal, initargs=(True,)) as pool:
        yield pool
