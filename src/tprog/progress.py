"""How a learner reports its progress, and finds out when to stop."""

import contextlib
import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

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


@dataclass
class Monitor:
    """Progress callbacks and a deadline. A learner returns its best program as soon as `expired()` is true."""

    report: Callable[[Update], None] = lambda update: None
    say: Callable[[str], None] = lambda message: None  # a line for the user
    deadline: float = math.inf  # on the clock of `time.monotonic`
    interrupted: threading.Event = field(default_factory=threading.Event)
    show: Callable[[Program], None] = lambda program: None  # called whenever the best program changes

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
