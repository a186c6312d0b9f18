"""Where training runs: PyTorch's device, its threads and its global seed."""

import contextlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import torch

from tprog.errors import TprogError


def choose_device(name: str = "auto") -> torch.device:
    """A CUDA GPU if there is one, and otherwise the CPU. Any other PyTorch device can be named."""
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        device = torch.device(name)
        torch.Generator(device)
        torch.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise TprogError(f"PyTorch cannot use the device {name!r} here. Use --device auto or cpu.") from error
    return device


@contextlib.contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seeds PyTorch's global generator, and gives the caller's state back afterwards."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield


@contextlib.contextmanager
def single_threaded_workers(count: int) -> Iterator[ThreadPoolExecutor]:
    """A pool of `count` threads, while PyTorch itself uses one.

    Our tensors are too small for PyTorch to spread over cores, so each thread takes a part of the batch instead, which
    also makes results independent of the number of cores. The threads flush the slow denormals of low temperatures.
    """
    # Once it has freed a block this large, glibc keeps its heap between steps instead of faulting it in again.
    torch.empty(30 << 20, dtype=torch.uint8)
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with ThreadPoolExecutor(count, initializer=torch.set_flush_denormal, initargs=(True,)) as pool:
            yield pool
    finally:
        torch.set_num_threads(before)
