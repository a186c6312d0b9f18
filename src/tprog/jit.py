"""Numba functions whose machine code is kept between runs."""

import contextlib
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime.nrt import rtsys

from tprog.errors import TprogError


class _Cache(FunctionCache):
    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Numba's own first loads its whole compiler. Code that is compiled already needs only the runtime."""
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        """Numba's own notices changes to the kernel's file, but not to the functions that it calls from others."""
        siblings = sorted(Path(self._py_func.__code__.co_filename).parent.glob("*.py"))
        return super()._index_key(sig, codegen), zlib.crc32(b"".join(map(Path.read_bytes, siblings)))


def cached_jit(function: Callable[..., Any], **options: Any) -> Any:
    """`numba.njit` with a disk cache, where one can be written."""
    if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        raise TprogError("NUMBA_DISABLE_JIT is set, and tprog's kernels run only when compiled. Unset that variable.")
    kernel = numba.njit(**options)(function)
    with contextlib.suppress(RuntimeError):  # no folder that a cache could be written to
        kernel._cache = _Cache(function)
    return kernel


def is_compiled(kernel: Any) -> bool:
    """Whether it can run without being compiled first."""
    folder, name = kernel.stats.cache_path, f"{kernel.__module__.rpartition('.')[2]}.{kernel.__name__}"
    return bool(kernel.signatures) or (folder is not None and any(Path(folder).glob(f"{name}-*.nbi")))
