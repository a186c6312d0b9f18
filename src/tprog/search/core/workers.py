"""A thread pool that splits rows of work. Results never depend on the number of threads."""

import itertools
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

_FEWEST_ROWS = 32


class Workers(ThreadPoolExecutor):
    def __init__(self, threads: int) -> None:
        super().__init__(max(1, threads - 1))
        self.threads = max(1, threads)

    def share(self, rows: int, work: Callable[[slice], object]) -> None:
        """Calls `work` on slices that cover the rows, one of them in this thread, and waits for all."""
        shares = max(1, min(self.threads, rows // _FEWEST_ROWS))
        own, *others = (slice(*ends) for ends in itertools.pairwise(rows * i // shares for i in range(shares + 1)))
        futures = [self.submit(work, part) for part in others]
        work(own)
        for future in futures:
            future.result()
