"""The dispatcher, which keeps every worker busy until each run has ended, and its count of the sweep's progress."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from statistics import fmean

from tprog.budget import Stopwatch
from tprog.errors import TprogError
from tprog.experiments.data_cache import DataCache
from tprog.experiments.options import Options
from tprog.experiments.records import Record, RunStore
from tprog.experiments.spec import Spec
from tprog.experiments.workers import Job, JobResult, Pool
from tprog.progress import Monitor, time_left

ATTEMPTS = 3


class Progress:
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


def dispatch(
    specs: Sequence[Spec], pool: Pool, store: RunStore, data: DataCache, progress: Progress, options: Options
) -> Iterator[dict[str, Record]]:
    """Sends runs to the pool, again if a worker dies. Stores each result, and yields it under its folder name."""
    names, ready, deaths = {spec.folder_name for spec in specs}, deque[Spec](), Counter[Spec]()
    waiting = defaultdict[str, list[Spec]](list)  # refined runs, by the name of the training run that they need
    for spec in specs:
        training = spec.training_run()
        (waiting[training.folder_name] if training and training.folder_name in names else ready).append(spec)
    while ready or progress.running:
        failed, workers = [], pool.size()
        while ready and len(progress.running) < workers:
            job = Job(ready.popleft(), options.threads, options.device)
            progress.running[job.spec] = Stopwatch()
            if failure := _load_data(job, store, data):
                failed.append((job, failure))
            else:
                pool.submit(job)
        progress.report(workers)
        for job, result in [*failed, *pool.collect(1)]:
            spec = job.spec
            deaths[spec] += result is None
            if result is None and deaths[spec] < ATTEMPTS:
                del progress.running[spec]
                progress.monitor.say(f"The worker on {spec.folder_name} died. Starting that run again.")
                ready.appendleft(spec)
                continue
            death = f"Its worker died {ATTEMPTS} times. If memory ran out, use fewer workers."
            record = store.publish(job, result or JobResult(error=death))
            progress.end(spec, record)
            ready.extendleft(waiting.pop(spec.folder_name, ()))
            yield {spec.folder_name: record}
    progress.report(0)


def _load_data(job: Job, store: RunStore, data: DataCache) -> JobResult | None:
    """Returns the failure, if the job's data cannot be had."""
    spec = job.spec
    try:
        job.splits = None if spec.is_built_in else data.splits(spec)
        job.vectors, job.fingerprint = data.vectors(spec), data.fingerprint(spec)
    except TprogError as error:
        return JobResult.of_failure(error)
    if training := spec.training_run():
        job.training_files, job.training_cpu_seconds = store.trained_model(training)
    return None
