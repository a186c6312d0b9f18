"""How a learner reports what it is doing, and learns that it must stop."""

import math
import threading
import time
from collections.abc import Callable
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
    """A learner calls `report` now and then, and returns its best as soon as `expired` is true."""

    report: Callable[[Update], None] = lambda update: None
    say: Callable[[str], None] = lambda message: None
    deadline: float = math.inf
    interrupted: threading.Event = field(default_factory=threading.Event)
    show: Callable[[Program], None] = lambda program: None  # the best so far, when it changes

    def seconds_left(self) -> float:
        return 0.0 if self.interrupted.is_set() else max(0.0, self.deadline - time.monotonic())

    def expired(self) -> bool:
        return self.seconds_left() == 0

    def within(self, seconds: float) -> "Monitor":
        """The same monitor, for a stage that may take at most this long."""
        return replace(self, deadline=min(self.deadline, time.monotonic() + seconds))
