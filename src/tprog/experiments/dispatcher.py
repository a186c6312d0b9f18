"""The dispatcher, which keeps every worker busy until each run has ended, and its count of the sweep's progress."""

import sys
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean

from tprog.budget import Stopwatch
from tprog.errors import TprogError, printable
from tprog.experiments.data_cache import DataCache
from tprog.experiments.records import Record, RunStore
from tprog.experiments.spec import Fingerprint, Spec
from tprog.experiments.workers import Job, JobResult, Pool

ATTEMPTS = 3


@dataclass(frozen=True)
class SweepProgress:
    runs: int
    finished: int
    failed: int
    running: int
    seconds_left: float | None  # unknown until a run has ended


@dataclass(frozen=True)
class Listener:
    """The callbacks that receive a sweep's messages and its progress."""

    say: Callable[[str], None] = lambda message: print(printable(message), file=sys.stderr)
    report: Callable[[SweepProgress], None] = lambda progress: None


class Tally:
    """Counts the runs as they start and end, and tells a listener."""

    def __init__(self, runs: int, pending: Sequence[Spec], listener: Listener) -> None:
        self.runs, self.finished, self.failed = runs, runs - len(pending), 0
        self.listener = listener
        self.noted: set[tuple[str, str]] = set()  # a note is told once for each source
        self.queued = Counter(spec.method for spec in pending)
        self.running: dict[str, tuple[str, Stopwatch]] = {}  # each run's method and time, by its folder name
        self.durations: dict[str, list[float]] = defaultdict(list)

    def start(self, spec: Spec) -> None:
        self.queued[spec.method] -= 1
        self.running[spec.folder_name] = spec.method, Stopwatch()

    def retry(self, spec: Spec) -> None:
        self.queued[spec.method] += 1
        del self.running[spec.folder_name]
        self.listener.say(f"The worker on {spec.folder_name} died. Starting that run again.")

    def end(self, spec: Spec, record: Record) -> None:
        _, watch = self.running.pop(spec.folder_name)
        if record["status"] == "failed":
            self.failed += 1
            self.listener.say(f"{spec.folder_name} failed: {record['error']}")
        else:
            self.finished += 1
            self.durations[spec.method].append(watch.seconds)
            for note in record["notes"]:
                if (spec.name, note) not in self.noted:
                    self.noted.add((spec.name, note))
                    self.listener.say(f"{spec.name}: {note}")

    def report(self, workers: int) -> None:
        left = self._seconds_left(workers) if workers and self.durations else None
        self.listener.report(SweepProgress(self.runs, self.finished, self.failed, len(self.running), left))

    def _seconds_left(self, workers: int) -> float:
        """Each run is expected to take as long as those of its method have."""
        means = {method: fmean(durations) for method, durations in self.durations.items()}
        usual = defaultdict(lambda: fmean(means.values()), means)
        under_way = [max(0.0, usual[method] - watch.seconds) for method, watch in self.running.values()]
        work = sum(under_way) + sum(usual[method] * count for method, count in self.queued.items())
        return max([work / workers, *under_way])


class Dispatcher:
    """Sends runs to a pool, starts one again if its worker dies, and stores each result."""

    def __init__(self, pool: Pool, store: RunStore, data: DataCache, tally: Tally, threads: int, device: str) -> None:
        self.pool, self.store, self.data, self.tally = pool, store, data, tally
        self.threads, self.device = threads, device
        self.ready: deque[Spec] = deque()
        self.waiting: dict[str, Spec] = {}  # a refined run, under the folder name of the training run that it needs
        self.deaths: Counter[str] = Counter()
        self.fingerprints: dict[str, Fingerprint] = {}  # of the data that each run under way was sent

    def run(self, specs: Sequence[Spec], records: dict[str, Record]) -> Iterator[None]:
        """Adds to `records` as runs end. It yields about once a second, so that the caller can write results."""
        names = {spec.folder_name for spec in specs}
        for spec in specs:
            if (training := spec.training_run()) is not None and training.folder_name in names:
                self.waiting[training.folder_name] = spec
            else:
                self.ready.append(spec)
        while self.ready or self.tally.running:
            while self.ready and self.pool.has_room():
                self._start(self.ready.popleft(), records)
            self.tally.report(self.pool.size())
            yield
            for job, result in self.pool.collect(1):
                self._end(job.spec, result, records)

    def _start(self, spec: Spec, records: dict[str, Record]) -> None:
        self.tally.start(spec)
        try:
            splits = None if spec.is_built_in else self.data.splits(spec)
            vectors = self.data.vectors(spec)
            self.fingerprints[spec.folder_name] = self.data.fingerprint(spec)
        except TprogError as error:
            self._end(spec, JobResult.of_failure(error), records)
            return
        training = spec.training_run()
        trained = ({}, 0) if training is None else self.store.trained_model(training)
        self.pool.submit(Job(spec, self.threads, self.device, splits, vectors, *trained))

    def _end(self, spec: Spec, result: JobResult | None, records: dict[str, Record]) -> None:
        if result is None:
            self.deaths[spec.folder_name] += 1
            if self.deaths[spec.folder_name] < ATTEMPTS:
                self.tally.retry(spec)
                self.ready.appendleft(spec)
                return
            result = JobResult(error=f"Its worker died {ATTEMPTS} times. If memory ran out, use fewer workers.")
        records[spec.folder_name] = record = self.store.publish(
            spec, result, self.fingerprints.pop(spec.folder_name, {})
        )
        self.tally.end(spec, record)
        if spec.folder_name in self.waiting:
            self.ready.appendleft(self.waiting.pop(spec.folder_name))
