"""A thread pool that shares out work. Results never depend on the number of threads."""

import itertools
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TypeVar

_Job = TypeVar("_Job")
_Result = TypeVar("_Result")
_FEWEST_ROWS = 32


class Workers(ThreadPoolExecutor):
    def __init__(self, threads: int) -> None:
        super().__init__(max(1, threads - 1))
        self.threads = max(1, threads)

    def each(self, work: Callable[[_Job], _Result], jobs: Sequence[_Job]) -> list[_Result]:
        """The result of each job. Every thread, this one too, takes the next job when it is free."""
        results: dict[int, _Result] = {}
        waiting, calls = iter(range(len(jobs))), [partial(work, job) for job in jobs]

        def take_turns() -> None:
            for index in waiting:
                results[index] = calls[index]()

        futures = [self.submit(take_turns) for _ in range(min(self.threads, len(jobs)) - 1)]
        take_turns()
        for future in futures:
            if not future.cancel():
                future.result()
        calls.clear()  # a cancelled turn stays in the queue while the threads are busy, and would keep their arrays
        return [results.pop(index) for index in range(len(jobs))]

    def share(self, rows: int, work: Callable[[slice], object]) -> None:
        """Calls `work` on slices that cover the rows, and waits for all."""
        shares = max(1, min(self.threads, rows // _FEWEST_ROWS))
        self.each(work, [slice(*ends) for ends in itertools.pairwise(rows * i // shares for i in range(shares + 1))])
