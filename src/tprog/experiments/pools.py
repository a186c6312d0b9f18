"""What the dispatcher needs of its workers, wherever they are."""

from collections.abc import Sequence
from typing import Protocol

from tprog.experiments.jobs import Delivery, Job


class Pool(Protocol):
    def size(self) -> int:
        """How many workers there are now."""

    def has_room(self) -> bool: ...

    def submit(self, job: Job) -> None: ...

    def collect(self, seconds: float) -> Sequence[tuple[Job, Delivery | None]]:
        """The jobs that end within that time. None stands for a worker that died."""

    def close(self) -> None:
        """Abandons the jobs under way. May be called twice."""
