"""The dispatcher, which keeps every worker busy until each run has ended, and its count of the sweep's progress."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean

from tprog.budget import Stopwatch
from tprog.errors import TprogError
from tprog.experiments.data_cache import DataCache
from tprog.experiments.records import Record, RunStore
from tprog.experiments.spec import Spec
from tprog.experiments.workers import Job, JobResult, Pool
from tprog.progress import Monitor, time_left

ATTEMPTS = 3


class Tally:
    """Counts the runs as they end, and tells a monitor."""

    def __init__(self, runs: int, pending: Sequence[Spec], monitor: Monitor) -> None:
        self.runs, self.failed, self.monitor = runs, 0, monitor
        self.left = Counter(spec.method for spec in pending)
        self.running: dict[Spec, Stopwatch] = {}
        self.durations: dict[str, list[float]] = defaultdict(list)
        self.noted: set[str] = set()  # a note is told once for each source

    def end(self, spec: Spec, record: Record) -> None:
        self.left[spec.method] -= 1
        watch = self.running.pop(spec)
        if record["status"] == "failed":
            self.failed += 1
            self.monitor.say(f"{spec.folder_name} failed: {record['error']}")
            return
        self.durations[spec.method].append(watch.seconds)
        for note in (f"{spec.name}: {note}" for note in record["notes"]):
            if note not in self.noted:
                self.noted.add(note)
                self.monitor.say(note)

    def report(self, workers: int) -> None:
        line = f"{self.runs - self.left.total() - self.failed:,}/{self.runs:,} runs finished"
        line += f", {self.failed:,} failed" * bool(self.failed)
        line += f", {len(self.running):,} running" * bool(self.running)
        if workers and self.durations and self.left.total():
            line += f", about {time_left(float(f'{self._seconds_left(workers):.2g}'))}"
        self.monitor.status(line)

    def _seconds_left(self, workers: int) -> float:
        """Each run is expected to take as long as those of its method have."""
        means = {method: fmean(durations) for method, durations in self.durations.items()}
        usual = defaultdict(lambda: fmean(means.values()), means)
        done = sum(min(usual[spec.method], watch.seconds) for spec, watch in self.running.items())
        work = sum(usual[method] * count for method, count in self.left.items()) - done
        return work / min(workers, self.left.total())


@dataclass
class Dispatcher:
    """Sends runs to a pool, starts one again if its worker dies, and stores each result."""

    pool: Pool
    store: RunStore
    data: DataCache
    tally: Tally
    threads: int
    device: str

    def run(self, specs: Sequence[Spec]) -> Iterator[dict[str, Record]]:
        """Each run's record, under its folder name, as it ends."""
        names, ready, deaths = {spec.folder_name for spec in specs}, deque[Spec](), Counter[Spec]()
        waiting = defaultdict[str, list[Spec]](list)  # refined runs, by the name of the training run that they need
        for spec in specs:
            training = spec.training_run()
            (waiting[training.folder_name] if training and training.folder_name in names else ready).append(spec)
        while ready or self.tally.running:
            ended: list[tuple[Job, JobResult | None]] = []
            workers = self.pool.size()
            while ready and len(self.tally.running) < workers:
                ended += self._start(ready.popleft())
            self.tally.report(workers)
            for job, result in [*ended, *self.pool.collect(1)]:
                spec = job.spec
                deaths[spec] += result is None
                if result is None and deaths[spec] < ATTEMPTS:
                    del self.tally.running[spec]
                    self.tally.monitor.say(f"The worker on {spec.folder_name} died. Starting that run again.")
                    ready.appendleft(spec)
                    continue
                death = f"Its worker died {ATTEMPTS} times. If memory ran out, use fewer workers."
                record = self.store.publish(job, result or JobResult(error=death))
                self.tally.end(spec, record)
                ready.extendleft(waiting.pop(spec.folder_name, ()))
                yield {spec.folder_name: record}
        self.tally.report(0)

    def _start(self, spec: Spec) -> list[tuple[Job, JobResult]]:
        """Returns the job with its error, if its data cannot be had."""
        self.tally.running[spec] = Stopwatch()
        job, data = Job(spec, self.threads, self.device), self.data
        try:
            job.splits = None if spec.is_built_in else data.splits(spec)
            job.vectors, job.fingerprint = data.vectors(spec), data.fingerprint(spec)
        except TprogError as error:
            return [(job, JobResult.of_failure(error))]
        if training := spec.training_run():
            job.training_files, job.training_cpu_seconds = self.store.trained_model(training)
        self.pool.submit(job)
        return []
