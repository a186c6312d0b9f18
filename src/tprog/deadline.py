"""Abandoning work that has no best result so far to return, such as simplifying, once its time is up.

The deadline is ambient, so that the interpreter and the simplifier need not pass one through every call.
"""

import contextlib
import math
import time
from collections.abc import Iterator
from contextvars import ContextVar

_DEADLINE = ContextVar("deadline", default=math.inf)


class _OutOfTime(BaseException):
    """Like Ctrl-C, it passes through `except Exception`."""


@contextlib.contextmanager
def cut_off_at(deadline: float) -> Iterator[None]:
    """Skips the rest of the block at the first `check_deadline` after this time, on the clock of `time.monotonic`."""
    token = _DEADLINE.set(min(deadline, _DEADLINE.get()))
    try:
        with contextlib.suppress(_OutOfTime):
            yield
    finally:
        _DEADLINE.reset(token)


def check_deadline(needed: float = 0.0) -> None:
    """Call this in any loop that can take seconds, or before `needed` ones. Outside `cut_off_at` it does nothing."""
    if time.monotonic() + needed > _DEADLINE.get():
        raise _OutOfTime
