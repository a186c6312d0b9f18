"""How a learner reports its progress, and finds out when to stop."""

import contextlib
import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from enum import Enum

from tprog.errors import TprogError
from tprog.program import Program


@dataclass(frozen=True)
class Update:
    """One point of a learning curve. `accuracy` is the best discrete program's so far, per token."""

    stage: str
    step: int = 0
    steps: int | None = None
    accuracy: float | None = None
    operations: int | None = None
    loss: float | None = None
    temperature: float | None = None


_GRACE = 13.0  # seconds past its limit at which a command aims to end; it promises 15
_UNCHARGED = 5.0  # of those, that getting the examples and loading the learner may take
_EXAMPLES_SHARE = 0.7  # of the uncharged seconds


class Stage(float, Enum):
    """The stages that can outlast a time limit, each with the seconds that it must leave for those after it."""

    LEARNING = 6.5
    SIMPLIFYING = 5.5
    SCORING = 3.0
    CHECKING = 2.0
    REPORTING = 0.0


@dataclass
class Monitor:
    """Progress callbacks and a deadline. A learner returns its best program as soon as `expired()` is true."""

    report: Callable[[Update], None] = lambda update: None
    say: Callable[[str], None] = lambda message: None  # a line for the user
    deadline: float = math.inf  # on the clock of `time.monotonic`
    interrupted: threading.Event = field(default_factory=threading.Event)
    show: Callable[[Program], None] = lambda program: None  # called whenever the best program changes
    end: float = math.inf  # by when the whole command must have ended
    uncharged: float = 0.0  # seconds that `preparing` may still add to the deadline

    def start_clock(self, time_limit: float | None) -> None:
        if time_limit is not None:
            if not time_limit > 0:
                raise TprogError(f"--time-limit is {time_limit:g}. Give a number of seconds above 0.")
            self.deadline = min(self.deadline, time.monotonic() + time_limit)
            self.end, self.uncharged = self.deadline + _GRACE, _UNCHARGED

    @contextlib.contextmanager
    def preparing(self) -> Iterator[None]:
        """The block's time is added to the deadline, until the uncharged seconds are used up."""
        began = time.monotonic()
        self.deadline += self.uncharged
        try:
            yield
        finally:
            self.uncharged = max(0.0, self.uncharged - (time.monotonic() - began))
            self.deadline -= self.uncharged

    def seconds_for_examples(self) -> float:
        """How long reading or drawing may take, so that the learner is left half of its time."""
        return _EXAMPLES_SHARE * self.uncharged + self.seconds_left() / 2

    def deadline_of(self, stage: Stage) -> float:
        return self.end - stage.value

    def seconds_left(self) -> float:
        return 0.0 if self.interrupted.is_set() else max(0.0, self.deadline - time.monotonic())

    def expired(self) -> bool:
        return self.seconds_left() == 0

    def within(self, seconds: float) -> "Monitor":
        """The same monitor, for a stage that may take at most this long."""
        return replace(self, deadline=min(self.deadline, time.monotonic() + seconds))

    @contextlib.contextmanager
    def catching_ctrl_c(self) -> Iterator[None]:
        """Within this block the first Ctrl-C makes the monitor expire, and a second one raises as usual."""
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
