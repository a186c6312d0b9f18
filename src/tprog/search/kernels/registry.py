"""Decorators for the search's Numba kernels, which are cached on disk and release the interpreter lock."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from tprog.jit import cached_jit

wide: Any = np.int64  # a cast inside kernels, to what they treat as `int`
KERNELS: list[tuple[Any, str]] = []  # each with its signature
# Kernels allocate nothing. Without reference counts a slice is free, and threads do not contend for one array.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": False}
_NO_WRAPPERS: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}


def inner(function: Callable[..., Any]) -> Any:
    """Decorates a function that only kernels call."""
    return numba.njit(**_OPTIONS, **_NO_WRAPPERS)(function)


def inlined(function: Callable[..., Any]) -> Any:
    """Like `inner`, for one that calls many others. Compiling it apart would optimise all of those once more."""
    return numba.njit(inline="always", **_OPTIONS, **_NO_WRAPPERS)(function)


def kernel(signature: str) -> Callable[[Callable[..., Any]], Any]:
    """Decorates a function that Python calls, and lists it for `compile_kernels`."""

    def register(function: Callable[..., Any]) -> Any:
        compiled = cached_jit(function, **_OPTIONS)
        KERNELS.append((compiled, signature))
        return compiled

    return register
