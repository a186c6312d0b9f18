"""`Budget`: how much more a command may do. No other file reads the clock.

Under a time limit, a budget's seconds are the clock's. Without one they are counted: whatever can take long says with
`spend` what its step takes on a laptop's core, so the same work stops at the same place however busy the machine is.
"""

import contextlib
import ctypes
import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from enum import Enum
from functools import partial
from typing import Self, TypeVar

from tprog.errors import TprogError

Result = TypeVar("Result")

_GRACE = 13.0  # seconds past its limit at which a command aims to end; it promises 15
_UNCHARGED = 5.0  # of those, that getting the examples and loading the learner may take
_EXAMPLES_SHARE = 0.7  # of the uncharged seconds
_SECONDS_BETWEEN_LOOKS = 0.05


class Stage(float, Enum):
    """The stages that can outlast a time limit, each with the seconds that it must leave for those after it."""

    LEARNING = 6.5
    SIMPLIFYING = 5.5
    SCORING = 3.0
    CHECKING = 2.0
    REPORTING = 0.0


class _Work:
    """A clock that only `spend` moves. It holds whole nanoseconds, so that no sum depends on what came before."""

    nanoseconds = 0

    def __call__(self) -> int:
        return self.nanoseconds


class _OfThread(threading.local):
    def __init__(self) -> None:
        self.work = _Work()


class Exhausted(BaseException):
    """An enforced budget has expired. Like Ctrl-C, it passes through `except Exception`."""


_THREAD = _OfThread()
_ENFORCED: ContextVar[tuple["Budget", ...]] = ContextVar("enforced", default=())


@dataclass(kw_only=True)
class Budget:
    """Work that has a best result so far returns it once `expired()`. Other work is cut off by `enforced()`."""

    clock: Callable[[], int] = field(default_factory=lambda: _THREAD.work)  # in nanoseconds
    deadline: float = math.inf  # on that clock
    end: float = math.inf  # by when the whole command must have ended
    uncharged: float = 0.0  # seconds that `preparing` may still add to the deadline
    interrupted: threading.Event = field(default_factory=threading.Event)

    def start(self, time_limit: float | None, otherwise: float = math.inf) -> None:
        """Allows `time_limit` seconds on the clock, or `otherwise` that many of counted work."""
        if time_limit is None:
            self.deadline = self._after(otherwise)
        elif time_limit > 0:
            self.clock, self.uncharged = time.monotonic_ns, _UNCHARGED
            self.deadline, self.end = self._after(time_limit), self._after(time_limit + _GRACE)
        else:
            raise TprogError(f"--time-limit is {time_limit:g}. Give a number of seconds above 0.")

    @property
    def is_timed(self) -> bool:
        return not isinstance(self.clock, _Work)

    def seconds_left(self) -> float:
        return 0.0 if self.interrupted.is_set() else max(0.0, (self.deadline - self.clock()) / 1e9)

    def expired(self) -> bool:
        return self.seconds_left() == 0

    def stopwatch(self) -> "Stopwatch":
        """Measures what is spent from now on, for a decision that may change the result."""
        return Stopwatch(self.clock)

    def within(self, seconds: float) -> Self:
        """The same budget, for a step that may take at most this long."""
        return replace(self, deadline=min(self.deadline, self._after(seconds)))

    def share(self, fraction: float) -> Self:
        """The same budget, for a step that may take this part of what is left."""
        return self.within(fraction * self.seconds_left())

    def extended(self, seconds: float) -> Self:
        """The same budget, to finish a step with. Ctrl-C does not end it."""
        return replace(self, deadline=self.deadline + seconds * 1e9, interrupted=threading.Event())

    def until(self, stage: Stage) -> Self:
        """What a stage that saves the result may use. That goes past the time limit, and past a first Ctrl-C."""
        return replace(self, deadline=self.end - stage.value * 1e9, interrupted=threading.Event())

    def set_aside(self, seconds: float) -> None:
        """Keeps time for a last step that cannot be cut short."""
        self.end -= seconds * 1e9

    def seconds_for_examples(self) -> float:
        """How long reading or drawing may take, so that the learner is left half of its time."""
        return _EXAMPLES_SHARE * self.uncharged + self.seconds_left() / 2

    @contextlib.contextmanager
    def preparing(self) -> Iterator[None]:
        """The block's time is added to the deadline, until the uncharged seconds are used up."""
        watch = self.stopwatch()
        self.deadline += self.uncharged * 1e9
        try:
            yield
        finally:
            self.uncharged = max(0.0, self.uncharged - watch.seconds)
            self.deadline -= self.uncharged * 1e9

    @contextlib.contextmanager
    def enforced(self) -> Iterator[None]:
        """Once the budget has expired, the rest of the block is skipped at its next `spend`, or in mid `bounded`."""
        token = _ENFORCED.set((*_ENFORCED.get(), self))
        try:
            with contextlib.suppress(Exhausted):
                yield
        finally:
            _ENFORCED.reset(token)

    @contextlib.contextmanager
    def catching_ctrl_c(self) -> Iterator[None]:
        """Within this block the first Ctrl-C makes the budget expire, and a second one raises as usual."""
        if threading.current_thread() is not threading.main_thread():
            yield
            return

        def interrupt(*_: object) -> None:
            signal.signal(signal.SIGINT, signal.default_int_handler)
            self.interrupted.set()

        previous = signal.signal(signal.SIGINT, interrupt)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, previous)

    def _after(self, seconds: float) -> float:
        return self.clock() + round(seconds * 1e9) if seconds < math.inf else math.inf


