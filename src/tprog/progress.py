"""How a learner reports its progress."""

from collections.abc import Callable
from dataclasses import dataclass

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


@dataclass
class Monitor(Budget):
    """A budget, with the callbacks through which the work that spends it reports."""

    report: Callable[[Update], None] = lambda update: None
    say: Callable[[str], None] = lambda message: None  # a line for the user
    show: Callable[[Program], None] = lambda program: None  # called whenever the best program changes
