"""Abandoning work that has no best result so far to return, such as simplifying, once its time is up.

The deadline is ambient, so that the interpreter and the simplifier need not pass one through every call.
"""

import contextlib
import math
import time
from collections.abc import Iterator
from contextvars import ContextVar
from threading import Event

_DEADLINE = ContextVar("deadline", default=math.inf)
_STOP: ContextVar[Event | None] = ContextVar("stop", default=None)


class _OutOfTime(BaseException):
    """Like Ctrl-C, it passes through `except Exception`."""


@contextlib.contextmanager
def cut_off_at(deadline: float, stop: Event | None = None) -> Iterator[None]:
    """Skips the rest of the block at the first `check_deadline` after this time, on the clock of `time.monotonic`.

    So it does once `stop` is set.
    """
    token, stopping = _DEADLINE.set(min(deadline, _DEADLINE.get())), _STOP.set(stop or _STOP.get())
    try:
        with contextlib.suppress(_OutOfTime):
            yield
    finally:
        _DEADLINE.reset(token)
        _STOP.reset(stopping)


def seconds_left() -> float:
    return _DEADLINE.get() - time.monotonic()


def check_deadline(needed: float = 0.0) -> None:
    """Call this in any loop that can take seconds, or before `needed` ones. Outside `cut_off_at` it does nothing."""
    if time.monotonic() + needed > _DEADLINE.get() or ((stop := _STOP.get()) is not None and stop.is_set()):
        raise _OutOfTime
