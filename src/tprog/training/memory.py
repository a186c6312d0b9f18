"""Models too large to train, told in advance or from an error. Importing this does not import PyTorch."""

import contextlib
import re

import numpy as np

from tprog.errors import TprogError

MAX_TIMED_PARAMETERS = 50_000_000  # making and saving more would alone outlast a time limit's grace

# Only PyTorch's caching allocator has a class for it. The driver, cuBLAS, MPS, the CPU and threads each have words.
_FULL = re.compile(
    "out ?of ?memory|alloc_failed|bad_alloc|can't allocate|not enough memory|can't start new thread", re.I
)


def is_out_of_memory(error: BaseException) -> bool:
    return isinstance(error, MemoryError) or bool(_FULL.search(repr(error)))


def refuse_large_model(parameters: int, most: int, memory: int, advice: str, *, timed: bool) -> None:
    """Refuses too many parameters, and more bytes of `memory` than the machine has or this process may have."""
    import psutil

    limit, when = (MAX_TIMED_PARAMETERS, " under --time-limit") if timed else (most, "")
    if parameters > limit:
        raise TprogError(f"That is about {parameters:,} parameters, and the limit{when} is {limit:,}. {advice}")
    if memory < psutil.virtual_memory().total:
        with contextlib.suppress(MemoryError):
            np.empty(memory, np.uint8)  # reserves addresses, and touches no page
            return
    raise TprogError(f"Training that takes about {memory / 1e9:,.1f} GB of memory, more than there is. {advice}")
