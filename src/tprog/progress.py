"""How a learner reports its progress."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from tprog.budget import Budget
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
    model: Callable[[], Any] | None = field(default=None, repr=False)  # gives a copy of the leading model in training

    def figures(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "model"}


@dataclass
class Monitor(Budget):
    """A budget, with the callbacks through which the work that spends it reports."""

    report: Callable[[Update], Any] = lambda update: None
    say: Callable[[str], None] = lambda message: None  # a line for the user
    show: Callable[[Program], None] = lambda program: None  # called whenever the best program changes
    status: Callable[[str], None] = lambda line: None  # progress in words, which replace the last


def time_left(seconds: float) -> str:
    return f"{timedelta(seconds=round(seconds))} left"
