"""How many cores a command uses."""

import loky

from tprog.errors import TprogError


def thread_count(threads: int | None) -> int:
    """The number asked for, or else that of the cores which this process's affinity and CPU quota allow."""
    if threads is not None and threads < 1:
        raise TprogError(f"--threads is {threads}. Use 1 or more.")
    return threads or loky.cpu_count()