class Stopwatch:
    """Seconds since it was made. By default they are real ones, which are for showing and must decide no result."""

    def __init__(self, clock: Callable[[], int] = time.monotonic_ns) -> None:
        self._clock, self._began = clock, clock()

    @property
    def seconds(self) -> float:
        return (self._clock() - self._began) / 1e9

    def is_due(self, every: float) -> bool:
        """Whether that many seconds have passed. If so, it starts again."""
        if due := self.seconds >= every:
            self._began = self._clock()
        return due


def current_budget() -> Budget:
    """The innermost that is enforced, for code that is passed none. Outside any, it has no limit."""
    return (_ENFORCED.get() or (Budget(),))[-1]


def spend(seconds: float = 0.0) -> None:
    """Counts a step's work, which is estimated from its size. Call it in any loop that can take seconds."""
    _THREAD.work.nanoseconds += round(seconds * 1e9)
    for budget in _ENFORCED.get():
        if budget.expired():
            raise Exhausted


@contextlib.contextmanager
def uncounted() -> Iterator[None]:
    """For work that threads share out, whose count would depend on how many there are. `spend` for it afterwards."""
    counted, _THREAD.work = _THREAD.work, _Work()
    try:
        yield
    finally:
        _THREAD.work = counted


def require(seconds: float) -> None:
    """Gives up the enforced block now, if a step that cannot be cut short would outlast it."""
    if any(budget.seconds_left() < seconds for budget in _ENFORCED.get()):
        raise Exhausted


def watched(
    results: Iterator[Result], patience: float = math.inf, abandon: Callable[[], object] = object
) -> Iterator[Result]:
    """What the user's code yields. That code never calls `spend`, so an enforced budget interrupts it, and `abandon`s.

    Raises `TimeoutError` if an item takes over `patience` real seconds: no count tells slow code from endless code.
    """
    budgets, caller, lock, ended = _ENFORCED.get(), threading.get_ident(), threading.Lock(), threading.Event()
    call: Stopwatch | None = None

    def watch() -> None:
        while not ended.wait(_SECONDS_BETWEEN_LOOKS):
            with lock:
                if call and (call.seconds > patience or any(budget.expired() for budget in budgets)):
                    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(caller), ctypes.py_object(Exhausted))
                    abandon()
                    wake()
                    return

    with _waking() as wake:
        threading.Thread(target=watch, daemon=True).start()
        try:
            while True:
                try:
                    call = Stopwatch()
                    result = next(results)
                finally:
                    with lock:
                        call = None
                yield result
        except StopIteration:
            return
        except Exhausted:
            spend()
            raise TimeoutError from None
        finally:
            ended.set()


def bounded(call: Callable[[], Result]) -> Result:
    """One `watched` call into the user's code."""
    [result] = watched(call() for _ in range(1))
    return result


@contextlib.contextmanager
def _waking() -> Iterator[Callable[[], None]]:
    """A function that ends this thread's sleep or blocking call, where the system has signals to do that with."""
    if threading.current_thread() is not threading.main_thread() or not hasattr(signal, "pthread_kill"):
        yield lambda: None
        return
    previous = signal.signal(signal.SIGURG, lambda *_: None)
    try:
        yield partial(signal.pthread_kill, threading.get_ident(), signal.SIGURG)
    finally:
        signal.signal(signal.SIGURG, previous or signal.SIG_DFL)
