"""Numba functions whose machine code is kept between runs."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba

from tprog.errors import TprogError


def cached_jit(function: Callable[..., Any], **options: Any) -> Any:
    """`numba.njit` with a disk cache, where one can be written."""
    if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        raise TprogError("NUMBA_DISABLE_JIT is set, and tprog's kernels run only when compiled. Unset that variable.")
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # no folder that a cache could be written to
        return numba.njit(**options)(function)


def is_compiled(kernel: Any) -> bool:
    """Whether it can run without being compiled first."""
    folder, name = kernel.stats.cache_path, f"{kernel.__module__.rpartition('.')[2]}.{kernel.__name__}"
    return bool(kernel.signatures) or (folder is not None and any(Path(folder).glob(f"{name}-*.nbi")))
