"""Memory that is too small, told in advance or from an error. Importing this does not import PyTorch."""

import contextlib
import re

import numpy as np

from tprog.errors import TprogError

# Only PyTorch's caching allocator has a class for it. The driver, cuBLAS, MPS, the CPU and threads each have words.
_FULL = re.compile(
    "out ?of ?memory|alloc_failed|bad_alloc|can't allocate|not enough memory|can't start new thread", re.I
)


def is_out_of_memory(error: BaseException) -> bool:
    return isinstance(error, MemoryError) or bool(_FULL.search(repr(error)))


def require_memory(size: int, advice: str) -> None:
    """Refuses training that takes more bytes than the machine has, or than this process may have."""
    import psutil

    if size < psutil.virtual_memory().total:
        with contextlib.suppress(MemoryError):
            np.empty(size, np.uint8)  # reserves addresses, and touches no page
            return
    raise TprogError(
        f"Training that model takes about {size / 1e9:,.1f} GB of memory, more than there is here. {advice}"
    )
