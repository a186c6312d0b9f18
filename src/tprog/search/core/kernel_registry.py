"""Numba kernels: compiled on first use, cached on disk, and free of the interpreter lock."""

from collections.abc import Callable
from typing import Any

import numba

from tprog.jit import cached_jit
from tprog.progress import Monitor

_KERNELS: list[tuple[Any, str]] = []
# Kernels allocate nothing. Without reference counts a slice is free, and threads do not contend for one array.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": False}
_NO_WRAPPERS: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}


def inner(function: Callable[..., Any]) -> Any:
    """Decorates a function that only kernels call."""
    return numba.njit(**_OPTIONS, **_NO_WRAPPERS)(function)


def kernel(signature: str) -> Callable[[Callable[..., Any]], Any]:
    """Decorates a function that Python calls, and lists it for `compile_kernels`."""

    def register(function: Callable[..., Any]) -> Any:
        compiled = cached_jit(function, **_OPTIONS)
        _KERNELS.append((compiled, signature))
        return compiled

    return register


def compile_kernels(monitor: Monitor) -> bool:
    """Compiles or loads the kernels that are not ready. False if time ran out first."""
    announced = False
    for compiled, signature in sorted(_KERNELS, key=lambda entry: len(entry[0].py_func.__code__.co_code)):
        if compiled.signatures:
            continue
        if monitor.expired():
            return False
        compiled.compile(signature)
        compiled.disable_compile()
        if compiled.stats.cache_misses and not announced:
            monitor.say("Compiling the search for this machine. Only the first run has to wait for this.")
            announced = True
    return True
