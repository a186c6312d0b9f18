"""How far a sweep has come, and how long the rest should take."""

import sys
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean

from tprog.errors import printable
from tprog.experiments.specs import Spec
from tprog.experiments.store import Record


@dataclass(frozen=True)
class Standing:
    runs: int
    finished: int
    failed: int
    running: int
    workers: int
    seconds_left: float | None  # unknown until a run has ended


@dataclass(frozen=True)
class Listener:
    say: Callable[[str], None] = lambda message: print(printable(message), file=sys.stderr)
    report: Callable[[Standing], None] = lambda standing: None


class Tally:
    def __init__(self, runs: int, pending: Sequence[Spec], listener: Listener) -> None:
        self.runs, self.finished, self.failed = runs, runs - len(pending), 0
        self.listener = listener
        self.noted: set[tuple[str, str]] = set()
        self.queued = Counter(spec.method for spec in pending)
        self.running: dict[str, tuple[str, float]] = {}  # each run's method and start, by its folder name
        self.durations: dict[str, list[float]] = defaultdict(list)

    def start(self, spec: Spec) -> None:
        self.queued[spec.method] -= 1
        self.running[spec.folder_name] = spec.method, time.monotonic()

    def retry(self, spec: Spec) -> None:
        self.queued[spec.method] += 1
        del self.running[spec.folder_name]
        self.listener.say(f"The worker on {spec.folder_name} died. Starting that run again.")

    def end(self, spec: Spec, record: Record) -> None:
        _, started = self.running.pop(spec.folder_name)
        if record["status"] == "failed":
            self.failed += 1
            self.listener.say(f"{spec.folder_name} failed: {record['error']}")
        else:
            self.finished += 1
            self.durations[spec.method].append(time.monotonic() - started)
            for note in record["notes"]:
                if (spec.name, note) not in self.noted:
                    self.noted.add((spec.name, note))
                    self.listener.say(f"{spec.name}: {note}")

    def report(self, workers: int) -> None:
        left = self._seconds_left(workers) if workers and self.durations else None
        self.listener.report(Standing(self.runs, self.finished, self.failed, len(self.running), workers, left))

    def _seconds_left(self, workers: int) -> float:
        """Each run is expected to take as long as those of its method have."""
        means = {method: fmean(durations) for method, durations in self.durations.items()}
        usual = defaultdict(lambda: fmean(means.values()), means)
        now = time.monotonic()
        under_way = [max(0.0, usual[method] - (now - started)) for method, started in self.running.values()]
        work = sum(under_way) + sum(usual[method] * count for method, count in self.queued.items())
        return max([work / workers, *under_way])
