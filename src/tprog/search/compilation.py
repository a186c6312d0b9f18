"""Compiling the search's kernels ahead of their use, within the time limit."""

import contextlib
import subprocess
import sys
from collections.abc import Iterator
from typing import Any

from tprog.jit import is_compiled
from tprog.progress import Monitor
from tprog.search.kernels import items, lists, rows, scores  # noqa: F401  (importing them fills `KERNELS`)
from tprog.search.kernels.registry import KERNELS

_HELPER = "from tprog.search.compilation import compile_other_kernels; compile_other_kernels()"


def compile_kernels(monitor: Monitor, threads: int = 1) -> bool:
    """Compiles or loads the kernels that are not ready. False if time ran out first.

    Numba compiles in one thread, so a second core is used by a process that leaves its half in the cache.
    """
    shares = threads > 1 and scores.table_bits.stats.cache_path and not is_compiled(scores.table_bits)
    announced = False
    with _helper() if shares else contextlib.nullcontext() as helper:
        for compiled, signature in sorted(KERNELS, key=lambda entry: _is_left_to_helper(entry[0])):
            while helper and _is_left_to_helper(compiled) and helper.poll() is None and not monitor.expired():
                monitor.interrupted.wait(0.05)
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


def compile_other_kernels() -> None:
    for compiled, signature in KERNELS:
        if _is_left_to_helper(compiled):
            compiled.compile(signature)


def _is_left_to_helper(compiled: Any) -> bool:
    return compiled.py_func.__module__ != lists.__name__


@contextlib.contextmanager
def _helper() -> Iterator[subprocess.Popen[bytes]]:
    """Whatever it fails to do is done in this process afterwards, so its output is of no interest."""
    quiet = subprocess.DEVNULL
    with subprocess.Popen([sys.executable, "-P", "-c", _HELPER], stdin=quiet, stdout=quiet, stderr=quiet) as process:
        try:
            yield process
        finally:
            process.kill()
