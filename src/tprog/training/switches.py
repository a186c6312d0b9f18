"""PyTorch's global switches, which tprog sets for its own work and gives back afterwards."""

import contextlib
from collections.abc import Iterator
from typing import Any

import torch

_AUTOCAST_DEVICES = ("cpu", "cuda", "mps", "xpu")


@contextlib.contextmanager
def default_switches() -> Iterator[None]:
    """Within the block, gradients are recorded, new tensors are float32 and on the CPU, and precision is full."""
    with contextlib.ExitStack() as stack:
        stack.callback(torch.set_default_dtype, torch.get_default_dtype())
        torch.set_default_dtype(torch.float32)
        if not torch.empty(0).is_cpu:  # a default device slows every operation, so none is set without need
            stack.enter_context(torch.device("cpu"))
        with torch.inference_mode(False), torch.enable_grad(), full_precision():
            yield


@contextlib.contextmanager
def full_precision() -> Iterator[None]:
    """Within the block, float32 matrices are multiplied in float32, and not by autocast or in TF32 or bfloat16."""
    with contextlib.ExitStack() as stack:
        for kind in filter(torch.is_autocast_enabled, _AUTOCAST_DEVICES):
            stack.enter_context(torch.autocast(kind, enabled=False))
        # Since PyTorch 2.9 each back end has a switch of its own, and the common one cannot be read if they differ.
        backends: tuple[Any, ...] = torch.backends.cuda.matmul, getattr(torch.backends.mkldnn, "matmul", None)
        for backend in backends:
            if hasattr(backend, "fp32_precision"):
                stack.callback(_restore_precision, backend, backend.fp32_precision)
                backend.fp32_precision = "ieee"
        stack.callback(torch.set_float32_matmul_precision, torch.get_float32_matmul_precision())
        torch.set_float32_matmul_precision("highest")
        yield


def _restore_precision(backend: Any, precision: str) -> None:
    backend.fp32_precision = "none"  # which follows the switch for all back ends, as it may have done before
    if backend.fp32_precision != precision:
        backend.fp32_precision = precision
