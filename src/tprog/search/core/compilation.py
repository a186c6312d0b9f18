"""Compiling the search's kernels ahead of their use, within the time limit."""

from tprog.progress import Monitor
from tprog.search.core import kernels, score_kernels  # noqa: F401  (importing them fills `KERNELS`)
from tprog.search.core.kernel_registry import KERNELS


def compile_kernels(monitor: Monitor) -> bool:
    """Compiles or loads the kernels that are not ready. False if time ran out first."""
    announced = False
    for compiled, signature in sorted(KERNELS, key=lambda entry: len(entry[0].py_func.__code__.co_code)):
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
