"""Keeping every worker busy until each run has a record."""

from collections import Counter, deque
from collections.abc import Iterator, Sequence

from tprog.errors import TprogError
from tprog.experiments.jobs import Delivery, Job
from tprog.experiments.loading import Loader
from tprog.experiments.planning import grouped_by_data
from tprog.experiments.pools import Pool
from tprog.experiments.specs import Spec
from tprog.experiments.store import Record, Store
from tprog.experiments.tally import Tally

ATTEMPTS = 3


class Dispatcher:
    def __init__(self, store: Store, loader: Loader, tally: Tally, threads: int, device: str) -> None:
        self.store, self.loader, self.tally = store, loader, tally
        self.threads, self.device = threads, device
        self.ready: deque[Spec] = deque()
        self.waiting: dict[str, Spec] = {}  # a refinement, under the folder name of the training that it needs
        self.deaths: Counter[str] = Counter()

    def run(self, specs: Sequence[Spec], pool: Pool, records: dict[str, Record]) -> Iterator[None]:
        """Adds to `records` as runs end, and yields whenever all workers have been given something to do."""
        names = {spec.folder_name for spec in specs}
        for spec in grouped_by_data(specs):
            if (training := spec.unrefined()) is not None and training.folder_name in names:
                self.waiting[training.folder_name] = spec
            else:
                self.ready.append(spec)
        while self.ready or self.tally.running:
            while self.ready and pool.has_room():
                self._start(self.ready.popleft(), pool, records)
            self.tally.report(pool.size())
            yield
            for job, delivery in pool.collect(1):
                self._end(job.spec, delivery, records)

    def _start(self, spec: Spec, pool: Pool, records: dict[str, Record]) -> None:
        self.tally.start(spec)
        try:
            splits = None if spec.is_built_in else self.loader.splits(spec)
            vectors = self.loader.vectors(spec)
        except TprogError as error:
            self._end(spec, Delivery.of_failure(error), records)
            return
        training = spec.unrefined()
        unrefined = ({}, 0) if training is None else self.store.trained_model(training)
        pool.submit(Job(spec, self.threads, self.device, splits, vectors, *unrefined))

    def _end(self, spec: Spec, delivery: Delivery | None, records: dict[str, Record]) -> None:
        if delivery is None:
            self.deaths[spec.folder_name] += 1
            if self.deaths[spec.folder_name] < ATTEMPTS:
                self.tally.retry(spec)
                self.ready.appendleft(spec)
                return
            delivery = Delivery(error=f"Its worker died {ATTEMPTS} times. If memory ran out, use fewer workers.")
        records[spec.folder_name] = record = self.store.publish(spec, delivery)
        self.tally.end(spec, record)
        if spec.folder_name in self.waiting:
            self.ready.appendleft(self.waiting.pop(spec.folder_name))
